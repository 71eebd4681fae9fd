"""hedgeprobe simulate"""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from hedgeprobe.cli.console import note, print_json
from hedgeprobe.cli.identify import read_log
from hedgeprobe.cli.options import (
    DayFirst,
    Decimal,
    Encoding,
    File,
    Json,
    Out,
    ReadOptions,
    Sheet,
    names,
    option,
)
from hedgeprobe.errors import InputError


def simulate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from identify --save.")],
    file: File,
    inputs: Annotated[str | None, option("C,C", "The input columns, if not named as in the model.")] = None,
    outputs: Annotated[str | None, option("C,C", "Measured columns to score the run against.")] = None,
    time: Annotated[str | None, option("C", "Time stamps, to copy to the result.")] = None,
    past: Annotated[int, option("N", "Start from the first N rows as measured, and not at rest.")] = 0,
    level: Annotated[float | None, option("X", "Add a band that holds this percent of outputs.")] = None,
    out: Out = None,
    json: Json = False,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Run a saved model on a file of inputs, and write one row of outputs for each of its rows.

    \b
    Example:
      hedgeprobe simulate oven.model plan.csv --level 95 --out expected.csv
    """
    import numpy as np
    import polars as pl

    from hedgeprobe.identification import Model
    from hedgeprobe.identification.fitting.residuals import fit_percent
    from hedgeprobe.loading import load
    from hedgeprobe.tables.writing import check_output, write_table

    check_output(out, [model, file], table=True)
    fitted = load(model)
    if not isinstance(fitted, Model):
        raise InputError(
            f"{model} holds a saved {type(fitted).__name__.lower()}, and this needs a saved model."
        )
    driving = _columns(inputs, fitted.inputs, "--inputs")
    measured = _columns(outputs, fitted.outputs, "--outputs") if past or outputs or not driving else []
    table = read_log(file, driving + measured, time, ReadOptions(decimal, day_first, sheet, encoding))
    if not 0 <= past < len(table):
        raise InputError(f"{file} has {len(table):,} rows, so --past {past} leaves none to simulate.")
    u, y = (
        table[columns].to_numpy() if columns else np.empty((len(table), 0)) for columns in (driving, measured)
    )

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = fitted.simulate(u[past:], (u[:past], y[:past]) if past else None, level=level)
    for warning in caught:
        note(str(warning.message))
    runs = {"": result} if level is None else dict(zip(("", "_lower", "_upper"), result, strict=True))
    columns = {
        name + suffix: np.r_[np.full(past, np.nan), run[:, index]]
        for index, name in enumerate(fitted.outputs)
        for suffix, run in runs.items()
    }
    fits = (
        dict(zip(fitted.outputs, fit_percent(y[past:], y[past:] - runs[""]), strict=True)) if measured else {}
    )
    if out is not None or not json:
        keys = {} if time is None else {time: table[time]}
        write_table(pl.DataFrame(keys | columns, nan_to_null=True), out, inputs=[model, file])
    if json:
        print_json({"rows": len(table), "free_run_fit": fits} | ({} if out else {"simulated": columns}))
    for name, fit in ({} if json else fits).items():
        note(f"Free-run fit of {name}: {fit:.1f}%")


def _columns(listed: str | None, own: list[str], option: str) -> list[str]:
    columns = names(listed) or own
    if len(columns) != len(own):
        raise InputError(
            f"{option} needs one column for each of the model's: {', '.join(own) or 'it has none'}."
        )
    return columns
