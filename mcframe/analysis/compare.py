"""Paired comparison of methods, which all saw the same data."""

from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcframe.analysis import stored
from mcframe.analysis.labels import labelled
from mcframe.analysis.stored import Block, Metric, Observed
from mcframe.analysis.summary import chain_counts
from mcframe.errors import InputError


def compare(
    ds: xr.Dataset | xr.DataArray,
    method: str | Sequence[str] | None,
    baseline: str,
    metrics: str | Iterable[str] | None = None,
) -> xr.Dataset:
    """Set a method against a baseline, over the replicates that both have.

    Parameters
    ----------
    ds
        A study's results, finished or not, or a selection from them.
    method
        A label, a list of labels, or None for every method but the baseline.
    baseline
        The label to compare with.
    metrics
        The metrics to compare; all of them by default.

    Returns
    -------
    xarray.Dataset
        Over `metric` and the factors, and over `method` unless one label was given: the `difference`
        (method less baseline) and the `ratio` of their means, with `difference_mcse` and `ratio_mcse` by
        the delta method. `n` counts the pairs, and `failed` those in which either failed or gave NaN.
        The ratio is NaN where the baseline's mean is 0.
    """
    ds = stored.as_results(ds)
    names, theirs = stored.metric_names(ds, metrics), ds.isel(method=stored.position(ds, baseline))
    if method is None:
        method = [label for label in ds["method"].values.tolist() if label != baseline]
    if not len(method):
        raise InputError(f"there is no method to compare with {baseline!r}")
    if isinstance(method, str):
        ours = ds.isel(method=stored.position(ds, method))
    else:
        ours = ds.isel(method=[stored.position(ds, label) for label in dict.fromkeys(method)])
    chains = {
        name: np.maximum(count, chain_counts(theirs)[name]) for name, count in chain_counts(ours).items()
    }
    rows = [_paired(ours, Metric.of(ours, name), Metric.of(theirs, name)) | chains for name in names]
    return labelled(ours, names, rows).assign_attrs(baseline=baseline)


@np.errstate(all="ignore")
def _paired(ds: xr.Dataset, ours: Metric, theirs: Metric) -> dict[str, ArrayLike]:
    def both(block: Block) -> Observed:
        (left, left_finished), (right, right_finished) = ours.read(block), theirs.read(block)
        return left + right, left_finished & right_finished

    moments = stored.gather(ds, ours.values, both)
    our_means, their_means = np.split(moments.mean, 2)
    (a, a_slopes), (b, b_slopes) = ours.mean(our_means), theirs.mean(their_means)
    ratio = np.where(b == 0, np.nan, a / b)
    return {
        "difference": a - b,
        "difference_mcse": moments.mcse([*a_slopes, *(-slope for slope in b_slopes)]),
        "ratio": ratio,
        "ratio_mcse": moments.mcse([*a_slopes, *(-ratio * slope for slope in b_slopes)]) / np.abs(b),
    } | moments.counts(np.minimum(ours.asked(ds), theirs.asked(ds)))
