"""State files: JSON settings and checksummed records of named arrays, in SQLite.

    with store.writing(path, "model") as file:      # one transaction, under the write lock
        file.clear()
        file.settings = {"dt": 0.1}
        file.put("posterior", {"factor": factor, "samples": 12})

    with store.reading(path) as file:
        file.kind, file.settings, file.get("posterior")["factor"]

`put` and `get` keep one set of arrays under a section's name. `write` and `read` keep many records of
one layout under keys, such as one per series or per sample. To commit often, keep a `StateFile` open
and use its `transaction`. docs/state.md gives the format.
"""

from hedgeprobe.store.records import Records
from hedgeprobe.store.statefile import StateFile, reading, writing

__all__ = ["Records", "StateFile", "reading", "writing"]
