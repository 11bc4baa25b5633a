"""Priors on the number of signals, by an O(m²) recursion over elementary symmetric polynomials.

With r the odds of each y under the slab, a set of s signals has weight π(s) / C(m, s) times the product of
its r. The polynomials e_s(r) overflow, so the recursion is on the ratios ρ_s = e_s / e_(s−1), which fall
with s.
"""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, logsumexp

from mcframe.errors import InputError
from mcframe.jit import jit
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature import local
from mcframe.shrinkage.quadrature.likelihood import END, SCALE, SHARE
from mcframe.shrinkage.quadrature.mixture import Mixture

MOST = 200_000
_LOG_ODDS = 230.0  # beyond this a coordinate's part is certain, to 100 digits


class Counts(NamedTuple):
    """For each row of data: the odds, the ratios, the posterior of s, and each inclusion probability."""

    odds: Array
    ratios: Array
    sizes: Array
    inclusion: Array
    log_marginal: Array


def check_size(m: float) -> None:
    if m > MOST:
        raise InputError(
            f'this prior on the size costs m², and takes m up to {MOST:,}; use size = "beta_binomial"'
        )


@lru_cache(16)
def _log_weights(log_mass: Callable[[Array, int], Array], m: int) -> Array:
    s = np.arange(m + 1.0)
    mass = log_mass(s, m)
    return mass - logsumexp(mass) - (gammaln(m + 1) - gammaln(s + 1) - gammaln(m - s + 1))


@jit(inline=True, bare=True, fast=True)
def _ratios(odds: Array, ratios: Array, old: Array) -> None:
    """Leave ρ_(k+1) in ratios[k]."""
    for n in range(odds.size):
        r, ratios[n] = odds[n], 0.0
        for k in range(n + 1):
            old[k] = ratios[k]
        ratios[0] += r
        for k in range(np.uint64(n)):
            ratios[k + np.uint64(1)] = old[k] * (old[k + np.uint64(1)] + r) / (old[k] + r)


@jit(inline=True, bare=True, fast=True)
def _include(odds: Array, ratios: Array, sizes: Array, out: Array, given: Array, inverse: Array) -> None:
    """Average P(i is in | s) = (r_i / ρ_s)(1 − P(i is in | s − 1)), run in whichever direction is stable."""
    m, low, high = odds.size, 1, odds.size
    while high > 1 and sizes[high] < 1e-18 * (1 - sizes[0]):
        high -= 1
    while low < high and sizes[low] < 1e-18 * (1 - sizes[0]):
        low += 1
    for i in range(m):
        out[i], given[i], inverse[i] = 0.0, 0.0, 1 / odds[i]
    for s in range(1, high + 1):
        ratio, over, share = ratios[s - 1], 1 / ratios[s - 1], sizes[s]
        for i in range(m):
            given[i] = odds[i] * over * (1 - given[i]) if odds[i] <= ratio else 0.0
            out[i] += share * given[i]
    for i in range(m):
        given[i] = 1.0
    for s in range(m, low - 1, -1):
        ratio, share = ratios[s - 1], sizes[s] if s <= high else 0.0
        for i in range(m):
            stable = given[i] if odds[i] > ratio else 0.0
            out[i] += share * stable
            given[i] = 1 - stable * ratio * inverse[i]


@jit(bare=True, fast=True)
def _count(log_weights: Array, counts: Counts, work: Array) -> None:
    for r in range(len(counts.odds)):
        odds, ratios, sizes = counts.odds[r], counts.ratios[r], counts.sizes[r]
        _ratios(odds, ratios, work[0])
        log_e, top, total = 0.0, log_weights[0], 0.0
        sizes[0] = top
        for s in range(1, sizes.size):
            log_e += math.log(ratios[s - 1])
            sizes[s] = log_e + log_weights[s]
            top = max(top, sizes[s])
        for s in range(sizes.size):
            sizes[s] = math.exp(sizes[s] - top)
            total += sizes[s]
        for s in range(sizes.size):
            sizes[s] /= total
        counts.log_marginal[r] += top + math.log(total)
        _include(odds, ratios, sizes, counts.inclusion[r], work[0], work[1])


