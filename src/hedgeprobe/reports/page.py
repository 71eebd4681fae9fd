"""One self-contained HTML page: a headline sentence, then sections of paragraphs, tables and pictures.

    scores = Table(["Expert", "RMSE"], [["mean", 1560.2]])
    page = Page("Weekly load", "The combination beats every expert.", [Section("Scores", [scores])])
    page.save("report.html")

All text is escaped. The page runs no script and fetches nothing.
"""

import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from hedgeprobe import __version__
from hedgeprobe.tables.writing import Inputs, whole_file


@dataclass(frozen=True)
class Badge:
    """A table cell that stands out, such as a verdict. Its words carry the meaning; the tone adds colour."""

    text: str
    tone: Literal["good", "bad", "warning", "neutral"] = "neutral"


class Rounded(float):
    """A number in a table that shows this many decimals, so that its column lines up."""

    decimals: int

    def __new__(cls, value: float, decimals: int) -> "Rounded":
        number = super().__new__(cls, value)
        number.decimals = decimals
        return number


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers, badges or lists of lines. Numbers align right; NaN and None show a dash."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers."""
        columns = range(len(self.header))
        return [any(isinstance(row[column], Real) for row in self.rows) for column in columns]


@dataclass(frozen=True)
class Picture:
    """An image from `style.png_bytes` or `style.svg_bytes`. The caption is also its alternative text."""

    image: bytes
    caption: str
    media_type: Literal["image/png", "image/svg+xml"] = "image/png"

    @property
    def address(self) -> str:
        """The image as a data URL."""
        return f"data:{self.media_type};base64,{b64encode(self.image).decode()}"


Block = str | Table | Picture


@dataclass(frozen=True)
class Section:
    """A heading over blocks, of which a string is a paragraph."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """`headline` gives the answer in a sentence. Beneath it stand `key_figures`, by name, and `cautions`."""

    title: str
    headline: str
    sections: Sequence[Section]
    key_figures: Mapping[str, object] = field(default_factory=dict)
    cautions: Sequence[str] = ()

    def html(self) -> str:
        """The whole document."""
        return _templates().get_template("page.html").render(page=self, version=__version__)

    def fragment(self) -> str:
        """For a notebook's cell: no headings, and no styles that could reach the rest of the notebook."""
        return _templates().get_template("fragment.html").render(page=self)

    def save(self, path: str | Path, *, inputs: Inputs = ()) -> None:
        """Write the page whole or not at all, and never over one of `inputs`."""
        with whole_file(path, inputs=inputs) as draft:
            draft.write_text(self.html(), encoding="utf-8")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("hedgeprobe.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["cell"] = cell_text
    templates.tests["table"] = lambda block: isinstance(block, Table)
    templates.tests["list"] = lambda cell: isinstance(cell, list)
    templates.tests["badge"] = lambda cell: isinstance(cell, Badge)
    return templates


def cell_text(value: object) -> str:
    """Numbers to four significant digits, but whole from a thousand up to a billion."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "\N{EN DASH}"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    if isinstance(value, Rounded) and abs(value) < 1e6:
        return f"{value:,.{value.decimals}f}"
    whole = isinstance(value, Integral) or 1e3 <= abs(float(value)) < 1e9
    return f"{float(value):,.0f}" if whole else f"{float(value):.4g}"
