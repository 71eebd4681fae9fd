"""hedgeprobe identify"""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from hedgeprobe.cli.console import note, print_json, print_table, progress
from hedgeprobe.cli.options import (
    DayFirst,
    Decimal,
    Encoding,
    Files,
    Json,
    ReadOptions,
    Report,
    Sheet,
    names,
    option,
)
from hedgeprobe.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from hedgeprobe.identification import Model


def identify(
    files: Files,
    outputs: Annotated[str, option("C,C", "The measured columns, by name or number.")],
    inputs: Annotated[str | None, option("C,C", "The columns that drive them, if any.")] = None,
    time: Annotated[str | None, option("C", "Time stamps: they give dt, and gaps split the record.")] = None,
    dt: Annotated[float | None, option("X", "The sample time.")] = None,
    na: Annotated[int | None, option("N", "Fixed orders: the lags of each output.")] = None,
    nb: Annotated[str | None, option("N[,N]", "Fixed orders: the lags of each input.")] = None,
    nk: Annotated[str | None, option("N[,N]", "Fixed orders: each input's first lag. Default 1.")] = None,
    link: Annotated[str, option("NAME", "Fixed orders: identity, tanh or logistic.")] = "identity",
    intercept: Annotated[bool, option(None, "Fixed orders: fit a constant term, as by default.")] = True,
    save: Annotated[Path | None, option("MODEL", "Keep the model here, for simulate and design.")] = None,
    out: Annotated[Path | None, option("FILE", "Write the step responses and their bands here.")] = None,
    report: Report = None,
    json: Json = False,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Fit a model of a system to logs of its inputs and outputs. Each file is one recording.

    \b
    Example:
      hedgeprobe identify log.csv --inputs heater,fan --outputs temperature --save oven.model
    """
    from hedgeprobe import identification
    from hedgeprobe.reports.destination import check_report
    from hedgeprobe.tables.writing import check_output, write_table

    check_output(save, files)
    check_output(out, [*files, save], table=True)
    check_report(report, [*files, save, out])
    driving, measured = names(inputs), names(outputs)
    if not measured:
        raise InputError("--outputs names no column.")
    options = ReadOptions(decimal, day_first, sheet, encoding)
    tables = [read_log(file, driving + measured, time, options) for file in files]
    stamps = None if time is None else [_stamps(table[time], day_first) for table in tables]
    with progress("Identifying") as show, warnings.catch_warnings():
        warnings.simplefilter("ignore", identification.IdentificationWarning)  # printed below, as notes
        model = identification.identify(
            [table[driving] for table in tables] if driving else None,
            [table[measured] for table in tables],
            na=na,
            nb=_orders(nb, "--nb"),
            nk=_orders(nk, "--nk"),
            dt=dt,
            time=stamps,
            link=link,
            intercept=intercept,
            progress=show,
        )
    if save is not None:
        model.save(save)
    for message in model.notes:
        note(message)
    if out is not None:
        write_table(model.step_response().to_polars(), out, inputs=files)
    if report is not None:
        with progress("Drawing the report"):
            model.report(report)
    if json:
        print_json(_summary(model))
    else:
        _print_summary(model, fixed=na is not None)


def read_log(file: str, columns: list[str], time: str | None, options: ReadOptions) -> "pl.DataFrame":
    """The named columns. Empty and infinite ones are refused here, where the file and the row are known."""
    from hedgeprobe.tables.reading import read_table

    if repeated := [name for name in columns if [*columns, time].count(name) > 1]:
        raise InputError(f"{repeated[0]!r} is named twice among the inputs, the outputs and the time.")
    table = read_table(file, named=[*columns, time], times=[time], only=True, options=options)
    for column in (table[name] for name in columns):
        if column.null_count() == len(column):
            raise InputError(f"{file}: {column.name} has no values.")
        if (infinite := column.is_infinite().arg_true()).len():
            row = infinite[0]
            raise InputError(
                f"{file}: {column.name} is {column[row]} in data row {row + 1}. Leave a missing sample empty."
            )
    return table


def _stamps(column: "pl.Series", day_first: bool | None) -> Any:
    """Times of day that step back by most of a day have passed midnight."""
    import numpy as np

    from hedgeprobe.tables.times import time_values

    times, day = time_values(column, day_first), 86_400
    midnights = (np.diff(times.values, prepend=times.values[:1]) < -day / 2) & (times.kind == "duration")
    return times.values + day * midnights.cumsum()


def _orders(listed: str | None, option: str) -> list[int] | None:
    try:
        return None if listed is None else [int(order) for order in listed.split(",")]
    except ValueError:
        raise InputError(f"{option} takes whole numbers, such as 2 or 2,3, not {listed!r}.") from None


def _summary(model: "Model") -> dict[str, Any]:
    checks = model.residual_checks
    return {
        "inputs": model.inputs,
        "outputs": model.outputs,
        "dt": model.dt,
        "held_out_free_run_fit": model.held_out.free_run_fit,
        "held_out_one_step_fit": model.held_out.one_step_fit,
        "whiteness_p": checks.whiteness_p,
        "independence_p": checks.independence_p,
        "linear": model.is_linear,
        "gain": model.gain,
        "dead_time": model.dead_time,
        "poles": [[pole.real, pole.imag] for pole in model.poles],
        "operating_point": model.operating_point._asdict(),
        "weights": model.weights,
        "prediction_weights": model.prediction_weights,
        "coefficients": model.coefficients,
        "notes": model.notes,
    }


def _print_summary(model: "Model", fixed: bool) -> None:
    held_out, checks, outputs = model.held_out, model.residual_checks, model.outputs
    print("On held-out rows:")
    print_table(
        ["output", "free-run fit %", "one-step fit %", "errors white", "unrelated to inputs"],
        zip(
            outputs,
            held_out.free_run_fit.round(1),
            held_out.one_step_fit.round(1),
            map(_verdict, checks.whiteness_p[:, None]),
            map(_verdict, checks.independence_p),
            strict=True,
        ),
    )
    print("\nThe model is linear." if model.is_linear else "\nThe model is nonlinear. Its linear part:")
    if model.inputs:
        gain, dead_time = model.gain, model.dead_time
        unit = "samples" if model.dt is None else f"dt = {model.dt:.4g}"
        print_table(
            ["path", "gain", f"dead time ({unit})"],
            [
                (
                    f"{source} -> {output}",
                    f"{gain[row, column]:.4g}".replace("nan", "-"),
                    dead_time[row, column],
                )
                for row, output in enumerate(outputs)
                for column, source in enumerate(model.inputs)
            ],
        )
    poles = [
        f"{pole.real:.4g}" + (f" +/- {pole.imag:.4g}j" if pole.imag else "")
        for pole in model.poles
        if pole.imag >= 0
    ]
    print(f"Poles: {', '.join(poles[:8]) or 'none'}{', ...' * (len(poles) > 8)}\n")
    if fixed:
        named = list(model.coefficients.values())
        print_table(["coefficient", *outputs], [(name, *(each[name] for each in named)) for name in named[0]])
    else:
        print_table(
            ["member's weight in a free run", *outputs],
            [(name, *shares.round(2)) for name, shares in model.weights.items()],
        )


def _verdict(p_values: Any) -> str:
    """Whether all of the tests that could be made pass, at 1% between them."""
    tested = p_values[p_values >= 0]
    return "-" if not len(tested) else "yes" if tested.min() >= 0.01 / len(tested) else "no"
