"""Each prior as a method of a study."""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mcframe import catalog
from mcframe.contract import Lazy, batch
from mcframe.errors import InputError
from mcframe.normal_means import shapes
from mcframe.shrinkage import inference
from mcframe.shrinkage.family import Family, SizePrior
from mcframe.shrinkage.prior import family_of
from mcframe.shrinkage.quadrature import likelihood, sizes
from mcframe.shrinkage.quadrature.mixture import NO_MOMENTS

_VERSION = 1
_WORTH_SHARING = 2048  # observations, from which their power sums cost more to make than to keep


class Bayes:
    """A prior's posterior for a batch of replicates. Each field is computed only if a metric names it."""

    def __init__(self, family: Family, built_in: bool) -> None:
        self.family, self._built_in, self.__wrapped__ = family, built_in, family.density
        self.__name__, self.__doc__ = family.name, family.density.__doc__
        self.__module__ = __name__ if built_in else family.density.__module__
        self.__signature__ = _signature(family)
        batch(check=self._check, memory=_memory, version=_VERSION if built_in else None)(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._built_in:
            return pkgutil.resolve_name, (f"{__name__}:{self.__name__}",)
        return prior, (self.family.density,)

    def _check(self, sigma: Any = 1.0, m: Any = 1, **options: Any) -> None:
        if np.ndim(sigma) == 0:
            inference.check_sigma(sigma)
        chosen = inference.settle(self.family, options).prior
        if self._built_in and isinstance(chosen.treatment(2), SizePrior) and isinstance(m, int):
            sizes.check_size(m)

    def __call__(
        self, y: ArrayLike, sigma: Any = 1.0, rngs: Sequence[Any] = (), shared: Any = None, **options: Any
    ) -> dict[str, Any]:
        settings, shape, rows = inference.settle(self.family, options), np.shape(y), shapes.as_rows(y)
        sigma = (
            inference.check_sigma(sigma) if isinstance(sigma, str) else shapes.standard_errors(rows, sigma)
        )
        moments = NO_MOMENTS
        if shared is not None and rows.shape[1] >= _WORTH_SHARING:
            moments = shared.setdefault("moments", likelihood.new_moments(len(rows)))
        fitted: Any = inference.posteriors(settings, rows, sigma, rngs, moments)
        interval = Lazy(lambda: fitted.quantiles(inference.tails(settings.level)))

        def shaped(compute: Callable[[], Any]) -> Lazy:
            return Lazy(lambda: compute().reshape(shape))

        return {
            "reject": shaped(lambda: fitted.reject),
            "weight": shaped(lambda: fitted.weight),
            "estimate": shaped(
                lambda: fitted.mean if settings.estimate == "mean" else fitted.quantiles([0.5])
            ),
            "se": shaped(lambda: fitted.sd),
            "lower": shaped(lambda: interval.value[0]),
            "upper": shaped(lambda: interval.value[1]),
            "tau": Lazy(lambda: fitted.tau),
        } | {name: getattr(fitted, name) for name in catalog.DIAGNOSTICS if settings.chain}


def _memory(
    m: Any = 1, engine: Any = None, estimate: Any = None, draws: Any = inference.CHAIN_OPTIONS["draws"]
) -> float:
    if engine == "gibbs":
        return m * (400.0 + 8 * draws * (estimate == "median"))
    return m * (64.0 if estimate == "median" else 9.0)


def _signature(family: Family) -> inspect.Signature:
    """Tell the study engine the options, and which strings are words and not formulas."""
    literal: Any = Literal
    words = {
        "sigma": literal[inference.JEFFREYS],
        "estimate": Literal["mean", "median"],
        "engine": Literal["quadrature", "gibbs"],
        family.parameter.name: literal[tuple(family.parameter.words)],
    } | {name: argument.annotation for name, argument in family.shape.items()}

    def parameter(name: str, kind: Any, default: Any) -> inspect.Parameter:
        return inspect.Parameter(
            name, kind, default=default, annotation=words.get(name, inspect.Parameter.empty)
        )

    data = {"y": inspect.Parameter.empty, "sigma": 1.0, "rngs": (), "shared": None}
    options = family.defaults | inference.OPTIONS | inference.CHAIN_OPTIONS
    if taken := family.shape.keys() & {
        *data,
        *inference.OPTIONS,
        *inference.CHAIN_OPTIONS,
        *family.parameter.extras,
    }:
        raise InputError(f"the prior {family.name} cannot have an option called {min(taken)!r}")
    return inspect.Signature(
        [parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default) for name, default in data.items()]
        + [parameter(name, inspect.Parameter.KEYWORD_ONLY, default) for name, default in options.items()]
    )


def prior(density: Callable[..., Any]) -> Bayes:
    """Make a prior, for `mcframe.fit` and for studies, from the log density of u = log lambda².

    The prior is theta ~ N(0, sigma² tau² lambda²). `density(u, **options)` takes an array, need not be
    normalised, and must be finite and smooth for every u. `mcframe.testing.check_prior` checks it.

    Examples
    --------
    >>> @prior
    ... def student(u, df=3.0):
    ...     return -df / 2 * (u + np.exp(-u))
    """
    return Bayes(Family(density), built_in=False)


@cache
def __getattr__(name: str) -> Bayes:
    if name not in catalog.PRIORS:
        raise AttributeError(name)
    return Bayes(family_of(name), built_in=True)
