"""The one writer of a store. Nothing in an existing store changes until there is something to flush."""

import copy
import json
import math
import socket
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.errors import InputError, RunError
from mcframe.study import levels, marks
from mcframe.study.clusters import machine
from mcframe.study.grid import Grid
from mcframe.study.messages import Piece, Report, Result
from mcframe.study.spec import Spec
from mcframe.study.store import files, ledger, scan, structure
from mcframe.study.store.chunks import Chunks, Damaged, Integers, Key
from mcframe.study.store.incidents import Incidents
from mcframe.study.store.ledger import Definitions, Ledger

Part = tuple[int, int, slice, Mapping[str, NDArray[np.float64]], Any]
"""Buffered values: their row and first column in a chunk, which of them go there, the values by variable,
and where the method failed (False if nowhere)."""


@contextmanager
def writing(path: Path, spec: Spec, grid: Grid, recompute: Collection[str]) -> Iterator["Writer"]:
    """Lock a store, or create it. A new one is removed again if the study is refused."""
    definitions = Definitions.of(spec)
    if files.is_taken(path):
        ledger.read(path)  # refuses what is not a store, before a lock is left in it
    claim = files.Claim(path)
    try:
        if not claim.is_new and not (stored := ledger.read(path)[1]).has_results and not stored.erasing:
            claim.discard()
            claim = files.Claim(path)
        yield Writer(claim, spec, grid, definitions, recompute)
    except InputError:
        if claim.is_new:
            claim.discard()
        raise
    except OSError as error:
        if claim.folder != claim.store:
            claim.discard()
        raise RunError(
            f"cannot write to {path}: {error.strerror or error}. What it holds is sound; put that right "
            "and run the same command again"
        ) from error
    finally:
        claim.release()


