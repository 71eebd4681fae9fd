"""Several forecasts of one or many series become one better forecast.

`combine` takes a whole array or table, and `Combiner` a row at a time. Both run the same `Engine`.
A table passes through `columns` (which column is what), `panel` (group, order and schedule the rows), the
engine, and `result`.
"""

from hedgeprobe.combining.batch import combine
from hedgeprobe.combining.combiner import Combiner
from hedgeprobe.combining.result import Combination

__all__ = ["Combination", "Combiner", "combine"]
