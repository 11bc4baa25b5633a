"""`mcframe.fit` on awkward input, and the properties of every prior."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import false_discovery_control, norm

import mcframe as mc
from mcframe import catalog
from tests.shrinkage.direct import sparse
from tests.shrinkage.test_quadrature import OPTIONS

FIELDS = ["weight", "mean", "sd", "median", "lower", "upper"]


@pytest.mark.parametrize("prior", catalog.PRIORS)
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.floats(-8, 8) | st.floats(-1e4, 1e4), min_size=1, max_size=12),
    st.floats(-20, 20),
    st.randoms(),
)
def test_sign_order_and_units_do_not_matter(prior, values, log_unit, random):
    y, unit, options = np.array(values), np.exp(log_unit), OPTIONS.get(prior, {})
    order = random.sample(range(y.size), y.size)
    sign = np.array([random.choice([-1, 1]) for _ in y])
    post, other = mc.fit(y, prior, **options), mc.fit((sign * y * unit)[order], prior, sigma=unit, **options)
    assert all(np.isfinite(getattr(post, field)).all() for field in FIELDS)
    assert ((post.weight >= 0) & (post.weight <= 1) & (abs(post.mean) <= abs(y) + 1e-6)).all()
    assert_allclose(other.weight, post.weight[order], atol=1e-6)
    assert_allclose(other.sd / unit, post.sd[order], atol=1e-5)
    for field in ("mean", "median"):
        assert_allclose(getattr(other, field) / unit, (sign * getattr(post, field))[order], atol=1e-5)


@pytest.mark.parametrize("y", [0.0, [0.0] * 50, [2.0], [0, 1, -2, 3, 0.5]])
def test_zeros_and_few_values(y):
    post = mc.fit(y)
    assert all(np.isfinite(getattr(post, field)).all() for field in FIELDS)
    zero = np.atleast_1d(y) == 0
    assert (post.mean[zero] == 0).all() and (post.median[zero] == 0).all()
    assert_allclose(post.lower[zero], -post.upper[zero], atol=1e-8)


@pytest.mark.parametrize("engine", ["quadrature", "gibbs"])
def test_all_zeros_have_no_posterior_under_jeffreys(engine):
    with pytest.raises(mc.InputError, match="no proper posterior"):
        mc.fit(np.zeros(9), sigma="jeffreys", engine=engine)


def test_tails():
    assert mc.fit(6.0, tau=1e-8).mean[0] == pytest.approx(0.071, abs=5e-4)
    y = np.r_[500, 1e4, sparse(198, 0)]
    post = mc.fit(y)
    assert_allclose(y[:2] - post.mean[:2], 2 / y[:2], rtol=1e-3)
    assert 0.005 < post.tau < 0.2
    assert mc.fit([1e90, 0.1]).median[0] == pytest.approx(1e90)


def test_estimates_of_tau_on_noise():
    y = 0.9 * sparse(2000, 0)
    assert mc.fit(y, tau="mmle").tau == pytest.approx(1 / 2000)
    collapsed = mc.fit(y, tau="mle")
    assert collapsed.tau == 0
    assert not np.any([collapsed.mean, collapsed.upper, collapsed.sample(1).theta[0]])


@pytest.mark.parametrize(
    ("prior", "options"),
    [("horseshoe", {}), ("horseshoe", {"engine": "gibbs", "rng": 1}), ("ebayes_thresh", {})],
)
def test_missing_and_exact_rows_take_no_part(prior, options):
    y = sparse(30, 0.2)
    post = mc.fit(np.r_[np.nan, 1.5, 3.0, y], prior, sigma=np.r_[1, 0, np.nan, np.ones(30)], **options)
    alone = mc.fit(y, prior, **options)
    assert post.n_missing == 2 and "2 missing" in repr(post)
    assert_array_equal(post.mean, np.r_[np.nan, 1.5, np.nan, alone.mean])
    assert_array_equal(post.median, np.r_[np.nan, 1.5, np.nan, alone.median])
    assert_array_equal(post.reject, np.r_[False, True, False, alone.reject])


def test_units_under_jeffreys():
    y = sparse(100, 0.1)
    post, scaled = mc.fit(y, sigma="jeffreys"), mc.fit(1000 * y, sigma="jeffreys")
    assert_allclose(scaled.weight, post.weight, atol=1e-9)
    assert scaled.sigma == pytest.approx(1000 * post.sigma)


def test_a_posterior_keeps_its_own_data_and_pickles():
    y = sparse(20, 0.2)
    post, expected = mc.fit(y), mc.fit(y.copy()).mean
    y[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(post)).mean, expected)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, 2, 3], {"sigma": [1, -1, 1]}, r"sigma\[1\]|row"),
        ([1, np.inf], {}, "finite"),
        ([], {}, "at least one"),
        ([[1, 2], [3, 4]], {}, "vector"),
        ([np.nan], {}, "every row is missing"),
        ([1], {"prior": "horsehoe"}, "did you mean 'horseshoe'"),
        ([1], {"tua": 1}, "did you mean 'tau'"),
        ([1], {"tau": 0}, "positive"),
        ([1], {"sigma": "jefreys"}, "jeffreys"),
        ([1], {"draws": 10}, "gibbs"),
        ([1], {"prior": "gdp", "engine": "gibbs"}, "no sampler"),
        (np.ones(300_000), {"prior": "point_mass", "size": "complexity"}, "200,000"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.fit(y, **options)


def test_tests_on_p_values():
    assert mc.fit(norm.isf(np.array([0.3, 0.004, 0.6, 0.15]) / 2), "bh", alpha=0.05).reject.tolist() == [
        0,
        1,
        0,
        0,
    ]
    for seed, alpha in enumerate([0.01, 0.05, 0.3, 0.9] * 10):
        y = sparse(1 + 37 * seed, 0.2, seed=seed).round(1)
        p = 2 * norm.sf(abs(y))
        assert_array_equal(mc.fit(y, "bh", alpha=alpha).reject, false_discovery_control(p) <= alpha)
        assert_array_equal(mc.fit(y, "bonferroni", alpha=alpha).reject, p <= alpha / y.size)


def test_lasso_penalties():
    theta = np.r_[np.full(10, 5.0), np.zeros(90)]
    y, grid = theta + sparse(100, 0), np.linspace(0, 8, 8001)[:, None]

    def soft(penalty):
        return np.sign(y) * np.maximum(abs(y) - penalty, 0)

    def sure(penalty):
        return (np.minimum(abs(y), penalty) ** 2 - 2 * (abs(y) <= penalty)).sum(axis=-1)

    assert_allclose(mc.fit(y, "lasso", penalty=1.5).estimate, soft(1.5))
    best = mc.fit(y, "lasso", penalty="oracle", theta=theta).estimate
    assert ((best - theta) ** 2).sum() <= ((soft(grid) - theta) ** 2).sum(axis=1).min() + 1e-9
    assert sure(mc.fit(y, "lasso").penalty) <= sure(grid).min() + 1e-9
