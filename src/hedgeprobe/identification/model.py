"""The model of a system that `identify` returns."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.identification.analysis import responses, running
from hedgeprobe.identification.analysis.plant import Analysis
from hedgeprobe.identification.fitting.opening import Opening
from hedgeprobe.identification.fitting.outcome import Outcome
from hedgeprobe.identification.fitting.request import Request, warn
from hedgeprobe.identification.fitting.residuals import check_residuals
from hedgeprobe.identification.links import IDENTITY, as_link
from hedgeprobe.identification.mixing.ensemble import Weights
from hedgeprobe.identification.mixing.tracking import Tracker
from hedgeprobe.identification.records.signals import MAX_SIGNALS, Signals
from hedgeprobe.identification.results import (
    Band,
    FrequencyResponse,
    HeldOut,
    OperatingPoint,
    ResidualChecks,
    Response,
)
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_count

if TYPE_CHECKING:
    from hedgeprobe.store import StateFile


def identify(
    u: Any,
    y: Any,
    *,
    na: int | None = None,
    nb: Any = None,
    nk: Any = None,
    dt: float | None = None,
    time: Any = None,
    link: Any = "identity",
    intercept: bool = True,
    features: Callable[[Floats, Floats], Any] | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> "Model":
    """Fit a model to inputs `u` and outputs `y`. Row t pairs u[t] with the y[t] measured before it acts.

    Each is one recording or a list of them, with NaN for a missing sample; u may be None. `time` holds
    their time stamps, or `dt` the sample time. With no orders, a bank of models is weighted by AdaHedge on
    held-out errors. With `na`, `nb` and `nk` (default 1), the model is

        y[t] = g(F[0] y[t-1] + ... + F[na-1] y[t-na] + B[0] u[t-nk] + ... + B[nb-1] u[t-nk-nb+1] + c + e[t])

    where the `link` g is "identity", "tanh", "logistic" or a pair (g, inverse of g), and c is the
    `intercept` (Póczos and Lőrincz, JMLR 10, 2009). `features(u, y)` adds regressors of your own from
    u[:, k] and y[:, k], the values k rows ago. `progress(done, total)` is called as the bank proceeds.
    """
    request, model = Request(na, nb, nk, as_link(link), bool(intercept), features), Model.__new__(Model)
    record = request.read(u, y, time, dt)
    if isinstance(y, np.ndarray) and y.ndim == 2 and not len(y):
        model._state = Opening(request, record.signals)
        return model
    model._state = request.fit(record, progress)
    for note in model.notes:
        warn(note)
    return model


class Model:
    """A model of a dynamical system. `identify` fits one; this constructor starts one from nothing.

    Responses, poles, gain and dead time describe its linear part. Arrays over signals have shape
    (..., outputs, inputs).
    """

    _state: Opening | tuple[Outcome, Tracker]
    _analysis: Analysis | None = None

    def __init__(
        self,
        n_inputs: int = 1,
        n_outputs: int = 1,
        *,
        na: int | None = None,
        nb: Any = None,
        nk: Any = None,
        dt: float | None = None,
        link: Any = "identity",
        intercept: bool = True,
    ) -> None:
        inputs = np.empty((0, as_count(n_inputs, "n_inputs", 0, MAX_SIGNALS)))
        outputs = np.empty((0, as_count(n_outputs, "n_outputs", 1, MAX_SIGNALS)))
        self._state = identify(
            inputs, outputs, na=na, nb=nb, nk=nk, dt=dt, link=link, intercept=intercept
        )._state

    @property
    def _fit(self) -> tuple[Outcome, Tracker] | None:
        return self._state.fit() if isinstance(self._state, Opening) else self._state

    @property
    def _signals(self) -> Signals:
        return self._state.signals if isinstance(self._state, Opening) else self._state[0].signals

    @property
    def _now(self) -> Analysis:
        if (fit := self._fit) is None:
            assert isinstance(self._state, Opening)
            needed, rows = self._state.needed, len(self._state.rows)
            raise InputError(f"The model needs at least {needed} complete rows; it has had {rows}.")
        outcome, tracker = fit
        if self._analysis is None or self._analysis.ensemble is not tracker.current():
            # An input that stood still in the fit is learned once it moves.
            still = np.equal(*outcome.signals.span[:, len(self.outputs) :])
            unexcited = outcome.unexcited & ~(still & tracker.moved & tracker.adapting)
            self._analysis = Analysis(replace(outcome, unexcited=unexcited), tracker.current())
        return self._analysis

    def simulate(self, u: Any, past: Any = None, *, level: float | None = None) -> Any:
        """The outputs for these inputs, with no measurement fed back. Without inputs, u is a number of rows.

        `past=(u, y)` holds any number of measured rows just before; otherwise the run starts at the
        operating point. With `level`, in percent, the result is a Band for the measured outputs.
        """
        if (fit := self._fit) is None:
            unknown = self._signals.restore(running.future_log(self._signals, u)[:, : len(self.outputs)], u)
            return unknown if level is None else Band(unknown, unknown, unknown)
        outcome, ensemble = self._now.outcome, self._now.ensemble
        future = running.future_log(outcome.signals, u)
        log, first, offset = running.with_past(outcome, ensemble, future, past)
        if strays := running.strays(outcome, future):
            warn(f"The fit could not show the effect of {', '.join(strays)}, which these rows move further.")
        mean = ensemble.simulate(log, first) + offset
        if level is None:
            return outcome.signals.restore(mean, u)
        half = running.simulation_half_width(outcome, ensemble, (log, first), fit[1].free_run_error(), level)
        half += np.inf if strays else 0
        return Band(*(outcome.signals.restore(values, u) for values in (mean, mean - half, mean + half)))

    def predict(self, u: Any, y: Any, steps: int = 1, *, past: Any = None) -> Any:
        """Each y[t] from the outputs up to y[t - steps] and the inputs up to u[t]."""
        steps = as_count(steps, "steps")
        if y is None:
            raise InputError("predict needs the measured outputs y. For a run without them, use simulate.")
        if (fit := self._fit) is None:
            return self._signals.restore(np.nan * self._signals.log(u, y)[:, : len(self.outputs)], y)
        outcome, ensemble = fit[0], fit[1].current()
        return outcome.signals.restore(
            running.predict(outcome, ensemble, outcome.signals.log(u, y), past, steps), y
        )

    def update(self, u: Any, y: Any) -> None:
        """Learn from the row, or rows, that follow those learned so far. NaN marks a missing sample."""
        state = self._state
        link = state.request.link if isinstance(state, Opening) else state[1].ensemble.members[0].link
        if link is IDENTITY and isinstance(state, tuple) and (row := state[0].signals.plain_row(u, y)):
            state[1].add(row)
            return
        rows = self._signals.rows(u, y)
        if link is not IDENTITY:
            link.targets(rows[:, : len(self.outputs)])
        while isinstance(self._state, Opening) and len(rows):
            self._state.add(rows[0])
            rows = rows[1:]
            if self._state.is_over:
                self._state = self._fit or self._state
        if not isinstance(self._state, Opening):
            outcome, tracker = self._state
            tracker.extend((rows - outcome.signals.centre) / outcome.signals.scale)

    @property
    def inputs(self) -> list[str]:
        return list(self._signals.inputs)

    @property
    def outputs(self) -> list[str]:
        return list(self._signals.outputs)

    @property
    def dt(self) -> float | None:
        """The sample time. If it is None, times are counted in samples."""
        return self._signals.dt

    @property
    def notes(self) -> list[str]:
        """What the record could not show, its glitches, and whether the plant integrates or is unstable."""
        return self._now.notes()

    @property
    def held_out(self) -> HeldOut:
        """Free-run and one-step fit on rows that were hidden from the fit."""
        return self._now.outcome.held_out

    @property
    def residual_checks(self) -> ResidualChecks:
        return check_residuals(self.held_out)

    @property
    def weights(self) -> dict[str, Floats]:
        """Each member's share in a free run, one per output."""
        return self._named(self._now.ensemble.simulation)

    @property
    def prediction_weights(self) -> dict[str, Floats]:
        return self._named(self._now.ensemble.prediction)

    def _named(self, weights: Weights) -> dict[str, Floats]:
        named: dict[str, Floats] = {}
        for member, row in zip(self._now.ensemble.members, weights.overall, strict=True):
            named[member.name] = named.get(member.name, 0) + row
        return {
            name: named[name]
            for name in sorted(named, key=lambda name: -named[name].sum())
            if named[name].any()
        }

    @property
    def is_linear(self) -> bool:
        """Whether a free run is that of the linear part."""
        ensemble = self._now.ensemble
        return all(member.is_linear for member, _ in ensemble.weighted(ensemble.simulation.overall))

    def simulate_linear(self, u: Any, past: Any = None) -> Any:
        """`simulate` for the linear part alone, which is what `to_control` exports."""
        outcome, linear = self._now.outcome, self._now.linear
        log, first, offset = running.with_past(outcome, linear, running.future_log(outcome.signals, u), past)
        return outcome.signals.restore(linear.simulate(log, first) + offset, u)

    @property
    def operating_point(self) -> OperatingPoint:
        rest = self._now.ensemble.rest * self._now.signals.scale + self._now.signals.centre
        return OperatingPoint(rest[len(self.outputs) :], rest[: len(self.outputs)])

    def step_response(self, steps: int | None = None, *, level: float = 95) -> Response:
        return self._now.response(responses.step, steps, level)

    def impulse_response(self, steps: int | None = None, *, level: float = 95) -> Response:
        """The response to an input of 1 that lasts one sample."""
        return self._now.response(responses.pulse, steps, level)

    def frequency_response(self, frequencies: Any = None, *, level: float = 95) -> FrequencyResponse:
        """`frequencies` are in radians per unit of time."""
        return self._now.frequency_response(frequencies, level)

    @property
    def poles(self) -> Any:
        """In discrete time, largest first. For a bank, those of `to_control(order="auto")` but its delay."""
        return self._now.poles()

    @property
    def gain(self) -> Floats:
        """The settled change in each output for a unit change in each input. Infinite if it integrates."""
        return self._now.gain()

    @property
    def dead_time(self) -> Floats:
        """The time until each step response stands clear of zero. The shortest delay, nk=1, counts as dt."""
        return self._now.dead_time()

    @property
    def coefficients(self) -> dict[str, dict[str, float]]:
        """By output and regressor, such as ["y1"]["u1[t-2]"]. For a bank, the heaviest linear member's."""
        return self._now.coefficients()

    @property
    def F(self) -> Floats:
        """F[i] multiplies y[t - 1 - i]. Shape (na, outputs, outputs)."""
        return self._now.matrices()[0]

    @property
    def B(self) -> Floats:
        """B[j] multiplies u[t - nk - j], for the least nk of any input. Shape (nb, outputs, inputs)."""
        return self._now.matrices()[1]

    def to_control(self, order: int | str | None = None) -> Any:
        """The linear part as a python-control system, in deviations from its `operating_point`.

        It is exact unless `order`, a number or "auto", asks for fewer states; dead time adds its own.
        """
        from hedgeprobe.integrations.control import to_control

        system = to_control(
            self._now.state_space(order), self.dt, self.inputs, self.outputs, self.operating_point
        )
        if not self.is_linear:
            warn("The exported system leaves out the model's nonlinear part; see simulate_linear.")
        return system

    def save(self, path: str | os.PathLike[str]) -> None:
        """`hedgeprobe.load` reads it back. Your own link or features must then be passed again."""
        from hedgeprobe.identification import saving

        saving.save(self._state, path)

    @classmethod
    def restore(cls, file: "StateFile", *, link: Any = None, features: Any = None) -> Self:
        from hedgeprobe.identification import saving

        model = cls.__new__(cls)
        model._state = saving.restore(file, link, features)
        return model

    def plot(self, kind: str | None = None, ax: Any = None, *, output: Any = None, input: Any = None) -> Any:
        """Draw "simulation" (the default), "step", "impulse", "bode", "poles", "residuals" or "weights"."""
        from hedgeprobe.reports import model

        return model.plot(self, kind, ax, output, input)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that opens offline."""
        from hedgeprobe.reports import model

        model.report(self, os.fspath(path))

    def _repr_html_(self) -> str | None:
        from hedgeprobe.reports import model

        return model.view(self)

    def __repr__(self) -> str:
        signals = f"{_listed(self.inputs) or 'no inputs'} -> {_listed(self.outputs)}"
        if self._fit is None:
            return f"Model({signals}; too few rows yet)"
        fits = self.held_out.free_run_fit, self.held_out.one_step_fit
        free_run, one_step = (_listed([f"{fit:.1f}%" for fit in each]) for each in fits)
        members = list(self.weights)
        bank = members[0] if len(members) == 1 else f"{len(members)} weighted members"
        kind = "fixed orders" if self._now.outcome.fixed else bank
        return f"Model({signals}; {kind}; held-out fit: free run {free_run}, one step {one_step})"


def _listed(items: list[str]) -> str:
    return ", ".join(items if len(items) <= 4 else [*items[:3], f"and {len(items) - 3} more"])
