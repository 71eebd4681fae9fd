"""Keeps the outputs within their limits, whatever strategy proposes the inputs.

An input goes out only if the model says that, were the rig ramped to rest straight after it, each later
output would be inside its limits with the stated probability. Until there is a model, a heuristic opening
keeps the inputs small.
"""

import math
from statistics import NormalDist

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.limits import HIGH, LOW, REST
from hedgeprobe.kernels.probing.plan import follow
from hedgeprobe.kernels.probing.regression import OUTPUT
from hedgeprobe.kernels.probing.risk import measure_excess
from hedgeprobe.probing.fit import MEMORY, Fit, extended
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.surrogate import Surrogate

PATIENCE = 25
_FIRST_BOLDNESS, _SMALL_BOLDNESS = 1e-6, 1e-3
_RECENT = 24
_HORIZON, _LONGEST_RAMP = 128, 1024


class OutputLimitError(RuntimeError):
    """An output stayed outside its limits although the experiment steered back."""


class Outlook:
    """One limited output's model, with the width of the band that must stay inside the limits."""

    def __init__(self, surrogate: Surrogate, i: int, fit: Fit, limits: Floats, normal: float, steps: int):
        self.fit, self.past = fit, surrogate.past(i)
        # Errors of the last few steps warn of a change in the plant, or of a curve that the model lacks.
        recent = surrogate.past(i, _RECENT)
        errors = recent[OUTPUT, MEMORY:] - fit.regressors(recent) @ fit.coefficients
        variance = max(fit.variance, errors @ errors / max(len(errors), 1))
        echo = fit.echo(steps + MEMORY) ** 2
        self.noise = variance * (
            np.cumsum(echo[:steps]) + sum(echo[k : k + steps] for k in surrogate.missed(i))
        )
        self.lowest, self.highest = (limits - surrogate.origin[i]).tolist()
        self.deviations = _student_quantile(normal, fit.dof)
        self._derivatives = np.empty((steps, len(fit.terms)))

    def excess(self, inputs: Floats) -> Floats:
        """How far the band reaches past the nearer limit at each step, under these inputs."""
        fit, excess = self.fit, np.empty(len(self.noise))
        limits = self.lowest, self.highest, self.deviations
        model = fit.terms, fit.coefficients, fit.covariance
        measure_excess(model, extended(self.past, inputs), self.noise, limits, self._derivatives, excess)
        return excess

    def room(self, inputs: Floats) -> Floats:
        """How far the output could fall and rise at each step, with a typical allowance for the model."""
        outputs, _ = self.fit.stable.forecast(self.past, inputs)
        band = self.deviations * np.sqrt(
            self.noise[: len(outputs)] * (1 + len(self.fit.terms) / self.fit.dof)
        )
        return np.array([outputs - self.lowest, self.highest - outputs]) - band


