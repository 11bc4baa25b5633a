"""The sampler for the Dirichlet-Laplace prior (Bhattacharya, Pati, Pillai and Dunson, 2015).

v = ψδ², where ψ is exponential with mean 2, and δ = φτ is Gamma(a, rate 1/2). At a = 1/m most δ are far too
small to hold as numbers, so δ and |θ| are kept as logarithms.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage import checks
from mcframe.shrinkage.elementary import exp
from mcframe.shrinkage.samplers.distributions import exponential, laplace_mixing, log_gamma, log_gig
from mcframe.shrinkage.samplers.horseshoe import signal_share
from mcframe.shrinkage.samplers.slicing import next_slice, start_slice
from mcframe.shrinkage.samplers.state import (
    GLOBAL,
    SIGMA,
    Chain,
    log_likelihood,
    standardised_mean,
    update_sigma,
)
from mcframe.shrinkage.samplers.tally import Tally, record
from mcframe.shrinkage.variates import Stream, normal, uniform

LOG_THETA, LOG_DELTA, PSI, WORK_ROWS = range(4)

_LOG_2 = math.log(2)


class Settings(NamedTuple):
    """Whether a is uniform on (0, 1), and a if it is not."""

    free: bool
    a: float


def configure(options: Mapping[str, Any], m: int) -> Settings:
    """Read the option `a`."""
    a = 1 / m if options["a"] == "1/m" else checks.word_or(checks.positive, "a", options["a"], ("uniform",))
    return Settings(True, 0.0) if isinstance(a, str) else Settings(False, a)


def start(chain: Chain, settings: Settings, rng: np.random.Generator) -> None:
    """Start from a random a, with δ from the prior, or on the scale of y where that is large."""
    chain.parameters[GLOBAL] = a = 0.5 * 0.05 ** rng.random() if settings.free else settings.a
    log_delta = np.log(2 * rng.gamma(a + 1, size=chain.y.size)) - rng.exponential(1 / a, chain.y.size)
    large = chain.squares > 9 * chain.noise
    log_delta[large] = np.log(chain.squares[large]) / 4
    chain.work[LOG_DELTA], chain.work[PSI] = log_delta, 1.0
    set_variances(chain, 1.0)


@jit(fast=True)
def set_variances(chain: Chain, power: float) -> tuple[float, float]:
    """Set the variances as if each δ below 1 were raised to `power`.

    Return the sums of those δ and of their logarithms.
    """
    log_delta, psi, variance = chain.work[LOG_DELTA], chain.work[PSI], chain.variance
    total = total_log = 0.0
    for i in range(variance.size):
        x = max(log_delta[i], 0.0) + power * min(log_delta[i], 0.0)
        delta = exp(x)
        variance[i] = psi[i] * delta * delta
        total += delta
        total_log += x
    return total, total_log


@jit
def draw_theta(stream: Stream, chain: Chain) -> None:
    """Draw log |θ / σ| given δ and ψ."""
    sigma, work = chain.parameters[SIGMA], chain.work
    for i in range(chain.y.size):
        unit = standardised_mean(chain.y[i] / sigma, chain.noise[i], chain.variance[i], normal(stream))
        work[LOG_THETA, i] = work[LOG_DELTA, i] + math.log(unit * unit * work[PSI, i]) / 2


@jit
def draw_delta(stream: Stream, chain: Chain) -> None:
    """Draw δ given θ, with ψ integrated out. ψ is then stale, so `draw_psi` must come next."""
    work = chain.work
    for i in range(chain.y.size):
        work[LOG_DELTA, i] = log_gig(stream, chain.parameters[GLOBAL] - 1, _LOG_2 + work[LOG_THETA, i])
    set_variances(chain, 1.0)


@jit
def draw_psi(stream: Stream, chain: Chain) -> None:
    """Draw ψ given θ and δ."""
    work = chain.work
    for i in range(chain.y.size):
        work[PSI, i] = laplace_mixing(stream, math.exp(work[LOG_THETA, i] - work[LOG_DELTA, i]))
    set_variances(chain, 1.0)


@jit(inline=True)
def _log_excess(log_delta: float, a: float, log_constant: float, wide: float, share: float) -> float:
    """Return the log ratio of proposal to prior, if a `share` is exponential with mean `wide`."""
    power = (1 - a) * log_delta + exp(log_delta) * (0.5 - 1 / wide) + log_constant
    top = max(power, 0.0)
    return top + math.log((1 - share) * exp(-top) + share / wide * exp(power - top))


@jit
def _jump(stream: Stream, chain: Chain) -> None:
    """Propose each (δ, ψ) afresh, with θ integrated out: from the prior, or with δ on the scale of a signal.

    The Gibbs steps move log δ by about 1, and its prior spreads over 1/a.
    """
    a, sigma, work = chain.parameters[GLOBAL], chain.parameters[SIGMA], chain.work
    log_constant = math.lgamma(a) + a * _LOG_2
    for i in range(chain.y.size):
        noise, half_square = chain.noise[i], chain.squares[i] / (2 * sigma**2)
        share, size = signal_share(a, half_square / noise), math.sqrt(noise + 2 * half_square)
        wide = size / math.sqrt(1 + size / 4)
        is_wide = uniform(stream) < share
        log_delta = math.log(wide * exponential(stream)) if is_wide else _LOG_2 + log_gamma(stream, a)
        psi = 2 * exponential(stream)

        old, new = chain.variance[i], psi * exp(log_delta) ** 2
        before = _log_excess(work[LOG_DELTA, i], a, log_constant, wide, share)
        after = _log_excess(log_delta, a, log_constant, wide, share)
        gain = half_square * (new - old) / ((noise + old) * (noise + new)) + before - after
        if uniform(stream) < math.sqrt((noise + old) / (noise + new)) * exp(gain):
            work[LOG_DELTA, i], work[PSI, i], chain.variance[i] = log_delta, psi, new


@jit
def _update_tau(stream: Stream, chain: Chain) -> None:
    """Move τ, the sum of the δ, with their shares held. With σ unknown this follows the ridge."""
    a, log_delta = chain.parameters[GLOBAL], chain.work[LOG_DELTA]
    total = set_variances(chain, 1.0)[0]
    move = start_slice(stream)
    while not move.done:
        factor = math.exp(move.step)
        prior = log_delta.size * a * move.step - factor * total / 2
        move = next_slice(stream, move, prior + log_likelihood(chain, factor**2, chain.variance))
    for i in range(log_delta.size):
        log_delta[i] += move.step
    set_variances(chain, 1.0)


@jit(inline=True)
def _log_prior(a: float, m: int, total: float, total_log: float) -> float:
    """Return the joint log density of log a and the log δ, given the sums of δ and of log δ."""
    return math.log(a) + a * total_log - total / 2 - m * (math.lgamma(a) + a * _LOG_2) if a < 1 else -math.inf


@jit
def _update_a(stream: Stream, chain: Chain) -> None:
    """Move a with δ held, and then with δ^a held for each δ below 1, whose prior is nearly free of a."""
    a, log_delta = chain.parameters[GLOBAL], chain.work[LOG_DELTA]
    m, (total, total_log) = log_delta.size, set_variances(chain, 1.0)
    move = start_slice(stream)
    while not move.done:
        move = next_slice(stream, move, _log_prior(a * math.exp(move.step), m, total, total_log))
    a *= math.exp(move.step)

    small = 0
    for i in range(m):
        small += log_delta[i] < 0
    move = start_slice(stream)
    while not move.done:
        total, total_log = set_variances(chain, math.exp(-move.step))
        prior = _log_prior(a * math.exp(move.step), m, total, total_log) - small * move.step
        move = next_slice(stream, move, prior + log_likelihood(chain, 1.0, chain.variance))
    chain.parameters[GLOBAL] = a * math.exp(move.step)
    for i in range(m):
        if log_delta[i] < 0:
            log_delta[i] *= math.exp(-move.step)
    set_variances(chain, 1.0)


@jit
def advance(stream: Stream, chain: Chain, settings: Settings, tally: Tally, sweeps: int) -> None:
    """Run and record sweeps."""
    for _ in range(sweeps):
        if settings.free:
            _update_a(stream, chain)
        _update_tau(stream, chain)
        update_sigma(stream, chain)
        draw_theta(stream, chain)
        draw_delta(stream, chain)
        draw_psi(stream, chain)
        _jump(stream, chain)
        record(chain, tally)
