"""What a worker runs: a task's pieces, in blocks that are short enough to stop on time."""

import re
import resource
import sys
import warnings
from typing import Any

from mcframe.study import compiling, marks, seeding
from mcframe.study.clusters import watch
from mcframe.study.messages import MOST_EXAMPLES, NONE, Piece, Report, Result, Task
from mcframe.study.spec import Spec
from mcframe.study.trial import Trial

_BLOCK_SECONDS = 0.25
_BLOCK_BYTES = 1 << 21
_BLOCK_REPLICATES = 1024
_BLOCK_GROWTH = 32
_SLOW_SECONDS = 0.002  # beside such a replicate, seeding the global generators costs nothing


class Job:
    """Turns a `Task` into a `Result`. The values depend on the study and the replicate alone.

    A function may draw from `np.random` or `random` in place of `rng`. Slow replicates are always seeded for
    that. Quick ones are not until a global generator is seen to have moved; that block is then done again.
    """

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._has_user_code = not all(callee.built_in for callee in spec.functions)
        self._uses_globals = False
        self._global_state: Any = None
        self._last: tuple[Piece, float] | None = None  # with its seconds per replicate
        self._idle_memory = 0

    def __call__(self, task: Task) -> Result:
        compiling.watch_compiler(self._spec.time_limit)
        self._idle_memory = self._idle_memory or _peak_memory()
        result, deadline = Result(), compiling.clock() + task.seconds

        def count(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
            kind = (watch.position[3], f"{category.__name__}: {_without_numbers(str(message))}")
            if kind in result.warnings or len(result.warnings) < MOST_EXAMPLES:
                result.warnings[kind] += 1

        with warnings.catch_warnings(action="always"):
            warnings.showwarning = count
            for index, piece in enumerate(task.pieces):
                watch.position[0] = index
                result.reports.append(
                    self._work(piece, Trial(self._spec, piece, task.skip, result), deadline)
                )
                if compiling.clock() > deadline:
                    break
        return result

    def _work(self, piece: Piece, trial: Trial, deadline: float) -> Report:
        began, peak, start = compiling.clock(), _peak_memory(), piece.start
        size = self._first_size(piece, trial)
        while start < piece.stop:
            stop = min(piece.stop, start + size)
            if trial.group:
                stop = min(stop, (start // trial.group + 1) * trial.group)
            before = compiling.clock()
            self._block(trial, start, stop)
            now = compiling.clock()
            self._last = piece, (now - before) / (stop - start)
            size = min(size * _BLOCK_GROWTH, self._size(piece, trial, self._last[1]))
            start = stop
            if now > deadline:
                break
        watch.limit(0)
        watch.position[1] = NONE
        count = start - piece.start
        for method, failed in trial.failed.items():
            for values in trial.values[method].values():
                values[failed] = marks.mark(marks.FAILED)
        return Report(
            count,
            compiling.clock() - began,
            {
                method: {name: v[:count] for name, v in found.items()}
                for method, found in trial.values.items()
            },
            {method: failed[:count] for method, failed in trial.failed.items()},
            _peak_memory() - self._idle_memory if _peak_memory() > peak else 0,
        )

    def _block(self, trial: Trial, start: int, stop: int) -> None:
        is_slow = self._last is None or self._last[1] > _SLOW_SECONDS
        trial.seed_globals = self._has_user_code and (self._uses_globals or is_slow)
        if not self._has_user_code or trial.seed_globals:
            self._global_state = None
            trial.run(start, stop)
            return
        self._global_state = self._global_state or seeding.global_state()
        trial.run(start, stop)
        if seeding.global_state() != self._global_state:
            self._uses_globals = trial.seed_globals = True
            trial.forget(start)
            trial.run(start, stop)

    def _first_size(self, piece: Piece, trial: Trial) -> int:
        """Nothing is known of a new cell's cost, unless its size is declared."""
        if self._last is None or self._last[0].methods != piece.methods:
            return 1
        last, seconds = self._last
        if trial.group and last.cell == piece.cell:
            return self._size(piece, trial, seconds)
        if trial.group and last.weight and not self._has_user_code:
            return self._size(piece, trial, seconds * max(piece.weight / last.weight, 1))
        return 1

    def _size(self, piece: Piece, trial: Trial, seconds: float) -> int:
        most = trial.group or min(_BLOCK_REPLICATES, _BLOCK_BYTES // max(trial.row_bytes, 1))
        return 1 if piece.singly else max(1, min(most, int(_BLOCK_SECONDS / max(seconds, 1e-9))))


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _without_numbers(message: str) -> str:
    """Make one kind of the warnings that differ only in the values that they quote."""
    return re.sub(r"(?<![\w.])-?\d+\.\d+(e[-+]?\d+)?|(?<![\w.])\d{2,}", "#", message[:300])
