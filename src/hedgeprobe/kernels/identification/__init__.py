"""Regressors, free runs and their derivatives for models of dynamical systems."""
