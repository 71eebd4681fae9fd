"""The search for the plan with the most gain, among those within the limits."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.plan import approach, climb, follow
from hedgeprobe.kernels.probing.relaxation import relax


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
            with suppress(np.linalg.LinAlgError):  # limits of absurdly unlike sizes
                starts = self._relax(starts)
        best, best_gain = self.resting, -np.inf
        for start in np.clip(starts, self.bounds[:, :1], self.bounds[:, 1:2]):
            follow(start, max_step, previous)
            plan, room = self.resting.copy(), self.room.copy()
            approach(plan, start, self.responses, room, effect)
            slope = self.form @ plan.ravel() + self.pull
            climb(plan, self.bounds, (self.form, slope), (self.responses, room, effect), window)
            if (gain := float(plan.ravel() @ (slope + self.pull))) > best_gain:
                best, best_gain = plan, gain
        return best

    def _relax(self, starts: Floats) -> Floats:
        """Nearly feasible plans with more gain.

        Moving one input at a time stalls against output limits, since it disturbs every later output.
        """
        rows, low, high = self._constraints()
        used = rows != 0  # the limits on inputs and steps touch one or two values each
        spans = np.column_stack([used.argmax(axis=1), rows.shape[1] - used[:, ::-1].argmax(axis=1)])
        limits = rows, spans, low, high, np.asarray(np.linalg.inv(rows.T @ rows), np.float64)
        resting = self.resting.ravel()
        changes = starts.reshape(len(starts), -1) - resting
        for change in changes:
            relax(change, (self.form, self.pull + self.form @ resting), limits, np.zeros((3, len(rows))))
        relaxed = (changes + resting).reshape(starts.shape)
        return relaxed if np.isfinite(relaxed).all() else starts

    def _constraints(self) -> tuple[Floats, Floats, Floats]:
        """Every limit as low <= rows @ (plan - resting) <= high, scaled to a width of about 2."""
        horizon, size = self.resting.shape[1], self.resting.size
        lowest, highest, max_step, previous = self.bounds.T[:, :, None]
        padded = np.concatenate([self.responses[:, :, ::-1], np.zeros_like(self.responses[:, :, 1:])], axis=2)
        effects = sliding_window_view(padded, horizon, axis=2)[:, :, ::-1].swapaxes(1, 2).reshape(-1, size)
        fall, rise = np.maximum(self.room, 0)
        nearer = np.minimum(fall, rise).max(axis=1, keepdims=True)
        width = np.minimum((fall + rise).mean(axis=1, keepdims=True) / 2, 3 * nearer)
        blocks = [
            (np.eye(size), lowest - self.resting, highest - self.resting, (highest - lowest) / 2),
            (effects, -fall, rise, width),
        ]
        if (max_step < highest - lowest).any():
            largest = np.minimum(max_step, highest - lowest)
            steps = np.eye(size) - np.diag(np.arange(1, size) % horizon > 0, k=-1)
            taken = np.diff(self.resting, prepend=previous)
            blocks.append((steps, -largest - taken, largest - taken, largest))
        rows = np.concatenate([block[0] for block in blocks])
        low, high, width = np.concatenate(
            [np.broadcast_arrays(*block[1:]) for block in blocks], axis=1
        ).reshape(3, -1)
        scale = 1 / np.where(width > 0, width, 1e300)
        return rows * scale[:, None], low * scale, high * scale
