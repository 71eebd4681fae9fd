"""The search for the plan with the most gain, among those within the limits."""

from dataclasses import dataclass

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.plan import approach, climb, follow

_RELAXATIONS = 24
_STRIDE = 0.35


@dataclass
class Problem:
    """Maximise u'(form)u + 2 (pull)'u over plans u of shape (n_inputs, horizon), laid end to end."""

    form: Floats
    pull: Floats
    bounds: Floats
    """One row per input: lowest, highest, largest step and the input before the plan."""
    resting: Floats
    """The plan that ramps to rest."""
    responses: Floats
    """The impulse responses of the limited outputs, (outputs, n_inputs, horizon)."""
    room: Floats
    """How far those outputs may fall and rise from their course under `resting`, (2, outputs, horizon)."""

    def solve(self, starts: Floats) -> Floats:
        """The best of the local optima that these plans lead to."""
        max_step, previous = self.bounds[:, 2].copy(), self.bounds[:, 3].copy()
        ramps = (max_step < (self.bounds[:, 1] - self.bounds[:, 0]) / 4).any()
        window, effect = np.empty(64 if ramps else 16), np.zeros_like(self.room[0])
        if len(self.responses):
            starts = self._relax(starts)
        best, best_gain = self.resting, -np.inf
        for start in np.clip(starts, self.bounds[:, :1], self.bounds[:, 1:2]):
            follow(start, max_step, previous)
            plan, room = self.resting.copy(), self.room.copy()
            approach(plan, start, self.responses, room, effect)
            slope = self.form @ plan.ravel() + self.pull
            climb(plan, self.bounds, (self.form, slope), (self.responses, room, effect), window)
            if (gain := plan.ravel() @ (slope + self.pull)) > best_gain:
                best, best_gain = plan, gain
        return best

    def _relax(self, starts: Floats) -> Floats:
        """Nearly feasible plans with more gain, by alternating directions (ADMM) on the linearised gain.

        Moving one input at a time stalls against output limits, since it disturbs every later output.
        """
        rows, low, high = self._constraints()
        inverse = np.linalg.inv(rows.T @ rows)
        resting = self.resting.ravel()
        changes = starts.reshape(len(starts), -1) - resting
        pull, values = self.pull + self.form @ resting, changes @ rows.T
        debts = np.zeros_like(values)
        for _ in range(_RELAXATIONS):
            slopes = changes @ self.form + pull
            ascents = slopes @ inverse
            ascents *= _STRIDE * np.sqrt(len(resting) / (slopes * ascents).sum(axis=1, keepdims=True))
            allowed = np.minimum(np.maximum(values, low), high)
            changes = (allowed - debts) @ rows @ inverse + ascents
            values = changes @ rows.T
            values += debts
            debts = values - np.minimum(np.maximum(values, low), high)
        relaxed = (changes + resting).reshape(starts.shape)
        return relaxed if np.isfinite(relaxed).all() else starts

    def _constraints(self) -> tuple[Floats, Floats, Floats]:
        """Every limit as low <= rows @ (plan - resting) <= high, scaled to a width of about 2."""
        horizon, size = self.resting.shape[1], self.resting.size
        lowest, highest, max_step, previous = self.bounds.T[:, :, None]
        lags = np.subtract.outer(np.arange(horizon), np.arange(horizon))
        effects = (self.responses[:, :, lags] * (lags >= 0)).transpose(0, 2, 1, 3).reshape(-1, size)
        fall, rise = np.maximum(self.room, 0)
        nearer = np.minimum(fall, rise).max(axis=1, keepdims=True)
        width = np.minimum((fall + rise).mean(axis=1, keepdims=True) / 2, 3 * nearer)
        blocks = [
            (np.eye(size), lowest - self.resting, highest - self.resting, (highest - lowest) / 2),
            (effects, -fall, rise, width),
        ]
        if (max_step < highest - lowest).any():
            largest = np.minimum(max_step, highest - lowest)
            steps = np.kron(np.eye(len(self.resting)), (lags == 0) - 1.0 * (lags == 1))
            taken = np.diff(self.resting, prepend=previous)
            blocks.append((steps, -largest - taken, largest - taken, largest))
        scaled = []
        for rows, low, high, width in blocks:
            scale = np.broadcast_to(np.where(width > 0, 1 / width, 0.0), low.shape).ravel()
            scaled.append((rows * scale[:, None], np.nan_to_num([low.ravel() * scale, high.ravel() * scale])))
        low, high = np.hstack([limits for _, limits in scaled])
        return np.vstack([rows for rows, _ in scaled]), low, high
