import numpy as np
import pytest

import hedgeprobe as hp
from hedgeprobe.plants import Network


def test_it_follows_its_equation_with_the_given_noise():
    plant = Network([[0.5]], [[1.0, 2.0]], noise=[0.1, 0.2])
    assert [plant([1, 1])[0], plant([0, -1])[0]] == pytest.approx([3.1, -0.25])
    with pytest.raises(hp.InputError, match="every row"):
        plant([0, 0])


def test_the_random_system_is_the_papers():
    plant = Network.random(4, 2, factor=0.4, seed=1)
    np.testing.assert_allclose(plant.F @ plant.F.T, 0.16 * np.eye(4), atol=1e-12)
    outputs = np.array([plant([0, 0]) for _ in range(3000)])
    np.testing.assert_allclose(
        (outputs[1:] - outputs[:-1] @ plant.F.T).var(axis=0), plant.variances, rtol=0.1
    )
