"""An experiment's settings, checked and in the form that a state file holds."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.identification.links import as_link
from hedgeprobe.posterior.regression import MAX_OUTPUTS
from hedgeprobe.probing.limits import InputLimits, as_output_limits
from hedgeprobe.probing.one_step import SCHEDULES, OneStepOptions
from hedgeprobe.tables.arrays import as_count, as_floats, as_number

STRATEGIES = ("auto", *SCHEDULES)
_OTHER_NAMES = {"infomax": "d-optimal", "random": "uniform", "joint-a-optimal": "joint"}


@dataclass
class Settings:
    """The arguments of `Experiment`, with every limit spelled out per input or output."""

    n_outputs: int
    inputs: InputLimits
    strategy: str
    seed: int
    output_limits: Any
    risk: float
    opening: int
    dt: float | None
    label: str | None
    one_step: OneStepOptions

    def __post_init__(self) -> None:
        self.n_outputs = as_count(self.n_outputs, "n_outputs", most=MAX_OUTPUTS)
        self.strategy = _as_strategy(self.strategy)
        self.seed = as_count(self.seed, "seed", least=0)
        if self.output_limits is not None:
            self.output_limits = as_output_limits(self.output_limits, self.n_outputs)
            if not np.isfinite(self.output_limits).any():
                self.output_limits = None
        self.risk = as_number(self.risk, "risk", above=1e-12, below=0.5)
        self.opening = as_count(self.opening, "opening")
        self.dt = None if self.dt is None else as_number(self.dt, "dt", above=0)
        self.label = None if self.label is None else str(self.label)

    def arguments(self) -> dict[str, Any]:
        """The arguments that give these settings again, as JSON values."""
        inputs = self.inputs
        arguments = {
            "n_outputs": self.n_outputs,
            "input_limits": _listed([inputs.low, inputs.high]),
            "strategy": self.strategy,
            "seed": self.seed,
            "max_step": _listed(inputs.max_step) if inputs.ramp_steps else None,
            "rest": _listed(inputs.rest),
            "output_limits": None if self.output_limits is None else _listed(self.output_limits),
            "risk": self.risk,
            "opening": self.opening,
            "dt": self.dt,
            "label": self.label,
        }
        if self.strategy != "auto":
            options = asdict(self.one_step)
            options["link"] = as_link(self.one_step.link).name
            options["prior_precision"] = as_floats(self.one_step.prior_precision, "prior_precision")
            arguments |= {name: np.asarray(value).tolist() for name, value in options.items()}
        return arguments


def as_one_step_options(strategy: str, options: dict[str, Any]) -> OneStepOptions:
    known = [field.name for field in fields(OneStepOptions)]
    for name in options:
        if name not in known:
            raise unknown("option", name, [*known, "max_step", "rest", "output_limits", "accuracy", "past"])
        if _as_strategy(strategy) == "auto":
            raise InputError(f"{name} belongs to the one-step strategies; auto chooses its own model.")
    return OneStepOptions(**options)


def _as_strategy(given: Any) -> str:
    name = str(given).strip().lower().replace("_", "-").replace(" ", "-")
    if name in ("joint-d", "joint-d-optimal", "d-optimal-joint", "joint-infomax"):
        raise InputError(
            "Joint D-optimality does not exist. The parameters and the outputs determine the noise exactly, "
            "so the joint entropy of parameters and noise is minus infinity for every input. "
            'Use "joint", which is A-optimal.'
        )
    name = _OTHER_NAMES.get(name, name)
    if name not in STRATEGIES:
        raise unknown("strategy", given, STRATEGIES)
    return name


def _listed(columns: Any) -> list[Any]:
    """One entry per input or output, with None for infinity."""
    values = np.array(columns).T
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
