"""One model of a log: its regressors, its posterior and its dynamics."""
