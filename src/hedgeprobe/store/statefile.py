"""Transactions on a state file, with a checksum on everything read."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import repeat
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.store import database
from hedgeprobe.store.records import Arrays, Records, layout_of, pack, unpack

PathLike = str | os.PathLike[str]

_LISTED = "IN (SELECT value FROM json_each(?))"
_READ = f"SELECT checksum, data FROM records WHERE rowid {_LISTED} AND typeof(data) = 'blob' ORDER BY rowid"
_FEW_KEYS = 100  # for more, one pass over a section's index is quicker than a search for each


class StateFile:
    """An open state file. Everything but `close` happens inside a `transaction`.

    `kind` says what the file must hold. With `create`, a missing file starts blank, with empty `settings`.
    """

    def __init__(self, path: PathLike, kind: str | None = None, *, create: bool = False) -> None:
        self.path, self.kind = Path(path), kind
        self.settings: dict[str, Any] = {}
        self._sections: dict[str, dict[str, Any]] = {}
        self._rowids: dict[str, dict[str, int]] = {}  # of the sections listed in this transaction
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
        rowids = self._rowids[section] if section in self._rowids else self._search(section, keys)
        blobs = pack(arrays, layout, [1] * len(keys) if counts is None else counts)
        rows = list(zip(_checksums(section, keys, blobs), blobs, map(rowids.get, keys), strict=True))
        if new := [place for place, key in enumerate(keys) if key not in rowids]:
            [(last,)] = self._database.execute("SELECT coalesce(max(rowid), 0) FROM records")
            added = {keys[place]: rowid for rowid, place in enumerate(new, last + 1)}
            self._database.executemany(
                "INSERT INTO records (checksum, data, rowid, section, key) VALUES (?, ?, ?, ?, ?)",
                [(*rows[place][:2], added[keys[place]], section, keys[place]) for place in new],
            )
            about["key_sum"] += _key_sum(added)
            rowids |= added
            rows = [row for row in rows if row[2] is not None]
        self._database.executemany("UPDATE records SET checksum = ?, data = ? WHERE rowid = ?", rows)

    def remove(self, section: str, keys: Sequence[str]) -> None:
        """Drop the records of those keys that exist."""
        if rowids := self._locate(section, keys):
            self._database.execute(
                f"DELETE FROM records WHERE rowid {_LISTED}", (json.dumps(list(rowids.values())),)
            )
            self._sections[section]["key_sum"] -= _key_sum(rowids)
            for key in rowids if section in self._rowids else ():
                del self._rowids[section][key]

    def stored(self, section: str) -> list[str]:
        """A section's keys, in the order in which they were first written."""
        return list(self._locate(section, None))

    def read(self, section: str, keys: Sequence[str] | None = None) -> Records:
        """All records, or those of `keys` that exist, in the order in which they were first written."""
        if section not in self._sections:
            return Records([], np.zeros(0, np.int64), {})
        rowids = self._locate(section, keys)
        rows = self._database.execute(_READ, (json.dumps(list(rowids.values())),)).fetchall()
        blobs = [data for _, data in rows]
        if len(rows) != len(rowids) or [checksum for checksum, _ in rows] != _checksums(
            section, rowids, blobs
        ):
            raise self.damaged(f"a record in its {section} fails its checksum")
        try:
            return unpack(list(rowids), blobs, self._sections[section]["layout"])
        except (KeyError, TypeError, ValueError) as error:
            raise self.damaged(error) from None

    def _locate(self, section: str, keys: Sequence[str] | None) -> dict[str, int]:
        """The row of each key that exists, in ascending order."""
        few = section not in self._rowids and keys is not None and len(keys) <= _FEW_KEYS
        rowids = self._search(section, keys) if few and keys else {}
        if not rowids or rowids.keys() != set(keys or ()):
            rowids = self._directory(section)
        found = rowids if keys is None else filter(rowids.__contains__, keys)
        return {key: rowids[key] for key in sorted(found, key=rowids.__getitem__)}

    def _search(self, section: str, keys: Sequence[str]) -> dict[str, int]:
        query = f"SELECT key, rowid FROM records WHERE section = ? AND key {_LISTED}"
        return dict(self._database.execute(query, (section, json.dumps(list(keys)))))

    def _directory(self, section: str) -> dict[str, int]:
        """Every key's row. A record that damage has hidden must not pass for one that never existed."""
        if section not in self._rowids:
            rowids = dict(
                self._database.execute("SELECT key, rowid FROM records WHERE section = ?", (section,))
            )
            expected = self._sections[section]["key_sum"] if section in self._sections else 0
            if set(map(type, rowids)) - {str} or _key_sum(rowids) != expected:
                raise self.damaged(f"records are missing from its {section}")
            self._rowids[section] = rowids
        return self._rowids[section]


def _checksums(section: str, keys: Iterable[str], blobs: Iterable[bytes | bytearray]) -> list[int]:
    return list(map(crc32, blobs, map(crc32, map(str.encode, keys), repeat(crc32(section.encode())))))


def _key_sum(keys: Collection[str]) -> int:
    return len(keys) + sum(map(crc32, map(str.encode, keys)))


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
