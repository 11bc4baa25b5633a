"""Datta and Ghosh (2013): Table 1 and Figures 1 to 4, with sigma known and with Jeffreys' prior."""

import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from mcframe.experiments import drawing

import mcframe as mc
from mcframe.analysis.plots import canvas
from mcframe.normal_means.models import two_groups

M, PSI = 200, math.sqrt(2 * math.log(200))
SIGMAS: dict[str, Any] = {"σ known": 1.0, "Jeffreys' σ": "jeffreys"}
PRIORS = {
    "horseshoe": "horseshoe",
    "modified_horseshoe": "modified horseshoe",
    "laplace": "Laplace",
    "half_normal": "half-normal",
}


def results(ds: xr.Dataset) -> drawing.Results:
    found, printed = mc.against_theory(ds).squeeze("m"), drawing.printed("datta_ghosh_2013")

    def ours(label: str, name: str = "risk") -> list[str]:
        return drawing.cells(*(found[part].sel({"method": label}) for part in (name, f"{name}_mcse")))

    yield drawing.markdown(
        "Table 1: misclassification probability (MCSE)",
        {
            "p": printed["p"],
            "oracle, printed": printed["oracle"],
            "oracle, exact": [f"{risk:.4f}" for risk in found["oracle_risk"].values],
            "horseshoe, printed": printed["horseshoe"],
            "Jeffreys' σ": ours("horseshoe_jeffreys"),
            "σ known": ours("horseshoe"),
            "σ known, over the oracle": ours("horseshoe", "ratio"),
        },
    )
    yield "datta_ghosh_1", _risks(found)
    yield "datta_ghosh_2", _means()
    yield "datta_ghosh_3", _taus()
    yield "datta_ghosh_4", _weights()


def _data(p: float) -> Any:
    return np.sort(two_groups(np.random.default_rng([2013, round(1000 * p)]), 1, M, p, PSI)["y"][0])


def _risks(found: xr.Dataset) -> Figure:
    (sheet, axes), entries, p = canvas.panels(2, sharey=True), {}, found["p"]
    for ax, title, suffix in zip(axes, SIGMAS, ["", "_jeffreys"], strict=True):
        labels = {f"{prior}{suffix}": name for prior, name in PRIORS.items()} | {"bh": "BH (σ known)"}
        for index, (label, name) in enumerate(labels.items()):
            one = found.sel({"method": label})
            entries[name] = drawing.band(ax, p, one["risk"], one["risk_mcse"], index)
        entries["Bayes oracle"] = ax.plot(p, found["oracle_risk"], color="black", linewidth=1, zorder=5)[0]
        entries["never rejecting"] = ax.plot(p, p, color="0.6", linewidth=1, linestyle=":")[0]
        ax.set_title(title)
    canvas.label_axes(axes, "share of signals, p", "misclassification probability")
    canvas.legend(sheet, entries)
    return sheet


def _means() -> Figure:
    (sheet, axes), entries, y = canvas.panels(2, sharey=True), {}, _data(0.25)
    for ax, (title, sigma) in zip(axes, SIGMAS.items(), strict=True):
        for index, (prior, name) in enumerate(PRIORS.items()):
            entries[name] = drawing.line(ax, y, mc.fit(y, prior, sigma=sigma).mean, index)
        entries["no shrinkage"] = ax.plot(y, y, color="0.6", linewidth=1, linestyle=":")[0]
        ax.set_title(f"{title}, p = 0.25")
    canvas.label_axes(axes, "observation, y", "posterior mean of θ")
    canvas.legend(sheet, entries)
    return sheet


def _taus() -> Figure:
    (sheet, axes), shares = canvas.panels(2, sharey=True), [0.01, 0.05, 0.1, 0.2, 0.35, 0.5]
    for ax, (title, sigma) in zip(axes, SIGMAS.items(), strict=True):
        draws = [mc.fit(_data(p), sigma=sigma).sample(4000, rng=1).tau for p in shares]
        ax.boxplot(
            draws, tick_labels=shares, whis=(2.5, 97.5), showfliers=False, medianprops={"color": "black"}
        )
        ax.set(title=title, yscale="log")
    canvas.label_axes(axes, "share of signals, p", "posterior draws of τ (50% and 95%)")
    return sheet


def _weights() -> Figure:
    (sheet, axes), entries = canvas.panels(4, sharey=True, sharex=True), {}
    for ax, p in zip(axes, [0.05, 0.1, 0.25, 0.5], strict=True):
        y, grid = _data(p), np.linspace(-9, 9, 361)
        truth = mc.theory.inclusion_probability(grid, p, PSI)
        entries["true probability of a signal"] = ax.plot(grid, truth, color="black", linewidth=1)[0]
        for index, (name, sigma) in enumerate(SIGMAS.items()):
            style = canvas.series(index) | {"linestyle": "", "markersize": 2.5}
            entries[f"horseshoe's weight, {name}"] = ax.plot(y, mc.fit(y, sigma=sigma).weight, **style)[0]
        ax.axhline(0.5, color="0.6", linewidth=1, linestyle=":")
        ax.set_title(f"p = {p}")
    canvas.label_axes(axes, "observation, y", "weight")
    canvas.legend(sheet, entries)
    return sheet
