"""The rules by name, with what the rest of the package needs to know of each."""

import re
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from hedgeprobe.errors import unknown
from hedgeprobe.kernels.combining.auto import AUTO
from hedgeprobe.kernels.combining.boa import BOA
from hedgeprobe.kernels.combining.convex import CONVEX
from hedgeprobe.kernels.combining.fixed_share import FIXED_SHARE
from hedgeprobe.kernels.combining.hedges import VARIANTS, hedge_rule
from hedgeprobe.kernels.combining.mlpol import MLPOL
from hedgeprobe.kernels.combining.regression import RIDGE
from hedgeprobe.kernels.combining.rule import Rule
from hedgeprobe.kernels.hedge import adahedge, doubling, fixed_rate, flipflop, restarting, variable_rate


@dataclass(frozen=True)
class Entry:
    kernel: Rule
    gradient: tuple[bool, ...] = (True, False)
    """The values that `gradient` may take, the default first."""
    convex: bool = True
    guarded: bool = False
    unit_losses: bool = False
    """It needs losses in [0, 1]."""
    options: tuple[str, ...] = ()
    raw_rule: str | None = None
    """The same rule in `hedgeprobe.rules`, if that states a regret bound."""
    variant: int = 0


def _hedge(kernel: ModuleType, gradient: tuple[bool, ...], **rest: Any) -> Entry:
    return Entry(hedge_rule(kernel), gradient, variant=VARIANTS.index(kernel), **rest)


RULES = {
    "auto": Entry(AUTO, (True,), convex=False, guarded=True),
    "convex": Entry(CONVEX, (True,), guarded=True),
    "mlpol": Entry(MLPOL),
    "boa": Entry(BOA),
    "fixed_share": Entry(FIXED_SHARE, options=("rate", "share")),
    "ridge": Entry(RIDGE, (True,), convex=False),
    "adahedge": _hedge(adahedge, (True, False), raw_rule="AdaHedge"),
    "flipflop": _hedge(flipflop, (True, False), raw_rule="FlipFlop"),
    "ftl": _hedge(fixed_rate, (False, True), raw_rule="FollowTheLeader"),
    "hedge": _hedge(fixed_rate, (False, True), options=("rate",), raw_rule="Hedge"),
    "restarting_adahedge": _hedge(restarting, (False,), unit_losses=True, raw_rule="RestartingAdaHedge"),
    "doubling_hedge": _hedge(doubling, (False,), unit_losses=True),
    "variable_rate_hedge": _hedge(variable_rate, (False,), unit_losses=True),
}
_SPELLINGS = {name.replace("_", ""): name for name in RULES} | {"followtheleader": "ftl"}


def rule_name(given: object) -> str:
    """The catalogue's spelling. Case, hyphens and underscores do not matter."""
    name = _SPELLINGS.get(re.sub(r"[-_ ]", "", str(given).lower()))
    if name is None:
        raise unknown("rule", given, RULES)
    return name
