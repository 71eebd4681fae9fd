"""How a fault in one cell is reported."""

from hedgeprobe.errors import InputError


def shown(cell: object) -> str:
    """A cell, quoted for a message."""
    text = str(cell).strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")


class CellError(InputError):
    """A fault in one cell, whose place the reader words in terms of the file."""

    def __init__(self, column: str, row: int, problem: str) -> None:
        super().__init__(column, row, problem)
        self.column, self.row, self.problem = column, row, problem

    def __str__(self) -> str:
        return f"Column {self.column!r}, row {self.row + 1} (counting from 1): {self.problem}"
