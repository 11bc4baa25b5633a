"""A rule applied to one vector of statistics, with its missing and exact rows."""

import inspect
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcframe.errors import InputError, unknown
from mcframe.shrinkage import checks
from mcframe.shrinkage.rows import Rows
from mcframe.shrinkage.rules.table import RULES, Fields, check_options

_ONE_NUMBER = ("penalty", "w")


class RuleFit:
    """What a rule makes of the data. A missing row is NaN in each field, and is not rejected.

    Attributes
    ----------
    reject
        The decisions.
    threshold
        The |y| at which the decision changes: one number, or one for each row if their errors differ.
    n_missing
        The number of rows whose value or standard error is NaN.
    p_value, adjusted
        For `bh` and `bonferroni`: two-sided p-values, and the least alpha that rejects each.
    estimate
        For `oracle`, `lasso` and `ebayes_thresh`: the estimates of the means.
    weight, mean, median
        For `oracle` and `ebayes_thresh`: the probability of a signal, and posterior summaries.
    sd, lower, upper
        For `oracle`: the posterior's standard deviation and its central interval.
    penalty, w
        The penalty that `lasso` used, and the share of signals that `ebayes_thresh` estimated.
    """

    def __init__(self, name: str, rows: Rows, options: dict[str, Any]) -> None:
        self.name, self.n_missing, self._rows = name, rows.n_missing, rows
        self._shown = ", ".join(f"{key}={value!r}" for key, value in options.items() if key != "theta")
        self._equal_errors = np.ndim(rows.sigma) == 0
        if "theta" in options:
            options = options | {"theta": rows.pick(options["theta"])[np.newaxis]}
        sigma = rows.sigma if self._equal_errors else rows.sigma[np.newaxis]
        self._fields: Fields = RULES[name](rows.y[np.newaxis], sigma, **options)

    def __getattr__(self, field: str) -> Any:
        if field.startswith("_"):
            raise AttributeError(field)
        if field not in self._fields:
            raise AttributeError(f"{self.name} gives no {field}; it gives {', '.join(self._fields)}")
        value = np.ravel(self._fields[field].value)
        if field in _ONE_NUMBER or (field == "threshold" and self._equal_errors):
            return float(value[0])
        column = self._rows.spread(field, value)
        setattr(self, field, column)
        return column

    def __dir__(self) -> list[str]:
        return ["name", "n_missing", *self._fields]

    def __getstate__(self) -> dict[str, Any]:
        columns = {field: getattr(self, field) for field in self._fields}
        return vars(self) | columns | {"_fields": dict.fromkeys(self._fields)}

    def __repr__(self) -> str:
        where = f", at |y| above {self.threshold:.4g}" if self._equal_errors else ""
        counted = self._rows.counted(self.reject)
        return f"{self.name}({self._shown}): {counted}{where}\nfields: {', '.join(self._fields)}"


@cache
def _defaults(name: str) -> dict[str, Any]:
    parameters = inspect.signature(RULES[name]).parameters
    return {key: parameter.default for key, parameter in parameters.items() if key not in ("y", "sigma")}


def fit_rule(y: ArrayLike, name: str, *, sigma: ArrayLike = 1.0, **options: Any) -> RuleFit:
    """Apply a rule to statistics y ~ N(theta, sigma²).

    Parameters
    ----------
    y
        The statistics. A NaN is a missing row, which the others are fitted without.
    name
        One of `RULES`.
    sigma
        The standard error: one number, or one for each row. Where it is 0, theta is y, and the row takes no
        part in fitting the others.
    **options
        `p`, `psi`, `estimate` and `level` for `oracle`; `alpha` for `bh` and `bonferroni`; `penalty` for
        `lasso`, with `theta` if it is "oracle"; `a` and `estimate` for `ebayes_thresh`.
    """
    defaults = _defaults(checks.word("rule", name, RULES))
    for key in options.keys() - defaults.keys():
        raise unknown(f"{name} option", key, [*defaults, "sigma"])
    options = defaults | options
    if needed := [key for key, value in options.items() if value is inspect.Parameter.empty]:
        raise InputError(f"{name} needs a value for {' and '.join(needed)}")
    values, theta = checks.observations(y), options.pop("theta", None)
    options = check_options(**options)
    if theta is not None:
        options["theta"] = theta = checks.observations(theta, "theta")
        if theta.size != values.size or (np.isnan(theta) & ~np.isnan(values)).any():
            raise InputError(f"theta must have a value for each of the {values.size} rows of y")
    return RuleFit(name, Rows(values, sigma), options)
