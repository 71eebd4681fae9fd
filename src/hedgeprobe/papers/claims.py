"""Claims and their verdicts. One test judges them all: is this quantity below that one, run for run?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import stdtrit

from hedgeprobe.kernels.jit import Floats

CONFIDENCE = 0.95
ALIKE = 1.25  # "about equal" means within this factor, and "clearly" means beyond it

Quantity = tuple[str, Floats | float]
"""A name, and either one value for each run or one exact value."""


class Verdict(StrEnum):
    HOLDS = "holds"
    INCONCLUSIVE = "inconclusive"
    FAILS = "fails"


@dataclass(frozen=True)
class Check:
    """A criterion with the measured means written into it, and whether it was met."""

    text: str
    verdict: Verdict


@dataclass(frozen=True)
class Claim:
    """`published` is False for our own questions, for variants, and for claims that we could not source."""

    statement: str
    checks: Sequence[Check]
    published: bool = True

    @property
    def verdict(self) -> Verdict:
        """A claim is as strong as its weakest check."""
        return _weakest(self.checks)


def below(left: Quantity, right: Quantity, factor: float = 1.0, *, where: str = "") -> Check:
    """Holds if left < factor * right with confidence, and fails if the opposite is as sure.

    The runs are paired, and the interval is Student's. Exact values are simply compared.
    """
    margins = np.atleast_1d(factor * np.asarray(right[1]) - left[1])
    runs, mean = len(margins), margins.mean()
    doubt = stdtrit(runs - 1, (1 + CONFIDENCE) / 2) * margins.std(ddof=1) / runs**0.5 if runs > 1 else 0.0
    verdict = Verdict.HOLDS if mean > doubt else Verdict.FAILS if mean <= -doubt else Verdict.INCONCLUSIVE
    times = "" if factor == 1 else f"{factor:g} \N{MULTIPLICATION SIGN} "
    return _check(where, f"{_shown(left)} < {times}{_shown(right)}", verdict)


def alike(left: Quantity, right: Quantity, *, where: str = "") -> Check:
    """Each is below `ALIKE` times the other."""
    verdict = _weakest([below(left, right, ALIKE), below(right, left, ALIKE)])
    return _check(where, f"{_shown(left)} is within a factor {ALIKE} of {_shown(right)}", verdict)


def matches(ours: tuple[str, float], published: float, tolerance: float, *, where: str = "") -> Check:
    """An exact result agrees with a published figure."""
    verdict = Verdict.HOLDS if abs(ours[1] - published) <= tolerance else Verdict.FAILS
    return _check(where, f"{_shown(ours)} is within {tolerance:g} of {published:g}", verdict)


def named(values: Mapping[str, Floats], *names: str) -> Quantity:
    """The quantity of that name or, of several, the one with the lowest mean: the hardest to beat."""
    lowest = min(names, key=lambda name: values[name].mean())
    return lowest, values[lowest]


def _weakest(checks: Sequence[Check]) -> Verdict:
    return max((check.verdict for check in checks), key=list(Verdict).index)


def _shown(quantity: Quantity) -> str:
    name, mean = quantity[0], float(np.mean(quantity[1]))
    number = f"{mean:,.0f}" if abs(mean) >= 1000 else f"{mean:.4g}"
    return f"{name} ({number})" if name else number


def _check(where: str, text: str, verdict: Verdict) -> Check:
    return Check(f"{where}: {text}" if where else text, verdict)
