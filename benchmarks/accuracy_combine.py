"""RMSE of `hp.combine` over that of R opera's default, MLpol; its guards; and its intervals.

    python -m benchmarks.accuracy_combine [DATA_FOLDER]

opera's own figures come with the data. On the panels built here, rule "mlpol" stands in for it, and the first
table shows that the two agree. Without a folder only those panels run.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import gmean

import hedgeprobe as hp
from benchmarks.combine_panels import own_panels

SETS = (
    *("fr_load_weekly", "fr_load_covid", "uk_supply_monthly", "vic_load_1800"),
    *("epf_de_h18", "trump_approval", "innsbruck_tmin", "football_home_win"),
)
PANELS = ("panels/aus_retail", "panels/srft")
RULES = ("auto", "convex", "mlpol", "boa", "adahedge", "fixed_share", "ridge")


def rmse(forecast, outcomes):
    return np.sqrt(np.mean((forecast - outcomes) ** 2))


def real_series(folder, name):
    """(forecasts, outcomes, opera's RMSE) for each series. Like opera, they are taken row by row."""
    table = pl.read_csv(
        folder / f"{name}.csv", schema_overrides={"series": pl.String}, infer_schema_length=None
    )
    peers = pl.read_csv(folder / "peer_rmse.csv", infer_schema=False).filter(file=name)
    opera = dict(peers.select("series", pl.col("opera_mlpol").cast(float)).rows())
    parts = table.partition_by("series", as_dict=True) if "series" in table else {(None,): table}
    return [
        (part.drop("series", "time", "y", strict=False).to_numpy(), part["y"].to_numpy(), opera[series])
        for (series,), part in parts.items()
    ]


def ratios(series, delay=0):
    """Each rule's RMSE over the yardstick's, as a geometric mean over the series."""
    scores = [[hp.combine(X, y, rule, delay=delay).score / peer for rule in RULES] for X, y, peer in series]
    return gmean(scores)


def show(label, figures, form="{:12.3f}"):
    print(f"{label:<40}" + "".join(form.format(figure) for figure in figures))


def spoiled_ratios(X, y):
    """RMSE from a row on, with the best expert's forecast there times 1,000, over the clean run's."""
    best, clean = ((X - y[:, None]) ** 2).mean(axis=0).argmin(), hp.combine(X, y).forecast
    for row in np.linspace(0, 0.8 * len(y), 41).astype(int):
        spoiled = X.copy()
        spoiled[row, best] *= 1000
        yield rmse(hp.combine(spoiled, y).forecast[row:], y[row:]) / rmse(clean[row:], y[row:])


def mildly_spoiled_ratios(X, y):
    """Likewise for that forecast, and for the outcome, times 10, -1 or 0, early on or halfway."""
    best, clean = ((X - y[:, None]) ** 2).mean(axis=0).argmin(), hp.combine(X, y).forecast
    for row, factor in product((0, 1, 2, 5, len(y) // 2), (10, -1, 0)):
        spoiled_X, spoiled_y = X.copy(), y.copy()
        spoiled_X[row, best] *= factor
        spoiled_y[row] *= factor
        runs = hp.combine(spoiled_X, y), hp.combine(X, spoiled_y)
        yield [rmse(run.forecast[row:], y[row:]) / rmse(clean[row:], y[row:]) for run in runs]


def on_real_data(folder):
    data = {name: real_series(folder, name) for name in (*SETS, *PANELS)}
    table = {name: ratios(series) for name, series in data.items()}
    show("RMSE over opera's MLpol", RULES, "{:>12}")
    for name, figures in table.items():
        show(name, figures)
    show("the eight sets", gmean([table[name] for name in SETS]))
    show("without Innsbruck", gmean([table[name] for name in SETS if name != "innsbruck_tmin"]))

    print("\nOne forecast times 1,000, at each of 41 rows in turn; 90% intervals; flags on the clean data")
    show("", ("median", "worst", "over 1.03", "coverage", "flags"), "{:>12}")
    for name in SETS:
        [(X, y, _)] = data[name]
        spoiled, clean = np.array(list(spoiled_ratios(X, y))), hp.combine(X, y, level=90)
        figures = (
            np.median(spoiled),
            spoiled.max(),
            (spoiled > 1.03).sum(),
            clean.coverage[90],
            len(clean.flags),
        )
        show(name, figures, "{:12.4g}")

    print("\nOne value times 10, -1 or 0: the worst of 15 cases")
    show("", ("forecast", "outcome"), "{:>12}")
    for name in SETS:
        [(X, y, _)] = data[name]
        show(name, np.max(list(mildly_spoiled_ratios(X, y)), axis=0))
    print()


def on_own_panels():
    panels = own_panels()
    for delay in 0, 6:
        show(f"RMSE over MLpol's, delay {delay}", RULES, "{:>12}")
        table = []
        for name, series in panels.items():
            table.append(
                ratios([(X, y, hp.combine(X, y, "mlpol", delay=delay).score) for X, y in series], delay)
            )
            if not delay:
                show(name, table[-1])
        show("all these panels", gmean(table))
        print()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        on_real_data(Path(sys.argv[1]) / "forecasts")
    on_own_panels()
