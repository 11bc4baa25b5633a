"""The posteriors of the global parameter and of sigma, as continuous distributions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcframe.errors import InputError
from mcframe.shrinkage.family import Array

_FINE = 64


class Marginal:
    """The posterior of one parameter.

    Attributes
    ----------
    values, probabilities
        A fine lattice, in rising order, and its masses. Sums over them are posterior expectations.
    """

    def __init__(
        self, nodes: Array, masses: Array, to_value: Callable[[Any], Any], is_continuous: bool
    ) -> None:
        self.nodes, self.probabilities = nodes, masses / masses.sum()
        self.values: Array = to_value(nodes)
        self._to_value, self._is_continuous = to_value, is_continuous

    @classmethod
    def discrete(
        cls, values: ArrayLike, masses: ArrayLike = 1.0, to_value: Callable[[Any], Any] = np.asarray
    ) -> "Marginal":
        nodes = np.atleast_1d(np.asarray(values, dtype=float))
        return cls(nodes, np.broadcast_to(masses, nodes.shape), to_value, False)

    @classmethod
    def smooth(cls, nodes: Array, masses: Array, to_value: Callable[[Any], Any]) -> "Marginal":
        """Interpolate the log of a trapezoid rule's masses, over each run of neighbouring nodes."""
        from scipy.interpolate import make_interp_spline

        order = np.argsort(nodes)
        nodes, logs = nodes[order], np.log(masses[order])
        if nodes.size == 1:
            return cls.discrete(nodes, 1.0, to_value)
        step = np.diff(nodes).min()
        fine, heights = [], []
        for run in np.split(np.arange(nodes.size), np.flatnonzero(np.diff(nodes) > 1.5 * step) + 1):
            if run.size > 1:
                fine.append(nodes[run[0]] + np.arange((run.size - 1) * _FINE + 1) * (step / _FINE))
                heights.append(
                    make_interp_spline(nodes[run], logs[run], k=5 if run.size > 5 else 1)(fine[-1])
                )
        return cls(np.concatenate(fine), np.exp(np.concatenate(heights)), to_value, True)

    @classmethod
    def mixed(cls, parts: Sequence["Marginal"], shares: Array) -> "Marginal":
        """Average distributions on one coordinate."""
        if not parts[0]._is_continuous:
            return cls(
                parts[0].nodes, shares @ [part.probabilities for part in parts], parts[0]._to_value, False
            )
        low, high = min(part.nodes[0] for part in parts), max(part.nodes[-1] for part in parts)
        step = max(min(np.diff(part.nodes).min() for part in parts), (high - low) / 2**15)
        edges = np.arange(low - step / 2, high + step, step)
        below = sum(
            share * np.interp(edges, part.nodes, part._below(), 0, 1)
            for part, share in zip(parts, shares, strict=True)
        )
        return cls(edges[:-1] + step / 2, np.maximum(np.diff(below), 0), parts[0]._to_value, True)

    def _below(self) -> Array:
        return self.probabilities.cumsum() - self.probabilities / 2

    def quantile(self, probability: ArrayLike) -> Any:
        """Return the value below which the parameter lies with this probability, or these."""
        probability = np.asarray(probability, dtype=float)
        if not ((probability >= 0) & (probability <= 1)).all():
            raise InputError("a probability must be from 0 to 1")
        if self._is_continuous:
            return self._to_value(np.interp(probability, self._below(), self.nodes))[()]
        return self.values[pick(self.probabilities, probability)]

    def coarse(self, in_a_step: int) -> tuple[Array, Array]:
        """Return a lattice with this many nodes to each of the original ones, and its masses."""
        every = slice(None, None, _FINE // in_a_step if self._is_continuous else 1)
        return self.nodes[every], self.probabilities[every] / self.probabilities[every].sum()

    def __repr__(self) -> str:
        low, median, high = self.quantile([0.025, 0.5, 0.975])
        return (
            f"{median:.4g}" if low == high else f"{median:.4g} (median; 95% interval {low:.3g} to {high:.3g})"
        )


def pick(masses: Array, uniforms: Any) -> Any:
    """Invert a discrete distribution function."""
    return np.minimum(np.searchsorted(masses.cumsum(), uniforms), masses.size - 1)
