import re
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from PIL import Image

from hedgeprobe import InputError
from hedgeprobe.reports.page import Badge, Page, Picture, Section, Table, cell_text
from hedgeprobe.reports.style import add_legend, label_axes, literal, new_figure, png_bytes

MARKUP = '"><script>alert(1)</script>'


def test_users_text_stays_text_everywhere():
    table = Table([MARKUP] * 3, [[MARKUP, Badge(MARKUP, "bad"), [MARKUP]]], MARKUP)
    html = Page(MARKUP, MARKUP, [Section(MARKUP, [MARKUP, table, Picture(b"png", MARKUP)])] * 3).html()
    assert "<script" not in html
    assert html.count("&#34;&gt;&lt;script&gt;") == 3 + 3 * 12


def test_a_saved_page_refers_to_nothing_outside_itself(tmp_path):
    page = Page("Póczos", "It holds.", [Section("One", [Picture(b"png", "A plot")])] * 3)
    page.save(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Póczos" in html
    assert set(re.findall(r'(?:src|href)="(#|\w*:?)', html)) == {"#", "data:"}


def test_a_page_never_replaces_an_input(tmp_path):
    source = tmp_path / "data.csv"
    source.write_text("y\n1\n")
    with pytest.raises(InputError):
        Page("Title", "Headline.", []).save(source, inputs=[source])
    assert source.read_text() == "y\n1\n"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.123456, "0.1235"),
        (np.float64(51840.4), "51,840"),
        (np.int64(10_000), "10,000"),
        (6e-6, "6e-06"),
        (np.inf, "inf"),
        (np.nan, "\N{EN DASH}"),
        (None, "\N{EN DASH}"),
        (True, "True"),
        ("007", "007"),
    ],
)
def test_cells(value, text):
    assert cell_text(value) == text


def test_figures_take_awkward_names_and_leave_global_settings_alone():
    settings = dict(matplotlib.rcParams.copy())
    figure, axes = new_figure(1, 2, height=2)
    for ax in axes:
        ax.plot([0, 1], label=literal("_hidden"))
        ax.plot([1, 0], label=literal(r"$\broken{ and $"))
        label_axes(ax, r"$x^$", "Δ", "ток")
    add_legend(figure)
    assert Image.open(BytesIO(png_bytes(figure, dpi=50))).size == (450, 100)
    assert len(figure.legends[0].get_texts()) == 2
    assert dict(matplotlib.rcParams.copy()) == settings
