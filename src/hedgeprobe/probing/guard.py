"""Keeps the outputs within their limits, whatever strategy proposes the inputs.

An input goes out only if the model says that, were the rig ramped to rest straight after it, each later
output would be inside its limits with the stated probability. Until there is a model, only `Boldness`
protects the rig.
"""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import NormalDist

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
_CALM = 0.3  # of the way from the first measurement to the nearer limit
_HORIZON, _LONGEST_RAMP = 128, 1024
_FIRM, _STEERABLE = 0.2, 0.15  # relative errors that a lag chosen by luck does not reach
_BISECTIONS = 5
_NUDGE = 8  # steps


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
        self.boldness = Boldness(inputs, opening)
        self._outside = np.zeros(outputs.shape[1])
        self._calm = True
        self._firmest: dict[int, Fit] = {}
        self._outlooks: dict[int, Outlook] | None = None
        self.begin(earlier=False)

    def begin(self, earlier: bool) -> None:
        """Start a recording. An `earlier` log was not held to these limits, so it is not judged by them."""
        self._earlier, self._resting = earlier, np.full(len(self._outside), np.nan)
        self._outside[:] = 0
        self._outlooks = None

    def observe(self, u: Floats, y: Floats) -> None:
        self._outlooks = None
        outside, missed = (y < self._outputs[0]) | (y > self._outputs[1]), np.isnan(y)
        outside &= not self._earlier
        resting = self._resting = np.where(np.isnan(self._resting), y, self._resting)
        self._calm = not (abs(y - resting) > _CALM * abs(self._outputs - resting).min(axis=0)).any()
        self._outside = np.maximum(self._outside + np.where(outside, 1.0, -_FORGIVEN * ~missed), 0)
        if outside.any():
            self.boldness.shrink(0.5 if self._outside.max() == 1 else 0.97)
        elif not missed[self._limited].all():
            self.boldness.grow(u)
        samples = self._surrogate.n_samples
        if samples % (16 if samples < 1024 else 64) == 2:
            with np.errstate(all="ignore"):
                self._keep_firmest()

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

    def admit(self, u: Floats, box: Floats) -> Floats:
        """The input nearest to u that is safe or, if none is, the one that best steers back."""
        retreat = box[REST].copy()
        if not all(map(self._surrogate.is_tracked, self._limited)):
            return retreat
        if self.boldness.is_tiny and not any(map(self._responds, self._limited)):
            # A model of so few samples would forbid everything, so go by the measurements alone.
            return u if self._calm else retreat
        at_risk = self._at_risk(u, self._limited)
        if not at_risk:
            return u
        if lost := self._at_risk(retreat, self._limited):
            # Steering by a poor model does more harm than good.
            unknown = [i for i in self._limited if i not in self._firmest]
            if set(lost) & set(unknown):
                return retreat
            u = self._steer_back(box)
            return retreat if self._at_risk(u, unknown) else u
        # An output that is safe at both ends is safe between them, since its band's edge is convex.
        safe, unsafe = 0.0, 1.0
        for _ in range(_BISECTIONS):
            share = (safe + unsafe) / 2
            if self._at_risk(retreat + share * (u - retreat), at_risk):
                unsafe = share
            else:
                safe = share
        return retreat + safe * (u - retreat)

    def _outlook(self, i: int, fit: Fit) -> Outlook:
        return Outlook(self._surrogate, i, fit, self._outputs[:, i], self._normal, self._steps)

    def _responds(self, i: int) -> bool:
        fit = self._surrogate.fit(i)
        return fit is not None and bool(fit.inputs)

    def _then_rest(self, u: Floats, wanted: Floats | None = None, held: int = 1) -> Floats:
        """Future inputs: u, then toward `wanted` until step `held`, then the ramp to rest."""
        limits = self._inputs
        inputs = np.zeros((len(u), self._steps))
        if wanted is not None:
            inputs[:, :held] = wanted[:, None]
        inputs[:, 0] = limits.scaled(u)
        if limits.ramp_steps:
            follow(inputs, limits.max_step / limits.span, inputs[:, 0].copy())
        return inputs

    def _at_risk(self, u: Floats, outputs: list[int]) -> list[int]:
        inputs, outlooks = self._then_rest(u), self.outlooks()
        return [i for i in outputs if i in outlooks and not outlooks[i].excess(inputs).max() <= 0]

    def _steer_back(self, box: Floats) -> Floats:
        """The best level of one input, among those used so far: a nudge, or a hold against a lasting load."""
        firmest = [self._outlook(i, fit) for i, fit in self._firmest.items()]
        held = self._steps if any(outlook.is_loaded for outlook in firmest) else _NUDGE

        def steering(j: int, level: float) -> tuple[Floats, Floats]:
            wanted = np.zeros(box.shape[1])
            wanted[j] = level
            u = np.clip(self._inputs.unscaled(wanted), box[LOW], box[HIGH])
            return u, self._then_rest(u, wanted, held)

        def harm(j: int, level: float, outlooks: Iterable[Outlook] = firmest) -> float:
            _, inputs = steering(j, level)
            return sum(outlook.harm(inputs) for outlook in outlooks)

        best, least = (0, 0.0), 0.99 * harm(0, 0.0)
        for j in sorted({j for outlook in firmest for j in outlook.fit.inputs}) if least else ():
            level = _least_harmful(partial(harm, j), self.boldness.lowest[j], self.boldness.highest[j])
            if (candidate := harm(j, level)) < least:
                best, least = (j, level), candidate
        current = self.outlooks().values()
        # Once the old models have stopped fitting, the new ones must agree.
        if all(each.fits_but_for_a_load for each in firmest) or harm(*best, current) <= harm(0, 0.0, current):
            return steering(*best)[0]
        return box[REST].copy()


def _least_harmful(harm: Callable[[float], float], low: float, high: float) -> float:
    """The minimum of a convex function, to a hundredth of the range. Of equals, the nearest to zero."""
    for _ in range(8):
        middle, reach = (low + high) / 2, (high - low) / 32
        left, right = harm(middle - reach), harm(middle + reach)
        low, high = (
            (low, middle + reach)
            if left < right or (left == right and middle > 0)
            else (middle - reach, high)
        )
    return (low + high) / 2
