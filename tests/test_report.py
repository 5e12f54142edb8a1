import base64
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from samples import prices, returns, warming

import groundswell as gs

# Placed after a report in a copy of it, to tell what the browser made of the page.
PROBE = """<script>addEventListener("load", () => {
  const images = [...document.images], page = document.documentElement;
  document.title = [images.length, images.filter(i => i.naturalWidth > 0 && i.currentSrc !== i.src).length,
    page.scrollWidth <= page.clientWidth, document.querySelector("h1").textContent].join(" | ");
})</script>"""


def drawings(page):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,([^"]+)', page)]


def test_a_report_has_every_part_and_needs_nothing_else(tmp_path):
    page = gs.analyze(warming(), model="ar(1)").report(tmp_path / "report.html").read_text(encoding="utf-8")
    headings = ["Findings", "Trend", "Distribution", "Method", "To reproduce this"]
    assert re.findall("<h2>(.*)</h2>", page) == headings
    assert "A yearly cycle spans" in page
    assert "gs.analyze(y, model=&#39;ar(1)&#39;)" in page
    assert set(re.findall(r'(?:src|srcset|href)="(\w+)', page)) == {"data"}
    assert "The spread shows no lasting change" in page
    assert "The range to expect at each time" in page
    assert len(drawings(page)) == 2 * 6


@pytest.mark.parametrize("name", ["$x^$", "<script>", "気温 \\$"])
def test_a_name_is_drawn_as_it_is_written(tmp_path, name):
    page = (
        gs.analyze(returns(n=300).rename(name)).report(tmp_path / "report.html").read_text(encoding="utf-8")
    )
    assert any(name in text.text for text in drawings(page)[0].iter("{http://www.w3.org/2000/svg}text"))


def test_a_million_points_stay_under_two_megabytes(tmp_path):
    rng = np.random.default_rng(0)
    walk = gs.simulate("garch(1,1)", dict(omega=0.1, alpha1=0.2, beta1=0.7), 10**6).cumsum()
    walk[rng.integers(10**6, size=10_000)] = np.nan
    assert gs.analyze(walk).report(tmp_path / "report.html").stat().st_size < 2_000_000


def test_every_result_prints_tabulates_and_plots():
    analysis = gs.analyze(np.exp(2 * warming()))
    trend, fit, density = analysis.trend, analysis.fit, analysis.density
    parts = [trend.band(), trend.slope(), trend.selection, fit.forecast(5), fit.diagnostics, density.band()]
    parts.append(analysis.forecast(5))
    for result in (analysis, trend, fit, density, analysis.distribution(), trend.test_linear(), *parts):
        assert result.summary().title in repr(result)
        assert result._repr_html_().startswith("<div")
        assert len(result.to_frame())
        _, ax = plt.subplots()
        assert result.plot(ax) is ax
        assert ax.has_data()
        plt.close()


def test_a_browser_shows_the_report_on_a_phone(tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    name = "<script>alert(1)</script>"
    page = gs.analyze(prices().rename(name)).report(tmp_path / "report.html").read_text(encoding="utf-8")
    probed = tmp_path / "probed.html"
    probed.write_text(page.replace("default-src 'none';", "") + PROBE, encoding="utf-8")
    quiet = [
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
    ]
    quiet += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags = [
        f"--{flag}"
        for flag in (
            "headless",
            "dump-dom",
            "window-size=390,800",
            f"user-data-dir={tmp_path / 'profile'}",
            *quiet,
        )
    ]
    shown = subprocess.run(
        [browser, *flags, probed.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>5 | 5 | true | &lt;script&gt;alert(1)&lt;/script&gt;</title>" in shown


@pytest.mark.parametrize("start", ["0001-01", "9500-01"])
def test_a_report_takes_the_dates_of_a_climate_model(tmp_path, start):
    months = (np.datetime64(start) + np.arange(600)).astype("datetime64[s]")
    page = gs.analyze(warming().to_numpy(), time=months).report(tmp_path / "report.html")
    assert f"In {int(start[:4]) + 49:04}-12 the trend" in page.read_text(encoding="utf-8")


def test_a_legend_is_clear_of_a_title_and_a_fall_has_its_own_colour():
    peak = np.sin(np.linspace(0, np.pi, 300)) + 0.05 * np.random.default_rng(0).standard_normal(300)
    ax = gs.trend(peak).slope().plot()
    ax.set_title("A long title, which reaches from one side of the axes to the other")
    ax.figure.canvas.draw()
    assert not ax.title.get_window_extent().overlaps(ax.get_legend().get_window_extent())
    colours = {line.get_label(): line.get_color() for line in ax.lines}
    assert colours["rising"] != colours["falling"]
    plt.close()


def test_plots_number_undated_rows_alike():
    analysis = gs.analyze(returns(n=300).to_numpy())
    for result in (analysis.trend, analysis.fit):
        assert list(result.plot().lines[0].get_xdata()) == list(range(300))
    plt.close("all")
