"""Models of dynamical systems from logs of their inputs and outputs.

Each part imports only from those listed after it.

    noise/       the noise that drove a system, and its independent sources
    model.py     `identify`, and the `Model` that it returns
    saving.py    a model in a state file
    analysis/    runs on new data, responses, gain, poles and state-space forms
    fitting/     from a record to a fit; fitting/bank/ searches when no orders are given
    mixing/      members run together, and their weights, which follow a drifting plant online
    members/     one model: its regressors, posterior and dynamics
    records/     callers' data as one standardised log, and what is amiss with it
    results.py   the bands, responses and checks that a model hands back
    links.py     the invertible function around a recurrent model
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hedgeprobe.identification.fitting.request import IdentificationWarning
    from hedgeprobe.identification.model import Model, identify
    from hedgeprobe.identification.noise.ica import amari_distance, separate_sources
    from hedgeprobe.identification.noise.recovery import recover_noise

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
    "IdentificationWarning": "fitting.request",
    "Model": "model",
    "amari_distance": "noise.ica",
    "identify": "model",
    "recover_noise": "noise.recovery",
    "separate_sources": "noise.ica",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
