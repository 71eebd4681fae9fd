"""Keeps the outputs within their limits, whatever strategy proposes the inputs.

An input goes out only if the model says that, were the rig ramped to rest straight after it, each later
output would be inside its limits with the stated probability. Until there is a model, only `Boldness`
protects the rig.
"""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import NormalDist, median

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.limits import HIGH, LOW, REST
from hedgeprobe.kernels.probing.plan import follow
from hedgeprobe.probing.boldness import Boldness
from hedgeprobe.probing.fit import Fit
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.outlook import Outlook
from hedgeprobe.probing.surrogate import Surrogate

PATIENCE = 25  # samples outside, less a part of one for each sample back inside
_FORGIVEN = 0.25
_CALM = 0.3  # of the way from rest to the nearer limit
_RESTING = 5  # first measurements, whose median is the output at rest
_HORIZON, _LONGEST_RAMP = 128, 1024
_FIRM, _STEERABLE = 0.2, 0.15  # relative errors that a lag chosen by luck does not reach
_ATTEMPTS, _SHORT = 3, 0.99  # at scaling an input back, each a little short of the edge
_GOLDEN = (5**0.5 - 1) / 2
_NUDGE = 8  # steps
_WATCHFUL = 512  # samples during which the opening looks for answers at every fourth


class OutputLimitError(RuntimeError):
    """An output stayed outside its limits although the experiment steered back."""


