"""The conjugate posterior of a linear model with unknown noise, on raw regressors."""

from hedgeprobe.posterior.noise import InverseGamma, InverseWishart
from hedgeprobe.posterior.regression import Innovations, Posterior
from hedgeprobe.posterior.student import StudentT

__all__ = ["Innovations", "InverseGamma", "InverseWishart", "Posterior", "StudentT"]
