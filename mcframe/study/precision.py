"""When a cell is precise enough. The stopping point depends on the stored values alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.study import marks
from mcframe.study.spec import Precision, Spec
from mcframe.study.store import scan
from mcframe.study.store.chunks import Integers
from mcframe.study.store.writer import Writer

FIRST_LOOK = 100
LEAST_EVENTS = 25
"""The MCSE must rest on this many replicates: (Σd²)² / Σd⁴ of the deviations, which counts rare events."""

_LOOKS_IN_A_DOUBLING = 4
_LONGEST_LEAP = 8


class Stopping:
    """How many replicates each method needs in each cell, as far as is known.

    A cell is looked at after 100 replicates. If it is not yet precise, the next look is at the number that
    its MCSE predicts, rounded up to 100 · 2^(k/4). A method without the metric goes as far as the others.
    """

    def __init__(self, spec: Spec, writer: Writer) -> None:
        self._spec, self._writer = spec, writer
        first = min(FIRST_LOOK, spec.replicates) if spec.precision else spec.replicates
        self.replicates: Integers = np.tile(writer.included * first, (len(spec.methods), 1))
        self._open = (self.replicates > 0) & (self.replicates < spec.replicates)

    def advance(self) -> bool:
        """Look at the open cells, whose replicates are all stored. Return whether any needs more."""
        if (precision := self._spec.precision) is None:
            return False
        before, feeds = self.replicates.copy(), self._writer.feeds()
        measured = np.array([precision.metric in feeds[row] for row in self._writer.rows])
        for method in np.flatnonzero(measured & self._open.any(axis=1)):
            n = self.replicates[method] * self._open[method]
            mcse, events = self._errors(precision, self._writer.rows[method], n)
            is_trusted = events >= LEAST_EVENTS
            goes_on = self._open[method] & ~(is_trusted & (mcse <= precision.mcse))
            growth = np.where(is_trusted, np.minimum((mcse / precision.mcse) ** 2, _LONGEST_LEAP), 1.9)
            wanted = np.maximum(n * growth, n + 1)[goes_on] / FIRST_LOOK
            look = FIRST_LOOK * 2 ** (np.ceil(_LOOKS_IN_A_DOUBLING * np.log2(wanted)) / _LOOKS_IN_A_DOUBLING)
            self.replicates[method, goes_on] = np.minimum(np.ceil(look.round(6)), self._spec.replicates)
            self._open[method] = goes_on & (self.replicates[method] < self._spec.replicates)
        self.replicates[~measured] = self.replicates[measured].max(axis=0, initial=0)
        return not np.array_equal(before, self.replicates)

    def _errors(self, precision: Precision, row: int, n: Integers) -> tuple[NDArray[np.float64], ...]:
        """Return each cell's MCSE over its first `n` replicates, and how many events it rests on."""
        count, events, trials, squares, fourths = np.zeros((5, len(n)))
        with np.errstate(all="ignore"):
            for cells, valid, x, w in self._tables(precision.metric, row, n):
                count[cells] += valid.sum(axis=1)
                events[cells] += x.sum(axis=1)
                trials[cells] += w.sum(axis=1)
            rate = events / trials
            for cells, _, x, w in self._tables(precision.metric, row, n):
                expected = rate[cells, None] * w
                deviations = np.where(np.isclose(x, expected, rtol=1e-13, atol=0), 0, x - expected) ** 2
                squares[cells] += deviations.sum(axis=1)
                fourths[cells] += (deviations**2).sum(axis=1)
            return np.sqrt(squares * count / (count - 1)) / trials, squares**2 / fourths

    def _tables(self, metric: str, row: int, n: Integers) -> Iterator[tuple[Any, ...]]:
        """Yield cells, which of their replicates count, and their events and trials; 1 trial for a mean."""
        chunks, pooled = self._writer.chunks, self._writer.ledger.variables[metric].trials
        for key in scan.keys(chunks, row, n):
            first = key[2] * chunks.run
            cells = chunks.members[key[1]]
            cells = cells[n[cells] > first]
            columns = np.arange(min(n[cells].max() - first, chunks.run))
            tables = (self._writer.read(name, key) for name in filter(None, [metric, pooled]))
            parts = [(chunks.blank() if t is None else t)[chunks.row[cells], : len(columns)] for t in tables]
            values, trials = parts[0], parts[1] if pooled else 1.0
            states, asked = marks.state(values), first + columns < n[cells, None]
            has_value = asked & (states == marks.VALUE)
            valid = has_value | (asked & (states == marks.NO_TRIALS))
            yield cells, valid, np.where(has_value, values * trials, 0), np.where(has_value, trials, 0)
