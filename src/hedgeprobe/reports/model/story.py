"""What a page says about a model."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.reports.destination import check_report
from hedgeprobe.reports.model.plots import Plots
from hedgeprobe.reports.page import Badge, Block, Page, Rounded, Section, Table, cell_text
from hedgeprobe.reports.plots import block
from hedgeprobe.reports.words import counted, listed, name

if TYPE_CHECKING:
    from hedgeprobe.identification import Model

# The least free-run fit, in percent, that earns each word. These are conventions.
_GRADES = ((80, "well"), (50, "roughly"), (-np.inf, "poorly"))
_UNSTABLE = 1.01  # a pole this large cuts the held-out runs to a few hundred rows
_MOST_ROWS, _MOST_POLES, _MOST_NOTES = 40, 10, 6


def report(model: "Model", path: str | Path) -> None:
    check_report(path)
    _page(model, list(_sections(model))).save(path)


def view(model: "Model") -> str | None:
    """None, which asks for the plain repr, while the model has had too few rows."""
    try:
        plots = Plots(model)
    except InputError:
        return None
    return _page(model, [Section("", [_fit_table(model, most=8), block(plots.simulation)])]).fragment()


def _page(model: "Model", sections: list[Section]) -> Page:
    held_out = model.held_out
    title = f"Model of {listed(model.outputs)}" + (f" from {listed(model.inputs)}" if model.inputs else "")
    figures: dict[str, object] = {}
    for use, fits in ("free-run fit", held_out.free_run_fit), ("one-step fit", held_out.one_step_fit):
        if len(known := fits[~np.isnan(fits)]):
            figures[f"Mean {use}" if len(fits) > 1 else use.capitalize()] = _percent(known.mean())
    figures["Dynamics"] = "linear" if model.is_linear else "nonlinear"
    if model.dt is not None:
        figures["Sample time"] = model.dt
    notes = model.notes
    more = [f"There are {len(notes) - _MOST_NOTES} more such notes."] * (len(notes) > _MOST_NOTES)
    return Page(title, _headline(model), sections, figures, notes[:_MOST_NOTES] + more)


def _percent(fit: float) -> str:
    return f"{fit:.1f}%" if fit > -1000 else "below -1000%"


def _grade(fit: float) -> str:
    return next(word for least, word in _GRADES if fit >= least)


def _headline(model: "Model") -> str:
    held_out = model.held_out
    # With nothing to drive it, a free run only decays to the mean.
    verb, use, fits = "simulates", "free-run", held_out.free_run_fit
    if not model.inputs:
        verb, use, fits = "predicts", "one-step", held_out.one_step_fit
    unknown = (
        [model.inputs[at] for at in np.flatnonzero(np.isnan(model.gain).all(axis=0))] if model.inputs else []
    )
    if unknown and len(unknown) == len(model.inputs):
        return f"The record cannot show the effect of {listed(unknown)}, so this is no model of the response."
    if np.isnan(fits).all():
        return "The model could not be checked, because the record is too short or its outputs never move."
    worst, best = int(np.nanargmin(fits)), int(np.nanargmax(fits))
    low, high = _percent(fits[worst]), _percent(fits[best])
    if worst == best:
        verdict = f"{name(model.outputs[worst])} {_grade(fits[worst])}, with a {use} fit of {low}"
    elif _grade(fits[worst]) == _grade(fits[best]):
        verdict = f"its outputs {_grade(fits[worst])}, with {use} fits of {low} to {high}"
    else:
        verdict = (
            f"{name(model.outputs[best])} {_grade(fits[best])} and {name(model.outputs[worst])} "
            f"{_grade(fits[worst])}, with {use} fits of {high} and {low}"
        )
    gap = f"; the effect of {listed(unknown)} is unknown" if unknown else ""
    if model.inputs and (np.abs(model.poles) > _UNSTABLE).any():
        gap += "; it is unstable, so only short runs were tried"
    return f"The model {verb} {verdict} on rows that it had not seen{gap}."


def _sections(model: "Model") -> Iterator[Section]:
    plots = Plots(model)
    fit: list[Block] = [block(plots.simulation), _fit_table(model, _MOST_ROWS)]
    if len(plots.outputs) < len(model.outputs):
        fit.insert(
            0, f"The plots show the {len(plots.outputs)} of {len(model.outputs)} outputs that fit worst."
        )
    yield Section("Fit", fit)
    if model.inputs:
        yield Section("Responses", list(_responses(model, plots)))
    yield Section("Poles", list(_poles(model, plots)))
    yield Section("Residuals", [block(plots.residuals)])
    if _is_bank(model):
        yield Section("Members", [block(plots.weights)])
    else:
        yield Section("Coefficients", [_coefficients(model, plots.outputs)])


def _is_bank(model: "Model") -> bool:
    return len(model.weights | model.prediction_weights) > 1


def _verdict(p_values: Floats) -> Badge | None:
    """Whether all of the tests that could be made pass, at 1% between them."""
    tested = p_values[~np.isnan(p_values)]
    if not len(tested):
        return None
    return Badge("yes", "good") if tested.min() >= 0.01 / len(tested) else Badge("no", "warning")


def _fit_table(model: "Model", most: int) -> Table:
    held_out, checks = model.held_out, model.residual_checks
    rows = [
        [
            name(model.outputs[at]),
            Rounded(held_out.free_run_fit[at], 1),
            Rounded(held_out.one_step_fit[at], 1),
            _verdict(checks.whiteness_p[at, None]),
            _verdict(checks.independence_p[at]),
        ]
        for at in sorted(np.argsort(held_out.free_run_fit)[:most])
    ]
    caption = (
        "On held-out rows. A fit of 100% is exact, and 0% is no better than a constant. Judge a model for "
        "simulation or control by its free run: one step ahead, even a poor model of a slow plant fits well."
    )
    caption += f" These are the worst {most} of {len(model.outputs)}." * (len(rows) < len(model.outputs))
    header = ["Output", "Free-run fit, %", "One-step fit, %", "Errors white", "Errors unrelated to inputs"]
    return Table(header, rows, caption)


def _responses(model: "Model", plots: Plots) -> Iterator[Block]:
    if not model.is_linear:
        yield "The model is nonlinear. Responses and poles describe only its linear part."
    if 0 < len(plots.inputs) < len(model.inputs):
        yield f"The plots show {len(plots.inputs)} of the {counted(len(model.inputs), 'input')}."
    yield block(plots.step)
    if not plots.inputs:
        return
    yield block(plots.bode)
    gain, dead_time = model.gain, model.dead_time
    paths = [(output, source) for output in plots.outputs for source in range(len(model.inputs))]
    rows = [
        [name(model.inputs[path[1]]), name(model.outputs[path[0]]), gain[path], dead_time[path]]
        for path in paths[:_MOST_ROWS]
    ]
    caption = "The gain is the settled change for a unit step. A dash marks what the record does not show."
    caption += f" These are the first {len(rows)} paths." * (len(rows) < len(paths))
    yield Table(["From", "To", "Gain", "Dead time" + ", samples" * (model.dt is None)], rows, caption)


def _poles(model: "Model", plots: Plots) -> Iterator[Block]:
    if _is_bank(model) and model.inputs:
        yield "These are the poles of a low-order approximation of the weighted members."
    yield block(plots.poles)
    poles, dt, rows = (
        [pole for pole in model.poles if pole.imag >= 0 and abs(pole) > 1e-9],
        model.dt or 1.0,
        [],
    )
    for pole in poles[:_MOST_POLES]:
        rate = np.log(complex(pole)) / dt
        pair = f" \N{PLUS-MINUS SIGN} {cell_text(pole.imag)}j" if pole.imag else ""
        decay = -1 / rate.real if rate.real < 0 else None
        swing = (2 * np.pi / rate.imag, -rate.real / abs(rate)) if rate.imag else (None, None)
        rows.append([cell_text(pole.real) + pair, abs(pole), decay, *swing])
    if rows:
        caption = "The slowest first." + " Times are in samples." * (model.dt is None)
        caption += f" There are {len(model.poles)} poles in all." * (len(rows) < len(poles))
        yield Table(["Pole", "Size", "Time constant", "Period", "Damping ratio"], rows, caption)


def _coefficients(model: "Model", outputs: list[int]) -> Table:
    names, coefficients = [model.outputs[output] for output in outputs], model.coefficients
    regressors = list(coefficients[names[0]])
    rows = [
        [name(regressor), *(coefficients[output].get(regressor) for output in names)]
        for regressor in regressors[:_MOST_ROWS]
    ]
    caption = f"The first {len(rows)} of {len(regressors):,}." * (len(rows) < len(regressors))
    return Table(["Regressor", *names], rows, caption)
