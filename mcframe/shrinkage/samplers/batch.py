"""Markov chains for a batch of replicates, with the fields that quadrature gives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcframe.errors import InputError
from mcframe.shrinkage.draws import Draws
from mcframe.shrinkage.family import Array, Search
from mcframe.shrinkage.hyperpriors import SMALLEST
from mcframe.shrinkage.prior import Prior
from mcframe.shrinkage.quadrature.mixture import Mixture
from mcframe.shrinkage.samplers.chains import SAMPLED, ChainResult, chain_lengths, run_chains


def check(prior: Prior, chain: Mapping[str, Any]) -> None:
    """Refuse a prior that has no sampler, and bad lengths."""
    if prior.family.name not in SAMPLED or not prior.family.density.__module__.startswith("mcframe."):
        raise InputError(f'{prior.family.name} has no sampler; engine = "gibbs" is for: {", ".join(SAMPLED)}')
    chain_lengths(**chain)


class Chains:
    """The arguments are those of `Mixture`. Draws are kept only when asked for, by running a chain again."""

    def __init__(
        self,
        prior: Prior,
        chain: Mapping[str, Any],
        y: Array,
        unit: Array | None,
        se: Array | None,
        rngs: Sequence[Any],
    ) -> None:
        if not np.isfinite(y).all():
            raise InputError(f"{prior.family.name} needs finite data, but y holds NaN or infinity")
        self._prior, self._chain, self._y, self._se = prior, chain, y, se
        self._jeffreys, self._unit = unit is None, np.ones(len(y)) if unit is None else unit
        self._seeds = [np.random.default_rng(rngs[r]).integers(2**63, size=4) for r in range(len(y))]
        treatment = prior.treatment(y.shape[1])
        self._estimates = (
            Mixture(prior, treatment, y, unit, se).tau if isinstance(treatment, Search) else None
        )
        results = [self._run(r, keep=False) for r in range(len(y))]

        def gather(field: str) -> Array:
            return np.array([getattr(result, field) for result in results])

        self.weight, self.tau, self.ess, self.rhat = map(gather, ("weight", "tau", "ess", "rhat"))
        self.mean, self.sd = (gather(field) * self._unit[:, None] for field in ("mean", "sd"))
        self.sigma, self.reject = gather("sigma") * self._unit, self.weight > 0.5

    def _run(self, r: int, keep: bool) -> ChainResult:
        options = self._prior.options()
        if self._estimates is not None:
            options["tau"] = max(self._estimates[r], SMALLEST)
        return run_chains(
            self._y[r] / self._unit[r],
            self._prior.family.name,
            options,
            se=None if self._se is None else self._se[r],
            jeffreys=self._jeffreys,
            rng=self._seeds[r],
            keep=keep,
            **self._chain,
        )

    def draws(self, r: int) -> Draws:
        """Return the chains that a replicate's estimates came from."""
        draws = self._run(r, keep=True).draws
        assert draws is not None
        draws.theta[:] *= self._unit[r]
        draws.sigma[:] *= self._unit[r]
        return draws

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        """Return each coordinate's quantiles, as (probability, replicate, coordinate)."""
        each = (
            np.quantile(self.draws(r).theta, probabilities, axis=0, overwrite_input=True)
            for r in range(len(self._y))
        )
        return np.stack(list(each), axis=1)
