"""Against brute force, on data and parameters that no reference file has."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import mcframe as mc
from mcframe import catalog, testing
from mcframe.normal_means import bayes
from tests.shrinkage import direct
from tests.shrinkage.direct import sparse

OPTIONS = {"hib": {"a": 0.7, "b": 1.3, "s": -1.0}, "tpbn": {"a": 0.8, "b": 0.6}}


@pytest.mark.parametrize("m", [1, 2, 5, 200, 10_000, 1_000_000])
@pytest.mark.parametrize("kind", ["null", "sparse", "dense", "outliers"])
def test_horseshoe(m, kind):
    y = sparse(m, {"null": 0, "dense": 0.9}.get(kind, 0.01), seed=1).round(2)  # few distinct values
    if kind == "outliers":
        y[:3] = [500, -1e4, 1e9][:m]
    post, expected = mc.fit(y), direct.horseshoe(y)
    assert_allclose(post.weight, expected["weight"], rtol=0, atol=1e-6)
    assert post.log_marginal == pytest.approx(expected["log_marginal"], abs=1e-6 + 1e-9 * m)
    assert_array_equal(post.reject, post.weight > 0.5)
    if m >= 200:
        assert post.tau == pytest.approx(expected["tau"], rel=1e-5)


@pytest.mark.parametrize("unequal", [False, True])
def test_quantiles(unequal):
    y = np.r_[sparse(40, 0.2), 0.0, 25.0, -300.0]
    sigma = np.random.default_rng(2).lognormal(0, 1, y.size) if unequal else np.ones(y.size)
    post, unit = mc.fit(y, sigma=sigma), np.median(sigma)
    expected = direct.horseshoe(y / unit, sigma / unit)
    assert_allclose(post.weight, expected["weight"], rtol=0, atol=1e-6)
    for probability, ends in zip([0.05, 0.95, 0.5], [*post.interval(0.9), post.median], strict=True):
        assert_allclose([expected["cdf"](i, t / unit) for i, t in enumerate(ends)], probability, atol=1e-6)
    probabilities = np.array([0.025, 0.5, 0.9])
    assert_allclose(expected["tau_cdf"](post.tau_posterior.quantile(probabilities)), probabilities, atol=2e-5)


@pytest.mark.parametrize("prior", catalog.PRIORS)
def test_every_prior_passes_its_own_checks(prior):
    testing.check_prior(prior, **OPTIONS.get(prior, {}))


@pytest.mark.parametrize(
    ("prior", "options"),
    [
        *(("horseshoe", {"tau": word}) for word in ["truncated", "inverse_gamma", "mmle", "mle", 3e-5]),
        *(
            ("point_mass", {"size": size, "slab": slab})
            for size in ["complexity", "binomial"]
            for slab in ["normal", "laplace"]
        ),
        ("dirichlet_laplace", {"a": "uniform"}),
        ("gdp", {"alpha": 2.5, "eta": 0.3}),
        ("laplace", {"tau": "mmle"}),
    ],
)
def test_other_options_pass_them_too(prior, options):
    testing.check_prior(prior, **options)


def test_a_users_prior():
    @mc.prior
    def cauchy_scale(u, power=1.0):
        return -np.logaddexp(power * u / 2, -power * u / 2)

    testing.check_prior(cauchy_scale, power=1.7)
    y = sparse(50, 0.1)
    assert_allclose(mc.fit(y, cauchy_scale).mean, mc.fit(y).mean, atol=1e-12)
    with pytest.raises(mc.InputError, match="improper"):
        testing.check_prior(mc.prior(lambda u: 0 * u))
    with pytest.raises(mc.InputError, match="not smooth"):
        testing.check_prior(mc.prior(lambda u: -abs(u)))


@pytest.mark.parametrize("sigma", [1.0, "jeffreys"])
@pytest.mark.parametrize("size", ["beta_binomial", "complexity", "binomial"])
def test_point_mass_by_listing_every_set_of_signals(size, sigma):
    y, scale = np.array([0.3, -1.1, 2.4, -3.9, 6.0, 0.7, -0.2]), 2.5
    m, inside = y.size, np.array(list(itertools.product([0, 1], repeat=y.size)))
    s = inside.sum(axis=1)
    mass = {
        "beta_binomial": stats.betabinom.pmf(s, m, 1, m + 1),
        "complexity": np.exp(-0.1 * s * np.log(2 * m / np.maximum(s, 1))),
        "binomial": special.comb(2 * m - s, m) ** 0.1,
    }[size] / special.comb(m, s)
    variance, kept = 1 + inside * scale**2, inside * scale**2 / (1 + scale**2)
    squares = (y**2 / variance).sum(axis=1)
    if sigma == "jeffreys":
        likelihood, noise = special.gamma(m / 2) * (squares / 2) ** (-m / 2), squares[:, None] / (m - 2)
    else:
        likelihood, noise = np.exp(-squares / 2), 1
    joint = mass / mass.sum() * likelihood / np.sqrt(2 * np.pi * variance).prod(axis=1)
    share = joint / joint.sum()
    post = mc.fit(y, "point_mass", slab="normal", scale=scale, size=size, sigma=sigma)
    assert_allclose(post.weight, share @ inside, atol=1e-6)
    assert_allclose(post.mean, share @ kept * y, atol=2e-6)
    assert_allclose(post.sd**2, share @ (kept * noise + (kept * y) ** 2) - post.mean**2, atol=1e-5)
    assert post.log_marginal == pytest.approx(np.log(joint.sum()), abs=1e-6)
    drawn = post.sample(40_000, rng=1).theta != 0
    observed = np.bincount(drawn @ 2 ** np.arange(m)[::-1], minlength=2**m)
    common = share > 5e-4
    assert (
        stats.chisquare(observed[common], share[common] / share[common].sum() * observed[common].sum()).pvalue
        > 1e-3
    )


@pytest.mark.parametrize("prior", ["horseshoe", "laplace", "gdp"])
def test_the_estimate_of_tau_maximises_the_likelihood(prior):
    y = sparse(300, 0.05)
    best = optimize.minimize_scalar(
        lambda g: -mc.fit(y, prior, tau=np.exp(g)).log_marginal, (-3, 0), tol=1e-10
    )
    post = mc.fit(y, prior, tau="mle")
    assert post.tau == pytest.approx(np.exp(best.x), rel=1e-5)
    assert_allclose(post.mean, mc.fit(y, prior, tau=post.tau).mean, atol=1e-6)


@pytest.mark.parametrize(
    ("prior", "options"),
    [
        ("horseshoe", {}),
        ("horseshoe", {"sigma": "jeffreys"}),
        ("horseshoe", {"sigma": "jeffreys", "tau": "mmle"}),
        ("horseshoe", {"sigma": np.linspace(0.5, 3, 30)}),
        ("laplace", {"tau": 0.4}),
        ("dirichlet_laplace", {"a": "uniform"}),
        ("modified_horseshoe", {}),
        ("point_mass", {}),
        ("point_mass", {"size": "complexity", "sigma": "jeffreys"}),
    ],
)
def test_independent_draws_follow_the_posterior(prior, options):
    n, post = 20_000, mc.fit(sparse(30, 0.2), prior, **options)
    draws = post.sample(n, rng=3)
    assert draws.theta.shape == (n, 30)
    assert_array_equal(draws.theta, post.sample(n, rng=3).theta)
    assert abs((draws.theta.mean(axis=0) - post.mean) / post.sd).max() < 4.5 / np.sqrt(n)
    for probability in (0.1, 0.5, 0.975):
        t, slack = post.quantile(probability), 4.5 * np.sqrt(probability * (1 - probability) / n)
        assert (draws.theta < t - 1e-6).mean(axis=0).max() < probability + slack
        assert (draws.theta <= t + 1e-6).mean(axis=0).min() > probability - slack
    assert abs(draws.sigma.mean() - post.sigma) <= 4.5 * draws.sigma.std() / np.sqrt(n) + 1e-12
    marginal = post.tau_posterior
    size = np.log(abs(draws.tau) + 1e-3)
    assert (
        abs(size.mean() - marginal.probabilities @ np.log(abs(marginal.values) + 1e-3))
        <= 4.5 * size.std() / np.sqrt(n) + 1e-9
    )


@pytest.mark.parametrize(
    ("prior", "options"),
    [
        ("horseshoe", {}),
        ("horseshoe", {"sigma": "jeffreys"}),
        ("laplace", {"tau": "mmle"}),
        ("point_mass", {"size": "binomial"}),
    ],
)
def test_a_replicate_does_not_depend_on_its_batch(prior, options):
    y = np.array([sparse(60, p, seed=4) for p in (0, 0.05, 0.6, 0.2)])
    y[2, 0] = 70
    method = getattr(bayes, prior)
    together = method(y, estimate="median", **options)
    for r in range(len(y)):
        for name, field in method(y[r : r + 1], estimate="median", **options).items():
            assert_array_equal(field.value[0], together[name].value[r], name)
