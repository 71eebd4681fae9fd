"""The default strategy: plan many steps ahead for the least error in the impulse responses.

With P the covariance of an output's coefficients and W their weight in its impulse responses, the error is
tr(WP), and a further regressor x lowers its logarithm by about x'PWPx / tr(WP) per unit of noise variance.
Summed over the outputs and along the model's forecast, that gain is a quadratic form of the planned inputs.
"""

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.plan import follow, sum_over_time
from hedgeprobe.kernels.probing.regression import INPUTS, OUTPUT
from hedgeprobe.probing.curvature import is_curved
from hedgeprobe.probing.fit import MEMORY, Fit
from hedgeprobe.probing.guard import Guard
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.search import Problem
from hedgeprobe.probing.surrogate import Surrogate

_EXPLORING = 32  # steps of random input before the first plan
_WARY = 400  # steps for which a plan, which builds up outputs, waits for a firm model of the limited ones
_CURIOUS = 128  # steps during which every plan looks for a curve, and not every fourth
_REPLAN = 8
_LOOKAHEAD = 48  # steps beyond the dead time
_LONGEST, _PLANNED_VALUES = 112, 256


class Planner:
    """`plan` holds the coming inputs, one column per step, from rest and as shares of the allowed range."""

    def __init__(
        self, surrogate: Surrogate, limits: InputLimits, guard: Guard | None, random: np.random.Generator
    ) -> None:
        self._surrogate, self._limits, self._guard, self._random = surrogate, limits, guard, random
        self._columns = min(max(_PLANNED_VALUES // surrogate.n_inputs, 2 * _REPLAN), _LONGEST)
        self._reach = limits.reach
        self._max_step = limits.scaled_step
        self.plan = np.zeros((surrogate.n_inputs, self._columns))

    @property
    def _boldness(self) -> Floats:
        return np.ones(len(self.plan)) if self._guard is None else self._guard.boldness.share

    def propose(self, box: Floats, step: int) -> Floats:
        boldness = self._boldness
        if step % _REPLAN == 0:
            with np.errstate(all="ignore"):  # a wild model may overflow, and then the plan is to rest
                self.plan[:] = np.nan_to_num(self._replan(boldness, step))
        elif step % _REPLAN == _REPLAN - 1:
            with np.errstate(all="ignore"):
                self._useful_fits()  # they are cached, which spreads the next plan's work over two steps
        return self._limits.unscaled(boldness * self.plan[:, step % _REPLAN])

    def _replan(self, boldness: Floats, step: int) -> Floats:
        if self._surrogate.n_samples < _EXPLORING:
            return self._random_plan(self._reach, longest=3, between=0.5)
        # Long holds wake a slow plant, but under output limits they could carry it far before it shows.
        longest = min(2 + step // 40, 24) if self._guard else 24
        plan = np.hstack([self.plan[:, _REPLAN:], self._random_plan(self._reach, longest)[:, -_REPLAN:]])
        fits = self._useful_fits()
        if not fits or (self._guard and step < _WARY and not self._guard.is_firm):
            return self._random_plan(self._reach, longest, between=0.2) if step % _EXPLORING == 0 else plan
        if self._guard and self._guard.may_steer():
            return plan  # the last plan carries on, since one step has no time for both

        reach, previous = self._reach, self._surrogate.past(0)[INPUTS:, -1].copy()
        outputs = list(fits)[step // _REPLAN % len(fits) :: 4]
        if self._random.random() < 0.7 and any(is_curved(self._surrogate, i) for i in outputs):
            reach = reach[0] + self._random.random(reach.shape) / 2 + [[0], [0.5]]
        horizon = min(_LOOKAHEAD + max(fit.dead_time for fit in fits.values()), self._columns)
        fresh = [
            self._random_plan(reach, 2 ** int(self._random.integers(7)))
            for _ in range(1 if self._guard else 2)
        ]
        starts = np.array([plan, *fresh])[:, :, :horizon] * boldness[:, None]
        best = self._problem(fits, horizon, reach * boldness, previous).solve(starts)
        if step % (4 * _REPLAN) == 0 or step < _CURIOUS:
            self._visit_between(best, reach * boldness, previous)
        # An input that has shown no effect yet keeps exploring at random.
        for j in {j for fit in fits.values() for j in fit.inputs}:
            plan[j, :horizon] = best[j] / boldness[j]
        return plan

    def _random_plan(self, reach: Floats, longest: int, between: float = 0.0) -> Floats:
        """Levels held for up to `longest` steps, plus time to ramp. A share lie `between` the limits."""
        columns = self._columns
        side, level, inner, hold, ramp = self._random.random((len(self.plan), 5, columns)).swapaxes(0, 1)
        # Under output limits the sides take turns, since a chance run on one side is a long hold.
        upper = (np.arange(columns) + (side[:, :1] < 0.5)) % 2 if self._guard else side < 0.5
        shares = np.where(inner < between, level, upper)
        ramp_steps = np.minimum(0.5 * self._boldness / self._max_step, columns)
        holds = ((longest + 1) ** hold + ramp * ramp_steps[:, None]).astype(int)
        chosen = np.array([own.repeat(steps)[:columns] for own, steps in zip(shares, holds, strict=True)])
        return reach[0, :, None] * (1 - chosen) + reach[1, :, None] * chosen

    def _visit_between(self, plan: Floats, reach: Floats, previous: Floats) -> None:
        """Stop partway through each input's next switch, which costs little and can reveal a curve.

        An input that is being held dips for one step instead, half as often.
        """
        before = np.column_stack([previous, plan[:, : _REPLAN - 1]])
        for j, change in enumerate(plan[:, :_REPLAN] - before):
            t, (share, dips) = abs(change).argmax(), self._random.uniform(0.15, 0.85, 2)
            # Under max_step or output limits, a plan often lies between the limits already.
            at_limits = np.isclose(plan[j, :_REPLAN, None], reach[:, j], atol=0).any(axis=1).all()
            if at_limits and (abs(change[t]) > 1e-9 or dips < 0.5):
                plan[j, t] = reach[0, j] + share * (reach[1, j] - reach[0, j])

    def _useful_fits(self) -> dict[int, Fit]:
        """The models of the outputs that have been seen to respond."""
        fits = enumerate(map(self._surrogate.fit, range(self._surrogate.n_outputs)))
        return {i: fit for i, fit in fits if fit and fit.inputs and 0 < fit.response.error < np.inf}

    def _problem(self, fits: dict[int, Fit], horizon: int, reach: Floats, previous: Floats) -> Problem:
        resting = np.zeros((len(previous), horizon))
        size = resting.size
        weighted, plain = [], []
        for i, fit in fits.items():
            regressors = np.zeros((len(previous) + 1, horizon, len(fit.terms)))
            for j in fit.inputs:
                regressors[j] = fit.regressors(fit.impulse(j, horizon))
            # The free response counts as the impulse response of one more input.
            regressors[-1] = fit.regressors(fit.stable.forecast(self._surrogate.past(i), resting))
            pulls = regressors[:, ::-1].reshape(size + horizon, -1) @ fit.covariance
            weighted.append(pulls @ (fit.response.weight / fit.response.error))
            plain.append(pulls / fit.variance)
        form = np.hstack(weighted) @ np.hstack(plain).T
        sum_over_time(form, horizon)

        follow(resting, self._max_step, previous)
        outlooks = [] if self._guard is None else list(self._guard.outlooks().values())
        responses, room = np.zeros((len(outlooks), *resting.shape)), np.zeros((2, len(outlooks), horizon))
        for k, outlook in enumerate(outlooks):
            room[:, k] = outlook.room(resting)
            for j in outlook.fit.inputs:
                responses[k, j] = outlook.fit.impulse(j, horizon)[OUTPUT, MEMORY:]
        bounds = np.column_stack([*reach, self._max_step, previous])
        return Problem(form[:size, :size].copy(), form[:size, size].copy(), bounds, resting, responses, room)
