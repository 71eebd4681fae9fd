"""Input signals worked out in advance, for rigs that can only play back a file."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.limits import confine_signal
from hedgeprobe.kernels.probing.shift_register import maximum_length_sequence
from hedgeprobe.probing.experiment import Experiment
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.tables.arrays import as_count, as_number

if TYPE_CHECKING:
    from hedgeprobe.identification import Model

SIGNALS = ("planned", "prbs", "multisine")
MAX_VALUES = 10_000_000
_RESPONSE_STEPS = 2000
_REHEARSAL_NOISE = 1e-3


def design(
    steps: int,
    input_limits: Any,
    model: "Model | None" = None,
    *,
    signal: str | None = None,
    max_step: Any = None,
    rest: Any = None,
    hold: int = 1,
    band: float = 1.0,
    seed: int = 0,
    progress: Callable[[float, float], None] | None = None,
) -> Floats:
    """Inputs of shape (steps, n_inputs). Under `max_step` they start from rest and end within a step of it.

    signal: "planned", the default with a model, is what the planner plays against the model's linear part.
        "prbs", the default without one, is a maximum-length binary sequence with each value held for `hold`
        steps. "multisine" is one period of equal sines up to `band` times the Nyquist frequency.
    """
    limits = InputLimits(input_limits, max_step, rest)
    count = len(limits.rest)
    steps = as_count(steps, "steps", most=MAX_VALUES // count)
    random = np.random.default_rng(as_count(seed, "seed", least=0))
    signal = ("prbs" if model is None else "planned") if signal is None else str(signal).lower()
    if (hold != 1 and signal != "prbs") or (band != 1 and signal != "multisine"):
        raise InputError("hold belongs to the prbs signal, and band to the multisine.")
    if signal == "planned":
        if model is None:
            raise InputError("A planned signal needs a model. Without one, use prbs or multisine.")
        inputs = _planned(model, steps, limits, seed, progress)
    elif signal == "prbs":
        inputs = np.where(
            _prbs(steps, count, as_count(hold, "hold", most=steps), random), limits.high, limits.low
        )
    elif signal == "multisine":
        waves = _multisine(steps, count, as_number(band, "band", above=0, below=math.nextafter(1, 2)), random)
        # A smaller wave keeps its spectrum, and a clipped one does not.
        size = np.minimum(
            limits.span / 2, limits.max_step / abs(waves - np.roll(waves, 1, axis=0)).max(axis=0)
        )
        inputs = np.clip(limits.rest, limits.low + size, limits.high - size) + size * waves
    else:
        raise unknown("signal", signal, SIGNALS)
    inputs = np.ascontiguousarray(inputs)
    confine_signal(inputs, limits.whole, limits.max_step, np.empty_like(limits.whole))
    return inputs


def _prbs(steps: int, count: int, hold: int, random: np.random.Generator) -> Any:
    """Evenly spaced shifts of one sequence, which are as good as uncorrelated."""
    sequence = maximum_length_sequence(max(math.ceil(steps / hold), 8 * count).bit_length())
    shifts = random.integers(len(sequence)) + np.arange(count) * len(sequence) // count
    return sequence[(np.arange(steps)[:, None] // hold + shifts) % len(sequence)]


def _multisine(steps: int, count: int, band: float, random: np.random.Generator) -> Floats:
    """Waves from -1 to 1 that share no frequency, with Schroeder's phases for a low peak."""
    harmonics = np.arange(1, min(int(band * steps / 2), (steps - 1) // 2) + 1)
    if len(harmonics) < count:
        raise InputError(f"This multisine needs at least {math.ceil(2 * count / band) + 1} steps.")
    waves = np.empty((steps, count))
    for j in range(count):
        own, spectrum = harmonics[j::count], np.zeros(steps // 2 + 1, complex)
        spectrum[own] = np.exp(-1j * np.pi * np.arange(len(own)) ** 2 / len(own))
        waves[:, j] = np.roll(np.fft.irfft(spectrum, steps), random.integers(steps))
    return (waves - waves.min(axis=0)) / np.ptp(waves, axis=0) * 2 - 1


def _planned(
    model: "Model",
    steps: int,
    limits: InputLimits,
    seed: int,
    progress: Callable[[float, float], None] | None,
) -> Floats:
    if len(model.inputs) != len(limits.rest):
        raise InputError(
            f"The model has {len(model.inputs)} inputs, and there are limits for {len(limits.rest)}."
        )
    responses = model.impulse_response(_RESPONSE_STEPS).mean * limits.span
    sizes = np.sqrt((responses**2).sum(axis=(0, 2)))
    if (
        not (np.isfinite(sizes).all() and sizes.any())
        or abs(responses[-1]).max() > 10 * abs(responses[:1000]).max()
    ):
        raise InputError("Planning needs a stable model that responds to its inputs. Use prbs or multisine.")
    responses = responses[:, sizes > 0] / sizes[sizes > 0, None]
    weights = responses[::-1].transpose(1, 0, 2).reshape(responses.shape[1], -1)

    # A random rehearsal teaches the planner the model, so that the signal is planned from its first step.
    random = np.random.default_rng(seed)
    rehearsal = 100 + 50 * len(limits.rest)
    distances = np.zeros((_RESPONSE_STEPS + rehearsal + steps, len(limits.rest)))
    distances[_RESPONSE_STEPS:][:rehearsal] = limits.scaled(limits.low) + random.random(
        (rehearsal, len(limits.rest))
    )

    def respond(t: int) -> Floats:
        recent = distances[t + 1 : t + 1 + _RESPONSE_STEPS].ravel()
        return weights @ recent + _REHEARSAL_NOISE * random.standard_normal(len(weights))

    outputs = np.array([respond(t) for t in range(-1, rehearsal - 1)])
    past = limits.unscaled(distances[_RESPONSE_STEPS:][:rehearsal]), outputs
    pairs = np.column_stack([limits.low, limits.high])
    experiment = Experiment(
        len(weights), pairs, seed=seed, max_step=limits.max_step, rest=limits.rest, past=past
    )
    distances[:] = 0.0
    for t in range(steps):
        distances[_RESPONSE_STEPS + t] = limits.scaled(experiment.ask())
        experiment.tell(respond(t))
        if progress:
            progress(t + 1, steps)
    return experiment.log.u[-steps - 1 : -1]
