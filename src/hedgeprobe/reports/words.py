"""Names and numbers as they read in a sentence."""

import unicodedata
from collections.abc import Sequence

_LONGEST_LABEL = 40


def name(text: object) -> str:
    """A user's name. One that runs right to left is fenced off, or it would drag nearby numbers along."""
    text = str(text)
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}"
    return text


def label(text: object, longest: int = _LONGEST_LABEL) -> str:
    """A name that fits a plot. A long one loses its middle, since names tend to differ at their ends."""
    text, half = str(text), longest // 2
    return name(text if len(text) <= longest else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}")


def listed(names: Sequence[object], most: int = 3) -> str:
    """Such as "a, b and c", or "a, b, c and 9 more"."""
    most += len(names) == most + 1
    shown = [name(each) for each in names[:most]] + [f"{len(names) - most:,} more"] * (len(names) > most)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1 and not noun.endswith('s'))}"


def percent(share: float) -> str:
    """To two digits or so, and never rounded to all or nothing."""
    size = abs(100 * share)
    if 0 < size < 0.1 or 99.5 <= size < 100:
        return "under 0.1%" if size < 1 else f"{min(100 * share, 99.9):.1f}%"
    return f"{100 * share:.1f}%" if 0 < size < 10 else f"{100 * share:,.0f}%"
