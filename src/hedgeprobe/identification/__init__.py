"""Models of dynamical systems from logs of their inputs and outputs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hedgeprobe.identification.fitting import IdentificationWarning
    from hedgeprobe.identification.ica import amari_distance, separate_sources
    from hedgeprobe.identification.model import Model, identify
    from hedgeprobe.identification.noise import recover_noise

__all__ = [
    "IdentificationWarning",
    "Model",
    "amari_distance",
    "identify",
    "recover_noise",
    "separate_sources",
]

# Names load on first use, so that code which needs only the links does not load the rest.
_HOMES = {
    "IdentificationWarning": "fitting",
    "Model": "model",
    "amari_distance": "ica",
    "identify": "model",
    "recover_noise": "noise",
    "separate_sources": "ica",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
