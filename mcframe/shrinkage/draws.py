"""Joint draws from a posterior, whether independent or from Markov chains."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, repr=False, eq=False)
class Draws:
    """Joint draws, one a row. Chains follow one another, and the first ones may be longer by a draw.

    Attributes
    ----------
    theta
        The means, of shape (draws, m).
    tau
        The prior's global parameter, of shape (draws,).
    sigma
        The noise's standard deviation, of shape (draws,).
    chains
        The number of chains.
    """

    theta: NDArray[np.float64]
    tau: NDArray[np.float64]
    sigma: NDArray[np.float64]
    chains: int = 1

    def __len__(self) -> int:
        return len(self.theta)

    def __repr__(self) -> str:
        return f"Draws(draws={len(self)}, m={self.theta.shape[1]}, chains={self.chains}: theta, tau, sigma)"

    def to_arviz(self) -> Any:
        """Return ArviZ's format: an `xarray.DataTree` with a `posterior` group, chains cut to one length."""
        xarray = import_module("xarray")  # on demand: the rest of this package needs only arrays
        length = len(self) // self.chains

        def by_chain(values: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.stack([chain[:length] for chain in np.array_split(values, self.chains)])

        posterior = xarray.Dataset(
            {
                "theta": (("chain", "draw", "coordinate"), by_chain(self.theta)),
                "tau": (("chain", "draw"), by_chain(self.tau)),
                "sigma": (("chain", "draw"), by_chain(self.sigma)),
            }
        )
        labels = {name: np.arange(size) for name, size in posterior.sizes.items()}
        return xarray.DataTree.from_dict({"posterior": posterior.assign_coords(labels)})
