"""Hedge rules on raw losses.

>>> rule = AdaHedge(n_experts=2)
>>> rule.update([1.0, 0.0])
0.5
>>> rule.weights.round(2)
array([0.2, 0.8])
"""

from hedgeprobe.rules.adaptive import AdaHedge, FlipFlop, RestartingAdaHedge
from hedgeprobe.rules.baselines import DoublingHedge, FollowTheLeader, Hedge, VariableRateHedge
from hedgeprobe.rules.rule import Rule, Run

__all__ = [
    "AdaHedge",
    "DoublingHedge",
    "FlipFlop",
    "FollowTheLeader",
    "Hedge",
    "RestartingAdaHedge",
    "Rule",
    "Run",
    "VariableRateHedge",
]
