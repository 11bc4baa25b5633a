"""What `mcframe.fit` returns for a prior."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mcframe.errors import InputError, size
from mcframe.shrinkage import checks, inference
from mcframe.shrinkage.draws import Draws
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature.mixture import Mixture
from mcframe.shrinkage.rows import Rows

if TYPE_CHECKING:
    from mcframe.shrinkage.joint import Joint
    from mcframe.shrinkage.marginals import Marginal


class Posterior:
    """The posterior of the means. Each field is computed when it is first read.

    Arrays have a value for each row of the data. A missing row is NaN, and is not rejected.

    Attributes
    ----------
    prior
        The prior, with all its options.
    n_missing
        The number of rows whose value or standard error is NaN.
    """

    def __init__(self, settings: inference.Settings, rows: Rows, jeffreys: bool, rng: Any) -> None:
        self.prior, self.n_missing = settings.prior, rows.n_missing
        self._settings, self._rows, self._jeffreys = settings, rows, jeffreys
        sigma = (
            inference.JEFFREYS if jeffreys else rows.sigma if type(rows.sigma) is float else rows.sigma[None]
        )
        self._fitted: Any = inference.posteriors(settings, rows.y[None], sigma, [rng])

    def _field(self, name: str) -> Any:
        return self._rows.spread(name, getattr(self._fitted, name)[0])

    @cached_property
    def weight(self) -> Array:
        """1 − E[κ]; for `point_mass`, the probability of a signal."""
        return self._field("weight")

    @cached_property
    def reject(self) -> NDArray[np.bool_]:
        """Where the weight exceeds 1/2."""
        return self._field("reject")

    @cached_property
    def mean(self) -> Array:
        return self._field("mean")

    @cached_property
    def sd(self) -> Array:
        return self._field("sd")

    @cached_property
    def median(self) -> Array:
        return self.quantile(0.5)

    @property
    def estimate(self) -> Array:
        """The mean or the median, as the option `estimate` says."""
        return getattr(self, self._settings.estimate)

    def _quantiles(self, *probabilities: float) -> Array:
        if self._settings.chain:
            return np.quantile(self.draws.theta, probabilities, axis=0)
        return self._rows.spread("quantile", self._fitted.quantiles(probabilities)[:, 0])

    def quantile(self, probability: float) -> Array:
        return self._quantiles(checks.probability("probability", probability))[0]

    def interval(self, level: float | None = None) -> tuple[Array, Array]:
        """Return the lower and upper ends of the central intervals; by default at the option `level`."""
        level = self._settings.level if level is None else checks.probability("level", level)
        lower, upper = self._quantiles(*inference.tails(level))
        return lower, upper

    @cached_property
    def _interval(self) -> tuple[Array, Array]:
        return self.interval()

    @property
    def lower(self) -> Array:
        return self._interval[0]

    @property
    def upper(self) -> Array:
        return self._interval[1]

    @property
    def tau(self) -> float:
        """The global parameter's value, estimate or mean; geometric where the mean may be infinite."""
        return float(self._fitted.tau[0])

    @property
    def sigma(self) -> float:
        """The unit of the prior: sigma, the median standard error, or sigma's posterior mean."""
        return float(self._fitted.sigma[0])

    @cached_property
    def _exact(self) -> Mixture:
        if not self._settings.chain:
            return self._fitted
        sigma = (
            inference.JEFFREYS
            if self._jeffreys
            else np.broadcast_to(self._rows.sigma, (1, self._rows.y.size))
        )
        return inference.posteriors(self._settings._replace(chain=None), self._rows.y[None], sigma, [])  # type: ignore[return-value]

    @cached_property
    def _joint(self) -> "Joint":
        from mcframe.shrinkage.joint import Joint

        return Joint(self._exact)

    @property
    def log_marginal(self) -> float:
        """The log density of the fitted rows; with Jeffreys' prior, under p(σ²) = 1/σ²."""
        return float(self._exact.log_marginal[0])

    @property
    def tau_posterior(self) -> "Marginal":
        """The global parameter's posterior: `values`, `probabilities` and `quantile`."""
        return self._joint.tau

    @property
    def sigma_posterior(self) -> "Marginal":
        return self._joint.sigma

    def sample(self, n: int, rng: Any = None) -> Draws:
        """Return `n` independent joint draws of theta, the global parameter and sigma."""
        check_room(n := checks.count("n", n), self._rows.size)
        return self._spread(self._joint.sample(n, np.random.default_rng(rng)))

    def _spread(self, draws: Draws) -> Draws:
        return Draws(self._rows.spread("theta", draws.theta), draws.tau, draws.sigma, draws.chains)

    def _chains(self, field: str) -> Any:
        if not self._settings.chain:
            raise AttributeError(f'only engine="gibbs" has {field}; `sample` gives independent draws')
        return self._fitted

    @cached_property
    def draws(self) -> Draws:
        """The Markov chains."""
        chains = self._chains("draws")
        check_room((self._settings.chain or {})["draws"], self._rows.size)
        return self._spread(chains.draws(0))

    @property
    def ess(self) -> float:
        """The chains' least effective sample size."""
        return float(self._chains("ess").ess[0])

    @property
    def rhat(self) -> float:
        """The chains' largest split R-hat."""
        return float(self._chains("rhat").rhat[0])

    def __repr__(self) -> str:
        lines = [
            f"{self.prior}: {self._rows.counted(self.reject)}",
            f"{self.prior.family.parameter.name} = {self.tau:.4g}, sigma = {self.sigma:.4g}"
            + (" (estimated)" if self._jeffreys else ""),
            f"Gibbs sampler: least ESS {self.ess:.0f}, largest R-hat {self.rhat:.3f}"
            if self._settings.chain
            else f"log marginal likelihood = {self.log_marginal:.6g}",
            "fields: weight, reject, mean, sd, median, interval(level), sample(n), tau_posterior",
        ]
        return "\n".join(lines)


def check_room(draws: int, m: int) -> None:
    """Refuse draws that this machine cannot hold."""
    import psutil

    if (needed := 8.0 * draws * m) > (memory := psutil.virtual_memory().total):
        raise InputError(
            f"{draws:,} draws of {m:,} means need {size(needed)} of memory, and there is {size(memory)}"
        )
