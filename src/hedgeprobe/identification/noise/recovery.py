"""The noise that drove a system, recovered from a record of its inputs and outputs."""

from typing import Any

import numpy as np

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.identification.links import IDENTITY, Link, as_link
from hedgeprobe.identification.model import Model, identify
from hedgeprobe.identification.records.signals import as_signal, names_of
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.frames import is_table, table_like

_STRUCTURE = ("na", "nb", "nk", "link", "intercept")


def recover_noise(u: Any, y: Any = None, **structure: Any) -> Any:
    """The e[t] in y[t] = g(F y + B u + c + e[t]), with the shape of y, under the model of the whole record.

    Give one recording `u, y`, or an experiment alone, whose result has a row for each row of its log.
    `structure` takes `na`, `nb`, `nk`, `link` and `intercept` as `identify` does. With no orders the result
    is the bank's one-step error, which is the noise only if that is independent over time. Rows are NaN until
    the model's longest lag has been seen, at the start and after a missing sample.
    """
    for name in structure.keys() - set(_STRUCTURE):
        raise unknown("option", name, _STRUCTURE)
    if y is not None:
        recordings = [(None if u is None else as_signal(u, "u"), as_signal(y, "y"))]
    elif hasattr(u, "log") and hasattr(u, "settings"):
        recordings = list(u.log.recordings())
        if as_link(u.settings.one_step.link) is not IDENTITY:  # a link comes with the strategy's orders
            structure = {
                name: getattr(u.settings.one_step, name) for name in _STRUCTURE if name != "nk"
            } | structure
    else:
        raise InputError("recover_noise takes a record (u, y), or an experiment.")
    usable = [recording for recording in recordings if len(recording[1]) > 1]
    if not usable:
        raise InputError("There are no steps to recover the noise from.")
    inputs, outputs = map(list, zip(*usable, strict=True))
    model = identify(None if u is None else inputs, outputs, **structure)
    link = as_link(structure.get("link", IDENTITY))
    noise = np.vstack([_noise_of(model, link, *recording) for recording in recordings])
    return table_like(y, dict(zip(names_of(y) or (), noise.T, strict=True))) if is_table(y) else noise


def _noise_of(model: Model, link: Link, u: Floats | None, y: Floats) -> Floats:
    """A prediction that rests on a filled-in value would pass that value's error off as noise."""
    missing = np.isnan(y if u is None else np.hstack([u, y])).any(axis=1)
    rows = np.arange(len(y))
    complete = rows - np.maximum.accumulate(np.where(missing, rows, -1)) > model._now.ensemble.depth
    if not complete.any():
        return np.full_like(y, np.nan)
    return np.where(complete[:, None], link.targets(y) - link.targets(model.predict(u, y)), np.nan)
