"""The options that give a rig's limits, shared by `probe` and `design`."""

from typing import Annotated

from hedgeprobe.cli.options import option
from hedgeprobe.errors import InputError

InputLimits = Annotated[str | None, option("LOW:HIGH,...", "One range per input, such as 0:10,-1:1.")]
MaxStep = Annotated[str | None, option("X,...", "The largest change in one step, for all or each input.")]
Rest = Annotated[str | None, option("X,...", "The input at rest. Default: the allowed one nearest zero.")]
Seed = Annotated[int | None, option("N", "The random seed. Default: 0.")]


def numbers(text: str | None, flag: str) -> list[float] | None:
    """The numbers in an option such as `--rest 0,2.5`."""
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} must be numbers separated by commas, not {text!r}.") from None


def ranges(text: str | None, flag: str) -> list[list[float | None]] | None:
    """The pairs in an option such as `--output-limits 0:5,:60`, with None for a side left empty."""
    if text is None:
        return None
    try:
        sides = [pair.split(":") for pair in text.split(",")]
        return [[float(side) if side.strip() else None for side in (low, high)] for low, high in sides]
    except ValueError:
        raise InputError(f"{flag} must be ranges such as -1:1,0:10, not {text!r}.") from None
