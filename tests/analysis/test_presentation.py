"""Tables, plots and the report, with labels that try to be code."""

import html
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

import mcframe as mc
from mcframe.analysis.formats import with_mcse
from tests.analysis.results import AWKWARD
from tests.study.clusters.rigs import Machine, require


def model(rng, n, kind):
    return {"y": rng.standard_normal(n), "theta": 0.0}


def method(y, rng):
    if rng.random() < 0.05:
        raise ValueError("<img src=x onerror=alert(1)>")
    se = y.std(ddof=1) / np.sqrt(len(y))
    return {"estimate": y.mean(), "se": se, "lower": y.mean() - 2 * se, "upper": y.mean() + 2 * se}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("awkward") / "s.zarr"
    data = {"model": model, "n": [5, 20], "kind": ["@a", "<b>$"]}
    mc.Study(
        seed=1, replicates=60, data=data, metrics=["coverage"], methods=dict.fromkeys(AWKWARD, method)
    ).run(path, workers=1)
    return path


def test_rounding_follows_the_mcse():
    assert with_mcse(0.123456, 0.00234) == "0.1235 (0.0023)"
    assert with_mcse(1234.5, 9.97) == "1234 (10)"


def test_tables(store, cli):
    frame = pd.read_csv(io.StringIO(cli("summary", store, "--format", "csv", "--metric", "estimate").stdout))
    assert list(frame) == ["method", "factor_n", "kind", "metric", "estimate", "mcse", "n", "failed"]
    assert {"'=1+1", AWKWARD[4]} < set(frame["method"]) and set(frame["kind"]) == {"'@a", "<b>$"}
    assert (frame["n"] + frame["failed"] == 60).all()
    latex = cli("summary", store, "--format", "latex").stdout
    assert r"\toprule" in latex and r"a\_b \& 50\%" in latex and r"\nosuch" not in latex
    assert "<script>" not in cli("summary", store, "--format", "markdown").stdout
    assert "ratio" in cli("summary", store, "--versus", "=1+1").stdout
    assert "empirical_se" in cli("summary", store, "--performance").stdout
    assert "did you mean" in cli("summary", store, "--metric", "covrage", status=2).stderr


@pytest.mark.filterwarnings("ignore:Glyph")
def test_plots_label_their_axes(store):
    ds, y = mc.open(store), np.linspace(-5, 5, 30)
    figures = [mc.plots.curves(ds), mc.plots.heatmap(ds), mc.plots.nested_loop(ds), mc.plots.zip_plot(ds)]
    for figure in [*figures, mc.plots.shrinkage(y, mc.fit(y))]:
        figure.savefig(io.BytesIO(), format="png", dpi=40)
        assert figure.get_supylabel() or any(ax.get_ylabel() for ax in figure.axes)


def test_the_report_stands_alone(store, cli, project):
    cli("report", store, "-o", "page.html")
    page = (project.folder / "page.html").read_text()
    assert "<script" not in page and "<img src=x" not in page and "&lt;script&gt;" in page
    assert not re.findall(r'(?:src|href)="(?!data:|#)', page)


PROBE = """
<iframe src="page.html" width="420" onload="
  const page = this.contentDocument, images = [...page.images];
  page.querySelectorAll(`details`).forEach(part => part.open = true);
  document.body.textContent = JSON.stringify({
    drawn: images.map(image => image.naturalWidth), scripts: page.scripts.length, text: page.body.innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  })"></iframe>
"""


@pytest.mark.slow
def test_the_report_in_a_browser(store, cli, project):
    require("chromium")
    cli("report", store, "-o", "page.html")
    project.write("probe.html", PROBE)
    options = [
        "--headless",
        "--no-sandbox",
        "--allow-file-access-from-files",
        "--user-data-dir=profile",
        "--dump-dom",
    ]
    with Machine(project.folder, "offline") as machine:
        shown = machine.run("chromium", *options, f"file://{project.folder}/probe.html").stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown, re.DOTALL)[1]))
    assert len(seen["drawn"]) >= 3 and min(seen["drawn"]) > 100
    assert seen["scripts"] == 0 and seen["overflow"] <= 0
    assert all(
        text in seen["text"] for text in [*AWKWARD[:3], "<img src=x onerror=alert(1)>", "mcframe replay"]
    )
