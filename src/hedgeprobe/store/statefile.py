"""Transactions on a state file, with a checksum on everything read."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.store import database
from hedgeprobe.store.records import Arrays, Records, layout_of, pack, unpack

PathLike = str | os.PathLike[str]

_AMONG = "section = ? AND key IN (SELECT value FROM json_each(?))"
_IN_ORDER = (
    "SELECT rowid, key, checksum, data FROM records "
    "WHERE rowid IN (SELECT rowid FROM records WHERE {}) ORDER BY rowid"
)
_UPSERT = (
    "INSERT INTO records VALUES (?, ?, ?, ?) "
    "ON CONFLICT (section, key) DO UPDATE SET checksum = excluded.checksum, data = excluded.data"
)


class StateFile:
    """An open state file. Everything but `close` happens inside a `transaction`.

    `kind` says what the file must hold. With `create`, a missing file starts blank, with empty `settings`.
    """

    def __init__(self, path: PathLike, kind: str | None = None, *, create: bool = False) -> None:
        self.path, self.kind = Path(path), kind
        self.settings: dict[str, Any] = {}
        self._sections: dict[str, dict[str, Any]] = {}
        self._rowids: dict[str, dict[str, int]] = {}  # of the records read in this transaction
        with database.translated_errors(self.path):
            self._just_made = create and not self.path.exists() and self._create()
            self._database = database.connect(self.path)

    def _create(self) -> bool:
        if not self.path.parent.is_dir():
            raise InputError(f"Cannot save {self.path}: there is no folder {self.path.parent}.")
        return database.create(self.path, self._header())

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. A writer holds the lock from its first read, and other jobs wait their turn."""
        with database.translated_errors(self.path):
            self._database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            ours_and_blank = False  # until the header shows that no racing job has saved here
            try:
                self._rowids.clear()
                self._read_header()
                if not (write or self.settings or self._sections):
                    raise InputError(f"{self.path} holds nothing yet: the job that made it did not finish.")
                ours_and_blank = self._just_made and not (self.settings or self._sections)
                yield
                if write:
                    self._database.execute("UPDATE header SET content = ?, checksum = ?", self._header())
                self._database.commit()
            except BaseException:
                if ours_and_blank:
                    with suppress(OSError):
                        self.path.unlink()
                self._database.rollback()
                raise
            finally:
                self._just_made = False

    def _header(self) -> tuple[str, int]:
        content = json.dumps({"kind": self.kind, "settings": self.settings, "sections": self._sections})
        return content, crc32(content.encode())

    def _read_header(self) -> None:
        database.check_format(self._database, self.path)
        rows = self._database.execute("SELECT CAST(content AS BLOB), checksum FROM header").fetchall()
        try:
            [(content, checksum)] = rows
            if crc32(content) != checksum:
                raise ValueError
            header = json.loads(content)
            kind, self.settings, self._sections = header["kind"], header["settings"], header["sections"]
        except (KeyError, TypeError, ValueError):
            raise self.damaged("its header fails its checksum") from None
        if self.kind not in (None, kind):
            raise InputError(f"{self.path} holds a saved {kind}, and this needs a saved {self.kind}.")
        self.kind = kind

    def damaged(self, cause: object) -> InputError:
        """The error to raise for content that makes no sense."""
        return database.damaged(self.path, cause)

    def __contains__(self, section: str) -> bool:
        return section in self._sections

    def clear(self, section: str | None = None) -> None:
        """Remove one section, or all of them and the settings."""
        for name in list(self._sections) if section is None else [section]:
            self._database.execute("DELETE FROM records WHERE section = ?", (name,))
            self._sections.pop(name, None)
            self._rowids.pop(name, None)
        if section is None:
            self.settings = {}

    def put(self, section: str, arrays: Mapping[str, Any]) -> None:
        """Replace a section with one set of arrays or numbers. Booleans come back as integers."""
        self.clear(section)
        self.write(section, [""], {name: np.asarray(array)[None] for name, array in arrays.items()})

    def get(self, section: str) -> Arrays:
        """What `put` stored, as fresh contiguous arrays."""
        records = self.read(section)
        if records.counts.tolist() != [1]:
            raise self.damaged(f"its {section} is missing")
        return {name: np.array(array[0], order="C") for name, array in records.arrays.items()}

    def write(
        self, section: str, keys: Sequence[str], arrays: Arrays, counts: Sequence[int] | None = None
    ) -> None:
        """Add or replace records. Each key takes the next entry down the arrays, or the next `counts`.

        A section's records share one layout, so `clear` it before changing that.
        """
        layout = layout_of(arrays)
        about = self._sections.setdefault(section, {"layout": layout, "key_sum": 0})
        if about["layout"] != layout:
            raise self.damaged(f"its {section} does not have the layout that its settings imply")
        blobs = pack(arrays, layout, [1] * len(keys) if counts is None else counts)
        rowids = list(map(self._rowids.get(section, {}).get, keys))
        if None not in rowids:  # the usual update, which need not look each key up again
            changes = zip(keys, blobs, rowids, strict=True)
            updates = ((_checksum(section, key, data), data, rowid) for key, data, rowid in changes)
            self._database.executemany("UPDATE records SET checksum = ?, data = ? WHERE rowid = ?", updates)
            return
        known = self._database.execute(f"SELECT key FROM records WHERE {_AMONG}", (section, json.dumps(keys)))
        about["key_sum"] += _key_sum(set(keys).difference(key for (key,) in known))
        rows = (
            (section, key, _checksum(section, key, data), data) for key, data in zip(keys, blobs, strict=True)
        )
        self._database.executemany(_UPSERT, rows)

    def read(self, section: str, keys: Sequence[str] | None = None) -> Records:
        """All records, or those of `keys` that exist, in the order in which they were first written."""
        if section not in self._sections:
            return Records([], np.zeros(0, np.int64), {})
        if keys is None:
            rows = self._database.execute(_IN_ORDER.format("section = ?"), (section,))
        else:
            rows = self._database.execute(_IN_ORDER.format(_AMONG), (section, json.dumps(keys)))
        found, rowids, sizes, joined = [], [], [], bytearray()
        for rowid, key, checksum, data in rows:
            if type(key) is not str or type(data) is not bytes or _checksum(section, key, data) != checksum:
                raise self.damaged(f"a record in its {section} fails its checksum")
            found.append(key)
            rowids.append(rowid)
            sizes.append(len(data))
            joined += data
        self._check_none_lost(section, keys, found)
        self._rowids[section] = dict(zip(found, rowids, strict=True))
        try:
            return unpack(found, sizes, joined, self._sections[section]["layout"])
        except (KeyError, TypeError, ValueError) as error:
            raise self.damaged(error) from None

    def _check_none_lost(self, section: str, wanted: Sequence[str] | None, found: list[str]) -> None:
        """A record that damage has hidden must not pass for one that never existed."""
        missing, stored = set(wanted or ()).difference(found), found
        if wanted is not None:
            if not missing:
                return
            listing = self._database.execute("SELECT key FROM records WHERE section = ?", (section,))
            stored = [str(key) for (key,) in listing]
        if _key_sum(stored) != self._sections[section]["key_sum"] or not missing.isdisjoint(stored):
            raise self.damaged(f"records are missing from its {section}")


def _checksum(section: str, key: str, data: bytes | bytearray) -> int:
    return crc32(data, crc32((section + key).encode()))


def _key_sum(keys: Sequence[str] | set[str]) -> int:
    return sum(1 + crc32(key.encode()) for key in keys)


@contextmanager
def reading(path: PathLike, kind: str | None = None) -> Iterator[StateFile]:
    """One consistent view of a state file."""
    with closing(StateFile(path, kind)) as file, file.transaction(write=False):
        yield file


@contextmanager
def writing(path: PathLike, kind: str) -> Iterator[StateFile]:
    """One update of a state file, which is made if missing. Any other file at `path` is refused."""
    with closing(StateFile(path, kind, create=True)) as file, file.transaction():
        yield file
