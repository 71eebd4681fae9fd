import numpy as np

from hedgeprobe.combining.catalogue import RULES

EVERY_RULE = [{"rule": rule} | ({"rate": 2.0} if rule == "hedge" else {}) for rule in RULES]


def sample(n_rows=120, n_experts=5, seed=0):
    """Biased, unequally noisy forecasts of a wave, all within (0, 1), which every rule and loss takes."""
    random = np.random.default_rng(seed)
    y = 0.5 + 0.15 * np.sin(np.arange(n_rows) / 5) + random.uniform(-0.05, 0.05, n_rows)
    noise = random.uniform(-1, 1, (n_rows, n_experts)) * random.uniform(0.03, 0.2, n_experts)
    return y[:, None] + noise + random.uniform(-0.05, 0.05, n_experts), y


def with_gaps(X, share=0.25, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def rmse(forecast, y):
    return np.sqrt(np.mean((forecast - y) ** 2))
