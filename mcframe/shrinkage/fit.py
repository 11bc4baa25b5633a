"""Fitting a prior, or applying a rule, to one vector of statistics."""

from typing import Any

from numpy.typing import ArrayLike

from mcframe import catalog
from mcframe.errors import InputError, unknown
from mcframe.shrinkage import inference
from mcframe.shrinkage.posterior import Posterior
from mcframe.shrinkage.prior import family_of
from mcframe.shrinkage.rows import Rows


def fit(y: ArrayLike, prior: Any = "horseshoe", *, sigma: Any = 1.0, rng: Any = None, **options: Any) -> Any:
    """Fit a shrinkage prior to y ~ N(theta, sigma²).

    Parameters
    ----------
    y
        The statistics. A NaN is a missing row, which the others are fitted without.
    prior
        The name of a prior or a rule (see `mcframe list`), or a log density under `@mcframe.prior`.
    sigma
        The standard error, "jeffreys" if it is unknown, or one for each row; their median is then the prior's
        unit. Where it is 0, theta is y.
    rng
        A seed or a generator, for `engine="gibbs"`.
    **options
        As in a study file: the prior's own, such as `tau`; `estimate`, `level` and `engine`; and with
        `engine="gibbs"`, `draws`, `warmup` and `chains`.

    Returns
    -------
    Posterior or RuleFit

    Examples
    --------
    >>> post = fit([0.1, -0.4, 6.0], "horseshoe", tau=0.1)
    >>> post.reject.tolist()
    [False, False, True]
    """
    if isinstance(prior, str) and prior not in catalog.PRIORS:
        from mcframe.shrinkage.rules import RULES, fit_rule

        if prior not in RULES:
            raise unknown("prior or rule", prior, [*catalog.PRIORS, *RULES])
        if isinstance(sigma, str):
            raise InputError(f"{prior} needs a number for sigma, not {sigma!r}")
        return fit_rule(y, prior, sigma=sigma, **options)
    settings, jeffreys = inference.settle(family_of(prior), options), isinstance(sigma, str)
    if jeffreys:
        inference.check_sigma(sigma)
    return Posterior(settings, Rows(y, 1.0 if jeffreys else sigma), jeffreys, rng)
