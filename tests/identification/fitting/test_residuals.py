import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import chdtrc

from hedgeprobe.identification.fitting.residuals import MOST_LAGS, chi_square_tail


@pytest.mark.parametrize("value", [0.0, 1e-9, 0.3, 5.0, 40.0, 900.0, 1e300, np.inf])
def test_the_tail_of_chi_square_is_scipys(value):
    dofs = range(1, MOST_LAGS + 1)
    assert_allclose([chi_square_tail(dof, value) for dof in dofs], chdtrc(dofs, value), rtol=1e-10)
