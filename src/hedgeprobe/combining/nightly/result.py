"""What one night returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw

from hedgeprobe.combining.engine import Issued
from hedgeprobe.combining.nightly.answers import Answers, ChangedOutcome
from hedgeprobe.combining.nightly.intake import Intake
from hedgeprobe.combining.panel import Panel
from hedgeprobe.combining.result import Combination, Source
from hedgeprobe.combining.tabular import Keys, horizons_of, scheduled
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats


@dataclass(frozen=True)
class Changes:
    """What a night did."""

    window: int
    issued: int
    """Rows forecast for the first time."""
    revised: int
    repeated: int
    """Rows whose earlier forecast stands."""
    late: int
    """Rows not forecast or revised, because outcomes that they may not know had been learned."""
    skipped: int
    """Rows older than the window, which are left blank."""
    outcomes: int
    """Outcomes that arrived."""
    expired: int
    """Forecasts that left the window with no outcome."""
    new_series: int
    new_experts: list[str]
    changed_outcomes: list[ChangedOutcome]


class Night(Combination):
    """The forecasts for tonight's rows, scored on those with an outcome, and the `changes` to the state."""

    def __init__(self, source: Source, keys: Keys, intake: Intake, answers: Answers) -> None:
        layout, schedule, times = scheduled(keys, 0)
        inputs, outcomes = layout.arranged(answers.inputs), layout.arranged(answers.outcomes)
        horizons = horizons_of(layout, keys.steps)
        panel = Panel(intake.experts, inputs, outcomes, layout, schedule, times, horizons, keys.kind)
        issued = Issued(*(layout.arranged(own) if len(own) else own for own in vars(answers.issued).values()))
        super().__init__(intake.engine, panel, issued, source, None)
        self._flagged = answers.flagged
        self.changes = Changes(
            window=intake.window,
            new_series=intake.new_series,
            new_experts=intake.new_experts,
            changed_outcomes=sorted(answers.changed_outcomes),
            **answers.counts,
        )

    @cached_property
    def _weights_and_offset(self) -> tuple[Floats, Floats]:
        if not len(self._issued.weights):
            raise InputError("A night's weights cannot be worked out later. Ask for them with weights=True.")
        return self._shares(self._issued)

    @cached_property
    def _bound(self) -> tuple[float | None, str]:
        return None, "No bound is stated for one night of a longer run."

    def to_table(self, weights: bool = False) -> Any:
        # `flags` has only tonight's news, but a rerun must write the same table.
        table = nw.from_native(super().to_table(weights), eager_only=True)
        return table.with_columns(
            nw.new_series("flagged", self._flagged, backend=table.implementation)
        ).to_native()

    def summary(self, hindsight: bool = True) -> dict[str, Any]:
        changed = [outcome._asdict() for outcome in self.changes.changed_outcomes]
        return super().summary(hindsight) | vars(self.changes) | {"changed_outcomes": changed}
