"""Pati (2016): the table of squared errors, and the four figures."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from mcframe.experiments import drawing

import mcframe as mc
from mcframe.analysis.plots import canvas

PRIORS = {"horseshoe": "horseshoe", "laplace": "Laplace"}


def results(ds: xr.Dataset) -> drawing.Results:
    summary, printed = mc.summarize(ds).squeeze("metric"), drawing.printed("pati_2016")
    design = printed[printed["row"] == "HS"]
    columns = {"m": design["m"].values, "signals, %": design["percent"].values, "a": design["a"].values}
    for label in ds.attrs["study"]["methods"]:
        one = summary.sel({"method": label}).transpose("m", "p", "a")
        theirs = printed["published"][printed["row"] == label.partition("_")[0]]
        ours = drawing.cells(one["estimate"], one["mcse"])
        columns[label] = [f"{value:.2f} / {cell}" for value, cell in zip(theirs, ours, strict=True)]
    yield drawing.markdown("Squared error: printed / ours (MCSE)", columns)
    yield "pati_scores", _scores()
    yield "pati_thousand_means", _thousand_means()
    yield "pati_prior_draws", _prior_draws()
    yield "pati_intervals", _intervals()


def _scores() -> Figure:
    (sheet, axes), entries, y = canvas.panels(2, sharey=True), {}, np.linspace(-12, 12, 481)
    for ax, (prior, name) in zip(axes, PRIORS.items(), strict=True):
        for index, tau in enumerate([0.25, 0.5, 1, 2]):
            entries[f"τ = {tau}"] = drawing.line(ax, y, mc.theory.score(prior, y, tau), index)
        ax.set_title(name)
    canvas.label_axes(axes, "observation, y", "score, E[θ | y] − y")
    canvas.legend(sheet, entries)
    return sheet


def _thousand_means() -> Figure:
    theta = np.repeat([10.0, 2.0, 0.0], [10, 90, 900])
    y = np.random.default_rng(2016).normal(theta, size=(10, 1000)).mean(axis=0)
    sheet, axes = canvas.panels(2, sharey=True)
    for ax, (prior, name) in zip(axes, PRIORS.items(), strict=True):
        mean = mc.fit(y, prior, sigma=10**-0.5, tau="half_cauchy").mean
        ax.axline((0, 0), slope=1, color="0.6", linewidth=1, linestyle=":")
        ax.plot(y, mean, **canvas.series(0) | {"linestyle": "", "markersize": 2})
        ax.set_title(f"{name}: squared error {((mean - theta) ** 2).sum():.1f}")
    canvas.label_axes(axes, "mean of ten observations", "posterior mean of θ")
    return sheet


def _prior_draws() -> Figure:
    (sheet, axes), m, rng = canvas.panels(3), 900, np.random.default_rng(2016)
    for ax, (name, a) in zip(axes, {"1/2": 0.5, "1/30": 1 / 30, "1/900": 1 / m}.items(), strict=True):
        ax.vlines(
            np.arange(1, m + 1),
            0,
            abs(rng.laplace(size=m)) * rng.gamma(a, 2, m),
            linewidth=0.6,
            color="black",
        )
        ax.set_title(f"Dirichlet-Laplace, a = {name}")
    canvas.label_axes(axes, "coordinate", "prior draw of |θ|")
    return sheet


def _intervals() -> Figure:
    y = np.repeat([7.0, 0.0], [10, 240]) + np.random.default_rng(2016).standard_normal(250)
    (sheet, axes), entries, place = canvas.panels(3, sharey=True), {}, np.arange(1, 251)
    priors = {"Laplace": ("laplace", {"tau": "half_cauchy"}), "horseshoe": ("horseshoe", {})}
    for ax, (name, (prior, options)) in zip(
        axes, (priors | {"Dirichlet-Laplace": ("dirichlet_laplace", {})}).items(), strict=True
    ):
        post = mc.fit(y, prior, **options)
        entries["95% interval"] = ax.vlines(place, *post.interval(0.95), color="0.75", linewidth=0.6)
        entries["observation"] = ax.plot(
            place, y, "+", color=canvas.series(0)["color"], markersize=2.5, markeredgewidth=0.5
        )[0]
        entries["posterior median"] = ax.plot(place, post.median, ".", color="black", markersize=2)[0]
        ax.set_title(name)
    canvas.label_axes(axes, "coordinate", "θ")
    canvas.legend(sheet, entries)
    return sheet
