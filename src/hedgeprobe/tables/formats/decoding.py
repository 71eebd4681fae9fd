"""Bytes to UTF-8 text with line feeds."""

import logging
from collections.abc import Sequence

from hedgeprobe.errors import InputError

log = logging.getLogger(__name__)

# In order of preference. The library's own ranking is made for prose: on tables it misreads even valid UTF-8.
_USUAL = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le"]
# Too alike to tell apart in a table, so these count only when they spell a column that the user named.
_OTHER = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp932", "gb18030", "cp949"]


def as_utf8(data: bytes, label: str, named: Sequence[str], encoding: str | None) -> bytes:
    try:
        text = data.decode(encoding) if encoding else _decode(data, label, named)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"it cannot be read with --encoding {encoding} ({error}).") from None
    # Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
    text = text.removeprefix("\ufeff").removesuffix("\x1a").replace("\0", "")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.encode(errors="replace")


def _decode(data: bytes, label: str, named: Sequence[str]) -> str:
    from charset_normalizer import CharsetMatch, from_bytes

    accented = [name.casefold() for name in named if not name.isascii()]
    encodings = _USUAL + _OTHER if accented else _USUAL

    def rank(match: CharsetMatch) -> tuple[int, int]:
        top = str(match)[:100_000].casefold()
        return sum(name not in top for name in accented), min(
            map(encodings.index, match.could_be_from_charset)
        )

    matches = from_bytes(data, cp_isolation=encodings, threshold=3.0, preemptive_behaviour=False)
    if not matches:
        raise InputError(
            "it is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give its --encoding."
        )
    best = min(matches, key=rank)
    if not (name := encodings[rank(best)[1]]).startswith("utf"):
        log.warning(
            "%s is not Unicode, and was read as %s. If names look wrong, give its --encoding.", label, name
        )
    return str(best)
