"""A river regressor that combines river regressors."""

import math
import pickle
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from hedgeprobe.combining import Combiner
from hedgeprobe.errors import InputError, import_extra

if TYPE_CHECKING:
    from river import base
else:
    base = import_extra("river.base", "river")


class CombinedRegressor(base.Ensemble, base.Regressor):
    """Combines the predictions of several regressors, each made before its model saw the outcome.

    >>> from river import dummy, stats
    >>> model = CombinedRegressor([dummy.StatisticRegressor(s) for s in (stats.Min(), stats.Max())])
    >>> model.learn_one({}, 3.0)
    >>> model.predict_one({})
    3.0

    models: two or more regressors or pipelines, which learn in place, as in river's own ensembles.
    rule, loss: as in `hedgeprobe.combine`.
    """

    def __init__(self, models: Iterable[Any], rule: str = "auto", loss: str = "square") -> None:
        super().__init__(models)
        if len(set(map(id, self))) < len(self):
            raise InputError("One model is listed twice, and would learn each sample twice. Clone it.")
        self.rule, self.loss = rule, loss
        self.combiner = Combiner(len(self), rule, loss)

    @property
    def weights(self) -> list[float]:
        """One for each model, in their order."""
        return self.combiner.weights.tolist()

    def predict_one(self, x: dict[Any, Any]) -> float:
        return self.combiner.predict([model.predict_one(x) for model in self.models])

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """An outcome that is None, NaN or infinite teaches nothing, to the models either."""
        if y is None or not math.isfinite(y):
            return
        self.combiner.update([model.predict_one(x) for model in self.models], y)
        for model in self.models:
            model.learn_one(x, y)

    @property
    def _raw_memory_usage(self) -> int:
        """river would follow the combiner's references on into the compiler, and count that too."""
        return sum(model._raw_memory_usage for model in self) + len(pickle.dumps(self.combiner))

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        """river would copy a list of models with all that they have learned."""
        fresh = {} if include_attributes else {"models": [model.clone() for model in self.models]}
        return super().clone(fresh | (new_params or {}), include_attributes)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import linear_model, preprocessing

        learners = linear_model.LinearRegression(intercept_lr=0.1), linear_model.PARegressor()
        yield {"models": [preprocessing.StandardScaler() | learner for learner in learners]}
