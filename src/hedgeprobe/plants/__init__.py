"""Things to probe: simulations, and bridges to real rigs."""

from hedgeprobe.plants.network import Network
from hedgeprobe.plants.plant import Plant, RigError

__all__ = ["Network", "Plant", "RigError"]
