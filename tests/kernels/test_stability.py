import numpy as np
import pytest

from hedgeprobe.kernels.stability import is_stable


@pytest.mark.parametrize("order", [0, 1, 2, 5, 12])
def test_it_agrees_with_the_poles(order):
    random = np.random.default_rng(order)
    for feedback in random.normal(size=(200, order)) / np.sqrt(order + 1):
        assert is_stable(feedback.copy()) == (np.abs(np.roots(np.r_[1, -feedback])).max(initial=0) < 1)


@pytest.mark.parametrize("feedback", [[1.0], [0.5, 0.5], [np.nan], [0.0, np.inf]])
def test_a_pole_on_the_circle_or_a_broken_model_is_not_stable(feedback):
    assert not is_stable(np.array(feedback))
