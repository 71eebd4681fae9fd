"""Online learning with nothing to tune: combine forecasts, identify systems and probe them safely."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hedgeprobe.errors import InputError

if TYPE_CHECKING:
    from hedgeprobe import plants, rules
    from hedgeprobe.combining import Combiner, combine
    from hedgeprobe.combining.nightly.job import nightly
    from hedgeprobe.identification import Model, identify
    from hedgeprobe.loading import load
    from hedgeprobe.posterior import Posterior
    from hedgeprobe.probing import Experiment

__version__ = "0.1.0"
__all__ = [
    "Combiner",
    "Experiment",
    "InputError",
    "Model",
    "Posterior",
    "combine",
    "identify",
    "load",
    "nightly",
    "plants",
    "rules",
]

# Names load on first use, so that importing the package does not import Numba.
_HOMES = {
    "Combiner": "combining",
    "combine": "combining",
    "Experiment": "probing",
    "identify": "identification",
    "load": "loading",
    "nightly": "combining.nightly.job",
    "Model": "identification",
    "Posterior": "posterior",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hedgeprobe' has no attribute {name!r}")
    module = import_module(f"hedgeprobe.{_HOMES.get(name, name)}")
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
