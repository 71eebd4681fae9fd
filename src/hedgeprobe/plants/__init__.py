"""Things to probe: simulations, and bridges to real rigs."""

from hedgeprobe.plants.heater import TCLab
from hedgeprobe.plants.network import Network
from hedgeprobe.plants.pendulum import FurutaPendulum
from hedgeprobe.plants.plant import Plant, RigError
from hedgeprobe.plants.program import Program

__all__ = ["FurutaPendulum", "Network", "Plant", "Program", "RigError", "TCLab"]
