"""What commands print: results on standard output, notes and progress on standard error."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any


def note(message: str) -> None:
    """A remark that is not part of the result."""
    print(message, file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Names in the first column, figures in the rest. Users' text is never read as markup."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else 10_000  # a pipe has no edge to wrap at
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.6g}"
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def print_json(result: object) -> None:
    """Strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    print(json.dumps(_plain(result), allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def progress(label: str) -> Iterator[Callable[[float, float], None]]:
    """Yields `show(done, total)`, which draws a bar on a terminal and is quiet when piped. Bars may nest."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    bars = _bars()
    with nullcontext() if bars.tasks else bars:
        task = bars.add_task(label, total=None)
        try:
            yield lambda done, total: bars.update(task, completed=done, total=total)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                _bars.cache_clear()  # a display that restarts would erase lines printed meanwhile


@cache
def _bars() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
