"""Against values that were computed elsewhere."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import mcframe as mc
from tests.shrinkage.direct import reference

CONDITIONAL = dict(list(reference("conditional.csv").groupby(["prior", "options"])))


@pytest.mark.parametrize(("prior", "options"), CONDITIONAL)
def test_fixed_global_parameter(prior, options):
    rows = CONDITIONAL[prior, options]
    post = mc.fit(rows.y, prior, **json.loads(options))
    for field in ("weight", "mean", "sd"):
        assert_allclose(getattr(post, field), rows[field], rtol=0, atol=1e-6)
    assert_allclose(post.median, rows["median"], rtol=0, atol=1e-5)
    each = [mc.fit(y, prior, **json.loads(options)).log_marginal for y in rows.y]
    assert_allclose(each, rows.log_marginal, rtol=1e-10, atol=1e-6)


@pytest.mark.parametrize(
    "column", ["horseshoe", "modified_horseshoe", "laplace", "half_normal", "horseshoe_jeffreys"]
)
def test_default_hyperpriors(column):
    prior, jeffreys, _ = column.partition("_jeffreys")
    for _, rows in reference("full_bayes.csv").groupby("dataset"):
        post = mc.fit(rows.y, prior, sigma="jeffreys" if jeffreys else 1)
        assert_allclose(post.weight, rows[column], rtol=0, atol=1e-5 if jeffreys else 1e-6)
        assert_array_equal(post.reject, rows[column] > 0.5)


def test_r_horseshoe():
    for tau, rows in reference("peers/hs_post_grid.csv").groupby("tau"):
        post = mc.fit(rows.y, tau=tau)
        assert_allclose(post.mean, rows.post_mean, rtol=1e-6, atol=1e-6)
        assert_allclose(post.sd**2, rows.post_var, rtol=1e-5, atol=1e-5)
    for name, tau in reference("peers/hs_mmle.csv").values:
        assert mc.fit(reference(f"inputs/{name}.csv").y, tau="mmle").tau == pytest.approx(tau, abs=1.3e-4)


def test_r_sequence_spike_slab():
    for _, rows in reference("peers/sequencespikeslab.csv").groupby("dataset"):
        for column, options in ("betabin", {"scale": 2}), ("complexity", {"size": "complexity"}):
            post = mc.fit(rows.y, "point_mass", **options)
            assert_allclose(post.weight, rows[f"{column}_incl"], rtol=0, atol=1e-6)
            # The file's means are up to 6e-6 from this closed form, which holds given its own weights.
            y, rate = rows.y, 1 / options.get("scale", 1)
            above, below = np.exp(-rate * y) * norm.cdf(y - rate), np.exp(rate * y) * norm.cdf(-y - rate)
            mean = rows[f"{column}_incl"] * (y - rate * (above - below) / (above + below))
            assert_allclose(post.mean, mean, rtol=0, atol=1e-8)


def test_r_ebayes_thresh():
    for _, rows in reference("peers/ebayesthresh.csv").groupby("dataset"):
        fitted = mc.fit(rows.y, "ebayes_thresh")
        assert fitted.w == pytest.approx(rows.w.iloc[0], abs=1e-6)
        assert_allclose(fitted.median, rows.post_median, rtol=0, atol=1e-6)
        assert_allclose(fitted.mean, rows.post_mean, rtol=0, atol=1e-6)


def test_r_benjamini_hochberg():
    for _, rows in reference("peers/bh.csv").groupby("dataset"):
        z = np.minimum(norm.isf(rows.p / 2), 50)
        assert_allclose(mc.fit(z, "bh").adjusted, rows.p_bh, rtol=1e-9, atol=1e-300)


def test_exact_thresholds_and_errors():
    rows = reference("horseshoe_threshold.csv")
    tau = rows.tau.to_numpy()
    assert_allclose(mc.theory.threshold("horseshoe", tau=tau), rows.threshold, rtol=1e-7)
    assert_allclose(mc.theory.exact_type1("horseshoe", tau=tau), rows.type1_exact, rtol=1e-5)
    assert_allclose(mc.theory.horseshoe_type1_bound(tau), rows.type1_theorem33, rtol=1e-12)