class Guard:
    """`boldness` is the share of each input's reach from rest that may be used now."""

    def __init__(
        self, surrogate: Surrogate, inputs: InputLimits, outputs: Floats, risk: float, opening: int
    ) -> None:
        self._surrogate, self._inputs, self._outputs = surrogate, inputs, outputs
        self._limited = np.flatnonzero(np.isfinite(outputs).any(axis=0)).tolist()
        self._normal = NormalDist().inv_cdf(1 - risk / 2)
        self._steps = _HORIZON + min(inputs.ramp_steps, _LONGEST_RAMP)
        # A quarter of the opening covers the inputs that are too small to matter on any ordinary rig.
        self._early_growth = (_SMALL_BOLDNESS / _FIRST_BOLDNESS) ** (4 / opening)
        self._growth = (1 / _SMALL_BOLDNESS) ** (4 / (3 * opening))
        self.boldness = np.full(len(inputs.rest), _FIRST_BOLDNESS)
        self._lowest_used, self._highest_used = np.full((2, len(inputs.rest)), [[np.inf], [-np.inf]])
        self._outside = np.zeros(outputs.shape[1], int)
        self._outlooks: dict[int, Outlook] | None = None

    def begin(self) -> None:
        self._outside[:] = 0
        self._outlooks = None

    def observe(self, u: Floats, y: Floats) -> None:
        self._outlooks = None
        outside = (y < self._outputs[0]) | (y > self._outputs[1])
        self._outside = np.where(np.isnan(y), self._outside, outside * (self._outside + 1))
        if outside.any():
            self.boldness = np.maximum(0.85 * self.boldness, _FIRST_BOLDNESS)
        elif not np.isnan(y[self._limited]).all():
            distance = self._inputs.scaled(u)
            self._lowest_used = np.minimum(self._lowest_used, distance)
            self._highest_used = np.maximum(self._highest_used, distance)
            grown = self.boldness * np.where(
                self.boldness < _SMALL_BOLDNESS, self._early_growth, self._growth
            )
            # Never trust the model far beyond the inputs that it has seen.
            trusted = np.minimum(4 * (self._highest_used - self._lowest_used), 1.0)
            self.boldness = np.maximum(self.boldness, np.minimum(grown, trusted))

    def check(self) -> None:
        """Raise if an output has stayed outside its limits."""
        for i in np.flatnonzero(self._outside >= PATIENCE):
            low, high = self._outputs[:, i]
            raise OutputLimitError(
                f"Output {i + 1} has been outside its limits ({low:g}, {high:g}) for {self._outside[i]} "
                "samples in a row. Bring the rig to rest, and check that it is stable and rests inside them."
            )

    def outlooks(self) -> dict[int, Outlook]:
        """The limited outputs that have a model."""
        if self._outlooks is None:
            self._outlooks = {
                i: Outlook(self._surrogate, i, fit, self._outputs[:, i], self._normal, self._steps)
                for i in self._limited
                if (fit := self._surrogate.fit(i)) is not None
            }
        return self._outlooks

    def narrowed(self, box: Floats) -> Floats:
        """The part of a box that the present boldness allows."""
        limits = self._inputs
        reach = limits.unscaled(
            self.boldness * limits.scaled(np.array([limits.low, limits.high, limits.rest]))
        )
        return np.clip(reach, box[LOW], box[HIGH])

    def admit(self, u: Floats, box: Floats) -> Floats:
        """The input nearest to u that is safe or, if none is, the one that best steers back."""
        retreat = box[REST].copy()
        if not all(map(self._surrogate.is_tracked, self._limited)):
            return retreat
        if self._is_safe(u):
            return u
        if not self._is_safe(retreat):
            return self._steer_back(box)
        safe, unsafe = 0.0, 1.0
        for _ in range(6):
            share = (safe + unsafe) / 2
            safe, unsafe = (
                (share, unsafe) if self._is_safe(retreat + share * (u - retreat)) else (safe, share)
            )
        return retreat + safe * (u - retreat)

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

    def _is_safe(self, u: Floats) -> bool:
        inputs = self._then_rest(u)
        return all(outlook.excess(inputs).max() <= 0 for outlook in self.outlooks().values())

    def _steer_back(self, box: Floats) -> Floats:
        """Try holding each input at a few of the levels used so far. Rest wins unless one is clearly better."""
        outlooks = self.outlooks().values()

        def harm(inputs: Floats) -> float:
            with np.errstate(all="ignore"):
                excesses = (np.maximum(each.excess(inputs), 0) ** 2 / each.noise[0] for each in outlooks)
                return float(sum(np.nansum(excess) for excess in excesses))

        best = box[REST].copy()
        least = 0.99 * harm(self._then_rest(best))
        for j in sorted({j for each in outlooks for j in each.fit.inputs}):
            for level in (self._lowest_used[j], self._highest_used[j]):
                for share, held in ((1, 1), (0.3, 1), (1, 8), (0.3, 8), (0.1, 8)):
                    wanted = np.zeros(len(best))
                    wanted[j] = share * level
                    u = np.clip(self._inputs.unscaled(wanted), box[LOW], box[HIGH])
                    if (candidate := harm(self._then_rest(u, wanted, held))) < least:
                        best, least = u, candidate
        return best


def _student_quantile(normal: float, dof: float) -> float:
    """Student's quantile at the level of this normal one, by Wallace's approximation (1959)."""
    return math.sqrt(dof * math.expm1(min((normal * (8 * dof + 3) / (8 * dof + 1)) ** 2 / dof, 100)))
