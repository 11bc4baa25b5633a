"""Effective draws a second of the horseshoe at m = 200: the least over log τ and each θ, warm-up included."""

import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import numba
import numpy as np
from arviz_stats.base import array_stats

import mcframe as mc
from benchmarks.common import Row, sparse

Y = sparse(200)
Sampler = Callable[[int], tuple[np.ndarray, np.ndarray]]


def rate(sample: Sampler) -> float:
    """The median of three seeds, on one chain and one core, after a call that compiles."""
    rates = []
    for seed in range(4):
        start = time.perf_counter()
        tau, theta = sample(seed)
        seconds = time.perf_counter() - start
        traces = np.column_stack([np.log(tau), theta]).T[:, None]
        rates.append(array_stats.ess(traces, chain_axis=1, draw_axis=2).min() / seconds)
    return float(np.median(rates[1:]))


def gibbs(seed: int) -> tuple[np.ndarray, np.ndarray]:
    draws = mc.fit(Y, engine="gibbs", draws=20_000, chains=1, rng=seed).draws
    return draws.tau, draws.theta


def independent(seed: int) -> tuple[np.ndarray, np.ndarray]:
    draws = mc.fit(Y).sample(20_000, rng=seed)
    return draws.tau, draws.theta


def with_means(logs: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw θ given log τ and the log λ."""
    kept = 1 / (1 + np.exp(-2 * (logs[:, :1] + logs[:, 1:])))
    return np.exp(logs[:, 0]), np.random.default_rng(seed).normal(kept * Y, np.sqrt(kept))


@numba.njit(fastmath=True)
def log_density(x: np.ndarray) -> tuple[float, np.ndarray]:
    """Of log τ and the log λ, with θ integrated out; and its gradient."""
    gradient, tau2 = np.empty_like(x), np.exp(2 * x[0])
    value, gradient[0] = x[0] - np.log1p(tau2), (1 - tau2) / (1 + tau2)
    for i in range(Y.size):
        lambda2 = np.exp(2 * x[i + 1])
        total = 1 + tau2 * lambda2
        value += x[i + 1] - 0.5 * np.log((1 + lambda2) ** 2 * total) - 0.5 * Y[i] ** 2 / total
        pull = (Y[i] ** 2 / total - 1) * (total - 1) / total
        gradient[0] += pull
        gradient[i + 1] = pull + (1 - lambda2) / (1 + lambda2)
    return value, gradient


def nutpie_sampler() -> Sampler:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    def expander(*_: Any) -> Any:
        return lambda x, **__: {"x": np.array(x)}

    size = Y.size + 1
    model = from_pyfunc(
        size, lambda: lambda x, **_: log_density(x), expander, [np.dtype(float)], [(size,)], ["x"]
    )

    def sample(seed: int) -> tuple[np.ndarray, np.ndarray]:
        trace = nutpie.sample(
            model, draws=10_000, tune=500, chains=1, cores=1, seed=seed + 1, progress_bar=False
        )
        return with_means(trace.posterior["x"].values[0], seed)

    return sample


def numpyro_sampler() -> Sampler:
    import jax
    import jax.numpy as jnp
    from numpyro.infer import MCMC, NUTS

    jax.config.update("jax_enable_x64", True)

    def potential(x: Any) -> Any:
        total = 1 + jnp.exp(2 * (x[0] + x[1:]))
        return jnp.logaddexp(x, -x).sum() + 0.5 * (jnp.log(total) + Y**2 / total).sum()

    @jax.jit
    def chain(key: Any) -> Any:
        mcmc = MCMC(NUTS(potential_fn=potential), num_warmup=500, num_samples=10_000, progress_bar=False)
        mcmc.run(key, init_params=jnp.zeros(Y.size + 1))
        return mcmc.get_samples()

    return lambda seed: with_means(np.asarray(chain(jax.random.key(seed))), seed)


def rows() -> Iterator[Row]:
    makers = {"nutpie": nutpie_sampler, "numpyro": numpyro_sampler}
    rates = {name: rate(make()) for name, make in makers.items() if find_spec(name)}
    ours = {"the Gibbs sampler": (rate(gibbs), 3), "sample": (rate(independent), 30)}
    for name, value in rates.items():
        yield Row(f"{name}'s NUTS, θ integrated out", value, "a second")
    for name, (value, target) in ours.items():
        yield Row(name, value, "a second")
        if "nutpie" in rates:
            yield Row(f"{name} beside nutpie", value / rates["nutpie"], "×", at_least=target)
