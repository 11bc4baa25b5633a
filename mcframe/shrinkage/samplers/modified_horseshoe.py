"""The sampler for the modified horseshoe: the horseshoe at τ = 1, tilted by exp(−sκ). The tilt is −s."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage import checks
from mcframe.shrinkage.samplers import horseshoe, ridge
from mcframe.shrinkage.samplers.slicing import next_slice, start_slice
from mcframe.shrinkage.samplers.state import GLOBAL, Chain, log_and_ratio, log_likelihood, update_sigma
from mcframe.shrinkage.samplers.tally import Tally, record
from mcframe.shrinkage.variates import Stream

WORK_ROWS = horseshoe.WORK_ROWS


class Settings(NamedTuple):
    """Whether −s is half-Cauchy, and s if it is not."""

    free: bool
    s: float


def configure(options: Mapping[str, Any], m: int) -> Settings:
    """Read the option `s`."""
    s = checks.word_or(checks.finite, "s", options["s"], ("half_cauchy",))
    return Settings(True, 0.0) if isinstance(s, str) else Settings(False, s)


def start(chain: Chain, settings: Settings, rng: np.random.Generator) -> None:
    """Start from a random s, with variances on the scale of the data."""
    chain.parameters[GLOBAL] = -math.exp(rng.normal(1, 1)) if settings.free else settings.s
    chain.variance[:] = 0.1 + np.maximum(chain.squares - 4 * chain.noise, 0)


@jit
def log_normaliser(tilt: float) -> float:
    """Return log E[exp(−tilt · (1 − κ))] under the horseshoe, which is log I₀(tilt / 2) − tilt / 2.

    It sums the power series or the asymptotic one (Abramowitz and Stegun, 9.6.12 and 9.7.1).
    """
    x, term, total, k = tilt / 2, 1.0, 1.0, 0
    while term > 1e-16 * total:
        k += 1
        term *= (x / (2 * k)) ** 2 if x < 25 else (2 * k - 1) ** 2 / (8 * k * x)
        total += term
    return math.log(total) - (x if x < 25 else math.log(2 * math.pi * x) / 2)


@jit(inline=True)
def _log_hyperprior(tilt: float, m: int) -> float:
    """Return the log density of log(tilt), with the local priors' normalisers."""
    return -math.log(tilt + 1 / tilt) - m * log_normaliser(tilt)


@jit
def _update_tilt(stream: Stream, chain: Chain) -> None:
    """Move the tilt with v held, and then with tilt · v held, which is nearly free of a large tilt."""
    tilt, variance, ones = -chain.parameters[GLOBAL], chain.variance, chain.work[horseshoe.ONES]
    m, total = variance.size, log_and_ratio(variance, ones, 1.0, variance)[1]
    move = start_slice(stream)
    while not move.done:
        new = tilt * math.exp(move.step)
        move = next_slice(stream, move, _log_hyperprior(new, m) - new * total)
    tilt *= math.exp(move.step)

    move = start_slice(stream)
    while not move.done:
        scale = math.exp(move.step)
        logs, ratios = log_and_ratio(variance, ones, scale, variance)
        prior = m * move.step / 2 - logs - tilt * ratios + _log_hyperprior(tilt / scale, m)
        move = next_slice(stream, move, prior + log_likelihood(chain, scale, variance))
    scale = math.exp(move.step)
    chain.parameters[GLOBAL] = -tilt / scale
    for i in range(m):
        variance[i] *= scale


@jit
def _cross_ridge(stream: Stream, chain: Chain, settings: Settings) -> None:
    tilt, m = -chain.parameters[GLOBAL], chain.y.size
    old = new = ridge.Shape(1.0, tilt, 0.0)
    if settings.free:
        proposed = tilt * math.exp(ridge.long_step(stream))
        old = ridge.Shape(1.0, tilt, _log_hyperprior(tilt, m))
        new = ridge.Shape(1.0, proposed, _log_hyperprior(proposed, m))
    if ridge.cross(stream, chain, old, new):
        chain.parameters[GLOBAL] = -new.tilt


@jit
def advance(stream: Stream, chain: Chain, settings: Settings, tally: Tally, sweeps: int) -> None:
    """Run and record sweeps."""
    for _ in range(sweeps):
        if settings.free:
            _update_tilt(stream, chain)
        update_sigma(stream, chain)
        if chain.jeffreys:
            _cross_ridge(stream, chain, settings)
        horseshoe.gibbs_step(stream, chain, 1.0, -chain.parameters[GLOBAL])
        horseshoe.jump_step(stream, chain, 1.0, -chain.parameters[GLOBAL])
        record(chain, tally)
