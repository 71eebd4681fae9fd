"""The pages in headless Chromium."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageColor

import hedgeprobe as hp
from hedgeprobe.plants import Network
from hedgeprobe.reports.colours import BLUE
from tests.reports.reading import NAMES, read_page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--window-size=1000,1200"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")
@pytest.mark.parametrize("job", ["combine", "identify", "probe"])
def test_a_page_shows_its_plots_and_keeps_names_as_text(job, forecasts, log, tmp_path):
    if job == "probe":
        result = hp.Experiment(1, [(-1, 1)], "binary", label=" ".join(NAMES))
        result.run(Network([[0.8]], [[1.0]], variances=[0.01]), 200)
    else:
        result = hp.combine(forecasts) if job == "combine" else hp.identify(*log, na=1, nb=1)
    page, screenshot = tmp_path / "page.html", tmp_path / "page.png"
    result.report(page)
    outputs = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={screenshot}", "--dump-dom"]
    run = subprocess.run(
        [CHROMIUM, *FLAGS, *outputs, page.as_uri()], capture_output=True, check=True, timeout=120
    )
    document = run.stdout.decode()
    assert "<script" not in document
    assert all(name in read_page(document).text for name in NAMES)
    # Below the header's links, only a plot that the browser has drawn is this blue.
    pixels = np.asarray(Image.open(screenshot).convert("RGB"), int)[450:]
    assert (np.abs(pixels - ImageColor.getrgb(BLUE)).max(axis=2) < 30).sum() > 300
