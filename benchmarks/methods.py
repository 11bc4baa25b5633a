"""Each method and metric in a worker, at m = 200 over the paper's values of p: generate, fit and score."""

from collections.abc import Iterator
from typing import Any

import mcframe as mc
from benchmarks.common import Row
from benchmarks.replicates import PAPER
from mcframe import catalog
from mcframe.study.job import Job
from mcframe.study.messages import Piece, Task


class Timer:
    """Times fresh replicates of one method, each time that it is called."""

    def __init__(self, method: dict[str, Any], metrics: tuple[str, ...] = ("mp", "regret")) -> None:
        data = {"model": "two_groups", "m": 200, "p": PAPER, "psi": "sqrt(2 * log(m))"}
        self._job = Job(
            mc.Study(seed=8, replicates=1, metrics=metrics, data=data, methods={"x": method}).spec
        )
        self._next = 0

    def __call__(self, each: float = 0.03) -> float:
        seconds, self._next = 0.0, self._next + 327 * 100
        for cell, p in enumerate(PAPER):
            piece = Piece(
                cell, {"m": 200, "p": p}, self._next, self._next + 327 * round(100 * each + 2), (0,)
            )
            result = self._job(Task([piece], each))
            assert not result.failures, result.failures
            seconds += result.reports[0].seconds / result.reports[0].count
        return seconds / len(PAPER)


def rows() -> Iterator[Row]:
    horseshoe = Timer({"use": "horseshoe"})

    def row(name: str, target: float | None, *how: Any) -> Row:
        timer = Timer(*how)
        timer(0.3)  # fills the tables, which a worker does once
        ours, base = map(min, zip(*((timer(), horseshoe()) for _ in range(5)), strict=True))
        return Row(name, ours / base, "× horseshoe", at_most=target, note=f"{ours * 1e6:,.1f} µs")

    for name in catalog.METHODS:
        yield row(name, 2 if name in catalog.PRIORS else None, {"use": name})
    for word in ("truncated", "inverse_gamma", "mmle", "mle", 0.1):
        yield row(f"horseshoe, tau = {word}", 2, {"use": "horseshoe", "tau": word})
    yield row("dirichlet_laplace, a = uniform", 2, {"use": "dirichlet_laplace", "a": "uniform"})
    for name in catalog.PRIORS:
        yield row(f"{name}, Jeffreys' σ", 20, {"use": name, "sigma": "jeffreys"})
    for name in ("horseshoe", "laplace"):
        method = {"use": name, "sigma": "jeffreys"}
        yield row(f"{name}, Jeffreys' σ, scored by its mean", None, method, ("squared_error",))
    for name, key, word in [
        ("horseshoe", "tau", "mmle"),
        ("horseshoe", "estimate", "median"),
        ("point_mass", "size", "complexity"),
    ]:
        metric = "squared_error" if key == "estimate" else "mp"
        method = {"use": name, "sigma": "jeffreys", key: word}
        yield row(f"{name}, Jeffreys' σ, {key} = {word}", None, method, (metric,))
    for size in ("complexity", "binomial"):
        yield row(f"point_mass, size = {size}", 20, {"use": "point_mass", "size": size})
    for name in ("horseshoe", "laplace", "point_mass"):
        yield row(
            f"{name}, scored by its median", 100, {"use": name, "estimate": "median"}, ("squared_error",)
        )
    for metric in catalog.METRICS:
        yield row(f"horseshoe with {metric} alone", None, {"use": "horseshoe"}, (metric,))
    yield row(
        "horseshoe, Gibbs with 1,000 draws", None, {"use": "horseshoe", "engine": "gibbs", "draws": 1000}
    )
