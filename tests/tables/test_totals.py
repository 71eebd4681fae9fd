import numpy as np
import polars as pl
import pytest

from hedgeprobe.tables.totals import sums_the_rest

KEYS = {"named": ["y"], "text": ["series"], "times": ["time"]}
DATED = "time,y,a\n2024-01-01,10.5,11\n2024-01-02,12.25,12\n2024-01-03,11,10\n"
PANEL = "series,time,y,a\nA,2024-01-01,10.5,11\nA,2024-01-02,12.25,12\nB,2024-01-01,11,10\n"
BARE = "y,a\n10.5,11\n12.25,12\n11,10\n"
NAMED = "week,y,a\none,10.5,11\ntwo,12.25,12\nthree,11,10\n"


@pytest.mark.parametrize(
    "content",
    [
        DATED + "Total,33.75,33\n",
        DATED + "Grand Total:,99,\nAverage,11.25,11\n",
        DATED + "Total (3 days),33.75\n",
        DATED + ",33.75,33\n",
        DATED + "Yhteensä,33.75,33\n",
        DATED.replace("a\n", "a\nTotal,33.75,33\n"),
        PANEL + "Total,,33.75,33\n",
        PANEL + ",,33.75,33\n",
        PANEL.replace("\nB", "\nA Total,,22.75,23\nB") + "B,Subtotal,11,10\n",
        BARE + "33.75,33\n",
        BARE + "\n33.75,33\n\n",
        BARE + "33.75,\n",
        BARE + "34,33\n",
        BARE + "Total,33\n",
        BARE.replace("a\n", "a\n33.75,33\n"),
        "y,a,b,day\n10.5,1,1,2024-01-01\n12.25,1,1,2024-01-02\n11,1,1,2024-01-03\n11.25,1,1,Average\n",
        NAMED + "Summe,33.75,33\n",
        NAMED + "everything,33.75,33\n",
        "time,y\n1,10.5\n2,12.25\n3,11\n6,33.75\n",
        (BARE + "33.75,33\n").replace(",", ";").replace(".", ","),
    ],
)
def test_a_totals_row_is_dropped_and_reported(read, caplog, content):
    assert read(content, **KEYS)["y"] == [10.5, 12.25, 11]
    assert "passed over a totals row" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        PANEL + "Total,2024-01-01,33.75,33\n",
        "series,y\nA,1.5\nA,2.5\nTotal,3.5\nTotal,4.5\n",
        DATED + "2024-01-04,33.75,33\n",
        "team,y\nTotal Network Solutions,1\nBangor,0\n",
        "y,a\n1,1\n2,2\n3,3\n",
        "y,a\n0,0\n0,0\n0,0\n0,0\n",
        "y,a\n1,0\n0,1\n0,0\n1,1\n",
        "y\n" + "".join(f"{2**power}\n" for power in range(30)),
        "y\n" + "".join(f"{value:.4f}\n" for value in np.sin(np.linspace(0, 2 * np.pi, 41))),
        "u,y\n" + "".join(f"0,{0.5**power:.6f}\n" for power in range(40)),
        BARE + "3375,3300\n",
    ],
)
def test_data_that_resembles_a_total_is_kept(read, content):
    assert len(read(content, **KEYS)["y"]) == content.count("\n") - 1


def test_two_rows_are_enough_when_their_digits_add_up(read):
    assert read("y,a\n10.5,3.5\n11.5,4.5\n22,8\n")["y"] == [10.5, 11.5]


def test_sums_of_rounded_cells_are_found_and_chance_matches_are_rare():
    random = np.random.default_rng(0)
    mistaken = 0
    for _ in range(300):
        rows, columns, decimals = random.integers(5, 60), random.integers(2, 5), random.integers(0, 4)
        values = random.normal(100, 10, (rows, columns))
        totalled = np.vstack([values, values.sum(axis=0)]).round(decimals)
        assert sums_the_rest([pl.Series(column) for column in totalled.T], int(rows))
        for data in (values - 100, random.poisson(0.3, values.shape) * 1.0):
            mistaken += sums_the_rest([pl.Series(column) for column in data.round(decimals).T], int(rows) - 1)
    assert mistaken == 0
