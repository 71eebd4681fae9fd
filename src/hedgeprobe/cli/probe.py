"""hedgeprobe probe"""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hedgeprobe.cli.console import note, print_json, print_table, progress
from hedgeprobe.cli.limits import InputLimits, MaxStep, Rest, Seed, numbers, ranges
from hedgeprobe.cli.options import Json, Out, Report, option
from hedgeprobe.errors import InputError, unknown

if TYPE_CHECKING:
    from hedgeprobe.plants import Plant
    from hedgeprobe.probing import Experiment
    from hedgeprobe.probing.runner import Run

PLANTS = ("network", "pendulum", "tclab", "tclab-sim")
_STRATEGIES = "auto, d-optimal, a-optimal, joint, noise, tau-infomax, tau-zero, zero, uniform or binary."


def probe(
    steps: Annotated[int, option("N", "Steps in all, counting those already in --state.")],
    plant: Annotated[str | None, option("NAME", f"A built-in plant: {', '.join(PLANTS)}.")] = None,
    command: Annotated[str | None, option("TEXT", "Or a program that answers a line with a line.")] = None,
    n_outputs: Annotated[int | None, option("N", "The outputs of a program (1) or the network (3).")] = None,
    input_limits: InputLimits = None,
    max_step: MaxStep = None,
    rest: Rest = None,
    output_limits: Annotated[
        str | None, option("LOW:HIGH,...", "One per output; a side may be empty.")
    ] = None,
    risk: Annotated[
        float | None, option("P", "The chance per sample of passing them. Default: 0.001.")
    ] = None,
    opening: Annotated[
        int | None, option("N", "Slowness of the start under them: over 1.5 dead times. Default: 100.")
    ] = None,
    accuracy: Annotated[float | None, option("X", "Stop at this relative error, such as 0.05.")] = None,
    dt: Annotated[float | None, option("SECONDS", "The sample time, to which a rig is paced.")] = None,
    timeout: Annotated[float, option("SECONDS", "The longest wait for a program. Default: 10.")] = 10.0,
    port: Annotated[str, option("NAME", "The TCLab board's serial port, if there are several.")] = "",
    strategy: Annotated[str | None, option("NAME", _STRATEGIES)] = None,
    seed: Seed = None,
    na: Annotated[int | None, option("N", "Output lags of a one-step strategy. Default: 1.")] = None,
    nb: Annotated[int | None, option("N", "Its input lags. Default: 1.")] = None,
    link: Annotated[str | None, option("NAME", "Its link: identity, tanh or logistic.")] = None,
    intercept: Annotated[bool | None, typer.Option("--intercept", help="Give it an intercept.")] = None,
    prior_precision: Annotated[float | None, option("X", "Its prior precision. Default: 0.001.")] = None,
    tau: Annotated[int | None, option("N", "The last D-optimal step of tau-infomax and tau-zero.")] = None,
    solver: Annotated[
        str | None, option("NAME", "How corners are found: enumerate, search or signs.")
    ] = None,
    past: Annotated[str | None, option("FILE", "Start from a log with columns u1, ... and y1, ...")] = None,
    state: Annotated[Path | None, option("FILE", "Journal every sample here, or resume from it.")] = None,
    out: Out = None,
    save: Annotated[Path | None, option("FILE", "Fit a model to the log, and save it here.")] = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Drive a rig or a simulation with the inputs that teach the most, within its limits.

    However the run ends, a rig is ramped to rest and --out is written.

    \b
    Examples:
      hedgeprobe probe --plant network --steps 500 --out log.csv
      hedgeprobe probe --command "python rig.py" --input-limits 0:10 --output-limits :80 \\
          --max-step 1 --dt 0.5 --steps 2000 --accuracy 0.05 --state run.db --out log.csv
    """
    from hedgeprobe.probing import Experiment
    from hedgeprobe.reports.destination import check_report
    from hedgeprobe.tables.arrays import as_count
    from hedgeprobe.tables.writing import check_output

    as_count(steps, "--steps", least=0)
    check_output(out, [state, past, save], table=True)
    check_output(save, [state, past])
    check_report(report, [state, past, save, out])
    if json and str(out) == "-":
        raise InputError("--json and --out - cannot share standard output.")
    given: dict[str, Any] = {
        "n_outputs": n_outputs,
        "input_limits": ranges(input_limits, "--input-limits"),
        "max_step": numbers(max_step, "--max-step"),
        "rest": numbers(rest, "--rest"),
        "output_limits": ranges(output_limits, "--output-limits"),
        "label": plant or "program",
    }
    given |= {"risk": risk, "opening": opening, "accuracy": accuracy, "dt": dt, "strategy": strategy}
    given |= {"seed": seed, "na": na, "nb": nb, "link": link, "intercept": intercept, "tau": tau}
    given |= {"prior_precision": prior_precision, "solver": solver}
    settings = _stored(state) | {name: value for name, value in given.items() if value is not None}

    with _open_plant(plant, command, settings, timeout, port) as rig:
        settings = _with_defaults(settings, rig)
        experiment = Experiment(**settings, past=past and _read_log(past, settings), state=state)
        if experiment.n_steps:
            note(f"Resuming {state} after {experiment.n_steps:,} steps.")
            if rig.simulated:
                *_, (inputs, _) = experiment.log.recordings()
                for u in inputs[:-1]:
                    rig(u)
        run = _run(experiment, rig, steps, out)
    _summarise(experiment, run, json, to_stderr=str(out) == "-")
    if save:
        with warnings.catch_warnings(action="ignore"):
            experiment.model.save(save)
    if report:
        with progress("Drawing the report"):
            experiment.report(report)
        for remark in experiment.model.notes:
            note(remark)


def _stored(state: Path | None) -> dict[str, Any]:
    """The settings of an experiment that is being resumed, so that its flags need not be repeated."""
    from hedgeprobe import store
    from hedgeprobe.probing import journal

    if state is None or not state.exists():
        return {}
    with store.writing(state, journal.KIND) as file:
        return journal.stored_arguments(file)


def _open_plant(
    name: str | None, command: str | None, settings: dict[str, Any], timeout: float, port: str
) -> "Plant":
    from hedgeprobe import plants

    if (name is None) == (command is None):
        raise InputError(f"Give either --plant ({', '.join(PLANTS)}) or --command.")
    if command is not None:
        if "input_limits" not in settings:
            raise InputError("A rig needs --input-limits, such as --input-limits 0:10.")
        return plants.Program(command, timeout)
    seed = settings.get("seed", 0)
    if name == "network":
        n_inputs = len(settings["input_limits"]) if "input_limits" in settings else 2
        return plants.Network.random(settings.get("n_outputs", 3), n_inputs, seed=seed)
    if name == "pendulum":
        return plants.FurutaPendulum(seed=seed)
    if name in ("tclab", "tclab-sim"):
        return plants.TCLab(port, simulated=name == "tclab-sim", dt=settings.get("dt") or 5.0, seed=seed)
    raise unknown("plant", name, PLANTS)


def _with_defaults(settings: dict[str, Any], rig: "Plant") -> dict[str, Any]:
    own = {name: getattr(rig, name) for name in ("n_outputs", "input_limits", "output_limits", "dt")}
    settings = {"n_outputs": 1} | {name: value for name, value in own.items() if value is not None} | settings
    if rig.input_limits and len(settings["input_limits"]) != len(rig.input_limits):
        raise InputError(f"This plant has {len(rig.input_limits)} inputs; give a range for each.")
    if rig.n_outputs not in (None, settings["n_outputs"]):
        raise InputError(f"This plant has {rig.n_outputs} outputs.")
    return settings


def _read_log(path: str, settings: dict[str, Any]) -> list[tuple[Any, Any]]:
    import polars as pl

    from hedgeprobe.tables.reading import read_table

    inputs = [f"u{j + 1}" for j in range(len(settings["input_limits"]))]
    outputs = [f"y{i + 1}" for i in range(settings["n_outputs"])]
    table = read_table(path, named=inputs + outputs, text=["recording"], only=True)
    if "recording" in table.columns:
        parts = table.with_columns(pl.col("recording").rle_id()).partition_by("recording")
    else:
        parts = [table]
    return [(part[inputs].to_numpy(), part[outputs].to_numpy()) for part in parts]


def _run(experiment: "Experiment", rig: "Plant", steps: int, out: Path | None) -> "Run":
    """Run with a progress bar, and keep the log whatever happens."""
    from hedgeprobe.plants import RigError
    from hedgeprobe.probing import OutputLimitError
    from hedgeprobe.tables.writing import write_table

    accuracy = experiment.accuracy
    try:
        with progress(f"Probing to an error of {accuracy:g}" if accuracy else "Probing") as show:

            def advance(_: object) -> None:
                # The squared error falls roughly as one over the rig time.
                toward = steps * min(accuracy / max(experiment.error, 1e-300), 1) ** 2 if accuracy else 0
                show(max(experiment.n_steps, toward), steps)

            return experiment.run(rig, steps, progress=advance)
    except (RigError, OutputLimitError, InputError, OSError, KeyboardInterrupt, SystemExit) as error:
        cause = str(error) if isinstance(error, Exception) else "Stopped."
        with suppress(OSError):  # the terminal may have closed
            note(" ".join([f"hedgeprobe: {cause}", *getattr(error, "__notes__", [])]))
        if isinstance(error, SystemExit):
            raise
        status = 130 if isinstance(error, KeyboardInterrupt) else 1 if isinstance(error, RuntimeError) else 2
        raise SystemExit(status) from None
    finally:
        if out is not None and (len(experiment.log) > 1 or not out.exists()):
            write_table(experiment.log.to_polars(), out)


def _summarise(experiment: "Experiment", run: "Run", json: bool, to_stderr: bool) -> None:
    import numpy as np

    log, limits = experiment.log, experiment.settings.output_limits
    outputs = np.delete(log.y, log.starts, axis=0)
    summary: dict[str, Any] = {"steps": experiment.n_steps, "new_steps": run.steps}
    summary["missed_measurements"] = int(np.isnan(outputs).sum())
    if limits is not None:
        summary["outside_output_limits"] = int(
            ((outputs < limits[0]) | (outputs > limits[1])).any(axis=1).sum()
        )
    if run.longest_sample:
        summary |= {"overruns": run.overruns, "longest_sample_seconds": run.longest_sample}
    summary["estimated_relative_error"] = experiment.error
    if experiment.accuracy:
        summary["accuracy_reached"] = experiment.done
    if json:
        print_json(summary)
    elif to_stderr:
        note(", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in summary.items()))
    else:
        rows = [[name.replace("_", " "), value] for name, value in summary.items()]
        print_table(["strategy", experiment.settings.strategy], rows)
    if run.overruns:
        note(f"{run.overruns:,} samples overran the sample time, so the log's rows are not evenly spaced.")
    if math.isinf(experiment.error) and experiment.n_steps:
        hint = " Output limits keep the first steps tiny, and all of them if the noise reaches a limit."
        note("An output has shown no response to the inputs yet." + hint * (limits is not None))
