"""Estimates and their standard errors, from values that can be derived."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import mcframe as mc
from mcframe.analysis import stored
from tests.analysis.results import FAILED, RETURNED_NAN, results
from tests.shrinkage.direct import reference


@pytest.mark.parametrize("block", [7, stored.BLOCK])
def test_summaries_count_what_is_there(monkeypatch, block):
    monkeypatch.setattr(stored, "BLOCK", block)
    values = 1e8 + np.random.default_rng(1).standard_normal((2, 3, 50))
    values[0, 0, :4], values[0, 0, 4], values[1, 2, 30:] = FAILED, RETURNED_NAN, np.nan
    ds = results(["a", "b"], {"n": [1, 2, 3]}, x=values).chunk(replicate=7, n=2)
    summary = mc.summarize(ds).sel(metric="x")
    assert summary["n"].values.tolist() == [[45, 50, 50], [50, 50, 30]]
    assert summary["failed"].values.tolist() == [[5, 0, 0], [0, 0, 0]]
    assert_allclose(summary["estimate"], np.nanmean(values, axis=2), rtol=1e-15)
    assert_allclose(summary["mcse"], stats.sem(values, axis=2, nan_policy="omit"), rtol=1e-6)
    paired = mc.compare(ds, "a", "b").sel(metric="x")
    assert_allclose(
        paired["difference_mcse"], stats.sem(values[0] - values[1], axis=1, nan_policy="omit"), rtol=1e-6
    )
    assert "INCOMPLETE" in mc.table(mc.summarize(ds))


def test_performance_measures():
    rng, n = np.random.default_rng(2), 400
    b = 0.5 + rng.standard_normal(n) * 0.3 + np.array([[0], [0.1]]) * rng.standard_normal((2, n)) + 0.02
    se = rng.uniform(0.2, 0.4, (2, n))
    frame = pd.DataFrame(
        {"method": np.repeat(["x", "y"], n), "i": np.tile(range(n), 2), "b": b.ravel(), "se": se.ravel()}
    )
    found = mc.performance(
        frame.sample(frac=1, random_state=1), 0.5, estimate="b", replicate="i", reference="x"
    )
    sd, model, covered = (
        b[1].std(ddof=1),
        np.sqrt((se[1] ** 2).mean()),
        (abs(b[1] - 0.5) <= 1.959964 * se[1]).mean(),
    )
    gain = b[0].var() / b[1].var()
    expected = {
        "bias": (b[1].mean() - 0.5, sd / np.sqrt(n)),
        "empirical_se": (sd, sd / np.sqrt(2 * (n - 1))),
        "mse": (((b[1] - 0.5) ** 2).mean(), stats.sem((b[1] - 0.5) ** 2)),
        "model_se": (model, stats.sem(se[1] ** 2) / (2 * model)),
        "coverage": (covered, np.sqrt(covered * (1 - covered) / n)),
        "relative_precision": (
            100 * (gain - 1),
            200 * gain * np.sqrt((1 - np.corrcoef(b)[0, 1] ** 2) / (n - 2)),
        ),
    }
    for name, pair in expected.items():
        one = found.sel({"method": "y", "metric": name})
        assert_allclose([one["estimate"], one["mcse"]], pair, rtol=1e-9, err_msg=name)


def test_reported_errors_are_honest_and_theory_matches_simulation(tmp_path):
    p, psi, copies = 0.1, 3, 800
    data = {"model": "two_groups", "m": 40, "p": p, "copy": list(range(copies)), "psi": f"{psi} + 0 * copy"}
    methods = {"oracle": {}, "fixed": {"use": "horseshoe", "tau": 0.5}}
    study = mc.Study(
        seed=4, replicates=400, metrics=["mp", "regret", "type1", "type2"], data=data, methods=methods
    )
    ds, theory = study.run(tmp_path / "s"), mc.theory
    summary, paired = mc.summarize(ds), mc.compare(ds, "fixed", "oracle").sel(metric="mp")
    beside = mc.against_theory(ds).sel({"method": "fixed"})
    oracle, fixed = theory.oracle_risk(p, psi), theory.exact_risk("horseshoe", p, psi, tau=0.5)
    exact = {
        ("oracle", "mp"): oracle,
        ("oracle", "type1"): theory.oracle_type1(p, psi),
        ("oracle", "type2"): theory.oracle_type2(p, psi),
        ("fixed", "mp"): fixed,
        ("fixed", "regret"): fixed - oracle,
        ("fixed", "type2"): theory.exact_type2("horseshoe", psi, 0.5),
    }
    cases = [
        (*(summary[part].sel({"method": m, "metric": k}) for part in ("estimate", "mcse")), v)
        for (m, k), v in exact.items()
    ]
    cases += [(found["ratio"], found["ratio_mcse"], fixed / oracle) for found in (paired, beside)]
    for estimate, mcse, truth in cases:
        assert abs((abs(estimate - truth) < 1.96 * mcse).mean() - 0.95) < 3.3 * np.sqrt(0.95 * 0.05 / copies)
        assert abs(estimate.mean() - truth) < 4 * estimate.std() / np.sqrt(copies)


def test_theory():
    theory, p = mc.theory, xr.DataArray([0.01, 0.1], dims="p")
    risk = theory.oracle_risk(p, xr.DataArray([2.0, 3.0, 5.0], dims="psi"))
    assert risk.dims == ("p", "psi")
    cut = np.linspace(0, 6, 60_001)
    assert risk[1, 1] == pytest.approx(
        (0.9 * 2 * stats.norm.sf(cut) + 0.1 * (2 * stats.norm.cdf(cut / 10**0.5) - 1)).min()
    )
    assert theory.oracle_risk(0.9, 1) == pytest.approx(0.1)  # it rejects everything
    assert theory.inclusion_probability(theory.oracle_threshold(0.1, 3), 0.1, 3) == pytest.approx(0.5)
    assert theory.exact_risk("horseshoe", 0.1, 3, theory.optimal_tau("horseshoe", 0.1, 3)) == pytest.approx(
        float(risk[1, 1])
    )
    for prior, tau in ("horseshoe", 1e-100), ("gdp", 1e-3), ("laplace", 0.7):
        assert mc.fit(theory.threshold(prior, tau), prior, tau=tau).weight[0] == pytest.approx(0.5, abs=1e-6)
    y, step = np.array([0.5, 2, 6]), 1e-4
    slope = np.log(
        theory.marginal_density("horseshoe", y + step, 0.3)
        / theory.marginal_density("horseshoe", y - step, 0.3)
    )
    assert_allclose(theory.score("horseshoe", y, 0.3), slope / (2 * step), atol=1e-6)
    assert theory.horseshoe_risk_bound(0.01, 4) > theory.exact_risk("horseshoe", 0.01, 4, 0.01)


def experiment(name, replicates, folder):
    from mcframe.cli import bundled

    text = bundled.studies()[name].read_text()
    (folder / "s.toml").write_text(text.replace("\nreplicates = ", f"\nreplicates = {replicates}  # "))
    return mc.Study.from_toml(folder / "s.toml").run(folder / "s.zarr")


def assert_standard_normal(z):
    assert abs(z).max() < 4 and np.mean(z**2) < 1.8


@pytest.mark.parametrize("replicates", [150, pytest.param(2000, marks=pytest.mark.slow)])
def test_risk_curves_of_datta_and_ghosh(tmp_path, replicates):
    from mcframe.experiments import draw_datta_ghosh

    ds = experiment("datta_ghosh_priors", replicates, tmp_path)
    found, z = mc.against_theory(ds), []
    for p, label, mp, mcse in reference("two_groups_risk.csv").values:
        ours = found.sel({"method": label}).sel(p=p, method="nearest")
        z.append(
            (ours["risk"].item() - mp) / np.sqrt(mcse**2 + ours["risk_mcse"].item() ** 2 + 1e-5**2)
        )  # its p is unrounded
    assert_standard_normal(np.array(z))
    assert len(list(draw_datta_ghosh.results(ds))) == 5


@pytest.mark.parametrize("replicates", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_squared_errors_of_pati(tmp_path, replicates):
    from mcframe.experiments import draw_pati

    ds = experiment("pati", replicates, tmp_path)
    summary, z = mc.summarize(ds), []
    for label, m, percent, a, _, value, mcse in reference("squared_error_table.csv").values:
        ours = summary.sel({"method": label, "m": m, "p": percent / 100, "a": a})
        z.append((ours["estimate"].item() - value) / np.hypot(mcse, ours["mcse"].item()))
    assert_standard_normal(np.array(z))
    assert len(list(draw_pati.results(ds))) == 5
