"""The posteriors of a batch of replicates, each a finite mixture over the global parameter and sigma."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.errors import InputError
from mcframe.shrinkage.arrays import kernel_input
from mcframe.shrinkage.family import Array, Search, Treatment
from mcframe.shrinkage.hyperpriors import Hyperprior, Maximised
from mcframe.shrinkage.prior import Prior
from mcframe.shrinkage.quadrature import (
    cells,
    jeffreys,
    lattice,
    likelihood,
    local,
    quantiles,
    summaries,
    walk,
)
from mcframe.shrinkage.quadrature.callback import serve
from mcframe.shrinkage.quadrature.likelihood import END, ESTIMATE, EVIDENCE, LARGEST, SCALE, SHARE, X
from mcframe.shrinkage.quadrature.table import FILL, Table, table

_FEW = 60  # with fewer observations, a moment of sigma reaches beyond the posterior's own nodes
NO_MOMENTS = likelihood.new_moments(0)


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.work, self.buffer = likelihood.new_work(), summaries.new_buffer()
        self.sigmas = jeffreys.new_sigmas()


_scratch = _Scratch()


class Mixture:
    """Posteriors given y[r, i] ~ N(theta[r, i], (sigma[r] se[r, i])²). Summaries are computed when asked for.

    Parameters
    ----------
    treatment
        What becomes of the prior's global parameter.
    sigma
        One for each replicate, or None for Jeffreys' prior.
    se
        None stands for 1.
    moments
        From `likelihood.new_moments`, to share the reduced data with other priors.

    Attributes
    ----------
    components, results
        As in `likelihood`.
    """

    def __init__(
        self,
        prior: Prior,
        treatment: Treatment,
        y: Array,
        sigma: Array | None,
        se: Array | None = None,
        moments: Array = NO_MOMENTS,
    ) -> None:
        self.prior, self.treatment, self.y, self.se = prior, treatment, kernel_input(y), se
        self.known_sigma, self.jeffreys = sigma, sigma is None
        scales = np.ones(len(y)) if sigma is None else 1 / sigma
        self._batch = likelihood.Batch(self.y, scales, moments, self._tabulated())
        self.hyperprior: Hyperprior
        if isinstance(treatment, Search):
            self.hyperprior, self.fixed = Maximised(), math.nan
        elif isinstance(treatment, Hyperprior):
            self.hyperprior, self.fixed = treatment, math.nan
        else:  # with a prior on the number of signals, the table is of the slab alone
            self.hyperprior, self.fixed = Hyperprior(), treatment if isinstance(treatment, float) else 1.0
        self.components, self.results = self._fit()
        if math.isnan(self.results[:, EVIDENCE].sum()):
            raise self._refusal()

    @property
    def table(self) -> Table:
        return table(self.prior.family, self.prior.shape, self.hyperprior)

    def _tabulated(self) -> bool:
        return self.se is None

    def _fit(self, power: float = 0.0) -> tuple[Array, Array]:
        """Return components and results, for the posterior weighed by sigma to the `power`."""
        if not isinstance(self.treatment, Search):
            if self.jeffreys:
                return self._run(jeffreys.integrate, (_scratch.sigmas, self.fixed, power))
            return self._run(likelihood.known_sigma, self.fixed)
        if not self.jeffreys:
            return self._run(
                likelihood.maximised, (self.treatment.lower, self.treatment.upper, self.treatment.collapses)
            )
        parts = [self.given(r, x, power) for r, x in enumerate(self.maximisers)]
        results = np.concatenate([part[1] for part in parts])
        results[:, END] = results[:, END].cumsum()
        return np.concatenate([part[0] for part in parts]), results

    def given(self, r: int, x: float, power: float = 0.0) -> tuple[Array, Array]:
        """Like `_fit`, for one replicate under Jeffreys' prior, with the global parameter held at x."""
        return self._run(jeffreys.integrate, (_scratch.sigmas, float(x), power), r, r + 1)

    @cached_property
    def maximisers(self) -> Array:
        """The x of each replicate, if it is estimated."""
        if not self.jeffreys:
            return self.results[:, ESTIMATE]
        search, found = self.treatment, np.empty(len(self.y))
        assert isinstance(search, Search)

        def evidence(r: int, x: float, floor: float = 0.0) -> float:
            return self.given(r, x)[1][0, EVIDENCE]

        for r in range(len(found)):
            bounds = search.lower, min(search.upper, 16.0)  # further out, the likelihood is flat
            _, x, best = walk.maximise.py_func(evidence, r, np.empty((4, walk.NODES)), *bounds, 1 / 32)
            found[r] = -math.inf if search.collapses and best < evidence(r, -math.inf) + 1e-6 else x
        return found

    def _run(self, kernel: Any, setting: Any, start: int = 0, stop: int | None = None) -> tuple[Array, Array]:
        batch = self._batch if stop is None else self._batch._replace(y=self.y[:stop])
        results, work, parts = np.empty((len(batch.y), 4)), _scratch.work, []
        results[start:] = np.nan
        r, end = start, 0
        while r < len(results):
            first, r = r, self._call(kernel, work, batch, setting, results, r)
            parts.append(work.components[: int(results[r - 1, END])].copy())
            if end:
                results[first:r, END] += end
            end += len(parts[-1])
        return parts[0] if len(parts) == 1 else np.concatenate(parts), results[start:]

    def _call(self, kernel: Any, *arguments: Any) -> Any:
        """Run a kernel whose first argument is the table's rows, and answer its questions."""
        rows, fill = (own := self.table).rows, own.fill
        select: Any = None

        def server(r: int, row: int, blocks: int, scale: float) -> float:
            nonlocal select
            if r == FILL:
                fill(row, blocks)
                return 0.0
            select = select or lru_cache(16)(self._in_blocks)
            return self._log_likelihood(r, float(rows.keys[row, 0]), select(r, blocks, scale), scale)

        return serve(server, rows.answer, kernel, rows, *arguments)

    def _in_blocks(self, r: int, blocks: int, scale: float) -> Any:
        """Return the index of a replicate's observations that lie in `blocks`."""
        if not self._batch.tabulated:
            return slice(None)
        z, edges = np.abs(self.y[r]) * scale, cells.EDGES[:: cells.BLOCK]
        near = np.flatnonzero(z >= edges[(blocks & -blocks).bit_length() - 1])
        return near[blocks >> (np.searchsorted(edges, z[near], "right") - 1) & 1 == 1]

    def _log_likelihood(self, r: int, x: float, index: Any, scale: float) -> float:
        return self._exact(r, x, index, scale)[local.LOG_MARGINAL].sum()

    def _exact(self, r: int, x: float, index: Any, scale: float) -> Array:
        z = self.y[r, index] * scale
        return (
            self.table.exact(x, z)
            if self.se is None
            else lattice.summarize(self.table, x, z, self.se[r, index])
        )

    def _refusal(self) -> InputError:
        r = int(np.isnan(self.results[:, EVIDENCE]).argmax())
        if not math.isfinite(self.results[r, LARGEST]):
            return InputError(f"{self.prior.family.name} needs finite data, but y holds NaN or infinity")
        if self.known_sigma is not None:
            if self.results[r, LARGEST] / self.known_sigma[r] > likelihood.LARGEST_Z:
                return InputError(f"|y| / sigma must be at most {likelihood.LARGEST_Z:g}")
            return InputError(
                f"the integral over the global parameter of {self.prior} does not converge here"
            )
        if zeros := np.count_nonzero(self.y[r] == 0):
            data = "all zeros" if zeros == self.y.shape[1] else f"{zeros} exact zeros among {self.y.shape[1]}"
            return InputError(
                f'with sigma = "jeffreys", {data} leave no proper posterior: give sigma a value'
            )
        return InputError('with sigma = "jeffreys", the integral does not converge here: give sigma a value')

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        """Where each replicate's components start, and where the last ones end."""
        return np.concatenate([[0], self.results[:, END]]).astype(np.intp)

    def of(self, r: int) -> Array:
        """Return a replicate's components. An estimate of x replaces the nodes that interpolate to it."""
        own = self.components[self.starts[r] : self.starts[r + 1]]
        if isinstance(self.treatment, Search) and not self.jeffreys:
            return np.array([[self.maximisers[r], own[0, SCALE], 1.0]])
        return own

    def _average(self, summary: int, components: Array, results: Array, y: Array) -> tuple[Array, bool]:
        """Average a summary from the table, with NaN where that is not exact enough; say if there is none."""
        if self.se is not None:
            return np.full(y.shape, np.nan), False
        out = np.zeros(y.shape)
        return out, self._call(summaries.average, components, results, y, summary, _scratch.buffer, out)

    def _completed(self, out: Array, complete: bool, direct: Callable[[int, Any], Array]) -> Array:
        if not complete:
            for r in np.flatnonzero(np.isnan(out).any(axis=1)).tolist():
                index = np.flatnonzero(np.isnan(out[r]))
                out[r, index] = direct(r, index)
        return out

    def _direct(self, r: int, index: Any, components: Array) -> Array:
        """Return the mean of each summary by direct quadrature, and then the variance of the shrinkage."""
        components = components[np.argsort(-components[:, SHARE])]
        first = self._exact(r, components[0, X], index, components[0, SCALE])
        total = np.zeros((5, first.shape[1]))
        for x, scale, share in components[1:]:
            gaps = self._exact(r, x, index, scale) - first
            gaps[local.SHRINKAGE, np.abs(gaps[local.SHRINKAGE]) < summaries.ROUNDING] = 0
            total[:4] += share * gaps
            total[4] += share * gaps[local.SHRINKAGE] ** 2
        total[4] -= total[local.SHRINKAGE] ** 2
        total[:4] += first
        return total

    @cached_property
    def _all_direct(self) -> Array:
        return np.stack([self._direct(r, slice(None), self.of(r)) for r in range(len(self.y))], axis=1)

    def _summary(self, summary: int) -> Array:
        if self.se is not None:
            return self._all_direct[summary].copy()
        return self._completed(
            *self._average(summary, self.components, self.results, self.y),
            lambda r, index: self._direct(r, index, self.of(r))[summary],
        )

    @cached_property
    def weight(self) -> Array:
        weight = self._summary(local.WEIGHT)
        return np.minimum(np.maximum(weight, 0.0, out=weight), 1.0, out=weight)

    @cached_property
    def mean(self) -> Array:
        mean = self._summary(local.SHRINKAGE)
        return np.multiply(mean, self.y, out=mean)

    def _by_variance(self) -> tuple[Array, Array, Array]:
        """Return components and results of the posterior weighed by sigma², and the root of sigma²'s mean."""
        if self.known_sigma is not None:
            return self.components, self.results, self.known_sigma
        if self.y.shape[1] < _FEW:
            components, results = self._fit(2.0)
            return components, results, np.exp((results[:, EVIDENCE] - self.results[:, EVIDENCE]) / 2)
        components, counts = self.components.copy(), np.diff(self.starts)
        components[:, SHARE] /= (components[:, SCALE] * np.repeat(self.sigma, counts)) ** 2
        totals = np.add.reduceat(components[:, SHARE], self.starts[:-1])
        components[:, SHARE] /= np.repeat(totals, counts)
        return components, self.results, self.sigma * np.sqrt(totals)

    @cached_property
    def sd(self) -> Array:
        if self.jeffreys and self.y.shape[1] <= 2:
            return np.full(self.y.shape, np.inf)
        components, results, sigma = self._by_variance()
        within, between = self._within(components, results), self._between()
        return np.hypot(
            sigma[:, None] * np.sqrt(np.maximum(within, 0)), self.y * np.sqrt(np.maximum(between, 0))
        )

    def _within(self, components: Array, results: Array) -> Array:
        if not self.jeffreys:
            return self._summary(local.VARIANCE)
        starts = np.concatenate([[0], results[:, END]]).astype(np.intp)
        return self._completed(
            *self._average(local.VARIANCE, components, results, self.y),
            lambda r, index: self._direct(r, index, components[starts[r] : starts[r + 1]])[local.VARIANCE],
        )

    def _between(self) -> Array:
        if self.se is not None:
            return self._all_direct[4]
        between = np.zeros(self.y.shape)
        if not self.jeffreys and not isinstance(self.treatment, Hyperprior):
            return between
        shrinkage, complete = self._average(local.SHRINKAGE, self.components, self.results, self.y)
        self._call(summaries.spread, self.components, self.results, self.y, shrinkage, between)
        between[np.isnan(shrinkage)] = np.nan
        return self._completed(between, complete, lambda r, index: self._direct(r, index, self.of(r))[4])

    @cached_property
    def reject(self) -> NDArray[np.bool_]:
        if self.se is not None:
            return self.weight > 0.5
        cuts, reject = np.empty(len(self.y)), np.empty(self.y.shape, dtype=bool)
        self._call(summaries.decide, self.components, self.results, self.y, _scratch.buffer, cuts, reject)
        if math.isnan(cuts.sum()):
            undecided = np.isnan(cuts)
            reject[undecided] = self.weight[undecided] > 0.5
        return reject

    def _expect(self, values: Array) -> Array:
        return np.add.reduceat(values * self.components[:, SHARE], self.starts[:-1])

    @cached_property
    def tau(self) -> Array:
        """The global parameter's value, estimate or mean; geometric where the mean may be infinite."""
        if isinstance(self.treatment, Search):
            return self.hyperprior.value(self.maximisers)
        if not math.isnan(self.fixed):
            return np.full(len(self.y), self.fixed)
        values = self.hyperprior.value(self.components[:, X])
        if self.jeffreys or not self.hyperprior.has_mean:
            return np.sign(values[0]) * np.exp(self._expect(np.log(np.abs(values))))
        return self._expect(values)

    @cached_property
    def sigma(self) -> Array:
        """The value of sigma, or its posterior mean."""
        if self.known_sigma is not None:
            return self.known_sigma
        if self.y.shape[1] == 1:
            return np.full(len(self.y), np.inf)
        if self.y.shape[1] < _FEW:
            return np.exp(self._fit(1.0)[1][:, EVIDENCE] - self.results[:, EVIDENCE])
        return self._expect(1 / self.components[:, SCALE])

    @property
    def log_marginal(self) -> Array:
        return self.results[:, EVIDENCE]

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        """Return each coordinate's quantiles, as (probability, replicate, coordinate)."""
        return np.stack([quantiles.of_replicate(self, r, probabilities) for r in range(len(self.y))], axis=1)

    def inclusion(self, r: int, scale: float) -> Array | None:
        """Return each probability of a signal given sigma, if the components leave that out."""
        return None
