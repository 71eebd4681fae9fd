"""From a caller's data and settings to a fit."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from hedgeprobe.errors import InputError
from hedgeprobe.identification.fitting import fixed
from hedgeprobe.identification.fitting.outcome import Outcome
from hedgeprobe.identification.links import IDENTITY, Link
from hedgeprobe.identification.mixing.tracking import Tracker
from hedgeprobe.identification.records.record import Record, read_record


class IdentificationWarning(UserWarning):
    """The result holds less than was asked for, such as the effect of an input that never moved."""


def warn(message: str) -> None:
    warnings.warn(message, IdentificationWarning, stacklevel=3)


@dataclass(frozen=True)
class Request:
    """The caller's settings. With no orders, the bank finds them."""

    na: Any = None
    nb: Any = None
    nk: Any = None
    link: Link = IDENTITY
    intercept: bool = True
    features: Any = None

    def __post_init__(self) -> None:
        if not self.is_fixed and (self.link is not IDENTITY or not self.intercept):
            raise InputError("A link, or no intercept, needs fixed orders: give na and nb too.")

    @property
    def is_fixed(self) -> bool:
        return any(order is not None for order in (self.na, self.nb, self.nk))

    def rows_needed(self, n_outputs: int, n_inputs: int) -> int:
        if self.is_fixed:
            return fixed.rows_needed(fixed.fixed_regressors(n_outputs, n_inputs, self.na, self.nb, self.nk))
        from hedgeprobe.identification.fitting.bank import search

        return search.rows_needed(n_outputs + n_inputs)

    def read(self, u: Any, y: Any, time: Any, dt: float | None) -> Record:
        return read_record(
            u,
            y,
            time,
            dt,
            centred=self.intercept,
            scaled_outputs=self.link is IDENTITY,
            drops_glitches=not self.is_fixed,
        )

    def fit(
        self, record: Record, progress: Callable[[float, float], None] | None = None
    ) -> tuple[Outcome, Tracker]:
        if self.is_fixed:
            regressors = fixed.fixed_regressors(record.n_outputs, record.n_inputs, self.na, self.nb, self.nk)
            return fixed.fit_fixed(record, regressors, self.link, self.intercept, self.features)
        # Imported here because it loads SciPy, which fixed orders do without.
        from hedgeprobe.identification.fitting.bank import search

        # The bank's matrices are small: BLAS threads make its fit half as long again.
        with threadpool_limits(1, user_api="blas"):
            return search.fit_bank(record, self.features, progress or (lambda done, total: None))
