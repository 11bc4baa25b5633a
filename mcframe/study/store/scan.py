"""Finding what is done from the results themselves."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import google_crc32c
import numpy as np

from mcframe.study import marks
from mcframe.study.store.chunks import Chunks, Damaged, Integers, Key

T = TypeVar("T")

_THREADS = 4


def in_threads(function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """Map over files: reading, checking and syncing all release the GIL."""
    pool = ThreadPoolExecutor(_THREADS)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass
class Tally:
    """The state of one method's replicates, or of all methods'.

    Attributes
    ----------
    spans
        Arrays whose rows are the method, cell, start and stop of a run of pending replicates.
    failed, returned_nan
        Finished replicates in which some variable has that mark.
    incomplete
        The (method, variable) that have a pending replicate.
    """

    spans: list[Integers] = field(default_factory=list)
    failed: int = 0
    returned_nan: int = 0
    incomplete: set[tuple[int, str]] = field(default_factory=set)
    damaged: list[Path] = field(default_factory=list)

    def __iadd__(self, other: "Tally") -> "Tally":
        self.spans += other.spans
        self.failed += other.failed
        self.returned_nan += other.returned_nan
        self.incomplete |= other.incomplete
        self.damaged += other.damaged
        return self

    @property
    def pending(self) -> int:
        return sum(int((spans[:, 3] - spans[:, 2]).sum()) for spans in self.spans)


def keys(chunks: Chunks, method: int, requested: Integers) -> Iterator[Key]:
    """Yield the chunks that hold a method's requested replicates."""
    for box, cells in enumerate(chunks.members):
        for run in range(-(-int(requested[cells].max()) // chunks.run)):
            yield method, box, run


def scan(
    chunks: Chunks,
    requested: Integers,
    feeds: Mapping[int, Sequence[str]],
    ignored: Iterable[tuple[int, str]] = (),
) -> dict[int, Tally]:
    """Tally each method in `feeds`. The chunks of an `ignored` (method, variable) count as missing."""
    absent = set(ignored)

    def look(key: Key) -> Tally:
        return _tally(chunks, key, requested[key[0]], feeds[key[0]], absent)

    wanted = [key for method in feeds for key in keys(chunks, method, requested[method])]
    tallies = {method: Tally() for method in feeds}
    for key, tally in zip(wanted, in_threads(look, wanted), strict=True):
        tallies[key[0]] += tally
    return tallies


def _tally(
    chunks: Chunks, key: Key, requested: Integers, variables: Sequence[str], absent: set[Any]
) -> Tally:
    method, box, run = key
    tally, first = Tally(), run * chunks.run
    cells = chunks.members[box]
    cells = cells[requested[cells] > first]
    lengths = np.minimum(requested[cells] - first, chunks.run)
    asked = np.arange(lengths.max()) < lengths[:, None]
    found = {reason: np.zeros_like(asked) for reason in (marks.PENDING, marks.FAILED, marks.RETURNED_NAN)}
    found[marks.PENDING] |= not variables
    for variable in variables:
        try:
            table = None if (method, variable) in absent else chunks.read(variable, key)
        except Damaged:
            table = None
            tally.damaged.append(chunks.path(variable, key))
        if table is None:
            found[marks.PENDING] |= True
            tally.incomplete.add((method, variable))
            continue
        values = table[chunks.row[cells], : asked.shape[1]]
        if (np.isnan(values) & asked).any():
            states = np.where(asked, marks.state(values), marks.VALUE)
            for reason, where in found.items():
                where |= states == reason
            if (states == marks.PENDING).any():
                tally.incomplete.add((method, variable))
    pending = found[marks.PENDING] & asked
    tally.failed = int((found[marks.FAILED] & ~pending).sum())
    tally.returned_nan = int((found[marks.RETURNED_NAN] & ~found[marks.FAILED] & ~pending).sum())
    if pending.any():
        rows, edges = np.nonzero(np.diff(pending, prepend=False, append=False))
        columns = np.full(len(rows) // 2, method), cells[rows[::2]], first + edges[::2], first + edges[1::2]
        tally.spans.append(np.stack(columns, axis=1))
    return tally


def checksum(root: Path, study: bytes) -> str:
    """Digest `study` and every array's files, without decoding them."""

    def of_file(path: str) -> int:
        with open(path, "rb") as file:  # noqa: PTH123
            content = file.read(
                max(os.fstat(file.fileno()).st_size - 4, 0)
            )  # a CRC cancels the one it ends in
            return google_crc32c.value(content) << 32 | int.from_bytes(file.read())

    folders = (entry.path for entry in os.scandir(root) if entry.is_dir())
    paths = sorted(entry.path for folder in folders for entry in os.scandir(folder) if entry.is_file())
    names = [path.removeprefix(str(root)) for path in paths]
    return hashlib.sha256(study + repr([names, in_threads(of_file, paths)]).encode()).hexdigest()
