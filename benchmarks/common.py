"""What every benchmark shares: the result row, the timer and the unit."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Row:
    """One measured figure, with its target if it has one."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    note: str = ""


def best_of(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the least wall-clock seconds that `work` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def draw_time() -> float:
    """Return one draw: the seconds per number of NumPy's `standard_normal(out=...)`."""
    rng, out = np.random.default_rng(0), np.empty(100_000)
    return best_of(lambda: rng.standard_normal(out=out), 50) / out.size
