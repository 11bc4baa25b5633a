"""What a study will cost, from a few replicates of a few of its cells."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mcframe.study import limits
from mcframe.study.clusters import machine
from mcframe.study.grid import Grid
from mcframe.study.progress import Progress
from mcframe.study.run import Driver
from mcframe.study.signals import Signals
from mcframe.study.spec import Spec
from mcframe.study.store import ledger
from mcframe.study.store.writer import writing

_CELLS = 8
_SECONDS_A_CELL = 0.3
_GROWTH, _ROUNDS = 10, 5


@dataclass(frozen=True)
class Estimate:
    """The study's CPU seconds and bytes of disk, the most memory for a replicate, and what was tried."""

    seconds: float
    disk: int
    memory: float
    variables: list[str]
    tried: int
    failed: int
    failures: list[dict[str, Any]]


def estimate(spec: Spec, grid: Grid, store: Path) -> Estimate:
    """Try the study in a scratch store, and refuse it if a run into `store` would be refused."""
    grid.check_memory(spec, machine.usable_memory())
    if store.exists() and (record := ledger.read(store)[1]).has_results:
        record.stale(ledger.Definitions.of(spec), ())
    cells = np.flatnonzero(grid.included)
    by_size = cells[np.argsort(grid.memory[cells], kind="stable")]
    sample = by_size[np.unique(np.linspace(0, len(cells) - 1, _CELLS).round().astype(int))]
    replicates = np.zeros(spec.cells, dtype=np.int64)
    replicates[sample] = min(max(2, _CELLS // len(sample)), spec.replicates)
    where = {"workers": 1}
    with Signals() as signals, ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()), "check.zarr")
        writer = stack.enter_context(writing(scratch, spec, replace(grid, included=replicates > 0), ()))
        driver = Driver(spec, grid, None, writer, signals, Progress(quiet=True), where, stack)
        for _ in range(_ROUNDS):
            writer.request(np.tile(replicates, (len(spec.methods), 1)))
            failed, tried = driver.catch_up().failed, int(replicates.sum())
            seconds = np.array([driver.costs.seconds(cell) for cell in sample.tolist()])
            more = np.clip(_SECONDS_A_CELL // seconds, replicates[sample], _GROWTH * replicates[sample])
            replicates[sample] = np.minimum(more, spec.replicates)
    sizes = grid.memory[sample]
    each = np.interp(grid.memory[cells], sizes, seconds).mean() if sizes[0] < sizes[-1] else seconds.mean()
    feeds, total = writer.feeds().values(), len(cells) * spec.replicates
    values = total * sum(map(len, feeds))
    if not store.exists():
        limits.check_disk(store, values)
    memory = max(driver.costs.memory(cell) for cell in sample.tolist())
    variables = list(dict.fromkeys(name for names in feeds for name in names))
    disk = values * limits.BYTES_PER_VALUE
    return Estimate(each * total, disk, memory, variables, tried, failed, writer.incidents.failures)
