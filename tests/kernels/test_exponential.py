import numpy as np

from hedgeprobe.kernels.exponential import exp_negative
from hedgeprobe.kernels.jit import driver


@driver
def exponentiate(values):
    for i in range(len(values)):
        values[i] = exp_negative(values[i])


def test_within_two_units_in_the_last_place():
    values = -np.concatenate([np.linspace(0, 707.9, 100_000), np.geomspace(1e-300, 1, 10_000)])
    exact = np.exp(values)
    exponentiate(values)
    assert (abs(values - exact) <= 2 * np.spacing(exact)).all()


def test_the_ends():
    values = np.array([0, -709, -1e300, -np.inf])
    exponentiate(values)
    assert values.tolist() == [1, 0, 0, 0]
