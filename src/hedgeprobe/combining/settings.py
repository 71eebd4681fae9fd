"""Everything that decides how forecasts are combined, checked once and fit to store as JSON."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from hedgeprobe.combining.catalogue import RULES, rule_name
from hedgeprobe.errors import InputError, unknown
from hedgeprobe.kernels.combining.losses import LOSSES
from hedgeprobe.tables.arrays import as_count, as_floats, as_number

MAX_EXPERTS = 100_000
MAX_QUANTILES = 999
MAX_DELAY = 1_000_000


@dataclass(frozen=True)
class Settings:
    """Build it with `Settings.of`, which also takes back `dataclasses.asdict` of one."""

    rule: str
    loss: str
    delay: int
    quantiles: tuple[float, ...]
    level: tuple[float, ...]
    gradient: bool
    rate: float | None
    share: float | None
    clip: bool
    guard: bool

    @classmethod
    def of(
        cls,
        rule: str = "auto",
        loss: str | None = None,
        delay: int = 0,
        quantiles: Any = None,
        level: Any = None,
        gradient: bool | None = None,
        rate: float | None = None,
        share: float | None = None,
        clip: bool = True,
        guard: bool = True,
        **mistyped: Any,
    ) -> "Settings":
        for name in mistyped:
            raise unknown("option", name, [field.name for field in fields(cls)])
        rule = rule_name(rule)
        entry = RULES[rule]
        loss, quantiles = _loss_and_quantiles(loss, _ascending(quantiles, "quantiles", 0, 1, "0.1 and 0.9"))
        level = _ascending(level, "level", 1, 100, "80 and 95, in percent")
        if level and quantiles:
            raise InputError(
                "level gives intervals around a point forecast. With quantiles, ask for its two ends."
            )
        gradient = entry.gradient[0] if gradient is None else bool(gradient)
        if gradient not in entry.gradient:
            raise InputError(f"Rule {rule!r} does not work with gradient={gradient}.")
        for name, value in ("rate", rate), ("share", share):
            if value is not None and name not in entry.options:
                takers = " and ".join(other for other in RULES if name in RULES[other].options)
                raise InputError(f"Rule {rule!r} has no {name}; that is for {takers}.")
        if rule == "hedge" and rate is None:
            raise InputError("Rule 'hedge' needs a rate. Rule 'adahedge' finds its own.")
        rate = None if rate is None else as_number(rate, "rate", above=0)
        share = None if share is None else as_number(share, "share", above=1e-12, below=1)
        delay = as_count(delay, "delay", least=0, most=MAX_DELAY)
        return cls(rule, loss, delay, quantiles, level, gradient, rate, share, bool(clip), bool(guard))

    def ahead(self, horizon: Any) -> "Settings":
        """With the delay that forecasts of so many steps ahead add."""
        delay = self.delay + as_count(horizon, "horizon") - 1
        return replace(self, delay=as_count(delay, "delay", least=0, most=MAX_DELAY))


def _loss_and_quantiles(loss: str | None, quantiles: tuple[float, ...]) -> tuple[str, tuple[float, ...]]:
    name = str(loss).lower() if loss is not None else "pinball" if quantiles else "square"
    if name not in LOSSES:
        raise unknown("loss", loss, LOSSES)
    if quantiles and name != "pinball":
        raise InputError(f"Quantiles are learned and scored by the pinball loss, not the {name} loss.")
    return name, quantiles or ((0.5,) if name == "pinball" else ())


def _ascending(given: Any, name: str, above: float, below: float, example: str) -> tuple[float, ...]:
    values = np.empty(0) if given is None else as_floats(given, name).ravel()
    if len(values) > MAX_QUANTILES:
        raise InputError(f"{name} has {len(values):,} values; the limit is {MAX_QUANTILES}.")
    if not ((values > above) & (values < below)).all():
        raise InputError(f"{name} must lie between {above} and {below}, such as {example}; not {given!r}.")
    if (np.diff(values) <= 0).any():
        raise InputError(f"{name} must be in ascending order, with no repeats; not {given!r}.")
    return tuple(values.tolist())


def expert_names(given: Any, n_experts: int | None) -> list[str]:
    """The caller's names for that many experts, or else their numbers from 0."""
    if n_experts is not None:
        as_count(n_experts, "n_experts", most=MAX_EXPERTS)
    if given is None:
        return [str(number) for number in range(n_experts or 0)]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"experts must be a list of names, not {given!r}.")
    names = [str(name) for name in given]
    if n_experts not in (None, len(names)):
        raise InputError(f"There are {n_experts} experts and {len(names)} names for them.")
    if len(set(names)) < len(names):
        raise InputError(f"Two experts are named {Counter(names).most_common(1)[0][0]!r}.")
    return names
