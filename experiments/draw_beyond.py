"""Beyond the papers: the full grid, the asymptotics and the double Pareto."""

import xarray as xr
from mcframe.experiments import drawing

import mcframe as mc
from mcframe.analysis.plots import canvas

_ESTIMATORS = {"full_bayes": "full Bayes", "empirical_bayes": "empirical Bayes", "tau_is_p": "τ = p"}


def _ratios(found: xr.Dataset, labels: list[str]) -> dict[str, list[str]]:
    each = {label: found.sel({"method": label}) for label in labels}
    return {label: drawing.cells(one["ratio"], one["ratio_mcse"]) for label, one in each.items()}


def full_grid(ds: xr.Dataset) -> drawing.Results:
    found, labels = (
        mc.against_theory(ds),
        [label for label in ds.attrs["study"]["methods"] if label != "oracle"],
    )
    ratios = found[["ratio", "ratio_mcse"]].sel({"method": labels}).stack(cell=["m", "p", "psi"])
    worst = ratios.isel(cell=ratios["ratio"].argmax("cell"))
    yield drawing.markdown(
        "Risk over the oracle's, across the cells of the grid",
        {
            "method": labels,
            "mean (MCSE)": drawing.cells(
                ratios["ratio"].mean("cell"),
                (ratios["ratio_mcse"] ** 2).sum("cell") ** 0.5 / ratios.sizes["cell"],
            ),
            "worst (MCSE)": drawing.cells(worst["ratio"], worst["ratio_mcse"]),
            "at m, p, ψ": [", ".join(map(str, cell)) for cell in worst["cell"].values],
        },
    )
    near = [label for label in labels if label not in ("laplace", "half_normal")]
    yield (
        "full_grid",
        mc.plots.curves(ds.sel({"method": near}), "ratio", x="p", row="m", col="psi", sharey=False),
    )


def double_pareto(ds: xr.Dataset) -> drawing.Results:
    found = mc.against_theory(ds).sel(p=[0.002, 0.01, 0.1, 0.5]).stack(cell=["m", "p"])
    design = {"m": found["m"].values, "p": found["p"].values}
    yield drawing.markdown(
        "Risk over the oracle's (MCSE)", design | _ratios(found, list(ds.attrs["study"]["methods"]))
    )
    (sheet, axes), entries, found = canvas.panels(2, sharey=True), {}, mc.against_theory(ds)
    for ax, m in zip(axes, found["m"].values, strict=True):
        for index, label in enumerate(ds.attrs["study"]["methods"]):
            one, name = (
                found.sel({"method": label, "m": m}),
                label.replace("gdp:alpha=", "double Pareto, α = "),
            )
            entries[name] = drawing.band(
                ax, one["p"], 100 * (one["ratio"] - 1), 100 * one["ratio_mcse"], index
            )
        ax.set(xscale="log", yscale="log", title=f"m = {m:,}")
    canvas.label_axes(axes, "share of signals, p", "risk above the oracle's, %")
    canvas.legend(sheet, entries)
    yield "double_pareto", sheet


def asymptotics(ds: xr.Dataset) -> drawing.Results:
    found, summary = mc.against_theory(ds).squeeze("C"), mc.summarize(ds).squeeze("C")
    listed = found.stack(cell=["beta", "m"])
    collapsed = summary.sel({"method": "empirical_bayes", "metric": "collapsed"}).stack(cell=["beta", "m"])
    yield drawing.markdown(
        "Risk over the oracle's, and how often empirical Bayes gives τ = 0 (MCSE)",
        {"β": listed["beta"].values, "m": [f"{m:,}" for m in listed["m"].values]}
        | {_ESTIMATORS[label]: column for label, column in _ratios(listed, list(_ESTIMATORS)).items()}
        | {"share with τ = 0": drawing.cells(collapsed["estimate"], collapsed["mcse"])},
    )
    (sheet, axes), entries, m = canvas.panels(6, columns=3, sharex=True), {}, found["m"]
    for row, beta in enumerate(found["beta"].values):
        risk, tau, zero = axes[3 * row : 3 * row + 3]
        for index, (label, name) in enumerate(_ESTIMATORS.items()):
            one, means = (part.sel({"method": label, "beta": beta}) for part in (found, summary))
            entries[name] = drawing.band(risk, m, one["ratio"], one["ratio_mcse"], index)
            for ax, metric, unit in (tau, "tau", one["p"]), (zero, "collapsed", 1):
                shown = means.sel(metric=metric)
                drawing.band(ax, m, shown["estimate"] / unit, shown["mcse"] / unit, index)
        for ax, name in (
            (risk, "risk over the oracle's"),
            (tau, "mean estimate of τ, over p"),
            (zero, "share with τ = 0"),
        ):
            ax.set(xscale="log", ylabel=name, title=f"β = {beta}", xlabel="tests, m" * row)
    canvas.legend(sheet, entries)
    yield "asymptotics", sheet
