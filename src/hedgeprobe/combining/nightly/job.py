"""One night: read the state, take in the table, issue forecasts and save, all under one lock."""

import os
from collections.abc import Callable
from numbers import Integral
from typing import Any

from hedgeprobe import store
from hedgeprobe.combining.columns import own_frame, resolve
from hedgeprobe.combining.nightly import terms
from hedgeprobe.combining.nightly.answers import Answers
from hedgeprobe.combining.nightly.intake import take_in
from hedgeprobe.combining.nightly.learning import carry_forward
from hedgeprobe.combining.nightly.merging import merge
from hedgeprobe.combining.nightly.result import Night
from hedgeprobe.combining.result import Source
from hedgeprobe.combining.settings import MAX_DELAY, Settings
from hedgeprobe.combining.tabular import keys_of
from hedgeprobe.errors import InputError
from hedgeprobe.tables.arrays import as_count
from hedgeprobe.tables.frames import is_table

_COLUMNS = ("target", "series", "experts", "horizon", "cutoff")


def nightly(
    table: Any,
    state: str | os.PathLike[str],
    *,
    time: str | None = None,
    window: int | None = None,
    weights: bool = False,
    deliver: Callable[[Night], object] | None = None,
    day_first: bool | None = None,
    threads: int | None = None,
    progress: Callable[[float, float], None] | None = None,
    **options: Any,
) -> Night:
    """`combine` for a table of new rows, or of all history again, carrying on from the file `state`.

    Outcomes are learned once, and a forecast that was issued stands unless its inputs change before its
    outcome is known. `options` are those of `combine`. Settings that are left out come from the file.

    time: the column by which rows are known again; required.
    window: how many of each series' latest times are kept, for late outcomes and reruns.
    weights: keep the weights of the rows that are forecast tonight.
    deliver: is given the result before the state is saved. If it raises, the state stays as it was.
    """
    if not is_table(table) or time is None:
        raise InputError("A nightly job needs a table and the name of its time column, to know rows again.")
    given = {name: value for name, value in options.items() if value is not None}
    columns = {name: given.pop(name, None) for name in _COLUMNS}
    if isinstance(columns["horizon"], Integral):
        ahead = as_count(columns["horizon"], "horizon", most=MAX_DELAY)
        given["delay"], columns["horizon"] = Settings.of(delay=given.get("delay", 0)).ahead(ahead).delay, []
    frame = own_frame(table)
    if not len(frame):
        raise InputError("The table has no rows.")

    with store.writing(state, "combiner") as file:
        settings, first_night = terms.agreed_settings(file, given), not file.settings.get("experts")
        roles = resolve(frame, time=time, quantiles=settings.quantiles, need_experts=first_night, **columns)
        if roles.target is None:
            raise InputError("Name the column of outcomes as the target. It may be empty.")
        keys = keys_of(frame, roles, day_first, threads)
        terms.agree_columns(file, roles, keys.kind)
        intake = take_in(file, settings, frame, roles, keys, window)
        answers, done = Answers(intake, weights), 0
        for batch in intake.batches():
            merged = merge(batch.loan.ledger, batch.tonight)
            answers.add(batch, merged, carry_forward(file, intake, batch, merged, weights, threads))
            if progress is not None:
                progress(done := done + len(batch.rows), len(frame))
        night = Night(Source(frame, roles, table), keys, intake, answers)
        if deliver is not None:
            deliver(night)
    return night
