"""Warm calls in Python."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

import mcframe as mc
from benchmarks.common import Row, best_of, draw_time, sparse


def fields(y: np.ndarray, *names: str, **options: Any) -> list[Any]:
    post = mc.fit(y, **options)
    return [getattr(post, name) for name in names]


def scipy_bh(y: np.ndarray) -> np.ndarray:
    return stats.false_discovery_control(2 * special.ndtr(-abs(y))) <= 0.05


def rows() -> Iterator[Row]:
    for m in (10, 200, 10**4, 10**6, 10**7):
        seconds = best_of(partial(fields, sparse(m), "weight", "mean"), max(3, 100_000 // m))
        name = f"mc.fit with weights and means, m = {m:,}"
        if m <= 200:
            yield Row(name, seconds * 1e6, "µs", at_most=100)
        else:
            yield Row(
                name, seconds / m / draw_time(), "draws per observation", at_most=5 if m >= 10**6 else None
            )
    y = sparse(10**4)
    for name, names, options in [
        ("sd", ["sd"], {}),
        ("95% intervals", ["lower"], {}),
        ("weights, Jeffreys' σ", ["weight"], {"sigma": "jeffreys"}),
        ("weights, unequal errors", ["weight"], {"sigma": np.linspace(0.5, 2, y.size)}),
    ]:
        yield Row(
            f"mc.fit with {name}, m = 10,000", best_of(partial(fields, y, *names, **options)) * 1e3, "ms"
        )
    for m in (200, 10**6):
        y, repeats = sparse(m), max(3, 40_000 // m)
        ours, theirs = (
            best_of(partial(fields, y, "reject", prior="bh"), repeats),
            best_of(partial(scipy_bh, y), repeats),
        )
        yield Row(f"BH beside SciPy's, m = {m:,}", theirs / ours, "× as fast", at_least=2)
    p = np.linspace(0.01, 0.5, 100)
    yield Row(
        "theory.exact_risk at 100 values of τ",
        best_of(lambda: mc.theory.exact_risk("horseshoe", p, 3, p)) * 1e3,
        "ms",
    )
