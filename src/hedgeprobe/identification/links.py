"""The invertible function g of the recurrent model y[t] = g(sum F y + sum B u + e)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.kernels.jit import Floats


@dataclass(frozen=True)
class Link:
    """`forward` is g and `inverse` undoes it. Both act on each entry of an array."""

    name: str
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a built-in link is that link itself."""
        return as_link, (self.name if self.name in LINKS else (self.forward, self.inverse),)

    def targets(self, outputs: Floats, name: str = "y") -> Floats:
        """What the linear part must explain. NaN stays NaN; an output that g cannot reach is refused."""
        with np.errstate(all="ignore"):
            targets = np.asarray(self.inverse(outputs.copy()), dtype=np.float64)
        if targets.shape != outputs.shape:
            raise InputError("The link's inverse must return an array shaped like its argument.")
        unreachable = ~np.isfinite(targets) & ~np.isnan(outputs)
        if unreachable.any():
            index = np.argwhere(unreachable)[0].tolist()
            raise InputError(
                f"{name}{index} is {outputs[tuple(index)]}, which the {self.name} link cannot give."
            )
        return targets


def _identity(values: Floats) -> Floats:
    return values


def _logistic(values: Floats) -> Floats:
    return np.exp(-np.logaddexp(0.0, -values))


def _logit(values: Floats) -> Floats:
    return np.log(values) - np.log1p(-values)


IDENTITY = Link("identity", _identity, _identity)
LINKS = {
    "identity": IDENTITY,
    "tanh": Link("tanh", np.tanh, np.arctanh),
    "logistic": Link("logistic", _logistic, _logit),
}


def as_link(link: Any) -> Link:
    """A link from its name, or from a pair of functions (g, inverse of g)."""
    if isinstance(link, Link):
        return link
    if isinstance(link, str):
        if link not in LINKS:
            raise unknown("link", link, LINKS)
        return LINKS[link]
    if isinstance(link, tuple | list) and len(link) == 2 and all(map(callable, link)):
        return Link("custom", *link)
    raise InputError(f"link must be one of {', '.join(LINKS)}, or a pair of functions (g, inverse of g).")
