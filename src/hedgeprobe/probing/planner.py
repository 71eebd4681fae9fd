"""The default strategy: plan many steps ahead for the least error in the impulse responses.

With P the covariance of an output's coefficients and W their weight in its impulse responses, the error is
tr(WP), and a further regressor x lowers its logarithm by about x'PWPx / tr(WP) per unit of noise variance.
Summed over the outputs and along the model's forecast, that gain is a quadratic form of the planned inputs.
"""

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.plan import approach, climb, follow, sum_over_time
from hedgeprobe.probing.curvature import is_curved
from hedgeprobe.probing.guard import Guard
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.surrogate import Surrogate

_EXPLORING = 32  # steps of random input before the first plan
_REPLAN = 8
_HORIZON, _PLANNED_VALUES = 96, 384
_FRESH_STARTS = 2


class Planner:
    """`plan` holds the coming inputs, one column per step, from rest and as shares of the allowed range."""

    def __init__(
        self, surrogate: Surrogate, limits: InputLimits, guard: Guard | None, random: np.random.Generator
    ) -> None:
        self._surrogate, self._limits, self._guard, self._random = surrogate, limits, guard, random
        self._horizon = min(max(_PLANNED_VALUES // surrogate.n_inputs, 2 * _REPLAN), _HORIZON)
        self._reach = limits.scaled(np.array([limits.low, limits.high]))
        self._max_step = limits.max_step / limits.span
        self.plan = np.zeros((surrogate.n_inputs, self._horizon))

    def propose(self, box: Floats, previous: Floats, step: int) -> Floats:
        boldness = np.ones(len(previous)) if self._guard is None else self._guard.boldness
        if step % _REPLAN == 0:
            self.plan[:] = self._replan(self._limits.scaled(previous), boldness, step)
        return self._limits.unscaled(boldness * self.plan[:, step % _REPLAN])

    def _replan(self, previous: Floats, boldness: Floats, step: int) -> Floats:
        if step < _EXPLORING:
            return self._random_plan(self._reach, longest=4, between=0.4)
        kept = np.hstack([self.plan[:, _REPLAN:], self._random_plan(self._reach, 24)[:, -_REPLAN:]])
        objective = self._objective()
        if objective is None:
            return kept if step > _EXPLORING else self._random_plan(self._reach, longest=24, between=0.2)
        reach = self._reach
        outputs = range(step // _REPLAN % self._surrogate.n_outputs, self._surrogate.n_outputs, 4)
        if self._random.random() < 0.7 and any(is_curved(self._surrogate, i) for i in outputs):
            reach = np.sort(reach[0] + self._random.random(reach.shape) / 2 + [[0], [0.5]], axis=0)
        starts = [np.clip(kept, reach[0, :, None], reach[1, :, None])]
        starts += [self._random_plan(reach, 2 ** self._random.integers(7)) for _ in range(_FRESH_STARTS)]
        plan = self._search(
            objective, [start * boldness[:, None] for start in starts], reach * boldness, previous
        )
        if step % (4 * _REPLAN) == 0:
            self._visit_between(plan, previous)
        return plan / boldness[:, None]

    def _random_plan(self, reach: Floats, longest: int, between: float = 0.0) -> Floats:
        """Levels held for up to `longest` steps, plus time to ramp. A share lie `between` the limits."""
        plan = np.empty_like(self.plan)
        for j, row in enumerate(plan):
            side, level, inner, hold, ramp = self._random.random((5, self._horizon))
            shares = np.where(inner < between, level, side < 0.5)
            holds = (longest + 1) ** hold + ramp * min(0.5 / self._max_step[j], self._horizon)
            chosen = shares[np.searchsorted(np.cumsum(holds.astype(int)), np.arange(self._horizon), "right")]
            row[:] = reach[0, j] * (1 - chosen) + reach[1, j] * chosen
        return plan

    def _visit_between(self, plan: Floats, previous: Floats) -> None:
        """Stop part of the way through each input's next switch, which costs little and can reveal a curve."""
        before = np.column_stack([previous, plan[:, : _REPLAN - 1]])
        for j, change in enumerate(plan[:, :_REPLAN] - before):
            t = abs(change).argmax()
            if abs(change[t]) < 0.99 * self._max_step[j]:
                plan[j, t] -= self._random.uniform(0.15, 0.85) * change[t]

    def _objective(self) -> tuple[Floats, Floats] | None:
        """Q and q of the gain u'Qu + 2 q'u, or None while no output has been seen to respond."""
        surrogate, horizon, size = self._surrogate, self._horizon, self.plan.size
        weighted, plain = [], []
        for i in range(surrogate.n_outputs):
            fit = surrogate.fit(i)
            if fit is None or not fit.responds or not 0 < fit.response.error < np.inf:
                continue
            # The free response counts as the impulse response of one more input.
            _, free = fit.stable.forecast(surrogate.past(i), np.zeros_like(self.plan))
            regressors = np.concatenate([fit.response.regressors[:, :horizon], free[None]])
            pulls = regressors[:, ::-1].reshape(size + horizon, -1) @ fit.covariance
            plain.append(pulls / fit.variance)
            weighted.append(pulls @ (fit.response.weight / fit.response.error))
        if not plain:
            return None
        form = np.hstack(weighted) @ np.hstack(plain).T
        sum_over_time(form, horizon)
        return form[:size, :size].copy(), form[:size, size].copy()

    def _search(
        self, objective: tuple[Floats, Floats], starts: list[Floats], reach: Floats, previous: Floats
    ) -> Floats:
        """The best of the plans that local search reaches from these starts."""
        form, pull = objective
        bounds = np.column_stack([*reach, self._max_step, previous])
        resting = np.zeros_like(self.plan)
        follow(resting, self._max_step, previous)
        outlooks = [] if self._guard is None else list(self._guard.outlooks().values())
        responses = np.zeros((len(outlooks), *self.plan.shape))
        room = np.zeros((2, len(outlooks), self._horizon))
        for k, outlook in enumerate(outlooks):
            responses[k] = outlook.fit.response.outputs[:, : self._horizon]
            room[:, k] = outlook.room(resting)
        effect = np.zeros_like(room[0])
        window = np.empty(16 if self._limits.ramp_steps < 4 else 64)

        best, best_gain = resting, -np.inf
        for start in starts:
            follow(start, self._max_step, previous)
            plan, left = resting.copy(), room.copy()
            approach(plan, start, responses, left, effect)
            slope = form @ plan.ravel() + pull
            climb(plan, bounds, (form, slope), (responses, left, effect), window)
            if (gain := plan.ravel() @ (slope + pull)) > best_gain:
                best, best_gain = plan, gain
        return best
