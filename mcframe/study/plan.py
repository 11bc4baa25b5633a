"""Cutting pending work into tasks, by what earlier tasks have cost."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.study.clusters import ClusterError, Death
from mcframe.study.messages import NONE, Failure, Piece, Report, Stage, Task

_LEAST_SECONDS = 0.1
_OVERRUN = 1.5
_MOST_PIECES = 1000
_MOST_VALUES = 1 << 21
_MOST_CRASHES = 3

Segment = tuple[int, int, int, tuple[int, ...]]
"""A cell, a run of its replicates, and the methods that lack them."""


def segments(spans: NDArray[np.int64], box: NDArray[np.int64]) -> Iterator[Segment]:
    """Join the methods' pending spans, so that each data set is drawn once. Chunks fill one after another."""
    spans = spans[np.lexsort((spans[:, 0], spans[:, 1], box[spans[:, 1]]))]
    for cell, rows in itertools.groupby(spans.tolist(), key=lambda row: row[1]):
        changes: dict[int, set[int]] = {}
        for method, _, *ends in rows:
            for end in ends:
                changes.setdefault(end, set()).symmetric_difference_update([method])
        methods: set[int] = set()
        for start, stop in itertools.pairwise(sorted(end for end, toggled in changes.items() if toggled)):
            methods ^= changes[start]
            if methods:
                yield cell, start, stop, tuple(sorted(methods))


class Costs:
    """Seconds and bytes for one replicate of each cell, as measured or else as guessed from other cells."""

    def __init__(self, declared: NDArray[np.float64]) -> None:
        self.declared = declared
        self._seconds: dict[int, float] = {}
        self._memory: dict[int, float] = {}
        self.per_weight: float | None = None
        self._recent = [0.0, 0.0]

    def weight(self, cell: int) -> float:
        return float(self.declared[cell]) or 1.0

    def seconds(self, cell: int) -> float | None:
        return self._seconds.get(cell) or (self.per_weight and self.per_weight * self.weight(cell))

    def memory(self, cell: int) -> float:
        return max(float(self.declared[cell]), self._memory.get(cell, 0.0))

    def update(self, pieces: Sequence[Piece], reports: Sequence[Report]) -> None:
        seconds = weight = 0.0
        for piece, report in zip(pieces, reports, strict=False):
            self._seconds[piece.cell] = report.seconds / report.count
            if report.memory:
                self._memory[piece.cell] = max(self._memory.get(piece.cell, 0.0), report.memory)
            seconds, weight = seconds + report.seconds, weight + report.count * self.weight(piece.cell)
        if self.per_weight and seconds / weight < self.per_weight / 4:  # compiling, say, is over
            self._recent = [0.0, 0.0]
        self._recent = [0.7 * self._recent[0] + seconds, 0.7 * self._recent[1] + weight]
        self.per_weight = self._recent[0] / self._recent[1]


class Plan:
    """The work of one round.

    Attributes
    ----------
    total, done
        Counts of data sets.
    """

    def __init__(
        self,
        work: list[Segment],
        costs: Costs,
        levels_of: Callable[[int], dict[str, Any]],
        skip: frozenset[tuple[int, str]],
    ) -> None:
        self._waiting, self._costs, self._levels_of, self._skip = deque(work), costs, levels_of, skip
        self._parked: list[Segment] = []
        self._retries: deque[list[Piece]] = deque()
        self._ceiling: float = math.inf
        self.total, self.done = sum(stop - start for _, start, stop, _ in work), 0
        self._weight_left = sum((stop - start) * costs.weight(cell) for cell, start, stop, _ in work)

    @property
    def seconds_left(self) -> float:
        """CPU time."""
        return self._weight_left * self._costs.per_weight if self._costs.per_weight else math.inf

    def hold(self, ceiling: float) -> None:
        """Hand out no replicate from `ceiling` on."""
        self._ceiling = ceiling
        self._waiting.extendleft(reversed(self._parked))
        self._parked = []

    def next(self, slots: int, variables: int) -> Task | None:
        """Return a task of about a second; longer on many workers, and shorter near the end."""
        target = min(max(slots / 100, 1.0), 4.0)
        if self._retries:
            return Task(self._retries.popleft(), target * _OVERRUN, self._skip)
        seconds = max(min(target, self.seconds_left / (2 * max(slots, 1))), _LEAST_SECONDS)
        budget, room = seconds * _OVERRUN, _MOST_VALUES // max(variables, 1)
        pieces: list[Piece] = []
        while self._waiting and len(pieces) < _MOST_PIECES:
            cell, start, stop, methods = self._waiting[0]
            if start >= self._ceiling:
                self._parked.append(self._waiting.popleft())
                continue
            each = self._costs.seconds(cell)
            count = min(int(seconds / each) if each else 0, room // len(methods))
            if count < 1 and pieces:
                break
            end = int(min(stop, start + max(count, 1), self._ceiling))
            self._waiting.popleft()
            if end < stop:
                self._waiting.appendleft((cell, end, stop, methods))
            pieces.append(
                Piece(cell, self._levels_of(cell), start, end, methods, float(self._costs.declared[cell]))
            )
            seconds, room = seconds - (each or 0) * (end - start), room - (end - start) * len(methods)
        return Task(pieces, budget, self._skip) if pieces else None

    def finished(self, task: Task, reports: Sequence[Report]) -> None:
        """Count what a task has done, and take back what it had no time for."""
        self._costs.update(task.pieces, reports)
        for index, piece in reversed(list(enumerate(task.pieces))):
            count = reports[index].count if index < len(reports) else 0
            self.done += count
            self._weight_left -= count * self._costs.weight(piece.cell)
            self._take_back(piece, piece.start + count, piece.stop)

    def _take_back(self, piece: Piece, start: int, stop: int) -> None:
        if start < stop:
            self._waiting.appendleft((piece.cell, start, stop, piece.methods))

    def died(self, task: Task, death: Death) -> None:
        """Narrow a crash down to one step of one replicate.

        That step is tried again by itself before it counts as failed, since the process may have been killed
        from outside.
        """
        index, replicate, count, *step = death.position[:5]
        piece = task.pieces[max(index, 0)]
        for other in reversed(task.pieces):
            if other is not piece:
                self._take_back(other, other.start, other.stop)
        if replicate == NONE:
            if piece.crashes >= _MOST_CRASHES:
                raise ClusterError(f"a worker keeps dying outside the study's functions: {death.reason}")
            self._retries.append([piece._replace(crashes=piece.crashes + 1)])
            return
        if piece.stop - piece.start == 1 and (piece.crashes or death.timed_out):
            casualties = {**piece.casualties, Stage(*step): _failure(death)}
            self._retries.append([piece._replace(crashes=0, casualties=casualties)])
            return
        start, stop = max(replicate, piece.start), min(replicate + count, piece.stop)
        middle = (stop + piece.stop) // 2
        for first, last in (middle, piece.stop), (stop, middle), (piece.start, start):
            if first < last:
                self._retries.append([piece._replace(start=first, stop=last)])
        suspect = piece._replace(start=start, stop=stop, singly=True, crashes=int(stop - start == 1))
        if count == 1 and death.timed_out:
            suspect = suspect._replace(crashes=0, casualties={Stage(*step): _failure(death)})
        self._retries.appendleft([suspect])


def _failure(death: Death) -> Failure:
    """Keep the stack, which has the latest call first, down to the study's own function."""
    return Failure(death.reason, death.traceback.partition(f'  File "{Path(__file__).parent}/')[0])
