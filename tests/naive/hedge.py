"""The Hedge rules straight from their definitions. Each returns the weights played in every round."""

import math

import numpy as np


def weights(totals, rate):
    lag = totals - totals.min()
    shares = (lag == 0) * 1.0 if rate == math.inf else np.exp(-rate * lag)
    return shares / shares.sum()


def potential(totals, rate):
    least = totals.min()
    return least if rate == math.inf else least - math.log(np.exp(-rate * (totals - least)).mean()) / rate


def gap(totals, losses, rate):
    mix_loss = potential(totals + losses, rate) - potential(totals, rate)
    return max(0.0, weights(totals, rate) @ losses - mix_loss)


def totals_before(losses):
    return np.vstack([np.zeros(losses.shape[1]), losses.cumsum(axis=0)[:-1]])


def fixed_rate(losses, rate):
    return [weights(totals, rate) for totals in totals_before(losses)]


def variable_rate(losses):
    played = []
    for totals in totals_before(losses):
        shrink = math.sqrt(2 * math.log(len(totals)) / totals.min()) if totals.min() else 1
        played.append(weights(totals, -math.log(1 - min(0.25, shrink))))
    return played


def in_segments(losses, is_spent):
    rate, spent, totals, played = 1.0, 0.0, np.zeros(losses.shape[1]), []
    for row in losses:
        if is_spent(rate, spent, totals.min(), math.log(len(row))):
            rate, spent, totals = rate / 2, 0.0, 0 * totals
        played.append(weights(totals, rate))
        spent += gap(totals, row, rate)
        totals = totals + row
    return played


def restarting(losses):
    return in_segments(losses, lambda rate, spent, best, ln_k: spent >= (1 / rate + 1 / (math.e - 1)) * ln_k)


def doubling(losses):
    return in_segments(losses, lambda rate, spent, best, ln_k: best >= 2 * ln_k / rate**2)


def adahedge(losses):
    gaps, played = 0.0, []
    for totals, row in zip(totals_before(losses), losses, strict=True):
        rate = math.log(len(row)) / gaps if gaps else math.inf
        played.append(weights(totals, rate))
        gaps += gap(totals, row, rate)
    return played


def flipflop(losses, phi=2.37, alpha=1.243):
    gaps, mode, played = {"leader": 0.0, "hedge": 0.0}, "leader", []
    for totals, row in zip(totals_before(losses), losses, strict=True):
        rate = math.log(len(row)) / gaps["hedge"] if mode == "hedge" and gaps["hedge"] else math.inf
        played.append(weights(totals, rate))
        gaps[mode] += gap(totals, row, rate)
        if mode == "leader" and gaps["leader"] > phi / alpha * gaps["hedge"]:
            mode = "hedge"
        elif mode == "hedge" and gaps["hedge"] > alpha * gaps["leader"]:
            mode = "leader"
    return played
