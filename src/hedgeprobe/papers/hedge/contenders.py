"""The rules that the papers compare, under the names and colours that the figures use."""

from hedgeprobe import rules
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.reports.colours import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION

LEADER, POST_HOC, DOUBLING, VARIABLE = (
    "Follow the Leader",
    "post-hoc Hedge",
    "doubling trick",
    "variable rate",
)
ADAHEDGE_2011, ADAHEDGE_2014, FLIPFLOP = "AdaHedge 2011", "AdaHedge 2014", "FlipFlop"
UNIT_RATE, SAFE, EXCHANGED = "Hedge at rate 1", "safe Hedge", "FlipFlop, exchanged"

LOOKS = {
    LEADER: (INK, "-"),
    POST_HOC: (ORANGE, "-"),
    SAFE: (ORANGE, "-"),
    DOUBLING: (VERMILION, "-"),
    UNIT_RATE: (VERMILION, "-"),
    VARIABLE: (GREEN, "-."),
    ADAHEDGE_2011: (BLUE, "-"),
    ADAHEDGE_2014: (SKY, "-"),
    FLIPFLOP: (PURPLE, "--"),
    EXCHANGED: (GREY, ":"),
}


def play_2011(losses: Floats) -> dict[str, rules.Run]:
    """The five rules of the 2011 paper, and the two of 2014 beside them."""
    experts = losses.shape[1]
    contenders = {
        LEADER: rules.FollowTheLeader(experts),
        POST_HOC: rules.Hedge.post_hoc(losses),
        DOUBLING: rules.DoublingHedge(experts),
        VARIABLE: rules.VariableRateHedge(experts),
        ADAHEDGE_2011: rules.RestartingAdaHedge(experts),
        ADAHEDGE_2014: rules.AdaHedge(experts),
        FLIPFLOP: rules.FlipFlop(experts),
    }
    return {name: rule.run(losses) for name, rule in contenders.items()}
