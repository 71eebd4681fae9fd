"""Things to probe: simulations, and bridges to real rigs."""

from hedgeprobe.plants.network import Network
from hedgeprobe.plants.pendulum import FurutaPendulum
from hedgeprobe.plants.plant import Plant, RigError

__all__ = ["FurutaPendulum", "Network", "Plant", "RigError"]
