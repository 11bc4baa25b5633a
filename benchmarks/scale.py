"""Large studies through the command, on two workers."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import Row, command, run, scratch, study_file

TEN_METRICS = """
import mcframe as mc

@mc.batch(group=lambda: 1000)
def generate(rng, size, i, j):
    return {"x": rng.standard_normal((size, 10))}

@mc.batch
def method(x):
    return {f"metric{k}": x[:, k] for k in range(10)}
"""


def wide(cells: int, replicates: int) -> Path:
    path = scratch() / "study.toml"
    path.with_name("ten.py").write_text(TEN_METRICS)
    path.write_text(
        f'seed = 1\nreplicates = {replicates}\nmethods = ["ten.py:method"]\n'
        '[data]\nmodel = "ten.py:generate"\n'
        f"i = {list(range(cells // 40))}\nj = {list(range(40))}\n"
    )
    return path


def rows() -> Iterator[Row]:
    data = f"m = {list(range(101, 301, 2))}\np = {np.geomspace(1e-5, 0.9, 100).tolist()}"
    for name, methods in (
        ("horseshoe", "horseshoe = {}"),
        ("horseshoe, oracle and BH", "horseshoe = {}\noracle = {}\nbh = {}"),
    ):
        yield Row(
            f"10,000 cells of 20 replicates: {name}",
            run(study_file(20, data, methods), 2).seconds,
            "s",
            at_most=15,
        )
    yield Row(
        "one cell of 10⁷ replicates at m = 200",
        run(study_file(10**7, "m = 200\np = 0.07", "horseshoe = {}"), 2).seconds,
        "s",
    )
    huge = run(study_file(1, "m = 1e8\np = 0.001", "horseshoe = {}"), 1, watch=True)
    yield Row("one replicate at m = 10⁸", huge.worker / 1e9, "GB", at_most=3, note=f"{huge.seconds:.1f} s")

    name, store = (
        "2,000 cells × 10,000 replicates × 10 metrics",
        (study := wide(2000, 10_000)).with_suffix(".zarr"),
    )
    usage = run(study, 2, watch=True)
    yield Row(name, usage.seconds, "s")
    yield Row("its files", sum(path.is_file() for path in store.rglob("*")), "", at_most=5000)
    yield Row("its driver's memory", usage.driver / 1e9, "GB", at_most=1)
    summary = command("summary", store, "--format", "csv", watch=True)
    yield Row(
        "memory to summarise it", summary.driver / 1e9, "GB", at_most=1, note=f"{summary.seconds:.1f} s"
    )
    yield Row("running it again", min(run(study, 2).seconds for _ in range(3)), "s", at_most=2)
    shutil.rmtree(store)
    for what, tenth in ("replicates", wide(2000, 1000)), ("cells", wide(200, 10_000)):
        yield Row(
            f"its time beside a tenth of the {what}",
            usage.seconds / run(tenth, 2, watch=True).seconds,
            "×",
            at_most=10,
        )
