"""Each command, from the shell, start-up included."""

import os
from collections.abc import Iterator

import numpy as np

from benchmarks.common import Row, command, run, scratch, sparse, study_file
from mcframe.cli import bundled


def rows() -> Iterator[Row]:
    def best(*arguments: object) -> float:
        return min(command(*arguments).seconds for _ in range(3))

    def tiny() -> object:
        return study_file(20, "m = 50\np = [0.03, 0.2]", "horseshoe = {}\nbh = {}")

    def cold(study: object) -> float:
        folder = scratch()
        return command(
            "run", study, "--store", folder / "s.zarr", env=os.environ | {"MCFRAME_CACHE_DIR": str(folder)}
        ).seconds

    yield Row("--help", best("--help"), "s", at_most=0.2)
    yield Row("run, a tiny study, the first time ever", cold(tiny()), "s", at_most=20)
    yield Row("run, a tiny study", min(run(tiny(), 2).seconds for _ in range(3)), "s", at_most=3)
    demo, store = bundled.studies()["datta_ghosh"], scratch() / "demo.zarr"
    yield Row("run, the demo, the first time ever", cold(demo), "s", at_most=60)
    yield Row("run, the demo", command("run", demo, "--store", store).seconds, "s")
    yield Row("run, the demo when it is finished", best("run", demo, "--store", store), "s", at_most=2)
    yield Row("check, the demo", best("check", demo), "s")
    for name, *more in (
        ["status"],
        ["summary"],
        ["summary", "--theory"],
        ["summary", "--versus", "bh"],
        ["report"],
    ):
        yield Row(f"{' '.join([name, *more])}, the demo", best(name, store, *more), "s")
    yield Row("replay", best("replay", store, "--method", "horseshoe", "--replicate", 7, "p=0.5"), "s")
    yield Row("list", best("list"), "s")
    yield Row("init", command("init", cwd=scratch()).seconds, "s")
    for m in (200, 10**6):
        np.savetxt("z.csv", sparse(m), header="z", comments="")
        yield Row(f"fit, {m:,} rows", best("fit", "z.csv", "-o", "out.csv"), "s")
