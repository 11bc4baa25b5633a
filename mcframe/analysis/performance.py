"""The standard performance measures of an estimator: Morris, White and Crowther (2019), Table 6."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from mcframe.analysis import stored
from mcframe.analysis.labels import labelled
from mcframe.analysis.moments import Floats, Moments
from mcframe.analysis.stored import Block, Metric, Observed
from mcframe.errors import InputError, unknown
from mcframe.shrinkage.checks import finite, probability
from mcframe.study import marks

_Measures = dict[str, dict[str, ArrayLike]]


@dataclass(frozen=True)
class Estimator:
    """An estimator's replicates, the truth, and its standard errors and intervals if it has them."""

    ds: xr.Dataset
    estimate: Metric
    true: xr.Variable
    se: Metric | None
    ends: tuple[Metric, Metric] | None
    level: float

    @classmethod
    def of(
        cls,
        data: xr.Dataset | pd.DataFrame,
        true: float | str | None = None,
        *,
        estimate: str = "estimate",
        se: str | None = None,
        lower: str | None = None,
        upper: str | None = None,
        level: float = 0.95,
        method: str | None = None,
        replicate: str | None = None,
        by: str | Sequence[str] = (),
    ) -> "Estimator":
        """Find the parts by name. See `performance` for the arguments."""
        is_frame = isinstance(data, pd.DataFrame)
        known = list(map(str, data.columns if is_frame else stored.as_results(data).variables))
        if true is None and "theta" not in known:
            raise InputError("the true value is not stored as theta: give it as `true`, a number or a name")
        true = "theta" if true is None else true
        given = {"estimate": estimate, "se": se, "lower": lower, "upper": upper}
        for name in [*given.values(), true]:
            if isinstance(name, str) and name not in known:
                raise unknown("column" if is_frame else "variable", name, known)
        names = {part: name or part for part, name in given.items() if (name or part) in known}
        if ("lower" in names) != ("upper" in names) and (lower or upper):
            raise InputError("an interval needs both `lower` and `upper`")
        ds = data
        if isinstance(ds, pd.DataFrame):
            columns = [*names.values(), *([true] if isinstance(true, str) else [])]
            ds = _from_frame(ds, columns, method, replicate, [by] if isinstance(by, str) else list(by))
        parts = {part: Metric.of(ds, name) for part, name in names.items()}
        return cls(
            ds,
            parts["estimate"],
            ds[true].variable if isinstance(true, str) else xr.Variable((), finite("true", true)),
            parts.get("se"),
            (parts["lower"], parts["upper"]) if {"lower", "upper"} <= set(parts) else None,
            probability("level", level),
        )

    def errors(self, block: Block) -> tuple[Floats, NDArray[np.bool_]]:
        """Read the estimates less the truth, and which replicates have finished."""
        ([estimates], finished), true = self.estimate.read(block), block.read(self.true)
        waiting = ~np.isnan(estimates) & (marks.state(true) == marks.PENDING)
        return estimates - true, finished & ~waiting

    def intervals(self, block: Block) -> Observed:
        """Read the intervals' ends: a method's own if it gives them, and else estimate ± z se."""
        lower = upper = np.array(np.nan)
        finished = own = np.array(False)
        if self.ends:
            ([lower], finished), ([upper], also_finished) = (end.read(block) for end in self.ends)
            finished, own = finished & also_finished, block.read(self.ends[0].requested) > 0
        if self.se:
            ([centre], has_centre), ([se], has_se) = self.estimate.read(block), self.se.read(block)
            reach = ndtri(0.5 + self.level / 2) * se
            lower, upper = np.where(own, lower, centre - reach), np.where(own, upper, centre + reach)
            finished = np.where(own, finished, has_centre & has_se)
        return [lower, upper], finished & self.errors(block)[1]

    def asked(self, *parts: Metric | None) -> Floats:
        """Count the replicates in which the estimate and any of `parts` are asked for."""
        others = np.max([part.asked(self.ds) for part in parts if part], axis=0)
        return np.minimum(self.estimate.asked(self.ds), others)


