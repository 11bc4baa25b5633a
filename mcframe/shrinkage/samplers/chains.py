"""Run a prior's sampler: starts, warm-up, estimates and diagnostics."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcframe.errors import InputError
from mcframe.shrinkage import checks
from mcframe.shrinkage.draws import Draws
from mcframe.shrinkage.samplers import dirichlet_laplace, global_scale, modified_horseshoe, point_mass
from mcframe.shrinkage.samplers.state import GLOBAL, SIGMA, Array, new_chain
from mcframe.shrinkage.samplers.tally import Groups, diagnose, new_tally
from mcframe.shrinkage.variates import new_stream

SAMPLERS: dict[str, tuple[ModuleType, Callable[..., Any]]] = {
    "horseshoe": (global_scale, partial(global_scale.configure, global_scale.HORSESHOE)),
    "modified_horseshoe": (modified_horseshoe, modified_horseshoe.configure),
    "laplace": (global_scale, partial(global_scale.configure, global_scale.LAPLACE)),
    "half_normal": (global_scale, partial(global_scale.configure, global_scale.HALF_NORMAL)),
    "dirichlet_laplace": (dirichlet_laplace, dirichlet_laplace.configure),
    "point_mass": (point_mass, point_mass.configure),
}
"""For each prior, a module with `WORK_ROWS`, `start` and `advance`, and what reads its options."""

SAMPLED = tuple(SAMPLERS)

_LEAST_LENGTH = 4  # R-hat needs two draws in each half of a chain
_LEAST_WARMUP = 200
_WIDEST = 1e15  # of |y| in standard errors: beyond it, rounding y is a larger error than its noise
_UPDATES_PER_CALL = 1 << 20  # Ctrl-C is heard only between calls of a kernel


@dataclass(frozen=True, eq=False)
class ChainResult:
    """Estimates from Markov chains.

    Attributes
    ----------
    weight, mean, sd
        Each coordinate's posterior summaries, Rao-Blackwellised.
    tau, sigma
        The posterior means of the prior's global parameter and of σ.
    ess, rhat
        The least effective sample size and the largest split R-hat, over those two and the coordinates.
    draws
        The chains, if they were kept.
    """

    weight: Array
    mean: Array
    sd: Array
    tau: float
    sigma: float
    ess: float
    rhat: float
    draws: Draws | None


def chain_lengths(draws: int, warmup: int | None = None, chains: int | None = None) -> tuple[list[int], int]:
    """Check the options of a run; return the draws of each chain, and the sweeps of warm-up before each."""
    draws = checks.count("draws", draws, _LEAST_LENGTH)
    chains = min(4, draws // _LEAST_LENGTH) if chains is None else checks.count("chains", chains)
    if draws < chains * _LEAST_LENGTH:
        raise InputError(f"draws must be at least {chains * _LEAST_LENGTH} for {chains} chains, not {draws}")
    warmup = (
        max(_LEAST_WARMUP, draws // chains // 10) if warmup is None else checks.count("warmup", warmup, 0)
    )
    return _share_out(draws, chains), warmup


def _share_out(total: int, parts: int) -> list[int]:
    return [total // parts + (part < total % parts) for part in range(parts)]


def _unit(y: Array, se: Array, jeffreys: bool) -> float:
    """Return the unit that the chain works in: σ if it is known, and otherwise one that the data suggests."""
    size = np.abs(y) / se
    if jeffreys and not size.any():
        raise InputError('with sigma = "jeffreys", data that is all zeros has no proper posterior')
    unit = float(np.median(size[size > 0])) / 0.6745 if jeffreys else 1.0
    if size.max() > _WIDEST * unit or not 1 / _WIDEST <= se.min() <= se.max() <= _WIDEST:
        raise InputError(
            f"the sampler needs y and its standard errors within a factor of {_WIDEST:g} of sigma"
        )
    return unit


def run_chains(
    y: ArrayLike,
    prior: str,
    options: Mapping[str, Any],
    *,
    se: ArrayLike | None = None,
    jeffreys: bool = False,
    draws: int = 5000,
    warmup: int | None = None,
    chains: int | None = None,
    rng: Any,
    keep: bool = False,
) -> ChainResult:
    """Sample the posterior of the means, given y ~ N(theta, sigma² se²).

    Parameters
    ----------
    y
        A vector of finite values, in units of sigma if that is known.
    prior, options
        One of `SAMPLED`, and its options.
    se
        Positive relative standard errors; 1 by default.
    jeffreys
        Whether sigma is unknown, with p(σ²) ∝ 1/σ².
    draws
        The number of draws, over all chains.
    warmup
        Sweeps that each chain discards first: by default a tenth of its draws, and at least 200.
    chains
        The number of chains, 4 by default. Each starts from a random point.
    rng
        A seed or a generator.
    keep
        Whether to return the draws. The chains and the estimates are the same either way.
    """
    sampler, configure = SAMPLERS[checks.word("prior for the Gibbs engine", prior, SAMPLED)]
    lengths, warmup = chain_lengths(draws, warmup, chains)
    y, rng, draws = np.asarray(y, dtype=float), np.random.default_rng(rng), sum(lengths)
    m, se = y.size, np.ones(y.size) if se is None else np.asarray(se, dtype=float)
    settings, unit = configure(options, m), _unit(y, se, jeffreys)
    chain = new_chain(
        y / unit, se * se, jeffreys=bool(jeffreys), atom=sampler is point_mass, rows=sampler.WORK_ROWS
    )

    stream, tally = new_stream(rng), new_tally(m, draws if keep else 0, new_stream(rng))
    discarded, batches, halves = new_tally(m, 0, tally.stream), Groups(m + 2), Groups(m + 2)
    for length in lengths:
        chain.parameters[SIGMA] = 1.0
        sampler.start(chain, settings, rng)
        for sweeps in _share_out(warmup, 1 + warmup * m // _UPDATES_PER_CALL):
            sampler.advance(stream, chain, settings, discarded, sweeps)
        for half in _share_out(length, 2):
            before = batches.total.copy()
            for sweeps in _share_out(half, math.ceil(half / math.sqrt(draws))):
                tally.batch[:] = 0
                sampler.advance(stream, chain, settings, tally, sweeps)
                batches.add(tally.batch, sweeps)
            halves.add(batches.total - before, half)

    variance = tally.spread / draws + chain.squares * batches.variance(tally.squares)[:m]
    if not np.isfinite(variance).all():
        raise InputError(f"the {prior} sampler overflows on this data with {dict(options)}; use quadrature")
    kept = None
    if keep:
        tally.kept_theta[:] *= unit
        taus, sigmas = tally.kept_parameters[:, GLOBAL].copy(), unit * tally.kept_parameters[:, SIGMA]
        kept = Draws(tally.kept_theta, taus, sigmas, len(lengths))
    return ChainResult(
        tally.weight / draws,
        y * (tally.first + batches.total / draws)[:m],
        unit * np.sqrt(variance),
        float(tally.parameters[GLOBAL] / draws),
        float(unit * tally.parameters[SIGMA] / draws),
        *diagnose(tally.squares, batches, halves),
        kept,
    )
