"""`hedgeprobe combine`."""

import math
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import hedgeprobe
from hedgeprobe.cli.console import note, print_json, print_table, progress
from hedgeprobe.cli.options import (
    DayFirst,
    Decimal,
    Encoding,
    File,
    Json,
    Out,
    ReadOptions,
    Report,
    Sheet,
    names,
    option,
)
from hedgeprobe.errors import InputError

if TYPE_CHECKING:
    from hedgeprobe.combining import Combination

_SHOWN, _EXPERTS_SHOWN = 20, 200


def _switch(name: str, text: str) -> Any:
    return typer.Option(f"--{name}/--no-{name}", help=text, show_default=False)


def combine(
    file: File,
    target: Annotated[str, option("COLUMN", "The outcomes. Default: y.")] = "y",
    time: Annotated[str | None, option("COLUMN", "Default: ds, date, time or the like.")] = None,
    series: Annotated[str | None, option("C,C", "Series ids. Default: unique_id or series.")] = None,
    experts: Annotated[str | None, option("C,C", "Default: all numbers that are not keys.")] = None,
    horizon: Annotated[str | None, option("N|COLUMN", "How many steps ahead they look.")] = None,
    cutoff: Annotated[str | None, option("COLUMN", "The last time known at each row.")] = None,
    delay: Annotated[int | None, option("N", "Outcomes come this many steps late.")] = None,
    rule: Annotated[str | None, option("NAME", "auto (default), convex, adahedge, mlpol, boa, ...")] = None,
    loss: Annotated[
        str | None, option("NAME", "square (default), absolute, percentage, pinball, log.")
    ] = None,
    quantiles: Annotated[str | None, option("Q,Q", "Forecast these, such as 0.1,0.5,0.9.")] = None,
    level: Annotated[str | None, option("L,L", "Add intervals of this coverage, such as 90.")] = None,
    gradient: Annotated[bool | None, _switch("gradient", "Learn from the loss's tangent.")] = None,
    rate: Annotated[float | None, option("X", "The learning rate of hedge or fixed_share.")] = None,
    share: Annotated[float | None, option("X", "What fixed_share spreads each round.")] = None,
    clip: Annotated[bool | None, _switch("clip", "Keep to the range seen so far. On by default.")] = None,
    guard: Annotated[bool | None, _switch("guard", "Set absurd values aside. On by default.")] = None,
    state: Annotated[Path | None, option("FILE", "Carry on from this file, and update it.")] = None,
    window: Annotated[int | None, option("N", "How many times --state keeps per series.")] = None,
    threads: Annotated[int | None, option("N", "Default: one for each core.")] = None,
    weights: Annotated[bool, typer.Option("--weights", help="Add each row's weights to --out.")] = False,
    hindsight: Annotated[bool, typer.Option("--hindsight", help="Also score the best fixed mix.")] = False,
    out: Out = None,
    report: Report = None,
    json: Json = False,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Combine several forecasts into one, and score it beside them.

    Each row's forecast uses only the outcomes known by then. Leave an outcome empty to forecast the future.

    \b
    Examples:
      hedgeprobe combine forecasts.csv --target load --time day --level 90 --out combined.csv
      hedgeprobe combine tonight.csv --time day --series shop --state shops.db --out tomorrow.csv
    """
    from hedgeprobe.combining.settings import Settings
    from hedgeprobe.reports.destination import check_report
    from hedgeprobe.tables.writing import check_output, write_table

    options: dict[str, Any] = {"rule": rule, "loss": loss, "delay": delay, "clip": clip, "guard": guard}
    options |= {"gradient": gradient, "rate": rate, "share": share}
    options |= {"quantiles": _numbers(quantiles, "--quantiles"), "level": _numbers(level, "--level")}
    options = {name: value for name, value in options.items() if value not in (None, [])}
    if state is None or not state.exists():
        Settings.of(**options)  # a mistake shows before a large file is read
    if state is not None and time is None:
        raise InputError("--state needs --time, the column by which rows are known again.")
    if window is not None and state is None:
        raise InputError("--window says how much a state file keeps, so it needs --state.")
    check_output(out, [file, state], table=True)
    check_report(report, [file, state, out])
    if weights and out is None:
        raise InputError("--weights adds columns to the output, so it needs --out.")
    columns: dict[str, Any] = {"target": target, "time": time, "cutoff": cutoff}
    columns |= {"series": names(series) or None, "experts": names(experts) or None}
    columns["horizon"] = int(horizon) if horizon and horizon.lstrip("-").isdecimal() else horizon
    table = _read(file, columns, "quantiles" in options, ReadOptions(decimal, day_first, sheet, encoding))

    def deliver(result: "Combination") -> None:
        if out is not None:
            write_table(result.to_table(weights), out, inputs=[file, state])
        if report is not None:
            with progress("Drawing the report"):
                result.report(report)

    with progress("Combining") as show:
        options |= columns | {"day_first": day_first, "threads": threads, "progress": show}
        if state is None:
            result = hedgeprobe.combine(table, **options)
            deliver(result)
        else:  # The output is written first, so that a crash between the two loses nothing.
            result = hedgeprobe.nightly(
                table, state, window=window, weights=weights or bool(report), deliver=deliver, **options
            )
    _print_notes(result)
    with redirect_stdout(sys.stderr) if str(out) == "-" else nullcontext():
        (print_json if json else _print_scores)(result.summary(hindsight))


def _numbers(text: str | None, flag: str) -> list[float]:
    try:
        return [float(number) for number in names(text)]
    except ValueError:
        raise InputError(f"{flag} takes numbers with commas between them, not {text!r}.") from None


def _read(file: str, columns: dict[str, Any], by_quantile: bool, options: ReadOptions) -> Any:
    from hedgeprobe.combining.names import CUTOFFS, HORIZONS, SERIES, TIMES
    from hedgeprobe.tables.reading import read_table

    horizon = columns["horizon"] if isinstance(columns["horizon"], str) else None
    named = [columns["target"], columns["time"], columns["cutoff"], horizon, *(columns["series"] or ())]
    # With quantiles, an expert's name may stand for several columns.
    experts = [] if by_quantile else columns["experts"] or []
    named += experts
    taken = {name.casefold() for name in named if name}

    def usual(candidates: tuple[str, ...]) -> list[str]:
        return [name for name in candidates if name not in taken]

    text = [
        *(columns["series"] or usual(SERIES)),
        *([columns["cutoff"]] if columns["cutoff"] else usual(CUTOFFS)),
    ]
    times = [columns["time"]] if columns["time"] else usual(TIMES)
    if not experts:
        return read_table(file, named=named, text=text, times=times, options=options)
    # Whatever the other columns hold is no obstacle then, but one of horizons must still be seen.
    horizons = [] if columns["horizon"] else usual(HORIZONS)
    table = read_table(file, named=named, text=text + horizons, times=times, only=True, options=options)
    return table.with_columns(table[name].cast(float, strict=False) for name in horizons if name in table)


def _print_notes(result: "Combination") -> None:
    roles = result.roles
    assert roles is not None
    parts = {
        "Series": roles.series,
        "Time": [roles.time],
        "Cutoff": [roles.cutoff],
        "Horizon": [roles.horizon],
    }
    parts["Not used"] = roles.ignored
    lines = [
        f"{part}: {', '.join(map(repr, own[:_SHOWN]))}."
        for part, own in parts.items()
        if own and own[0] is not None
    ]
    note(" ".join([f"Combined {len(result.experts):,} experts over {len(result.forecast):,} rows.", *lines]))
    for row, expert, value in result.flags[:_SHOWN]:
        what = "the outcome" if expert is None else f"the forecast of {expert!r}"
        note(f"Flagged as absurd: {what} in data row {row + 1:,}, which is {value:g}.")
    if len(result.flags) > _SHOWN:
        note(f"{len(result.flags) - _SHOWN:,} more were flagged; --json lists them all.")


def _print_changes(night: dict[str, Any]) -> None:
    print(
        "Forecasts: {issued:,} issued, {revised:,} revised, {repeated:,} repeated, {expired:,} expired. "
        "Outcomes: {outcomes:,} arrived. Series: {new_series:,} new.".format(**night)
    )
    if night["new_experts"]:
        print(f"New experts: {', '.join(map(repr, night['new_experts'][:_SHOWN]))}.")
    if night["skipped"]:
        print(f"{night['skipped']:,} rows are older than the window of {night['window']:,} times: skipped.")
    if night["late"]:
        print(f"{night['late']:,} rows came or changed after later outcomes were learned: not forecast anew.")
    if night["changed_outcomes"]:
        print(f"{len(night['changed_outcomes']):,} outcomes have changed. The first value of each stands.")
    for change in night["changed_outcomes"][:_SHOWN]:
        print(f"  Data row {change['row'] + 1:,} was {change['learned']} and is now {change['given']}.")


def _print_scores(summary: dict[str, Any]) -> None:
    if "window" in summary:
        _print_changes(summary)
    scored = summary["scored_rows"]
    if not scored:
        print("No row has both a forecast and an outcome, so there is nothing to score.")
        return
    labels = {"best_expert": "best expert in hindsight", "best_convex": "best fixed mix in hindsight"}
    rows = [(labels.get(name, name), score, scored) for name, score in summary["scores"].items()]
    experts = sorted(summary["experts"].items(), key=lambda item: (math.isnan(item[1]), item[1]))
    rows += [(name, score, summary["expert_rows"][name]) for name, score in experts[:_EXPERTS_SHOWN]]
    print_table(["", summary["metric"], "rows"], rows)
    if len(experts) > _EXPERTS_SHOWN:
        print(f"These are the best {_EXPERTS_SHOWN} of {len(experts):,} experts; --json lists them all.")
    if summary["crps"] is not None:
        print(f"CRPS {summary['crps']:.6g}.")
    for level, coverage in summary["coverage"].items():
        print(f"The {level:g}% intervals hold {coverage:.1f}% of the outcomes.")
    print(f"Regret against the best expert: {summary['regret']:.6g}. {summary['guarantee']}")