class Guard:
    """Learns from each sample through `observe`, and passes or alters each input in `admit`."""

    def __init__(
        self, surrogate: Surrogate, inputs: InputLimits, outputs: Floats, risk: float, opening: int
    ) -> None:
        self._surrogate, self._inputs, self._outputs = surrogate, inputs, outputs
        self._limited = np.flatnonzero(np.isfinite(outputs).any(axis=0)).tolist()
        self._normal = NormalDist().inv_cdf(1 - risk / 2)
        self._steps = _HORIZON + min(inputs.ramp_steps, _LONGEST_RAMP)
        self._max_step = inputs.scaled_step
        self.boldness = Boldness(inputs, opening)
        self._outside = np.zeros(outputs.shape[1])
        self._calm = True
        self._firmest: dict[int, Fit] = {}
        self._outlooks: dict[int, Outlook] | None = None
        self._retreating: dict[int, Floats] | None = None
        self.begin(earlier=False)

    def begin(self, earlier: bool) -> None:
        """Start a recording. An `earlier` log was not held to these limits, so it is not judged by them."""
        self._earlier, self._resting = earlier, np.full(len(self._outside), np.nan)
        self._held = self._inputs.rest
        self._first: list[list[float]] = [[] for _ in self._outside]
        self._outside[:] = 0
        self._outlooks = self._retreating = None

    def observe(self, u: Floats, y: Floats) -> None:
        self._outlooks = self._retreating = None
        self._held = u.copy()
        outside, missed = (y < self._outputs[0]) | (y > self._outputs[1]), np.isnan(y)
        outside &= not self._earlier
        resting = self._resting
        for i in self._limited:
            if len(self._first[i]) < _RESTING and not missed[i]:
                self._first[i].append(y[i])
                resting[i] = median(self._first[i])
        self._calm = not (abs(y - resting) > _CALM * abs(self._outputs - resting).min(axis=0)).any()
        self._outside = np.maximum(self._outside + np.where(outside, 1.0, -_FORGIVEN * ~missed), 0)
        if outside.any():
            self.boldness.shrink(0.5 if self._outside.max() == 1 else 0.97)
        elif not missed[self._limited].all():
            self.boldness.grow(u)
        samples, is_due = self._surrogate.n_samples, self._surrogate.is_review_due
        with np.errstate(all="ignore"):
            if is_due:
                self._keep_firmest()
            if self.boldness.is_opening and (is_due or (samples < _WATCHFUL and samples % 4 == 2)):
                self._pace()

    def check(self) -> None:
        """Raise if an output has stayed outside its limits."""
        for i in np.flatnonzero(self._outside >= PATIENCE):
            low, high = self._outputs[:, i]
            raise OutputLimitError(
                f"Output {i + 1} is staying outside its limits ({low:g}, {high:g}). "
                "The plant must be stable, and must rest inside them."
            )

    @property
    def is_firm(self) -> bool:
        """Whether the response of every limited output is known well enough to act on."""
        fits = map(self._surrogate.fit, self._limited)
        return all(fit is not None and fit.response.relative_error < _FIRM for fit in fits)

    def _pace(self) -> None:
        """Tell the opening which outputs have answered which inputs."""
        fits = [self._surrogate.fit(i) for i in self._limited]
        rooms = abs(self._outputs - self._resting).min(axis=0)[self._limited]
        noises = [fit.noise if fit else np.inf for fit in fits]
        rooms = np.nan_to_num(rooms / noises, posinf=1e12).tolist()
        for j in range(self._surrogate.n_inputs):
            lags = [fit.answer(j) if fit else None for fit in fits]
            self.boldness.pace(j, list(zip(lags, rooms, strict=True)))

    def _keep_firmest(self) -> None:
        """A disturbance spoils the current model just when steering needs one, so the best so far is kept."""
        for i in self._limited:
            fit = self._surrogate.fit(i, cautious=True)
            record = self._firmest[i].response.relative_error if i in self._firmest else _STEERABLE
            if fit is not None and fit.inputs and fit.response.relative_error < record:
                self._firmest[i] = fit

    def outlooks(self) -> dict[int, Outlook]:
        """The limited outputs that have a model."""
        if self._outlooks is None:
            self._outlooks = {
                i: self._outlook(i, fit)
                for i in self._limited
                if (fit := self._surrogate.fit(i, cautious=True)) is not None
            }
        return self._outlooks

    def may_steer(self) -> bool:
        """Whether `admit` may have to steer back at this step, which takes as long as a plan."""
        lost = _at_risk(self._excess_toward_rest()) if self._firmest else []
        return bool(lost) and all(i in self._firmest for i in lost)

    def admit(self, u: Floats, box: Floats) -> Floats:
        """The input nearest to u that is safe or, if none is, the one that best steers back."""
        retreat = box[REST].copy()
        if not all(map(self._surrogate.is_tracked, self._limited)):
            return retreat
        if self.boldness.is_tiny and not any(map(self._responds, self._limited)):
            # A model of so few samples would forbid everything, so go by the measurements alone.
            return u if self._calm else retreat
        excess = self._excess(u, self._limited)
        at_risk = _at_risk(excess)
        if not at_risk:
            return u
        retreating = self._excess_toward_rest()
        if lost := _at_risk(retreating):
            # Steering by a poor model does more harm than good.
            unknown = [i for i in self._limited if i not in self._firmest]
            if set(lost) & set(unknown):
                return retreat
            u = self._steer_back(box)
            return retreat if _at_risk(self._excess(u, unknown)) else u
        for _ in range(_ATTEMPTS):
            # The band's edge is convex in the input, so it lies below its chord. Only a ramp can bend that.
            shares = [(retreating[i] / (retreating[i] - excess[i]))[~(excess[i] <= 0)].min() for i in at_risk]
            u = retreat + _SHORT * np.nan_to_num(np.min(shares)) * (u - retreat)
            if not (at_risk := _at_risk(excess := self._excess(u, at_risk))):
                return u
        return retreat

    def _outlook(self, i: int, fit: Fit) -> Outlook:
        return Outlook(self._surrogate, i, fit, self._outputs[:, i], self._normal, self._steps)

    def _responds(self, i: int) -> bool:
        fit = self._surrogate.fit(i)
        return fit is not None and bool(fit.inputs)

    def _then_rest(self, u: Floats) -> Floats:
        """Future inputs: u, and then the ramp to rest."""
        inputs = np.zeros((len(u), self._steps))
        inputs[:, 0] = first = self._inputs.scaled(u)
        if self._inputs.ramp_steps:
            follow(inputs, self._max_step, first)
        return inputs

    def _excess(self, u: Floats, outputs: list[int]) -> dict[int, Floats]:
        inputs, outlooks = self._then_rest(u), self.outlooks()
        return {i: outlooks[i].excess(inputs) for i in outputs if i in outlooks}

    def _excess_toward_rest(self) -> dict[int, Floats]:
        if self._retreating is None:
            self._retreating = self._excess(self._inputs.box_after(self._held)[REST], self._limited)
        return self._retreating

    def _steer_back(self, box: Floats) -> Floats:
        """The best level of one input, among those used so far: a nudge, or a hold against a lasting load."""
        firmest = [self._outlook(i, fit) for i, fit in self._firmest.items()]
        held = self._steps if any(outlook.is_loaded for outlook in firmest) else _NUDGE
        previous = self._inputs.scaled(self._held)

        def harm(j: int, level: float, outlooks: Iterable[Outlook] = firmest) -> float:
            inputs = np.zeros((len(previous), self._steps))
            inputs[j, :held] = level
            follow(inputs, self._max_step, previous)
            return sum(outlook.harm(inputs) for outlook in outlooks)

        best, least = (0, 0.0), 0.99 * harm(0, 0.0)
        for j in sorted({j for outlook in firmest for j in outlook.fit.inputs}) if least else ():
            level = _least_harmful(partial(harm, j), self.boldness.lowest[j], self.boldness.highest[j])
            if (candidate := harm(j, level)) < least:
                best, least = (j, level), candidate
        current = self.outlooks().values()
        # Once the old models have stopped fitting, the new ones must agree.
        if all(each.fits_but_for_a_load for each in firmest) or harm(*best, current) <= harm(0, 0.0, current):
            wanted = np.where(np.arange(len(previous)) == best[0], best[1], 0.0)
            return np.clip(self._inputs.unscaled(wanted), box[LOW], box[HIGH])
        return box[REST].copy()


def _at_risk(excess: dict[int, Floats]) -> list[int]:
    return [i for i, steps in excess.items() if not steps.max() <= 0]


def _least_harmful(harm: Callable[[float], float], low: float, high: float) -> float:
    """A convex function's minimum to a hundredth of the range, by golden section. Ties go toward zero."""
    best = low + _GOLDEN * (high - low)
    least = harm(best), abs(best)
    for _ in range(9):
        level = low + high - best
        if (candidate := (harm(level), abs(level))) < least:
            best, level, least = level, best, candidate
        low, high = (level, high) if level < best else (low, level)
    return best