def performance(
    data: xr.Dataset | pd.DataFrame,
    true: float | str | None = None,
    *,
    reference: str | None = None,
    **names: str | float | Sequence[str] | None,
) -> xr.Dataset:
    """Measure an estimator of one number, as in Morris, White and Crowther (2019), Table 6.

    Parameters
    ----------
    data
        A study's results, or a DataFrame with a row for each replicate of each method.
    true
        The true value, or the name of the variable, factor or column that holds it; `theta` by default.
    reference
        The method that `relative_precision` is measured against. Without one, that measure is left out.
    estimate, se, lower, upper : str
        The variables or columns that hold these, if they have other names. Only the estimate is needed.
    level : float
        A method with no `lower` and `upper` gets the normal interval at this level, 0.95 by default.
    method, replicate : str
        For a DataFrame: the columns of labels and of data set numbers, if they have other names.
    by : str or list of str
        For a DataFrame: the columns of factors.

    Returns
    -------
    xarray.Dataset
        As from `summarize`, for the metrics `bias`, `empirical_se`, `mse`, `relative_precision` (percent
        gained), `model_se`, `relative_error` (of the model SE, in percent), `coverage` and `power` (the
        share of intervals that exclude 0). The MCSEs of `empirical_se`, `relative_precision` and
        `relative_error` assume that the estimates are about normal.
    """
    if reference is not None and isinstance(data, pd.DataFrame):
        names["replicate"] = names.get("replicate") or "replicate"  # the pairing must be stated
    estimator = Estimator.of(data, true, **names)  # type: ignore[arg-type]
    with np.errstate(all="ignore"):
        measures = _of_estimates(estimator)
        if reference is not None:
            measures |= _relative_precision(estimator, reference)
        if estimator.se:
            measures |= _of_standard_errors(estimator, estimator.se)
        if estimator.se or estimator.ends:
            measures |= _of_intervals(estimator)
    return labelled(estimator.ds, list(measures), list(measures.values()))


def _rows(moments: Moments, asked: ArrayLike, **measures: tuple[ArrayLike, ArrayLike]) -> _Measures:
    counts = moments.counts(asked)
    return {name: {"estimate": value, "mcse": mcse} | counts for name, (value, mcse) in measures.items()}


def _of_estimates(estimator: Estimator) -> _Measures:
    def observe(block: Block) -> Observed:
        errors, finished = estimator.errors(block)
        return [errors, errors**2], finished

    moments = stored.gather(estimator.ds, estimator.estimate.values, observe)
    spread = np.sqrt(moments.covariance[0, 0])
    return _rows(
        moments,
        estimator.asked(estimator.estimate),
        bias=(moments.mean[0], moments.mcse([1, 0])),
        empirical_se=(spread, spread / np.sqrt(2 * (moments.n - 1))),
        mse=(moments.mean[1], moments.mcse([0, 1])),
    )


def _relative_precision(estimator: Estimator, reference: str) -> _Measures:
    position = stored.position(estimator.ds, reference)

    def observe(block: Block) -> Observed:
        ours, finished = estimator.errors(block)
        theirs, also_finished = estimator.errors(
            Block(block.slices | {"method": slice(position, position + 1)})
        )
        return [ours, theirs], finished & also_finished

    moments = stored.gather(estimator.ds, estimator.estimate.values, observe)
    (ours, shared), (_, theirs) = moments.covariance
    unexplained = np.maximum(1 - shared**2 / (ours * theirs), 0)
    freedom = np.where(moments.n > 2, moments.n - 2, np.nan)  # of a correlation; Table 6 rounds it to n − 1
    gain = 100 * (theirs / ours - 1), 200 * theirs / ours * np.sqrt(unexplained / freedom)
    asked = estimator.asked(estimator.estimate)
    return _rows(moments, np.minimum(asked, asked[position]), relative_precision=gain)


