"""An sktime forecaster that combines sktime forecasters."""

from typing import TYPE_CHECKING, Any, ClassVar, Self
from warnings import warn

import numpy as np

from hedgeprobe.combining import Combiner
from hedgeprobe.errors import import_extra
from hedgeprobe.tables.arrays import as_count

if TYPE_CHECKING:
    from sktime import base
    from sktime.forecasting import base as forecasting
else:
    base = import_extra("sktime.base", "sktime")
    forecasting = import_extra("sktime.forecasting.base", "sktime")


class CombinedForecaster(base._HeterogenousMetaEstimator, forecasting.BaseForecaster):
    """Combines forecasters, with weights for each step ahead that are learned from a backtest.

    Every forecast that teaches the weights comes from a clone that was fitted only on the data before it.

    Parameters
    ----------
    forecasters : list of forecasters, or of (name, forecaster) pairs
    rule, loss : str
        As in `hedgeprobe.combine`.
    n_windows : int
        The most backtest windows in one `fit` or `update`. Each costs one fit of every forecaster.
    min_train : int, optional
        The fewest observations that a backtest fits on; by default half of those given to `fit`.

    Attributes
    ----------
    forecasters_ : list of (name, forecaster), fitted on all the data
    weights_ : pandas.DataFrame, with a row for each step ahead and a column for each forecaster

    Examples
    --------
    >>> from hedgeprobe.integrations.sktime import CombinedForecaster
    >>> from sktime.datasets import load_airline
    >>> from sktime.forecasting.naive import NaiveForecaster
    >>> members = [("last", NaiveForecaster()), ("seasonal", NaiveForecaster(sp=12))]
    >>> forecaster = CombinedForecaster(members, n_windows=12).fit(load_airline(), fh=[1, 2, 3])
    >>> forecaster.predict().shape
    (3,)
    """

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "hedgeprobe",
        "maintainers": "hedgeprobe",
        "capability:insample": False,
        "capability:pred_int:insample": False,
        "capability:update": True,
        "visual_block_kind": "parallel",
    }
    _steps_attr, _steps_fitted_attr = "_members", "forecasters_"

    def __init__(
        self,
        forecasters: list[Any],
        rule: str = "auto",
        loss: str = "square",
        n_windows: int = 50,
        min_train: int | None = None,
    ) -> None:
        self.forecasters, self.rule, self.loss = forecasters, rule, loss
        self.n_windows, self.min_train = n_windows, min_train
        super().__init__()
        self._check_estimators(forecasters, "forecasters", forecasting.BaseForecaster, clone_ests=False)
        self._anytagis_then_set("requires-fh-in-fit", True, False, self._members)
        self._anytagis_then_set("capability:exogenous", True, False, self._members)
        for tag in "capability:missing_values", "capability:categorical_in_X", "capability:non_contiguous_X":
            self._anytagis_then_set(tag, False, True, self._members)

    @property
    def _members(self) -> list[tuple[str, Any]]:
        return self._get_estimator_tuples(self.forecasters, clone_ests=False)

    @_members.setter
    def _members(self, members: list[tuple[str, Any]]) -> None:
        self.forecasters = members

    def _fit(self, y: Any, X: Any, fh: Any) -> Self:
        as_count(self.n_windows, "n_windows")
        self._steps = [1] if fh is None else self._steps_of(fh)
        self._shortest = (
            (len(y) + 1) // 2 if self.min_train is None else as_count(self.min_train, "min_train")
        )
        self._past_y, self._past_X = y.copy(), None if X is None else X.copy()
        self._forget()
        self._learn()
        return self

    def _update(self, y: Any, X: Any = None, update_params: bool = True) -> Self:
        self._past_y = y.combine_first(self._past_y).loc[: y.index[-1]].rename(self._past_y.name)
        if X is not None and self._past_X is not None:
            self._past_X = X.combine_first(self._past_X)[self._past_X.columns]
        # A cutoff that moves back must not leave behind what was learned from later data.
        rewound = len(self._past_y) < self._n_learned
        if rewound:
            self._forget()
        if update_params or rewound:
            self._learn()
        else:
            for _, member in self.forecasters_:
                member.update(y, X, update_params=False)
        return self

    def _predict(self, fh: Any, X: Any) -> Any:
        import pandas as pd

        steps = self._steps_of(fh)
        rows = np.column_stack([member.predict(steps, X) for _, member in self.forecasters_])
        nearest = [np.abs(np.subtract(self._steps, step)).argmin() for step in steps]
        combined = [self._combiners[at].predict(row) for at, row in zip(nearest, rows, strict=True)]
        return pd.Series(combined, fh.to_absolute_index(self.cutoff), name=self._past_y.name)

    def _steps_of(self, fh: Any) -> list[int]:
        return fh.to_relative(self.cutoff).to_numpy().tolist()

    def _forget(self) -> None:
        self._combiners = [Combiner(len(self._members), self.rule, self.loss) for _ in self._steps]
        self._n_learned = 0

    def _learn(self) -> None:
        """Backtest on the windows that new outcomes have completed, then fit on all the data."""
        import pandas as pd

        y, reach = self._past_y, max(self._steps)
        X = None if self._past_X is None else self._past_X.reindex(y.index)
        ends = range(max(self._shortest + reach, self._n_learned + 1), len(y) + 1)[-self.n_windows :]
        windows = [self._backtest(y, X, end - reach, end) for end in ends]
        self.forecasters_ = [(name, member.clone().fit(y, X, self._steps)) for name, member in self._members]
        for rows, outcomes in windows:
            for combiner, row, outcome in zip(self._combiners, rows, outcomes, strict=True):
                combiner.update(row, outcome)
        self._n_learned = len(y)
        self.weights_ = pd.DataFrame(
            [combiner.weights for combiner in self._combiners],
            pd.Index(self._steps, name="step"),
            [name for name, _ in self._members],
        )

    def _backtest(self, y: Any, X: Any, n_train: int, end: int) -> tuple[Any, Any]:
        """(steps, forecasters) forecasts from the first `n_train` observations, and their outcomes."""
        before, after = (None, None) if X is None else (X.iloc[:n_train], X.iloc[n_train:end])
        rows, outcomes = np.full((len(self._steps), len(self._members)), np.nan), [np.nan] * len(self._steps)
        for column, (name, member) in enumerate(self._members):
            try:
                forecast = member.clone().fit(y.iloc[:n_train], before, self._steps).predict(X=after)
            except ValueError as error:  # too short a window, say; any other fault stops the final fit too
                warn(f"Forecaster {name!r} counts as missing in a backtest window: {error}", stacklevel=2)
            else:
                rows[:, column], outcomes = forecast, y.reindex(forecast.index).to_numpy(np.float64)
        return rows, outcomes

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """The instances that sktime's `check_estimator` tries."""
        from sktime.forecasting.naive import NaiveForecaster
        from sktime.forecasting.trend import TrendForecaster

        named = [("mean", NaiveForecaster("mean")), ("trend", TrendForecaster())]
        return [
            {"forecasters": named, "n_windows": 1},
            {"forecasters": [TrendForecaster()], "loss": "absolute", "n_windows": 1},
        ]
