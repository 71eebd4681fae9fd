"""One look for every figure. Nothing here needs pyplot or leaves Matplotlib's global settings changed."""

import unicodedata
import warnings
from functools import cache
from io import BytesIO

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text
from PIL import Image

from hedgeprobe.reports.colours import FAINT, GREY, INK, PALETTE

WIDTH = 9.0  # inches, which fill the page's column

# Matplotlib's own font has Latin, Greek and Cyrillic. Other scripts come from those that are installed.
_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
    *("Hiragino Sans", "Arial Unicode MS", "Nirmala UI", "Noto Sans Devanagari", "Noto Sans Thai"),
)
_UNDRAWABLE = ("Cc", "Cs", "Cn", "Zl", "Zp")  # controls, surrogates, unassigned codes and line breaks
_PAGE_FONT = b"<style>text { font-family: system-ui, sans-serif !important; white-space: pre }</style></svg>"


def new_figure(
    rows: int = 1, columns: int = 1, *, height: float = 3.2, sharex: bool = False, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A page-wide figure with `height` inches for each row, and its styled axes in reading order."""
    figure = Figure(figsize=(WIDTH, height * rows), layout="constrained", facecolor="white")
    grid = figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False)
    return figure, [style_axes(ax) for ax in grid.flat]


def style_axes(ax: Axes) -> Axes:
    """A light grid, two spines and the palette, which repeats with dashes after six lines."""
    dashes = [dash for dash in ("-", "--", ":") for _ in PALETTE]
    ax.set_prop_cycle(color=PALETTE * 3, linestyle=dashes)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=9)
    ax.grid(color=FAINT, linewidth=0.8)
    ax.set_axisbelow(True)
    return ax


def label_axes(ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Set the title and axis labels. They may hold users' text."""
    ax.set_title(literal(title), loc="left", y=1, fontsize=10.5, fontweight="bold", color=INK)
    ax.set_xlabel(literal(x), fontsize=9.5, color=INK)
    ax.set_ylabel(literal(y), fontsize=9.5, color=INK)


def add_legend(figure: Figure, columns: int = 5) -> None:
    """One legend beneath the figure, where it hides no data, naming each label once."""
    handles: dict[str, Artist] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            handles.setdefault(label, handle)
    figure.legend(
        handles=handles.values(), loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )


def literal(text: object) -> str:
    """Users' text for a label: dollar signs start no formula, and a leading underscore hides nothing."""
    letters = (" " if unicodedata.category(letter) in _UNDRAWABLE else letter for letter in str(text))
    shown = "".join(letters).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{shown}" if shown.startswith("_") else shown


def png_bytes(figure: Figure, dpi: int = 150) -> bytes:
    """The figure as a PNG of 256 colours, which is a third of the size of full colour."""
    use_installed_fonts(figure)
    drawn, packed = BytesIO(), BytesIO()
    figure.savefig(drawn, format="png", dpi=dpi, pil_kwargs={"compress_level": 0})
    Image.open(drawn).convert("RGB").quantize().save(packed, format="png")
    return packed.getvalue()


def svg_bytes(figure: Figure) -> bytes:
    """The figure with its text left to the browser, which has fonts for scripts that Matplotlib lacks."""
    drawn = BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "hedgeprobe"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        if layout := figure.get_layout_engine():  # left to savefig, this would cost a second drawing
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = drawn.getvalue()
    return svg[svg.index(b"<svg") :].replace(b"</svg>", _PAGE_FONT)


def use_installed_fonts(artist: Artist) -> None:
    """Let text that Matplotlib's own font cannot spell fall back on the machine's fonts."""
    for text in artist.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(_installed_fonts())


@cache
def _installed_fonts() -> list[str]:
    installed = set(get_font_names())
    return [name for name in _FONTS if name in installed]