def _of_standard_errors(estimator: Estimator, se: Metric) -> _Measures:
    def observe(block: Block) -> Observed:
        (errors, finished), ([reported], also_finished) = estimator.errors(block), se.read(block)
        return [errors, reported**2], finished & also_finished

    moments = stored.gather(estimator.ds, estimator.estimate.values, observe)
    model_se = np.sqrt(moments.mean[1])
    noise = moments.mcse([0, 1]) / (2 * model_se)
    ratio = model_se / np.sqrt(moments.covariance[0, 0])
    ratio_noise = ratio * np.sqrt((noise / model_se) ** 2 + 1 / (2 * (moments.n - 1)))
    measures = {"model_se": (model_se, noise), "relative_error": (100 * (ratio - 1), 100 * ratio_noise)}
    return _rows(moments, estimator.asked(se), **measures)


def _of_intervals(estimator: Estimator) -> _Measures:
    def observe(block: Block) -> Observed:
        ([lower, upper], finished), true = estimator.intervals(block), block.read(estimator.true)
        gaps = np.where(np.isnan(lower) | np.isnan(upper) | np.isnan(true), np.nan, 0)
        return [gaps + ((lower <= true) & (true <= upper)), gaps + ((lower > 0) | (upper < 0))], finished

    moments = stored.gather(estimator.ds, estimator.estimate.values, observe)
    coverage, power = ((share, np.sqrt(share * (1 - share) / moments.n)) for share in moments.mean)
    asked = estimator.asked(estimator.se, *(estimator.ends or ()))
    return _rows(moments, asked, coverage=coverage, power=power)


def _from_frame(
    frame: pd.DataFrame, columns: list[str], method: str | None, replicate: str | None, by: list[str]
) -> xr.Dataset:
    """Arrange a long table as a study's results. NaN counts as failed; a row that is absent, as pending."""
    for name in [method, replicate, *by]:
        if name is not None and name not in frame.columns:
            raise unknown("column", name, map(str, frame.columns))
    method, replicate = method or "method", replicate or "replicate"
    keys = pd.DataFrame(
        {"method": frame[method].astype(str) if method in frame else "estimator"}, frame.index
    )
    keys = keys.assign(**{name: frame[name] for name in by}).reset_index(drop=True)
    if frame.empty or keys.isna().any(axis=None) or (replicate in frame and frame[replicate].isna().any()):
        raise InputError(
            "every row needs its method, factors and replicate, and there must be at least one row"
        )
    if replicate in frame:  # numbered within each cell, so that numbers may run on from one cell to the next
        numbers = pd.Series(pd.factorize(frame[replicate])[0])
        keys["replicate"] = (
            numbers.groupby([keys[name] for name in by] or np.zeros(len(keys))).rank("dense") - 1
        )
    else:
        keys["replicate"] = keys.groupby(list(keys.columns), observed=True).cumcount()
    if keys.duplicated().any():
        raise InputError(
            f"rows share a method and a {replicate}: name the columns that tell them apart in `by`"
        )
    codes, levels = zip(*(pd.factorize(keys[key], sort=key != "method") for key in keys), strict=True)
    dims, shape = list(keys.columns), [len(level) for level in levels]
    requested = np.zeros(shape[:-1], dtype=int)
    np.maximum.at(requested, codes[:-1], codes[-1] + 1)
    coords = {dim: np.asarray(level) for dim, level in zip(dims, levels, strict=True)}
    ds = xr.Dataset(coords=coords | {"requested": (dims[:-1], requested)})
    for name in [name for name in columns if name not in by]:
        try:
            values = frame[name].to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"column {name!r} must hold numbers: {error}") from None
        array = np.full(shape, np.nan)
        array[codes] = np.where(np.isnan(values), marks.mark(marks.RETURNED_NAN), values)
        given = ~np.isnan(array).reshape(shape[0], -1).all(axis=1) | (name == columns[0])
        ds[name] = xr.Variable(dims, array, {"methods": coords["method"][given].tolist()})
    return ds
