"""The asymptotic formulas of Datta and Ghosh (2013), Bayesian Analysis 8(1), without their 1 + o(1).

They describe the limit p → 0, ψ → ∞ with C fixed, and are NaN where they are undefined. Risks are per test.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf

from mcframe.shrinkage.theory.two_groups import Floats, between, standardised


def _log_v(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike) -> tuple[Floats, Floats]:
    """Return log v and u of Assumption 3.1, where u = ψ²/σ² and v = u ((1 − p)/p)²."""
    p, psi = standardised(p, psi, sigma)
    return 2 * (np.log(psi) + np.log1p(-p) - np.log(p)), psi**2


def asymptotic_constant(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return C = log(v)/u, the constant of Assumption 3.1 in Datta and Ghosh (2013).

    The last column of their Table 1 is its leading term, log(1/p²)/ψ².
    """
    log_v, u = _log_v(p, psi, sigma)
    return log_v / u


@np.errstate(invalid="ignore", divide="ignore")
def asymptotic_type1(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the oracle's type I error e^(−C/2) √(2/(π v log v)): Datta and Ghosh (2013), equation (6)."""
    log_v, u = _log_v(p, psi, sigma)
    return np.exp(-(log_v / u + log_v) / 2) * np.sqrt(2 / (np.pi * log_v))


@np.errstate(invalid="ignore")
def asymptotic_type2(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the oracle's type II error 2Φ(√C) − 1: Datta and Ghosh (2013), equation (7)."""
    return erf(np.sqrt(asymptotic_constant(p, psi, sigma) / 2))


def asymptotic_risk(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the oracle's risk p (2Φ(√C) − 1): Datta and Ghosh (2013), equation (8), divided by m."""
    return np.multiply(p, asymptotic_type2(p, psi, sigma))


@np.errstate(over="ignore")
def small_kappa_bound(y: ArrayLike, tau: ArrayLike, epsilon: ArrayLike) -> Floats:
    """Bound the horseshoe's P(κ < ε | y, τ) as τ → 0: Datta and Ghosh (2013), Theorem 3.1."""
    tau, epsilon = between("tau", tau, 0, np.inf), between("epsilon", epsilon, 0, 1)
    return epsilon * (1 - epsilon) ** -1.5 * np.exp(np.square(y) / 2 + np.log(tau)) / 2


@np.errstate(over="ignore")
def large_kappa_bound(y: ArrayLike, tau: ArrayLike, eta: ArrayLike, delta: ArrayLike) -> Floats:
    """Bound the horseshoe's P(κ > η | y, τ), for any δ in (0, 1): Datta and Ghosh (2013), Theorem 3.2."""
    tau, eta, delta = between("tau", tau, 0, 1), between("eta", eta, 0, 1), between("delta", delta, 0, 1)
    decay = np.exp(-eta * (1 - delta) * np.square(y) / 2 - 2 * np.log(tau))
    return 2 * np.sqrt(1 - eta) * decay / (eta * delta)


def horseshoe_type1_bound(tau: ArrayLike) -> Floats:
    """Return 2τ/√log(1/τ): Datta and Ghosh (2013), Theorem 3.3.

    It is printed as the horseshoe's type I error, but is only an upper bound: see `exact_type1`.
    """
    tau = between("tau", tau, 0, np.inf)
    return 2 * tau / np.sqrt(np.where(tau < 1, -np.log(tau), np.nan))


@np.errstate(invalid="ignore")
def horseshoe_type2_bound(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return 2Φ(3√C) − 1: Datta and Ghosh (2013), Theorem 3.4, for τ of the order of p.

    It is printed as the horseshoe's type II error, but is only an upper bound: see `exact_type2`.
    """
    return erf(3 * np.sqrt(asymptotic_constant(p, psi, sigma) / 2))


def horseshoe_risk_bound(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return p (2Φ(3√C) − 1): Datta and Ghosh (2013), equation (16), divided by m. An upper bound."""
    return np.multiply(p, horseshoe_type2_bound(p, psi, sigma))


@np.errstate(invalid="ignore")
def horseshoe_ratio_bound(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return (2Φ(3√C) − 1)/(2Φ(√C) − 1): Datta and Ghosh (2013), section 3.5.

    An upper bound on the limit of the horseshoe's risk over the oracle's.
    """
    return horseshoe_type2_bound(p, psi, sigma) / asymptotic_type2(p, psi, sigma)
