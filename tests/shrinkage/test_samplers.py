"""The Gibbs samplers, against quadrature and against the joint distribution."""

from types import SimpleNamespace

import numba
import numpy as np
import pytest
from scipy import stats

import mcframe as mc
from mcframe.shrinkage.samplers import SAMPLED, chains, dirichlet_laplace
from mcframe.shrinkage.samplers.tally import record
from tests.shrinkage.direct import sparse

M = 12
CASES = [(prior, {"sigma": sigma}) for prior in SAMPLED for sigma in (1.0, "jeffreys")] + [
    ("horseshoe", {"tau": "truncated"}),
    ("horseshoe", {"tau": "mmle"}),
    ("horseshoe", {"sigma": np.linspace(0.5, 3, 40)}),
    ("laplace", {"tau": "half_cauchy"}),
    ("half_normal", {"tau": 0.7}),
    ("dirichlet_laplace", {"a": "uniform"}),
    ("point_mass", {"size": "complexity", "slab": "normal", "scale": 3}),
    ("point_mass", {"size": "binomial"}),
    ("point_mass", {"size": 0.2}),
]


@pytest.mark.parametrize(("prior", "options"), CASES)
def test_agrees_with_quadrature(prior, options):
    y, runs = sparse(40, 0.15, seed=5), 16
    exact = mc.fit(y, prior, **options)
    fits = [
        mc.fit(y, prior, engine="gibbs", draws=3000, chains=1, rng=seed, **options) for seed in range(runs)
    ]
    for field in ("weight", "mean", "sd", "sigma"):
        values = np.array([getattr(fit, field) for fit in fits])
        mcse = values.std(axis=0, ddof=1) / np.sqrt(runs)
        assert (abs(values.mean(axis=0) - getattr(exact, field)) < 5.5 * mcse + 5e-4).all(), field


def from_prior(prior, rng):
    """Draw theta and the global parameter, by each prior's definition."""
    z, cauchy = rng.standard_normal(M), abs(rng.standard_cauchy(M + 1))
    if prior == "horseshoe":
        return cauchy[M] * cauchy[:M] * z, cauchy[M]
    if prior == "half_normal":
        return cauchy[M] * rng.standard_normal(M) * z, cauchy[M]
    if prior == "laplace":
        tau = np.sqrt(0.5 / rng.gamma(0.5))
        return rng.laplace(0, tau, M), tau
    if prior == "dirichlet_laplace":
        return rng.laplace(0, rng.dirichlet([1 / M] * M) * rng.gamma(1, 2)), 1 / M
    if prior == "point_mass":
        share = rng.beta(1, M + 1)
        return rng.laplace(0, 1, M) * (rng.random(M) < share), share
    rest = np.empty(0)  # 1 − κ is Beta(1/2, 1/2), tilted by exp(s (1 − κ))
    while rest.size < M:
        proposed = rng.beta(0.5, 0.5, 500)
        rest = np.r_[rest, proposed[rng.random(500) < np.exp(-cauchy[M] * proposed)]]
    return z * np.sqrt(rest[:M] / (1 - rest[:M])), -cauchy[M]


def calibration(prior, replicates=700, kept=9, thinning=25, warmup=200):
    """Simulation-based calibration (Talts and others, 2018): the truth's rank among the draws is uniform."""
    rng, ranks = np.random.default_rng(11), {"theta": [], "size": [], "tau": []}
    for _ in range(replicates):
        theta, tau = from_prior(prior, rng)
        fit = mc.fit(
            theta + rng.standard_normal(M),
            prior,
            engine="gibbs",
            draws=kept * thinning,
            chains=1,
            warmup=warmup,
            rng=rng,
        )
        draws, taus = fit.draws.theta[::thinning], fit.draws.tau[::thinning]
        pairs = {
            "theta": (draws[:, 0], theta[0]),
            "size": (np.log(abs(draws) + 1e-9).sum(axis=1), np.log(abs(theta) + 1e-9).sum()),
            "tau": (taus, tau),
        }
        for name, (drawn, true) in pairs.items():
            ranks[name].append((drawn < true).sum() + rng.integers((drawn == true).sum() + 1))
    return min(stats.chisquare(np.bincount(found, minlength=kept + 1)).pvalue for found in ranks.values())


@pytest.mark.parametrize("prior", SAMPLED)
def test_is_calibrated(prior):
    assert calibration(prior, replicates=2000) > 1e-3


def test_calibration_fails_for_the_wrong_order_of_updates(monkeypatch):
    theta, delta, psi = dirichlet_laplace.draw_theta, dirichlet_laplace.draw_delta, dirichlet_laplace.draw_psi

    def in_order(second, third):
        @numba.njit
        def advance(stream, chain, settings, tally, sweeps):
            for _ in range(sweeps):
                theta(stream, chain)
                second(stream, chain)
                third(stream, chain)
                record(chain, tally)

        sampler = SimpleNamespace(**vars(dirichlet_laplace) | {"advance": advance})
        monkeypatch.setitem(chains.SAMPLERS, "dirichlet_laplace", (sampler, dirichlet_laplace.configure))
        return calibration("dirichlet_laplace", thinning=200, warmup=2000)  # the bare steps mix slowly

    assert in_order(delta, psi) > 1e-3
    assert in_order(psi, delta) < 1e-6


def test_draws_and_diagnostics():
    import arviz_stats

    y = sparse(50, 0.1)
    fit = mc.fit(y, engine="gibbs", draws=8000, rng=1)
    assert fit.draws.theta.shape == (8000, 50) and fit.draws.tau.shape == (8000,)
    assert np.array_equal(fit.draws.tau, mc.fit(y, engine="gibbs", draws=8000, rng=1).draws.tau)
    assert fit.tau == pytest.approx(fit.draws.tau.mean())
    tree = fit.draws.to_arviz()
    assert dict(tree.posterior.sizes) == {"chain": 4, "draw": 2000, "coordinate": 50}
    assert fit.rhat < 1.01 and float(arviz_stats.rhat(tree, var_names="tau")["tau"]) < 1.01
    assert 0.3 < fit.ess / float(arviz_stats.ess(tree)["tau"]) < 1.5
    assert mc.fit(y, engine="gibbs", draws=16, warmup=0, rng=1).rhat > 1.1
