"""The driver: find what is missing, have it computed, store it, and look again."""

import math
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcframe.errors import InputError, RunError
from mcframe.study import clusters, failures, limits, plan, proving
from mcframe.study.clusters import machine
from mcframe.study.grid import Grid
from mcframe.study.job import Job
from mcframe.study.precision import Stopping
from mcframe.study.progress import Progress
from mcframe.study.signals import Signals
from mcframe.study.spec import Spec
from mcframe.study.store import ledger
from mcframe.study.store.scan import Tally
from mcframe.study.store.writer import Writer, writing

if TYPE_CHECKING:
    from mcframe.study.clusters.pool import Pool

_POLL_SECONDS = 0.1
_FLUSH_SECONDS = 3.0
_FLUSH_VALUES = 1 << 23
_TASKS_A_SLOT = 2


def run(
    spec: Spec, grid: Grid, store: Path, where: Mapping[str, Any], recompute: Collection[str], quiet: bool
) -> int:
    """Complete a study in `store`, on the cluster that `where` names. Return how many replicates failed."""
    clusters.check(**where)
    if not any(where[key] is not None for key in ("cluster", "scheduler", "client")):
        grid.check_memory(spec, machine.usable_memory())
    progress = Progress(quiet)
    with Signals() as signals, writing(store, spec, grid, recompute) as writer, ExitStack() as stack:
        stack.callback(progress.close)
        driver = Driver(spec, grid, store, writer, signals, progress, where, stack)
        try:
            failed = driver.complete()
        except InputError as error:
            holds_work = writer.flushed and math.isinf(proving.ceiling(spec, writer))
            if writer.changed or holds_work:  # a refusal promises no change, and removes a new store
                raise RunError(str(error)) from error
            raise
    for note in failures.notes(ledger.read(store)[0], store, failed > 0):
        progress.say(note)
    if failed:
        progress.say(f"{failed:,} replicates failed. They are recorded, and are not drawn again.")
    return failed


class Driver:
    """Works on an open store. The cluster starts only if there is something to compute.

    `store` is what messages call it, or None for a scratch one.
    """

    def __init__(
        self,
        spec: Spec,
        grid: Grid,
        store: Path | None,
        writer: Writer,
        signals: Signals,
        progress: Progress,
        where: Mapping[str, Any],
        stack: ExitStack,
    ) -> None:
        self._spec, self._grid, self._store, self._writer = spec, grid, store, writer
        self._signals, self._progress, self._where, self._stack = signals, progress, where, stack
        self.costs = plan.Costs(writer.memory)
        self._pool: Pool | None = None
        self._done = self._failed = 0

    def complete(self) -> int:
        spec, writer = self._spec, self._writer
        if (failed := writer.sealed_failures()) is not None:
            self._progress.say(f"{self._store} is complete; there is nothing to run.")
            return failed
        stopping = Stopping(spec, writer)
        while True:
            self._check_disk(int(stopping.replicates.sum()) - writer.extent)
            with self._signals.held():
                writer.request(stopping.replicates)
            tally = self.catch_up()
            if not stopping.advance():
                break
        with self._signals.held():
            writer.finish(tally.failed)
        self._progress.say(f"Ran {self._done:,} replicates; {self._store} is complete.")
        return tally.failed

    def catch_up(self) -> Tally:
        """Compute all that is requested. A field that turns up late leaves earlier replicates to do again."""
        writer, last = self._writer, None
        while (tally := writer.scan()).spans:
            if (tally.pending, writer.feeds()) == last:
                raise RunError(f"results that were written to {self._store} cannot be read back")
            last = tally.pending, writer.feeds()
            if tally.damaged:
                self._progress.say(
                    f"Damaged files will be computed again: {', '.join(map(str, tally.damaged[:3]))}"
                )
            self._check_disk(tally.pending)
            self._round(self._plan(tally))
        if math.isfinite(proving.ceiling(self._spec, writer)):
            raise proving.verdict(self._spec, writer, self._store)
        return tally

    def _check_disk(self, replicates: int) -> None:
        variables = max(*map(len, self._writer.feeds().values()), len(self._spec.metrics), 1)
        limits.check_disk(self._writer.chunks.root, replicates * variables)

    def _plan(self, tally: Tally) -> plan.Plan:
        writer = self._writer
        spans = np.concatenate(tally.spans)
        method_of = np.zeros(len(writer.requested), dtype=np.int64)
        method_of[writer.rows] = range(len(writer.rows))
        spans[:, 0] = method_of[spans[:, 0]]
        skip = frozenset(
            (int(method_of[row]), name)
            for row, names in writer.feeds().items()
            for name in names
            if not {(row, name), (row, writer.ledger.variables[name].trials)} & tally.incomplete
        )
        return plan.Plan(list(plan.segments(spans, writer.chunks.box)), self.costs, writer.levels_of, skip)

    def _connect(self) -> "Pool":
        if self._pool is None:
            self._progress.say(self._spec.headline(int(self._writer.included.sum())))
            connection = clusters.connect(Job(self._spec), say=self._progress.say, **self._where)
            self._pool = self._stack.enter_context(connection)
        return self._pool

    def _round(self, work: plan.Plan) -> None:
        pool = self._connect()
        with self._signals.held():
            try:
                self._pump(pool, work)
            except RunError:
                self._writer.flush(pool.environments)
                raise
            self._writer.flush(pool.environments)
        self._done += work.done

    def _pump(self, pool: "Pool", work: plan.Plan) -> None:
        """Keep a bounded number of tasks in flight until the plan is done or a signal comes."""
        spec, writer = self._spec, self._writer
        ceiling, flushed, shown, largest = proving.ceiling(spec, writer), time.monotonic(), 0.0, None
        work.hold(ceiling)
        while not self._signals.received:
            if pool.memory != largest:
                self._grid.check_memory(spec, largest := pool.memory)
            variables = max(map(len, writer.feeds().values()))
            while pool.pending < _TASKS_A_SLOT * max(pool.slots, 1) and (
                task := work.next(pool.slots, variables)
            ):
                needed = max(self.costs.memory(piece.cell) for piece in task.pieces)
                pool.submit(task, min(needed, pool.memory or math.inf))
            if not pool.pending:
                if math.isfinite(ceiling):
                    raise proving.verdict(spec, writer, self._store)
                return
            for outcome in pool.wait(_POLL_SECONDS):
                self._absorb(work, outcome)
            if math.isfinite(ceiling) and not math.isfinite(ceiling := proving.ceiling(spec, writer)):
                work.hold(ceiling)
            pool.expect(math.inf if spec.precision else work.seconds_left)
            now = time.monotonic()
            if not writer.buffered:
                flushed = now
            elif now - flushed > _FLUSH_SECONDS or writer.buffered > _FLUSH_VALUES:
                writer.flush(pool.environments)
                flushed = now
            if now - shown > _POLL_SECONDS:
                left, shown = work.seconds_left / max(pool.slots, 1), now
                self._progress.show(self._done + work.done, self._done + work.total, left, self._failed)

    def _absorb(self, work: plan.Plan, outcome: clusters.Outcome) -> None:
        if outcome.death:
            work.died(outcome.task, outcome.death)
            return
        self._writer.learn(outcome.value)
        for piece, report in zip(outcome.task.pieces, outcome.value.reports, strict=False):
            self._writer.put(piece, report)
            self._failed += sum(int(failed.sum()) for failed in report.failed.values())
        work.finished(outcome.task, outcome.value.reports)
