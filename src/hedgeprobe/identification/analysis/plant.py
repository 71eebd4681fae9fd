"""What a fitted model says about its plant, in the caller's units."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.identification.analysis import realisation, responses
from hedgeprobe.identification.fitting.outcome import Outcome
from hedgeprobe.identification.members import dynamics
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import arx
from hedgeprobe.identification.mixing.ensemble import Ensemble
from hedgeprobe.identification.results import Band, FrequencyResponse, Response
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_count, as_floats, require_finite

MAX_POINTS = 1_000_000


class Analysis:
    """Of the linear part of one state of a model."""

    def __init__(self, outcome: Outcome, ensemble: Ensemble) -> None:
        self.outcome, self.signals, self.ensemble = outcome, outcome.signals, ensemble
        self.dt = self.signals.dt or 1.0

    @cached_property
    def linear(self) -> Ensemble:
        return responses.linearised(self.ensemble)

    @cached_property
    def settling_steps(self) -> int:
        return responses.settling_steps(self.linear)

    @cached_property
    def _witness(self) -> Ensemble | None:
        """Long lags on the same rows, if they explain them better than the caller's orders.

        Sensor noise biases short lags, and their own posterior knows nothing of it.
        """
        from hedgeprobe.identification.members.evidence import Moments

        log, own, n_outputs = self.outcome.sample, self.ensemble.members[0], self.ensemble.n_outputs
        if not self.outcome.fixed or not own.is_linear or (log[:, :n_outputs] == 0).all():
            return None
        lags = min(30, len(log) // (6 * log.shape[1]), 400 // log.shape[1])
        starts = [
            own.regressors.taps[own.regressors.taps[:, 1] == column, 0]
            for column in range(n_outputs, log.shape[1])
        ]
        while lags > 1:
            regressors = arx(
                n_outputs,
                len(starts),
                lags,
                lags,
                np.array([min(each, default=1) for each in starts], dtype=np.int64),
            )
            rows = np.arange(max(regressors.depth, own.regressors.depth), len(log))
            errors = log[rows, :n_outputs] - own.one_step(log, rows)
            complete = ~np.isnan(regressors.matrix(log, rows)).any(axis=1) & ~np.isnan(errors).any(axis=1)
            if complete.sum() > 3 * regressors.size:
                regression = Moments.gather(regressors, log, n_outputs, [rows[complete]]).pooled()
                member = regression.member("witness", regression.decaying_prior(n_outputs))
                gains = len(rows) * np.log(
                    (errors[complete] ** 2).mean(axis=0) / member.noise.diagonal() + 1e-300
                )
                return Ensemble.of(member, self.ensemble.span) if gains.max() > 20 else None
            lags //= 2
        return None

    def _band(self, quantity: Callable[[Ensemble], responses.Quantity], z: float) -> tuple[Any, Floats]:
        """A quantity for each output and input, and the half width of its band."""
        mean = responses.mean_of(self.linear, quantity(self.linear))
        half = z * responses.deviation_of(self.linear, quantity(self.linear), mean)
        if (witness := self._witness) is not None:
            other = responses.mean_of(witness, quantity(witness))
            half = np.maximum(
                half, np.abs(other - mean) + z * responses.deviation_of(witness, quantity(witness), other)
            )
        return mean * self.signals.gains, np.where(self.unexcited, np.inf, half * self.signals.gains)

    @property
    def unexcited(self) -> Any:
        return self.outcome.unexcited

    def response(
        self, kind: Callable[[Ensemble, int], responses.Quantity], steps: int | None, level: float
    ) -> Response:
        z = responses.normal_quantile(level)
        length = self.settling_steps if steps is None else as_count(steps, "steps", most=MAX_POINTS)
        mean, half = self._band(lambda ensemble: kind(ensemble, length), z)
        for output, source in [] if self.outcome.fixed else np.ndindex(half.shape[1:]):
            # The dead time is an estimate too: before it, the response is at most what it is just after.
            first = int((half[:, output, source] > 0).argmax())
            half[1:first, output, source] = abs(mean[first, output, source]) + half[first, output, source]
        return Response(
            self.dt * np.arange(length),
            mean,
            mean - half,
            mean + half,
            level,
            self.signals.outputs,
            self.signals.inputs,
        )

    def frequency_response(self, frequencies: Any, level: float) -> FrequencyResponse:
        z = responses.normal_quantile(level)
        if frequencies is None:
            frequencies = np.geomspace(min(0.3 / self.settling_steps, 0.01), np.pi, 400) / self.dt
        frequencies = as_floats(frequencies, "frequencies").flatten()
        require_finite(frequencies, "frequencies")
        mean, half = self._band(lambda ensemble: responses.frequency(ensemble, frequencies * self.dt), z)
        size, phase = np.abs(mean), np.degrees(np.unwrap(np.angle(mean), axis=0))
        turn = np.where(half < size, np.degrees(np.arcsin(np.minimum(half, size) / (size + 1e-300))), 180.0)
        magnitude = Band(size, np.maximum(size - half, 0), size + half)
        return FrequencyResponse(
            frequencies,
            mean,
            magnitude,
            Band(phase, phase - turn, phase + turn),
            level,
            self.signals.outputs,
            self.signals.inputs,
        )

    def gain(self) -> Floats:
        gains = responses.mean_of(self.linear, responses.frequency(self.linear, np.zeros(1)))[0].real
        gains = np.where(self.ramps != 0, np.copysign(np.inf, self.ramps), gains * self.signals.gains)
        return np.where(self.unexcited, np.nan, gains)

    @cached_property
    def ramps(self) -> Floats:
        """The lasting slope of each step response, per unit of time. It is 0 unless the path integrates."""
        slopes = responses.ramp_slopes(self.linear) * self.signals.gains / self.dt
        return np.where(self.unexcited, 0.0, slopes)

    def notes(self) -> list[str]:
        notes, unit = list(self.outcome.notes), "unit of time" if self.signals.dt else "sample"
        for name, slopes in zip(self.signals.outputs, self.ramps, strict=True):
            if len(sources := np.flatnonzero(slopes)):
                rates = ", ".join(f"{slopes[k]:.3g} for {self.signals.inputs[k]}" for k in sources)
                notes.append(
                    f"Output {name} integrates, or settles too slowly for the record to show, so its gain is "
                    f"given as infinite. After a unit step it moves, per {unit}, by {rates}."
                )
        return notes

    def dead_time(self) -> Floats:
        return np.where(
            self.unexcited, np.nan, self.dt * realisation.first_lags(self.linear, self.settling_steps)
        )

    def poles(self) -> dynamics.Complexes:
        if self.outcome.fixed or self.unexcited.all():
            poles = dynamics.poles(self._heaviest(slice(None)))
        else:
            poles = np.linalg.eigvals(realisation.reduced(self.linear)[0].A).astype(np.complex128)
        return poles[np.lexsort((-poles.imag, -np.abs(poles).round(12)))]

    def state_space(self, order: int | str | None) -> realisation.StateSpace:
        if not self.signals.inputs:
            raise InputError(
                "The model has no inputs, so there is no system from inputs to outputs to export."
            )
        if order is None:
            system = realisation.exact(self.linear)
        else:
            size = None if order == "auto" else as_count(order, 'order, unless it is "auto",')
            system = realisation.delayed(*realisation.reduced(self.linear, size))
        outputs, inputs = np.split(self.signals.scale, [self.ensemble.n_outputs])
        return realisation.StateSpace(
            system.A, system.B / inputs, system.C * outputs[:, None], system.D * self.signals.gains
        )

    def _heaviest(self, outputs: int | slice) -> Member:
        weights = self.linear.simulation.overall[:, outputs]
        return self.linear.runners[
            self.linear.members[weights.reshape(len(weights), -1).sum(axis=1).argmax()]
        ]

    def coefficients(self) -> dict[str, dict[str, float]]:
        signals, named = self.signals, {}
        for output, name in enumerate(signals.outputs):
            member = self.ensemble.members[0] if self.outcome.fixed else self._heaviest(output)
            regressors, columns = member.regressors, member.regressors.taps[:, 1]
            centres, scales = np.r_[signals.centre[columns], 0.0], np.r_[signals.scale[columns], 1.0]
            if regressors.features is not None:
                centres, scales = (
                    np.r_[centres, regressors.features.centre],
                    np.r_[scales, regressors.features.scale],
                )
            values = member.coefficients[member.columns == output][0] * signals.scale[output] / scales
            values[regressors.constant] += signals.centre[output] - values @ centres
            if member.factor[regressors.constant, regressors.constant] > 1e40:  # fitted without one
                values[regressors.constant] = 0.0
            named[name] = dict(zip(regressors.names(signals.names), values.tolist(), strict=True))
        return named

    def matrices(self) -> tuple[Floats, Floats]:
        """F from lag 1, and B from the first lag of any input."""
        if not self.outcome.fixed:
            raise InputError(
                "F and B belong to one model of fixed orders: give na and nb, or see `coefficients`."
            )
        member, n_outputs, scale = self.ensemble.members[0], self.ensemble.n_outputs, self.signals.scale
        matrices = dynamics.lag_matrices(member, len(scale)) * scale[:n_outputs, None] / scale
        lags = member.regressors.taps[member.n_feedback :, 0]
        inputs = matrices[min(lags, default=0) : max(lags, default=-1) + 1, :, n_outputs:]
        return matrices[1 : member.n_feedback // n_outputs + 1, :, :n_outputs], inputs
