"""How a prior's global parameter is treated: fixed, integrated over, or estimated.

The engine works on a coordinate x that covers the real line, in which smaller means more shrinkage and
the posterior has light tails. Each class maps x to the parameter and gives the log density of x.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

SMALLEST, LARGEST = 1e-100, 1e100
"""The range of a fixed scale."""

_LOG_RANGE = 250.0


def _quicken(x: Any, left: float = -7.0, right: float = math.inf) -> Any:
    """Stretch the far ends, where the data no longer matter and a prior's tail would take many nodes."""
    return x - np.exp(left - x) + np.exp(np.minimum(x - right, 300))


def _log_stretch(x: float, left: float = -7.0, right: float = math.inf) -> float:
    return math.log1p(math.exp(left - x) + math.exp(min(x - right, 300)))


def _exp(g: Any) -> Any:
    return np.exp(np.clip(g, -_LOG_RANGE, _LOG_RANGE))


def _log_cosh(g: float) -> float:
    return np.logaddexp(g, -g) - math.log(2)


@dataclass(frozen=True)
class Hyperprior:
    """The parameter is fixed, and x is its value."""

    has_mean: ClassVar[bool] = True
    """Whether the parameter's posterior mean is finite when sigma is known."""

    def value(self, x: Any) -> Any:
        """Return the parameter at x."""
        return x

    def log_density(self, x: float) -> float:
        """Return the normalised log density of x."""
        return 0.0


@dataclass(frozen=True)
class HalfCauchy(Hyperprior):
    """The parameter is standard half-Cauchy."""

    right: ClassVar[float] = math.inf

    def value(self, x: Any) -> Any:
        return _exp(_quicken(x, right=self.right))

    def log_density(self, x: float) -> float:
        return (
            _log_stretch(x, right=self.right) - _log_cosh(_quicken(x, right=self.right)) - math.log(math.pi)
        )


@dataclass(frozen=True)
class NegativeHalfCauchy(HalfCauchy):
    """Minus the parameter is standard half-Cauchy, as its reciprocal then is too."""

    has_mean, right = False, 3.0

    def value(self, x: Any) -> Any:
        return -1 / super().value(x)


@dataclass(frozen=True)
class Truncated(Hyperprior):
    """The parameter is half-Cauchy on [1/m, 1]."""

    m: int

    def value(self, x: Any) -> Any:
        return np.exp(-math.log(self.m) * expit(-_quicken(x, -4.0, 4.0)))

    def log_density(self, x: float) -> float:
        width, stretch, x = math.log(self.m), _log_stretch(x, -4.0, 4.0), _quicken(x, -4.0, 4.0)
        mass = math.pi / 2 - 2 * math.atan(1 / self.m)
        return stretch + math.log(width / 4 / mass) - 2 * _log_cosh(x / 2) - _log_cosh(width * expit(-x))


@dataclass(frozen=True)
class InverseGamma(Hyperprior):
    """The parameter's square is inverse gamma, with shape xi / 2 and scale xi d² / 2."""

    xi: float
    d: float

    def value(self, x: Any) -> Any:
        return _exp(x)

    def log_density(self, x: float) -> float:
        shape = self.xi / 2
        log_gamma = math.log(shape) + 2 * (math.log(self.d) - x)
        return math.log(2) + shape * log_gamma - float(_exp(log_gamma)) - math.lgamma(shape)


@dataclass(frozen=True)
class Beta(Hyperprior):
    """The parameter is Beta(1, b)."""

    b: float

    def value(self, x: Any) -> Any:
        return expit(np.clip(_quicken(x, right=4.0), -_LOG_RANGE, 36.0))

    def log_density(self, x: float) -> float:
        logit = _quicken(x, right=4.0)
        return (
            _log_stretch(x, right=4.0)
            + math.log(self.b)
            - np.logaddexp(0, -logit)
            - self.b * np.logaddexp(0, logit)
        )


@dataclass(frozen=True)
class Maximised(Hyperprior):
    """The parameter is estimated by marginal maximum likelihood, and x is its logarithm."""

    def value(self, x: Any) -> Any:
        return np.exp(x)
