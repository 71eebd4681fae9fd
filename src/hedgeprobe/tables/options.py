"""What a user can say about a file that the file does not say itself."""

from dataclasses import dataclass

from hedgeprobe.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """Each field has the flag of the same name. None leaves the matter to the file."""

    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
