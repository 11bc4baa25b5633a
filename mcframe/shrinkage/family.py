"""A family of priors: a log density, its options, and the ways to treat its global parameter."""

import inspect
import math
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.shrinkage import checks, hyperpriors

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Search:
    """The range of log tau in which to maximise the likelihood; `collapses` if tau may be 0 instead."""

    lower: float
    upper: float
    collapses: bool = False


@dataclass(frozen=True)
class SizePrior:
    """A prior on the number s of signals among m, as `log_mass(s, m)` up to a constant."""

    log_mass: Callable[[Array, int], Array]


Treatment = float | hyperpriors.Hyperprior | Search | SizePrior


@dataclass(frozen=True)
class Global:
    """A global parameter: its name, the check of a fixed value, and what each word makes of it.

    `words` maps a word to a function of m and of the options in `extras`, which holds their defaults.
    """

    name: str
    default: str
    check: Callable[[str, Any], float]
    words: Mapping[str, Callable[..., Treatment]]
    extras: Mapping[str, float] = field(default_factory=dict)


def scale(key: str, value: Any) -> float:
    """Accept a scale within the range that the engine covers."""
    checks.positive(key, value)
    low, high = hyperpriors.SMALLEST, hyperpriors.LARGEST
    return checks.number(key, value, f"between {low:g} and {high:g}", lambda x: low <= x <= high)


TAU = Global(
    "tau",
    "half_cauchy",
    scale,
    {
        "half_cauchy": lambda m, xi, d: hyperpriors.HalfCauchy(),
        "truncated": lambda m, xi, d: hyperpriors.Truncated(m) if m > 1 else 1.0,
        "inverse_gamma": lambda m, xi, d: hyperpriors.InverseGamma(xi, d),
        "mmle": lambda m, xi, d: Search(-math.log(m), 0.0) if m > 1 else 1.0,
        "mle": lambda m, xi, d: Search(-math.log(m) - 16, math.inf, collapses=True),
    },
    {"xi": 1.0, "d": 1.0},
)


@dataclass(frozen=True)
class Atoms:
    """What a density returns to put `share` of the prior on a slab and the rest at 0.

    The slab is a log density, or else all at one `variance`. The weight is then the probability of the slab.
    """

    share: float
    log_density: Array | None = None
    variance: float = math.nan


@dataclass(frozen=True, eq=False)
class Family:
    """A prior on theta, as a mixture of centred normals over the logarithm of their variance.

    Attributes
    ----------
    density
        `density(u, **options)` is the log density of u, up to a constant. If it names the global parameter,
        u is the log of theta's variance over sigma². If not, u is log lambda², and tau scales it.
    parameter
        The global parameter.
    checks
        The check of each option. One that has none may be any finite number, or a word if its default is.
    """

    density: Callable[..., Any]
    parameter: Global = TAU
    checks: Mapping[str, Callable[[str, Any], Any]] = field(default_factory=dict)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.density.__module__.startswith("mcframe."):  # by name, so that copies share their tables
            return pkgutil.resolve_name, (f"{self.density.__module__}:{self.name}",)
        return super().__reduce_ex__(protocol)

    @property
    def name(self) -> str:
        return self.density.__name__

    @cached_property
    def _arguments(self) -> dict[str, inspect.Parameter]:
        return dict(list(inspect.signature(self.density).parameters.items())[1:])

    @cached_property
    def shape(self) -> dict[str, inspect.Parameter]:
        """The density's options, other than the global parameter."""
        return {name: argument for name, argument in self._arguments.items() if name != self.parameter.name}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Every option with its default, which is `inspect.Parameter.empty` if it has none."""
        shape = {name: argument.default for name, argument in self.shape.items()}
        return shape | {self.parameter.name: self.parameter.default, **self.parameter.extras}

    def log_density(self, u: Array, value: float, shape: Mapping[str, Any]) -> Any:
        """Return an array or `Atoms` for the log variances u, with the global parameter at `value`."""
        with np.errstate(all="ignore"):
            if self.parameter.name in self._arguments:
                return self.density(u, **{self.parameter.name: value}, **shape)
            return self.density(u - 2 * math.log(value), **shape)


def family(parameter: Global = TAU, **option_checks: Callable[[str, Any], Any]) -> Callable[[Any], Family]:
    """Turn a log density into a `Family`."""
    return lambda density: Family(density, parameter, option_checks)


def exponent(key: str, value: Any) -> float:
    """Accept a shape parameter within the range that the engine covers."""
    checks.positive(key, value)
    return checks.number(key, value, "between 1e-9 and 1000", lambda x: 1e-9 <= x <= 1000)
