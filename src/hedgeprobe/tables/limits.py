"""How large a file may be."""

from hedgeprobe.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_CELLS = 500_000_000
MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 2**23


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES / 2**30:g} GiB. Split it.")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"it has {rows:,} rows of {columns:,} columns; the limit is {MAX_CELLS:,} cells.")


def unpacking_bytes(size: int) -> int:
    """The memory allowed for reading a Parquet, Excel or MATLAB file of this size."""
    return 2 * 2**30 + 100 * size


def unpacking_seconds(size: int) -> float:
    return 30 + 2 * size / 1e6


def check_unpacked(unpacked: int, size: int) -> None:
    """Refuse what a file of `size` bytes says it unpacks to, before trying."""
    if unpacked > (limit := unpacking_bytes(size)):
        raise InputError(
            f"it expands to {unpacked / 2**30:,.1f} GiB; "
            f"the limit for a file of its size is {limit / 2**30:.1f} GiB."
        )
