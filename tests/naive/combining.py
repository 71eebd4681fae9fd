"""The combining rules as their formulas read: complete rows, no guards, no care for speed or overflow."""

from statistics import NormalDist

import numpy as np


def square_slope(forecast, outcome):
    return 2 * (forecast - outcome)


class MLpol:
    def __init__(self, n_experts, fade=0.0, slope=square_slope):
        self.keep, self.slope = 1 - fade, slope
        self.regrets, self.squares, self.largest = np.zeros(n_experts), np.zeros(n_experts), 0.0

    def shares(self):
        if self.regrets.max() <= 0:
            return np.ones(len(self.regrets))
        return np.maximum(self.regrets, 0) / (self.squares + self.largest)

    def predict(self, row):
        return np.average(row, weights=self.shares())

    def update(self, row, outcome):
        forecast = self.predict(row)
        self.learn(self.slope(forecast, outcome) * (forecast - row))

    def learn(self, regret):
        self.regrets = self.keep * self.regrets + regret
        self.squares = self.keep * self.squares + regret**2
        self.largest = max(self.keep * self.largest, (regret**2).max())


class BOA(MLpol):
    def shares(self):
        if not self.squares.any():
            return np.ones(len(self.regrets))
        rates = self.squares**-0.5
        return rates * np.exp(rates * self.regrets - (rates * self.regrets).max())

    def learn(self, regret):
        self.squares = self.keep * self.squares + 2.2 * regret**2
        self.regrets = self.keep * self.regrets + regret - regret**2 / np.sqrt(self.squares)


class FixedShare(MLpol):
    def __init__(self, n_experts, share=0.01, rate=None):
        super().__init__(n_experts)
        self.share, self.rate, self.weights, self.variance = share, rate, np.ones(n_experts) / n_experts, 0.0

    def shares(self):
        return self.weights

    def learn(self, regret):
        self.variance = (1 - self.share) * self.variance + self.weights @ regret**2
        rate = self.rate or np.sqrt(np.log(len(regret)) / self.variance) / 2
        earned = self.weights * np.exp(rate * regret)
        self.weights = (1 - self.share) * earned / earned.sum() + self.share / len(regret)


class Ridge:
    """A textbook Kalman filter on [intercept, level, forecasts less their mean]."""

    def __init__(self, n_experts, prior=(0.05, 0.05, 4.0), drift=(0, 0, 0), level_rounds=100, diagonal=None):
        def per_feature(intercept, level, experts):
            return np.diag([intercept, level, *[experts / n_experts] * n_experts])

        self.covariance, self.drift = per_feature(*prior), per_feature(*drift)
        self.diagonal = n_experts > 30 if diagonal is None else diagonal
        self.coefficients, self.level_rounds = np.zeros(n_experts + 2), level_rounds
        self.rounds, self.noise, self.miss, self.level = 0, 0.0, 0.0, None

    def features(self, row, intercept):
        return np.r_[intercept, 0 if self.level is None else row.mean() - self.level, row - row.mean()]

    def predict(self, row):
        return row.mean() + self.coefficients @ self.features(row, 1)

    def update(self, row, outcome):
        error, self.rounds = outcome - self.predict(row), self.rounds + 1
        self.noise += (error**2 - self.noise) / min(self.rounds, 20)
        self.miss += ((outcome - row.mean()) ** 2 - self.miss) / min(self.rounds, 100)
        features = self.features(row, np.sqrt(self.miss))
        gain = self.covariance @ features / (self.noise + features @ self.covariance @ features)
        self.coefficients += gain * error * np.r_[features[0], np.ones(len(row) + 1)]
        self.covariance = self.covariance - np.outer(gain, self.covariance @ features) + self.drift
        if self.diagonal:
            self.covariance = np.diag(np.diag(self.covariance))
        self.level = (self.level or row.mean()) + features[1] / min(self.rounds, self.level_rounds)


class Mean:
    def __init__(self, robust):
        self.robust, self.started = robust, False

    def predict(self, row):
        distances = np.abs(row - row.mean())
        if not (self.robust and self.started):
            return row.mean()
        return np.average(row, weights=1 / (1 + (distances / distances.mean()) ** 2))

    def update(self, row, outcome):
        self.started = True


class Pool:
    def __init__(self, members, prior):
        self.members, self.prior = members, np.array(prior)
        self.totals, self.gaps, self.size, self.rounds = np.zeros(len(members)), 0.0, 0.0, 0

    def rate(self):
        return 0.8 / (0.5 + self.gaps)

    def shares(self):
        masses = self.prior * np.exp(-self.rate() * (self.totals - self.totals.min()))
        return masses / masses.sum()

    def predict(self, row):
        return self.shares() @ [member.predict(row) for member in self.members]

    def update(self, row, outcome):
        forecast, shares, rate = self.predict(row), self.shares(), self.rate()
        self.rounds += 1
        self.size += ((forecast - outcome) ** 2 - self.size) / min(self.rounds, 20)
        losses = np.array([member.predict(row) - forecast for member in self.members])
        losses *= (forecast - outcome) / self.size
        self.gaps = 0.998 * self.gaps + shares @ losses + np.log(shares @ np.exp(-rate * losses)) / rate
        self.totals = 0.998 * self.totals + losses
        for member in self.members:
            member.update(row, outcome)


def auto(n_experts):
    tracker = Ridge(n_experts, (0.3, 0.03, 1.0), (0.001, 0, 0.002), level_rounds=8, diagonal=True)
    return Pool([Mean(robust=True), BOA(n_experts, 0.005), Ridge(n_experts), tracker], [0.3, 1, 2, 1])


def convex(n_experts):
    members = [Mean(robust=False), MLpol(n_experts, 0.005), BOA(n_experts), BOA(n_experts, 0.03)]
    return Pool(members, [0.02, 4, 1, 1])


def run(learner, forecasts, outcomes, delay=0):
    combined = []
    for t, row in enumerate(forecasts):
        combined.append(learner.predict(row))
        if t >= delay:
            learner.update(forecasts[t - delay], outcomes[t - delay])
    return np.array(combined)


def interval_radii(errors, first_scales, level, delay=0):
    radii, scale, stretch, rounds, sides = [], 0.0, 0.0, 0, ""
    multiplier = NormalDist().inv_cdf(0.5 + level / 200) * np.sqrt(np.pi / 2)
    for t, first_scale in enumerate(first_scales):
        radii.append(
            (scale if rounds else first_scale) * (1 + 2 / (rounds + 1)) * multiplier * np.exp(stretch)
        )
        if t >= delay:
            error = errors[t - delay]
            sides += "+" if error > 10 * scale > 0 else "-" if 0 < 10 * error < scale else " "
            if sides.endswith("+") and rounds >= 4:
                error = min(error, 10 * scale * (len(sides) - len(sides.rstrip("+"))))
            if len(sides) - len(sides.rstrip("-")) >= max(4, rounds / 2) and rounds < 16:
                rounds = 0
            rounds += 1
            scale += (error - scale) / min(rounds, 40)
            stretch += 0.1 * (level / 100 - (errors[t - delay] <= radii[t - delay]))
    return np.array(radii)
