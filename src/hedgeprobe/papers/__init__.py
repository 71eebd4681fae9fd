"""The published experiments, run on this library, with a computed verdict on each claim.

result = reproduce("2014")
print(result.headline)
result.save("reproduction")
"""

from hedgeprobe.papers.catalogue import STUDIES
from hedgeprobe.papers.reproduction import Reproduction, reproduce

__all__ = ["STUDIES", "Reproduction", "reproduce"]