class Writer:
    """Buffers results and writes them, with the changes of structure that they need.

    Attributes
    ----------
    requested
        The replicates that are asked for, by stored method and cell. Set it with `request`.
    rows
        The stored position of each of the study's methods.
    changed, flushed
        Whether this run has changed a store that existed before it, and whether it has written results.
    """

    def __init__(
        self, claim: files.Claim, spec: Spec, grid: Grid, definitions: Definitions, recompute: Collection[str]
    ) -> None:
        self._claim, self._spec = claim, spec
        self._attributes, before = (
            ({}, Ledger.empty(spec, definitions)) if claim.is_new else ledger.read(claim.store)
        )
        self._stale = before.stale(definitions, recompute)
        self._erase = [
            (before.axes["method"].index(label), name) for name, label in before.erased(self._stale)
        ]
        self._before = before
        self.ledger = copy.deepcopy(before)
        self.ledger.extend(spec, definitions, self._stale)
        self.incidents = Incidents(spec, self._attributes, self._stale)
        self.chunks = Chunks(claim.store, self.ledger)
        self.rows = [self.ledger.axes["method"].index(label) for label in spec.labels]
        self.included, self.memory = self._on_stored_cells(grid.included), self._on_stored_cells(grid.memory)
        self.requested = np.zeros((len(self.ledger.axes["method"]), self.included.size), dtype=np.int64)
        self.changed = self.flushed = False
        self._factors = {name: self.ledger.axes[name] for name in self.ledger.factors}
        self._formulas = structure.formula_values(spec, self.ledger)
        self._run: dict[str, Any] = {"started": files.now(), "host": socket.gethostname(), "replicates": 0}
        self._buffer: dict[Key, list[Part]] = {}
        self._root: bytes | None = None  # the group's metadata, once the structure on disk is up to date
        self.buffered = 0

    def _on_stored_cells(self, values: NDArray[Any]) -> NDArray[Any]:
        spec, factors = self._spec, self.ledger.factors
        places = [{level: index for index, level in enumerate(self.ledger.axes[name])} for name in factors]
        index = [
            [place[level] for level in spec.factors[name]]
            for name, place in zip(factors, places, strict=True)
        ]
        stored = np.zeros(self.chunks.shape, dtype=values.dtype)
        stored[np.ix_(*index)] = values.reshape(spec.shape).transpose(
            [list(spec.factors).index(f) for f in factors]
        )
        return stored.ravel()

    def levels_of(self, cell: int) -> dict[str, Any]:
        """Return each factor's level in a stored cell."""
        return levels.of_cell(self._factors, cell)

    @property
    def extent(self) -> int:
        """How many replicates, over methods and cells, the store already has room for."""
        return math.prod(map(len, self._before.axes.values())) * self._before.replicates

    def feeds(self) -> dict[int, list[str]]:
        """Return the variables that each stored method must fill."""
        return {
            row: self.ledger.methods[label].feeds
            for row, label in zip(self.rows, self._spec.labels, strict=True)
        }

    def request(self, replicates: Integers) -> None:
        """Ask for these replicates, by method of the study and stored cell."""
        self.requested[self.rows] = replicates
        self.ledger.replicates = max(self._before.replicates, int(self.requested.max()))
        self._root = None
        if self._claim.folder != self._claim.store:
            self._commit()
            self._claim.publish()

    def read(self, variable: str, key: Key) -> NDArray[np.float64] | None:
        """Return a chunk, or None if it is missing, damaged or due to be erased."""
        try:
            return None if (key[0], variable) in self._erase else self.chunks.read(variable, key)
        except Damaged:
            return None

    def scan(self) -> scan.Tally:
        """Find what is still to do."""
        total = scan.Tally()
        for tally in scan.scan(self.chunks, self.requested, self.feeds(), self._erase).values():
            total += tally
        return total

    def learn(self, result: Result) -> None:
        """Take in what a task has seen."""
        self.incidents.add(result)
        if self.ledger.learn(self._spec, result):
            self._root = None

    def put(self, piece: Piece, report: Report) -> None:
        """Buffer the values of a piece."""
        box, row, run = int(self.chunks.box[piece.cell]), int(self.chunks.row[piece.cell]), self.chunks.run
        stop = piece.start + report.count
        for method, values in report.values.items():
            failed = report.failed.get(method, False)
            for number in range(piece.start // run, (stop - 1) // run + 1):
                first, last = max(piece.start, number * run), min(stop, (number + 1) * run)
                part = (
                    row,
                    first - number * run,
                    slice(first - piece.start, last - piece.start),
                    values,
                    failed,
                )
                self._buffer.setdefault((self.rows[method], box, number), []).append(part)
            self.buffered += report.count * max(len(values), 1)
            self._run["replicates"] += report.count

    def flush(self, workers: list[dict[str, str]]) -> None:
        """Write what is buffered. `workers` describes those that computed it."""
        if not self._buffer:
            return
        self.ledger.seal = None
        self._run |= {"updated": files.now(), "driver": machine.environment(), "workers": workers}
        self._commit()
        feeds = self.feeds()
        scan.in_threads(self._merge, [(name, key) for key in self._buffer for name in feeds[key[0]]])
        self._buffer, self.buffered, self.flushed = {}, 0, True

    def _merge(self, chunk: tuple[str, Key]) -> None:
        """Fill a chunk's pending places. A value that is stored is never replaced."""
        name, key = chunk
        table = self.chunks.blank()
        for row, column, part, values, failed in self._buffer[key]:
            if name in values:
                found = values[name][part]
            else:
                gone = failed if failed is False else failed[part]
                found = np.where(gone, marks.mark(marks.FAILED), marks.mark(marks.RETURNED_NAN))
            table[row, column : column + part.stop - part.start] = found
        if (stored := self.read(name, key)) is not None:
            np.copyto(table, stored, where=marks.state(stored) != marks.PENDING)
        self.chunks.write(name, key, table)

    def _commit(self) -> None:
        folder = self._claim.folder
        self.changed = not self._claim.is_new
        if self._erase:
            self._erase_stale()
        contents = {}
        if self._root is None:
            contents = structure.build(self.ledger, self.requested, self._formulas)
            _check_case(folder, [*self.ledger.axes, *self._formulas, *self.ledger.variables])
        root = self._root or contents[files.ROOT]
        files.update(folder, contents | structure.with_attributes(root, self.ledger, self._described()))
        self._root, self._before.axes, self._before.replicates = (
            root,
            self.ledger.axes,
            self.ledger.replicates,
        )

    def _described(self) -> dict[str, Any]:
        coordinates = [name for name, variable in self.ledger.variables.items() if variable.is_coordinate]
        return {
            "study": self._spec.description(self._claim.store),
            "failures": self.incidents.failures,
            "warnings": self.incidents.warnings,
            "provenance": self._attributes.get("provenance", [])
            + ([self._run] if "updated" in self._run else []),
            "coordinates": " ".join(["requested", *self._formulas, *coordinates]),
        }

    def _erase_stale(self) -> None:
        """Say first what is going, so that the next run finishes the job if this one is killed."""
        folder = self._claim.folder
        self._before.erasing, self._before.seal = self._stale, None
        root = (folder / files.ROOT).read_bytes()
        files.update(folder, structure.with_attributes(root, self._before, self._attributes))
        for method, name in self._erase:
            for path in sorted((folder / name).glob(f"c.{method}.*")):
                files.remove(path)
            if (folder / name).is_dir():
                files.sync(folder / name)
        self._erase = []

    def sealed_failures(self) -> int | None:
        """Return the number of failed replicates, if this very study is known to be complete and sound."""
        if self.ledger.seal and not self._erase and self.ledger.seal[0] == self._checksum():
            return self.ledger.seal[1]
        return None

    def finish(self, failed: int) -> None:
        """Record that everything asked for is there."""
        for path in self._claim.store.glob(f"*/*{files.PARTIAL}"):
            files.remove(path)
        self.ledger.seal = None
        self._commit()  # the checksum is of the files as this leaves them
        self.ledger.seal = self._checksum(), failed
        self._commit()

    def _checksum(self) -> str:
        study = [self._spec.description(self._claim.store), list(self.feeds().items())]
        return scan.checksum(self._claim.store, json.dumps(study).encode())


def _check_case(folder: Path, names: Collection[str]) -> None:
    """On a file system that ignores case, `n` and `N` would be one array."""
    seen: dict[str, str] = {}
    for name in names:
        if seen.setdefault(name.casefold(), name) != name and (folder / files.LOCK.upper()).exists():
            raise InputError(
                f"this file system cannot keep {seen[name.casefold()]!r} and {name!r} apart; rename one"
            )