class SizeMixture(Mixture):
    """The components range over sigma alone. The table, and so each component, is of the slab."""

    def __init__(self, prior: Any, treatment: Any, y: Array, *data: Any) -> None:
        check_size(y.shape[1])
        self._log_weights = _log_weights(treatment.log_mass, y.shape[1])
        super().__init__(prior, treatment, y, *data)

    def _tabulated(self) -> bool:
        return self.se is None and not self.jeffreys

    def _log_likelihood(self, r: int, x: float, index: Any, scale: float) -> float:
        if self.jeffreys:
            return self.counts(r, scale).log_marginal[0]
        return super()._log_likelihood(r, x, index, scale)

    def counts(self, r: int, scale: float) -> Counts:
        """Return the posterior of which coordinates are signals, for one replicate given sigma."""
        slab = self._completed(
            *self._average(
                local.LOG_MARGINAL, np.array([[1.0, scale, 1.0]]), np.ones((1, 4)), self.y[r, None]
            ),
            lambda _, index: self._exact(r, 1.0, index, scale)[local.LOG_MARGINAL],
        )
        return self._counts(slab, self.y[r, None] * scale, 1.0 if self.se is None else self.se[r, None])

    def _counts(self, log_slab: Array, z: Array, se: Any) -> Counts:
        log_null = -0.5 * ((z / se) ** 2 + math.log(2 * math.pi)) - np.log(se)
        log_odds = np.clip(log_slab - log_null, -_LOG_ODDS, _LOG_ODDS)
        base = np.where(log_odds == _LOG_ODDS, log_slab - _LOG_ODDS, log_null).sum(axis=1)
        rows, m = z.shape
        counts = Counts(
            np.exp(log_odds), np.empty((rows, m)), np.empty((rows, m + 1)), np.empty((rows, m)), base
        )
        _count(self._log_weights, counts, np.empty((2, m)))
        np.clip(counts.inclusion, 0, 1, out=counts.inclusion)
        return counts

    def inclusion(self, r: int, scale: float) -> Array:
        return self.counts(r, scale).inclusion[0] if self.jeffreys else self._own[1].inclusion[r]

    def _given(self, components: Array, results: Array) -> tuple[Mixture, Counts, NDArray[np.intp]]:
        """Return the slab's posterior and the counts, a row for each component, and their replicates."""
        owner = np.repeat(np.arange(len(self.y)), np.diff(results[:, END], prepend=0).astype(np.intp))
        y, se, scales = self.y[owner], None if self.se is None else self.se[owner], components[:, SCALE]
        slab = Mixture(self.prior, 1.0, y, 1 / scales, se)
        counts = self._counts(
            slab._summary(local.LOG_MARGINAL), y * scales[:, None], 1.0 if se is None else se
        )
        return slab, counts, owner

    @cached_property
    def _own(self) -> tuple[Mixture, Counts, NDArray[np.intp]]:
        return self._given(self.components, self.results)

    def _mix(self, values: Array, components: Array, owner: NDArray[np.intp]) -> Array:
        if not self.jeffreys:
            return values
        return np.add.reduceat(
            values * components[:, SHARE, None], np.flatnonzero(np.diff(owner, prepend=-1))
        )

    @cached_property
    def weight(self) -> Array:
        _, counts, owner = self._own
        return np.minimum(self._mix(counts.inclusion, self.components, owner), 1)

    @cached_property
    def reject(self) -> NDArray[np.bool_]:
        return self.weight > 0.5

    @cached_property
    def mean(self) -> Array:
        slab, counts, owner = self._own
        return self._mix(counts.inclusion * slab.mean, self.components, owner)

    def _within(self, components: Array, results: Array) -> Array:
        slab, counts, owner = self._own if components is self.components else self._given(components, results)
        return self._mix(counts.inclusion * (slab.sd * components[:, SCALE, None]) ** 2, components, owner)

    def _between(self) -> Array:
        slab, counts, owner = self._own
        mean, inside = self.mean[owner], counts.inclusion
        outside = np.where(inside > 1 - 1e-14, 0, 1 - inside)  # rounding, which a huge y would magnify
        spread = self._mix(inside * (slab.mean - mean) ** 2 + outside * mean**2, self.components, owner)
        return np.divide(spread, self.y**2, out=np.zeros_like(spread), where=spread > 0)

    @cached_property
    def tau(self) -> Array:
        """The posterior mean of the share of signals."""
        return self.weight.mean(axis=1)

    @property
    def log_marginal(self) -> Array:
        if self.known_sigma is None:
            return super().log_marginal
        return self._own[1].log_marginal - self.y.shape[1] * np.log(self.known_sigma)
