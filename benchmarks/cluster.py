"""Workers and the driver. The 512 workers are simulated: slots on this machine whose tasks sleep."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import mcframe as mc
from benchmarks.common import Row, run, scratch, study_file
from mcframe.study import clusters


def sleeper(rng: np.random.Generator) -> dict[str, Any]:
    began = time.time()
    time.sleep(5)
    return {"began": began, "ended": time.time()}


def busy(slots: int, rounds: int = 12) -> float:
    """The share of time spent in tasks, from the slots' third task until the first slot runs dry."""
    methods = {"times": lambda began, ended: {"began": began, "ended": ended}}
    study = mc.Study(seed=1, replicates=slots * rounds, data={"model": sleeper}, methods=methods)
    ds = study.run(scratch() / "s.zarr", workers=slots, quiet=True)
    began, ended = (ds[name].values.ravel() for name in ("began", "ended"))
    start, stop = np.sort(began)[2 * slots], began.max()
    return (np.clip(ended, start, stop) - np.clip(began, start, stop)).sum() / (slots * (stop - start))


def tasks_a_second(count: int = 2000) -> float:
    with clusters.connect(abs, workers=8) as pool:
        start, done = time.perf_counter(), 0
        while done < count:
            while pool.pending < 32:
                pool.submit(1)
            done += len(pool.wait(1))
        return done / (time.perf_counter() - start)


def megabytes_a_second(replicates: int = 6_000_000) -> float:
    """Incompressible results that cost almost nothing to compute, from the workers to synced files."""
    model = mc.batch(group=lambda: 20_000)(lambda rng, size: {"x": rng.random((10, size)).T})
    method = mc.batch(lambda x: {f"x{k}": x[:, k] for k in range(10)})
    start = time.perf_counter()
    mc.Study(seed=1, replicates=replicates, data={"model": model}, methods={"m": method}).run(
        scratch() / "s", quiet=True
    )
    return 80e-6 * replicates / (time.perf_counter() - start)


def rows() -> Iterator[Row]:
    def seconds(workers: int) -> float:
        short, long = (
            run(study_file(n, "m = 2000\np = [0.01, 0.2]", "horseshoe = {}"), workers).seconds
            for n in (20_000, 420_000)
        )
        return long - short

    one, two = map(min, zip(*((seconds(1), seconds(2)) for _ in range(2)), strict=True))
    yield Row("two workers beside one, start-up aside", one / two, "×", at_least=1.85)
    yield Row("512 simulated workers on 5 s tasks", 100 * busy(512), "% busy", at_least=90)
    yield Row("the driver's ceiling: empty tasks", tasks_a_second(), "a second")
    yield Row("the driver's ceiling: results stored", megabytes_a_second(), "MB a second")
