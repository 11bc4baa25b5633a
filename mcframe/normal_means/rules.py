"""The oracle, tests on p-values and thresholding rules, as methods of a study."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mcframe.contract import Lazy, batch
from mcframe.errors import InputError
from mcframe.normal_means import shapes
from mcframe.shrinkage import checks
from mcframe.shrinkage.rules import table
from mcframe.shrinkage.rules.table import ALPHA, LEVEL, SLAB_RATE, Fields, check_options

Estimate = Literal["mean", "median"]

_SCORED = {name: name for name in ("reject", "weight", "estimate", "lower", "upper")} | {"se": "sd"}


def _apply(
    rule: Callable[..., Fields], y: ArrayLike, sigma: Any, theta: Any = None, **options: Any
) -> Fields:
    """Run `rule` on each replicate's values, and give the fields that metrics score the shape of `y`."""
    shape, rows = np.shape(y), shapes.as_rows(y)
    if not np.isfinite(rows.min() + rows.max()):
        raise InputError(f"{rule.__name__} needs finite data, but y holds NaN or infinity")
    truth = {} if theta is None else {"theta": shapes.like(rows, theta)}
    fields = rule(rows, shapes.standard_errors(rows, sigma), **truth, **check_options(**options))

    def shaped(field: Lazy) -> Lazy:
        return Lazy(lambda: field.value.reshape(shape))

    return {name: shaped(fields[source]) for name, source in _SCORED.items() if source in fields}


def _memory(bytes_per_value: float) -> Callable[..., float]:
    return lambda m=1: bytes_per_value * m


def _check(sigma: Any, **options: Any) -> None:
    if np.ndim(sigma) == 0:
        checks.positive("sigma", sigma)
    check_options(**options)


def _check_oracle(
    p: Any = 0.5, psi: Any = 1.0, estimate: Any = "mean", level: Any = LEVEL, sigma: Any = 1.0
) -> None:
    _check(sigma, p=p, psi=psi, estimate=estimate, level=level)


def _check_test(alpha: Any = ALPHA, sigma: Any = 1.0) -> None:
    _check(sigma, alpha=alpha)


def _check_lasso(penalty: Any = "sure", sigma: Any = 1.0) -> None:
    _check(sigma, penalty=penalty)


def _check_ebayes(a: Any = SLAB_RATE, estimate: Any = "median", sigma: Any = 1.0) -> None:
    _check(sigma, a=a, estimate=estimate)


@batch(check=_check_oracle, memory=_memory(2), version=1)
def oracle(
    y: ArrayLike,
    p: float,
    psi: float,
    sigma: float = 1.0,
    *,
    estimate: Estimate = "mean",
    level: float = LEVEL,
) -> Fields:
    """The Bayes rule of the two-groups model, which knows p and psi (Datta and Ghosh, 2013, section 3.1)."""
    return _apply(table.oracle, y, sigma, p=p, psi=psi, estimate=estimate, level=level)


@batch(check=_check_test, memory=_memory(2), version=1)
def bh(y: ArrayLike, sigma: float = 1.0, *, alpha: float = ALPHA) -> Fields:
    """Benjamini and Hochberg's (1995) rule on two-sided p-values, at the false discovery rate alpha."""
    return _apply(table.bh, y, sigma, alpha=alpha)


@batch(check=_check_test, memory=_memory(2), version=1)
def bonferroni(y: ArrayLike, sigma: float = 1.0, *, alpha: float = ALPHA) -> Fields:
    """Reject where the two-sided p-value is at most alpha / m."""
    return _apply(table.bonferroni, y, sigma, alpha=alpha)


@batch(check=_check_lasso, memory=_memory(112), version=1)
def lasso(
    y: ArrayLike,
    sigma: float = 1.0,
    theta: ArrayLike | None = None,
    *,
    penalty: float | Literal["sure", "oracle"] = "sure",
) -> Fields:
    """Soft thresholding at penalty · sigma: a number, the least estimated risk, or the least true error."""
    return _apply(table.lasso, y, sigma, theta, penalty=penalty)


@batch(check=_check_ebayes, memory=_memory(96), version=1)
def ebayes_thresh(
    y: ArrayLike, sigma: float = 1.0, *, a: float = SLAB_RATE, estimate: Estimate = "median"
) -> Fields:
    """Johnstone and Silverman's (2005) empirical Bayes median, with a Laplace slab of rate a / sigma."""
    return _apply(table.ebayes_thresh, y, sigma, a=a, estimate=estimate)
