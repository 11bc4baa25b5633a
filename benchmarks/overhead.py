"""An empty Python replicate with its own random stream, on two workers, stored; start-up aside."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

import mcframe as mc
from benchmarks.common import Row, best_of, scratch

R_STUDY = """
library(SimDesign)
invisible(runSimulation(createDesign(k = 1), replications = {n},
  generate = function(condition, fixed_objects) runif(1),
  analyse = function(condition, dat, fixed_objects) c(value = dat),
  summarise = function(condition, results, fixed_objects) c(mean = mean(results$value)),
  parallel = TRUE, ncores = 2, verbose = FALSE, progress = FALSE, filename = "result"))
"""


def ours(n: int) -> None:
    data, methods = {"model": lambda rng: {"x": rng.random()}}, {"empty": lambda x: {"value": x}}
    mc.Study(seed=1, replicates=n, data=data, methods=methods).run(
        scratch() / "s.zarr", workers=2, quiet=True
    )


def replicate(i: int) -> float:
    return np.random.default_rng([1, i]).random()


def joblib(n: int) -> None:
    from joblib import Parallel, delayed

    np.save(scratch() / "values.npy", Parallel(2)(delayed(replicate)(i) for i in range(n)))


def pipefunc(n: int) -> None:
    from concurrent.futures import ProcessPoolExecutor

    from pipefunc import PipeFunc, Pipeline

    pipeline = Pipeline([PipeFunc(replicate, "value", mapspec="i[k] -> value[k]")])
    with ProcessPoolExecutor(2) as pool:
        pipeline.map({"i": list(range(n))}, scratch(), executor=pool, storage="dict", show_progress=False)


def xyzpy(n: int) -> None:
    from xyzpy import Runner

    ds = Runner(replicate, "value").run_combos({"i": range(n)}, num_workers=2, verbosity=0)
    ds.to_zarr(scratch() / "s.zarr", consolidated=False)


def simdesign(n: int) -> None:
    subprocess.run(
        ["Rscript", "-"], input=R_STUDY.format(n=n), text=True, cwd=scratch(), check=True, capture_output=True
    )


def each(work: Callable[[int], None], n: int) -> float:
    short, long = (best_of(partial(work, count), 2) for count in (n // 10, n // 10 + n))
    return (long - short) / n


def rows() -> Iterator[Row]:
    peers = {
        work.__name__: each(work, n)
        for work, n in [(joblib, 100_000), (pipefunc, 30_000), (xyzpy, 10_000)]
        if find_spec(work.__name__)
    }
    if (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", "library(SimDesign)"], capture_output=True).returncode
    ):
        peers["SimDesign"] = each(simdesign, 20_000)
    own = each(ours, 1_000_000)
    for name, seconds in (peers | {"mcframe": own}).items():
        yield Row(name, seconds * 1e6, "µs")
    if peers:
        yield Row(
            f"mcframe beside the best, {min(peers, key=peers.__getitem__)}",
            own / min(peers.values()),
            "×",
            at_most=0.5,
        )
