"""What every benchmark shares: the result row, the timer and the unit."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil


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


def sparse(m: int, p: float = 0.07) -> np.ndarray:
    rng = np.random.default_rng(m)
    return rng.standard_normal(m) * np.where(rng.random(m) < p, np.sqrt(1 + 2 * np.log(m)), 1)


def scratch() -> Path:
    """Return a new folder inside the run's own, which is the working directory."""
    return Path(tempfile.mkdtemp(dir=".")).resolve()


def study_file(replicates: int, data: str, methods: str, metrics: str = '"mp", "regret"') -> Path:
    """Write a two-groups study. Its store is `study.zarr` beside it."""
    path = scratch() / "study.toml"
    path.write_text(
        f'seed = 8\nreplicates = {replicates}\nmetrics = [{metrics}]\n[data]\nmodel = "two_groups"\n'
        f'psi = "sqrt(2 * log(m))"\n{data}\n[methods]\n{methods}\n'
    )
    return path


@dataclass(frozen=True)
class Usage:
    """Wall-clock seconds, and the peak resident bytes of a command and of the largest process under it."""

    seconds: float
    driver: float
    worker: float


def command(*arguments: object, watch: bool = False, **options: object) -> Usage:
    """Run mcframe as a user does. Memory is sampled only with `watch`, which costs some time."""
    start, peaks = time.perf_counter(), [0.0, 0.0]
    with tempfile.TemporaryFile("w+") as log:
        line = [sys.executable, "-m", "mcframe", *map(str, arguments)]
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=log, **options)
        while watch and process.poll() is None:
            with suppress(psutil.Error):
                driver = psutil.Process(process.pid)
                below = [child.memory_info().rss for child in driver.children(recursive=True)]
                peaks = [max(peaks[0], driver.memory_info().rss), max([peaks[1], *below])]
            time.sleep(0.05)
        if process.wait():
            log.seek(0)
            raise RuntimeError(log.read())
    return Usage(time.perf_counter() - start, *peaks)


def run(study: Path, workers: int, watch: bool = False) -> Usage:
    return command("run", study, "--store", study.with_suffix(".zarr"), "--workers", workers, watch=watch)
