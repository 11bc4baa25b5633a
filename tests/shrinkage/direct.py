"""Posteriors by brute force, and the reference files."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp
from scipy.stats import norm

REFERENCE = Path(__file__).parents[1] / "reference"


def reference(name):
    return pd.read_csv(REFERENCE / name)


def sparse(m, p, psi=4.0, seed=0):
    rng = np.random.default_rng([seed, m])
    return rng.standard_normal(m) + psi * rng.standard_normal(m) * (rng.random(m) < p)


def horseshoe(y, se=1.0):
    """Weights, E[tau], the log marginal likelihood and a quantile function, with half-Cauchy tau."""
    (z, se), index, counts = np.unique(
        np.broadcast_arrays(abs(y), se), axis=1, return_inverse=True, return_counts=True
    )
    step = 0.2
    u = np.arange(-110, 90, step)
    kept = np.exp(u) / (se[:, None] ** 2 + np.exp(u))
    likelihood = norm.pdf(z[:, None], scale=np.sqrt(se[:, None] ** 2 + np.exp(u)))
    low, high = -28.0, 22.0
    for _ in range(4):  # close in on the posterior of log tau
        g = np.linspace(low, high, 301)
        prior = step / (2 * np.pi * np.cosh(u[:, None] / 2 - g))
        marginal = likelihood @ prior
        log = counts @ np.log(marginal) - np.log(np.pi * np.cosh(g))
        inside = np.flatnonzero(log > log.max() - 30)
        low, high = g[max(inside[0] - 1, 0)], g[min(inside[-1] + 1, 300)]
    share = np.exp(log - logsumexp(log))
    mass = likelihood * ((share / marginal) @ prior.T)

    def cdf(i, t):
        k = kept[index[i]]
        return mass[index[i]] @ norm.cdf(t, k * y[i], se[index[i]] * np.sqrt(k))

    return {
        "weight": (mass * kept).sum(axis=1)[index],
        "tau": share @ np.exp(g),
        "log_marginal": logsumexp(log) + np.log(g[1] - g[0]),
        "cdf": cdf,
        "tau_cdf": lambda tau: CubicSpline(g, share / (g[1] - g[0])).antiderivative()(np.log(tau)),
    }
