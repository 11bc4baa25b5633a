"""Each metric's mean with its Monte Carlo standard error."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from mcframe.analysis import stored
from mcframe.analysis.labels import labelled
from mcframe.analysis.stored import Block, Metric, Observed

MOST_RHAT, LEAST_ESS = 1.05, 100
"""A chain counts as converged if its worst parameter is within both limits."""


def summarize(ds: xr.Dataset | xr.DataArray, metrics: str | Iterable[str] | None = None) -> xr.Dataset:
    """Average each metric over the replicates, in one pass and in bounded memory.

    A pooled metric, such as `type1`, is the sum of its events over the sum of its trials, with the
    delta method's standard error.

    Parameters
    ----------
    ds
        A study's results, finished or not, or a selection from them.
    metrics
        The metrics to summarise; all of them by default.

    Returns
    -------
    xarray.Dataset
        Over `metric`, `method` and the factors: `estimate`, its Monte Carlo standard error `mcse`, the
        number `n` of replicates in it, and the number that `failed` or gave NaN. The coordinate `pending`
        counts those still to come, and `unconverged` those whose Markov chain has not converged. A factor
        with one of these names gets the prefix `factor_`.
    """
    ds = stored.as_results(ds)
    names = stored.metric_names(ds, metrics)
    chains = chain_counts(ds)
    return labelled(ds, names, [_summary(ds, Metric.of(ds, name)) | chains for name in names])


def as_summary(found: xr.Dataset | xr.DataArray, metrics: str | None = None) -> xr.Dataset:
    """Summarise `found`, unless it is a summary already."""
    is_summary = isinstance(found, xr.Dataset) and "replicate" not in found.dims
    return found if is_summary else summarize(found, metrics)  # type: ignore[return-value]


def _summary(ds: xr.Dataset, metric: Metric) -> dict[str, ArrayLike]:
    moments = stored.gather(ds, metric.values, metric.read)
    estimate, gradient = metric.mean(moments.mean)
    return {"estimate": estimate, "mcse": moments.mcse(gradient)} | moments.counts(metric.asked(ds))


def chain_counts(ds: xr.Dataset) -> dict[str, NDArray[np.int64]]:
    """Count as `unconverged` each cell's replicates that are out of the limits, if `ds` has diagnostics."""
    if not {"rhat", "ess"} <= set(ds.data_vars):
        return {}
    rhat, ess = Metric.of(ds, "rhat"), Metric.of(ds, "ess")

    def unconverged(block: Block) -> Observed:
        ([rhats], finished), ([sizes], also_finished) = rhat.read(block), ess.read(block)
        return [rhats], finished & also_finished & ((rhats > MOST_RHAT) | (sizes < LEAST_ESS))

    moments = stored.gather(ds, rhat.values, unconverged)
    return {"unconverged": moments.n + moments.failed}
