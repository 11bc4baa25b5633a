"""Means and covariances over replicates, gathered block by block, and Monte Carlo errors from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Moments:
    """The moments of k quantities in each cell, over the replicates that have all of them.

    Attributes
    ----------
    n
        The number of such replicates, with the shape of the cells.
    failed
        The number of finished replicates that lack one of the quantities.
    mean
        Shape (k, *cells). NaN where n is 0.
    scatter
        Shape (k, k, *cells): the sums of products of deviations from the means.
    """

    n: NDArray[np.int64]
    failed: NDArray[np.int64]
    mean: Floats
    scatter: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, quantities: Sequence[NDArray], finished: NDArray[np.bool_]) -> "Moments":
        """Reduce arrays whose last axis is the replicate. NaN in a finished replicate counts as failed."""
        *quantities, finished = np.broadcast_arrays(*quantities, finished)
        if finished.shape[-1] == 0:  # no replicates: as one that has not finished
            cells = (*finished.shape[:-1], 1)
            return cls.of([np.zeros(cells)] * len(quantities), np.zeros(cells, dtype=bool))
        usable = finished.copy()
        for values in quantities:
            usable &= ~np.isnan(values)
        n = np.count_nonzero(usable, axis=-1)

        # Sums are taken about one of the values, so a large offset costs no accuracy and a constant has
        # exactly no spread.
        first = usable.argmax(axis=-1, keepdims=True)
        pivots = np.stack([np.take_along_axis(values, first, axis=-1) for values in quantities], dtype=float)
        pivots[~np.isfinite(pivots)] = 0
        shifted = np.zeros((len(quantities), *usable.shape))
        for values, pivot, out in zip(quantities, pivots, shifted, strict=True):
            np.subtract(values, pivot, out=out, where=usable)
        sums = shifted.sum(axis=-1)
        products = np.einsum("i...r,j...r->ij...", shifted, shifted)
        scatter = products - sums[:, None] * sums / np.maximum(n, 1)
        return cls(n, np.count_nonzero(finished, axis=-1) - n, pivots[..., 0] + sums / n, scatter)

    @classmethod
    def assemble(cls, shape: Sequence[int], parts: list[tuple[tuple[slice, ...], "Moments"]]) -> "Moments":
        """Join the moments of boxes of cells, which together fill `shape`."""
        whole: dict[str, Any] = {}
        for name, first in vars(parts[0][1]).items():
            whole[name] = np.empty((*first.shape[: first.ndim - len(shape)], *shape), first.dtype)
            for box, part in parts:
                whole[name][(..., *box)] = getattr(part, name)
        return cls(**whole)

    @np.errstate(all="ignore")
    def __add__(self, other: "Moments") -> "Moments":
        """Pool two disjoint sets of replicates: Chan, Golub and LeVeque (1983)."""
        n = self.n + other.n
        mine = np.where(self.n > 0, self.mean, other.mean)
        theirs = np.where(other.n > 0, other.mean, self.mean)
        gap, share = theirs - mine, other.n / np.maximum(n, 1)
        mean = np.where(np.isfinite(gap), mine + gap * share, mine + theirs)
        between = np.where(n > 0, gap[:, None] * gap * self.n * share, 0)
        return Moments(n, self.failed + other.failed, mean, self.scatter + other.scatter + between)

    def counts(self, asked: ArrayLike) -> dict[str, ArrayLike]:
        """Return `n`, `failed` and `pending`, given how many replicates are asked for."""
        return {"n": self.n, "failed": self.failed, "pending": np.subtract(asked, self.n + self.failed)}

    @property
    @np.errstate(all="ignore")
    def covariance(self) -> Floats:
        """The sample covariances, with shape (k, k, *cells). NaN with fewer than two replicates."""
        return self.scatter / np.where(self.n > 1, self.n - 1, np.nan)

    @np.errstate(all="ignore")
    def mcse(self, gradient: Sequence[ArrayLike]) -> Floats:
        """Return the delta-method standard error of a function of the means, given its gradient."""
        slopes = np.stack([np.broadcast_to(slope, self.n.shape) for slope in gradient])
        variance = np.einsum("i...,ij...,j...->...", slopes, self.covariance, slopes)
        return np.sqrt(np.maximum(variance, 0) / self.n)
