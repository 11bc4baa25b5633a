"""One data set's joint posterior, taken in order: sigma, the global parameter, local variances, theta."""

import math
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.draws import Draws
from mcframe.shrinkage.family import Array, Search
from mcframe.shrinkage.marginals import Marginal, pick
from mcframe.shrinkage.quadrature import jeffreys, local
from mcframe.shrinkage.quadrature.density import Density
from mcframe.shrinkage.quadrature.likelihood import ESTIMATE, SCALE, SHARE, X
from mcframe.shrinkage.quadrature.mixture import Mixture
from mcframe.shrinkage.quadrature.sizes import Counts, SizeMixture
from mcframe.shrinkage.variates import Stream, new_stream, normal, uniform

_NODES_IN_A_STEP = 4
_GUIDES = 256


def _sigma_at(log_centre: float, x: Array) -> Array:
    return np.exp(jeffreys.log_sigma(log_centre, x))


class Joint:
    """The posterior in a `Mixture` of one replicate.

    A uniform gives the parameter by its continuous quantile function, and the node of a lattice on which the
    next stage is conditioned. Each margin is then exact to the accuracy of the trapezoid rule.
    """

    def __init__(self, mixture: Mixture) -> None:
        self._mixture = mixture

    @cached_property
    def sigma(self) -> Marginal:
        mixture = self._mixture
        if mixture.known_sigma is not None:
            return Marginal.discrete(mixture.known_sigma)
        scales, which = np.unique(mixture.components[:, SCALE], return_inverse=True)
        centre = mixture.results[0, ESTIMATE]
        nodes = np.round(jeffreys.sigma_coordinate(centre, -np.log(scales)) * 2**32) / 2**32
        return Marginal.smooth(
            nodes, np.bincount(which, mixture.components[:, SHARE]).astype(float), partial(_sigma_at, centre)
        )

    @cached_property
    def _sigmas(self) -> tuple[Array, Array]:
        nodes, masses = self.sigma.coarse(_NODES_IN_A_STEP)
        return self.sigma.values[np.searchsorted(self.sigma.nodes, nodes)], masses

    @cached_property
    def tau(self) -> Marginal:
        sigmas, masses = self._sigmas
        if len(sigmas) == 1:
            return self._given(sigmas[0])
        return Marginal.mixed([self._given(sigma) for sigma in sigmas[masses > 1e-9]], masses[masses > 1e-9])

    def _given(self, sigma: float) -> Marginal:
        """Return the posterior given sigma of the global parameter, or of the share of signals."""
        mixture = self._mixture
        if isinstance(mixture, SizeMixture):
            return Marginal.discrete(
                np.linspace(0, 1, mixture.y.size + 1), mixture.counts(0, 1 / sigma).sizes[0]
            )
        if isinstance(mixture.treatment, Search):
            return Marginal.discrete(mixture.maximisers, 1.0, mixture.hyperprior.value)
        if mixture.jeffreys:
            mixture = Mixture(mixture.prior, mixture.treatment, mixture.y, np.array([sigma]), mixture.se)
        return Marginal.smooth(
            mixture.components[:, X], mixture.components[:, SHARE], mixture.hyperprior.value
        )

    def sample(self, n: int, rng: np.random.Generator) -> Draws:
        mixture, (sigmas, masses) = self._mixture, self._sigmas
        y, stream = np.array(mixture.y[0]), new_stream(rng)
        se = np.ones(y.size) if mixture.se is None else np.array(mixture.se[0])
        for_sigma, for_tau = rng.random((2, n))
        theta, tau, slices = np.empty((n, y.size)), np.empty(n), pick(masses, for_sigma)
        work, guide, largest = np.empty((2, local.NODES)), np.empty(_GUIDES, np.intp), np.abs(y).max()
        for index in np.unique(slices):
            sigma, rows = float(sigmas[index]), np.flatnonzero(slices == index)
            given = self._given(sigma)
            tau[rows] = given.quantile(for_tau[rows])
            nodes, shares = (
                (np.ones(1), np.ones(1))
                if isinstance(mixture, SizeMixture)
                else given.coarse(_NODES_IN_A_STEP)
            )
            chosen = pick(shares, for_tau[rows])
            for node in np.unique(chosen):
                density = mixture.table.density(float(nodes[node]), max(largest / sigma, se.max()), se.min())
                _draw_means(stream, density, y, se, sigma, rows[chosen == node], work, guide, theta)
            if isinstance(mixture, SizeMixture):
                sizes = np.rint(tau[rows] * y.size).astype(np.intp)
                _keep_signals(
                    stream, mixture.counts(0, 1 / sigma), sizes, rows, np.empty(y.size, bool), theta
                )
        return Draws(theta, tau, self.sigma.quantile(for_sigma))


@jit(bare=True, fast=True)
def _draw_means(
    stream: Stream,
    density: Density,
    y: Array,
    se: Array,
    sigma: float,
    rows: NDArray[np.intp],
    work: Array,
    guide: NDArray[np.intp],
    theta: Array,
) -> None:
    """Fill `rows` of theta. The local variance comes from a guide table (Chen and Asau, 1974)."""
    variance, below = work[0], work[1]
    guides = min(guide.size, 4 * rows.size)
    for i in range(y.size):
        n, _ = local.fill_nodes(density, abs(y[i]) / sigma, se[i], True, variance, below)
        for j in range(1, n):
            below[j] += below[j - 1]
        below[n - 1], j = math.inf, 0
        for k in range(guides):
            while below[j] * guides < k:
                j += 1
            guide[k] = j
        for row in rows:
            u = uniform(stream)
            j = guide[min(int(u * guides), guides - 1)]
            while below[j] < u:
                j += 1
            kept = variance[j] / (variance[j] + se[i] ** 2)
            theta[row, i] = kept * y[i] + sigma * se[i] * math.sqrt(kept) * normal(stream) + 0.0


@jit(bare=True)
def _keep_signals(
    stream: Stream,
    counts: Counts,
    sizes: NDArray[np.intp],
    rows: NDArray[np.intp],
    inside: NDArray[np.bool_],
    theta: Array,
) -> None:
    """Zero all but a set of each size, by tilting independent choices and drawing until they have it."""
    odds, ratios = counts.odds[0], counts.ratios[0]
    for k in range(rows.size):
        size, found = sizes[k], -1
        tilt = (
            math.sqrt(ratios[size - 1] * ratios[size]) if 0 < size < odds.size else 0.0 if size else math.inf
        )
        while found != size:
            found = 0
            for i in range(odds.size):
                inside[i] = uniform(stream) * (odds[i] + tilt) < odds[i]
                found += inside[i]
        for i in range(odds.size):
            theta[rows[k], i] = theta[rows[k], i] if inside[i] else 0.0
