"""The strategies of Póczos and Lőrincz (JMLR 10, 2009), which look one step ahead, and their baselines."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.identification.links import IDENTITY, as_link
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.posterior import new_row
from hedgeprobe.kernels.probing import greedy
from hedgeprobe.kernels.probing.box import A_OPTIMAL, D_OPTIMAL, JOINT, NOISE, score
from hedgeprobe.kernels.probing.greedy import BINARY, UNIFORM, ZERO
from hedgeprobe.posterior import Posterior
from hedgeprobe.tables.arrays import as_count, as_floats

# The rule up to step tau, and the rule after it.
SCHEDULES = {
    "d-optimal": (D_OPTIMAL, D_OPTIMAL),
    "a-optimal": (A_OPTIMAL, A_OPTIMAL),
    "joint": (JOINT, JOINT),
    "noise": (NOISE, NOISE),
    "tau-infomax": (D_OPTIMAL, NOISE),
    "tau-zero": (D_OPTIMAL, ZERO),
    "zero": (ZERO, ZERO),
    "uniform": (UNIFORM, UNIFORM),
    "binary": (BINARY, BINARY),
}
SOLVERS = {"enumerate": greedy.ENUMERATE, "search": greedy.SEARCH, "signs": greedy.SIGNS}
_CHEAP_TO_ENUMERATE, _MOST_TO_ENUMERATE = 12, 24


@dataclass(frozen=True)
class OneStepOptions:
    """The model and solver behind the one-step rules. The defaults are the paper's setting."""

    na: int = 1
    nb: int = 1
    link: Any = "identity"
    intercept: bool = False
    prior_precision: Any = 1e-3
    tau: int | None = None
    solver: str = "auto"


class OneStep:
    """Learns y = g(A x + e) in raw units, and picks each input for what it tells at once."""

    def __init__(
        self, name: str, n_outputs: int, n_inputs: int, random: np.random.Generator, options: OneStepOptions
    ) -> None:
        self._random = random
        self._early, self._late = SCHEDULES[name]
        if (self._early != self._late) != (options.tau is not None):
            raise InputError("tau, the last D-optimal step, is needed by tau-infomax and tau-zero alone.")
        self._tau = 0 if options.tau is None else as_count(options.tau, "tau", least=0)
        self._solver = _solver(options.solver, self._early, n_inputs)
        searched = () if self._solver == greedy.ENUMERATE else (D_OPTIMAL, A_OPTIMAL, JOINT)
        self._random_rules = {UNIFORM, BINARY, *searched}
        self.link = as_link(options.link)

        na, nb = as_count(options.na, "na", least=0), as_count(options.nb, "nb")
        self._lags = na * n_outputs, nb * n_inputs
        size = sum(self._lags) + bool(options.intercept)
        noise = "inverse-gamma" if self._early in (A_OPTIMAL, JOINT) else "inverse-wishart"
        self.posterior = Posterior(size, n_outputs, options.prior_precision, noise=noise)
        self.leverage = math.nan
        self._state = self.posterior.state
        self._settings = {
            rule: np.array([rule, self._solver, sum(self._lags) - n_inputs]) for rule in SCHEDULES[name]
        }
        self._x, self._u = np.ones(size), np.zeros(n_inputs)
        self._row = new_row(self._state)
        self._vectors = np.zeros((n_inputs + 1, len(self._row)))
        self._forms, self._point = np.zeros((2, n_inputs + 1, n_inputs + 1)), np.zeros((4, n_inputs + 1))

    @property
    def residual(self) -> Floats:
        residual = self._row[len(self._x) : len(self._x) + self.posterior.n_outputs]
        return np.full_like(residual, np.nan) if math.isnan(self.leverage) else residual.copy()

    def begin(self, held: Floats, y: Floats, first: bool) -> None:
        """Start a recording. Only before the first are unmeasured outputs taken to be zero."""
        outputs, inputs = self._lags
        self.leverage = math.nan
        self._x[:outputs] = np.resize(np.nan_to_num(y) if first else np.nan, outputs)
        self._x[outputs : outputs + inputs] = np.resize(held, inputs)
        if outputs and not first:
            self._x[outputs - len(y) : outputs] = y

    def observe(self, u: Floats, y: Floats) -> None:
        target = y if self.link is IDENTITY else self.link.targets(y)
        outputs, inputs = self._lags
        self.leverage = greedy.learn(self._state, self._row, self._x, outputs, inputs, u, y, target)

    def propose(self, box: Floats, step: int) -> Floats:
        """The next input, in an array that the next call reuses."""
        rule = self._early if step < self._tau else self._late
        u = self._random.random(out=self._u) if rule in self._random_rules else self._u
        x = np.nan_to_num(self._x) if math.isnan(self.leverage) else self._x
        greedy.choose(self._state, x, self._settings[rule], self._vectors, self._forms, self._point, box, u)
        return u


def _solver(name: str, rule: int, n_inputs: int) -> int:
    if name == "auto":
        name = "enumerate" if n_inputs <= _CHEAP_TO_ENUMERATE else "search"
    if not isinstance(name, str) or name not in SOLVERS:
        raise unknown("solver", name, ["auto", *SOLVERS])
    if name == "enumerate" and n_inputs > _MOST_TO_ENUMERATE:
        raise InputError(f"Corners are enumerated for at most {_MOST_TO_ENUMERATE} inputs; use search.")
    if name == "signs" and rule in (A_OPTIMAL, JOINT):
        raise InputError("The signs solver follows the D-optimal objective alone; use search.")
    return SOLVERS[name]


def objectives(posterior: Posterior, x: Any) -> dict[str, Floats]:
    """What each rule maximises at the regressor x, or at each row of x. The noise rule minimises the first.

    With s = x'Px and q = |Px|^2, they are s, q / (1 + s) and (1 + q) / (1 + s).
    """
    x = as_floats(x, "x")
    if x.shape[-1:] != (posterior.n_regressors,):
        raise InputError(f"x must hold {posterior.n_regressors} regressors, not shape {x.shape}.")
    root = posterior.covariance_root
    whitened = x @ root.T
    s, q = (whitened**2).sum(axis=-1), ((whitened @ root) ** 2).sum(axis=-1)
    return {name: np.asarray(score(SCHEDULES[name][0], s, q)) for name in ("d-optimal", "a-optimal", "joint")}
