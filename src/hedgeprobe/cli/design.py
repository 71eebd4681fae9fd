"""hedgeprobe design"""

from pathlib import Path
from typing import Annotated, Any

import typer

from hedgeprobe.cli.console import note, print_json, print_table, progress
from hedgeprobe.cli.limits import InputLimits, MaxStep, Rest, Seed, numbers, ranges
from hedgeprobe.cli.options import Json, Out
from hedgeprobe.errors import InputError


def design(
    steps: Annotated[int, typer.Option(metavar="N", help="The signal's length, in samples.")],
    saved: Annotated[
        Path | None, typer.Argument(metavar="[MODEL]", help="A saved model or experiment to plan for.")
    ] = None,
    input_limits: InputLimits = None,
    max_step: MaxStep = None,
    rest: Rest = None,
    signal: Annotated[
        str | None,
        typer.Option(
            metavar="KIND", help="planned, prbs or multisine. Default: planned, or prbs with no model."
        ),
    ] = None,
    hold: Annotated[int, typer.Option(metavar="N", help="Steps for which a PRBS holds each value.")] = 1,
    band: Annotated[
        float, typer.Option(metavar="X", help="A multisine's top frequency over Nyquist's.")
    ] = 1.0,
    seed: Seed = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Write an input signal for a rig that can only play back a file.

    Without --input-limits, the signal keeps to an experiment's limits, to the inputs that a model was
    checked on, or else to -1:1.

    \b
    Examples:
      hedgeprobe design --steps 1000 --input-limits 0:10 --hold 4 --out first.csv
      hedgeprobe design model.db --steps 1000 --input-limits 0:10 --out second.csv
    """
    import polars as pl

    from hedgeprobe import probing
    from hedgeprobe.tables.writing import check_output, write_table

    check_output(out, [saved], table=True)
    if json and out is None:
        raise InputError("--json needs --out, since the signal would go to standard output too.")
    model, limits = _open(saved)
    given = {
        "input_limits": ranges(input_limits, "--input-limits"),
        "max_step": numbers(max_step, "--max-step"),
        "rest": numbers(rest, "--rest"),
    }
    if input_limits is None:
        listed = ",".join(f"{low:g}:{high:g}" for low, high in limits["input_limits"])
        note(f"Using --input-limits {listed}. Check that the rig allows them.")
    limits |= {name: value for name, value in given.items() if value is not None}
    with progress("Planning") as show:
        inputs = probing.design(
            steps, model=model, signal=signal, hold=hold, band=band, seed=seed or 0, progress=show, **limits
        )
    names = [f"u{j + 1}" for j in range(inputs.shape[1])]
    names = model.inputs if model and len(model.inputs) == len(names) else names
    write_table(pl.DataFrame(inputs, schema=names, orient="row"), out, inputs=[saved])

    signals = dict(zip(names, inputs.T, strict=True))
    if model and model.inputs == names:
        predicted = zip(model.outputs, model.simulate_linear(inputs).reshape(steps, -1).T, strict=True)
        signals |= {f"{name} (predicted)": values for name, values in predicted}
    extremes = {name: [float(values.min()), float(values.max())] for name, values in signals.items()}
    if json:
        print_json({"steps": steps, "ranges": extremes})
    elif out is not None and str(out) != "-":
        print_table(["signal", "lowest", "highest"], [[name, *pair] for name, pair in extremes.items()])


def _open(saved: Path | None) -> tuple[Any, dict[str, Any]]:
    """The model, if any, and the limits to use where the command line gives none."""
    import numpy as np

    from hedgeprobe.loading import load
    from hedgeprobe.probing import Experiment

    if saved is None:
        return None, {"input_limits": [(-1, 1)]}
    loaded = load(saved)
    if isinstance(loaded, Experiment):
        arguments = loaded.settings.arguments()
        return loaded.model, {name: arguments[name] for name in ("input_limits", "max_step", "rest")}
    if not getattr(loaded, "inputs", None):
        raise InputError(f"{saved} must hold an experiment, or a model with inputs.")
    used = np.transpose([np.nanmin(loaded.held_out.u, axis=0), np.nanmax(loaded.held_out.u, axis=0)])
    # The model keeps its data standardised, which disturbs the last digits.
    return loaded, {"input_limits": [np.round(pair, 12 - int(np.log10(np.ptp(pair) or 1))) for pair in used]}
