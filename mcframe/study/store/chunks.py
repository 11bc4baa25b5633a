"""Results chunk by chunk. A chunk is read as a table: a row for each cell, a column for each replicate."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import StorePath

from mcframe.study.store import files
from mcframe.study.store.ledger import Ledger

Integers = NDArray[np.int64]

Key = tuple[int, int, int]
"""A chunk: its method, its box of cells, and its run of replicates."""

ENCODING: dict[str, Any] = {
    "compressors": [BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"), Crc32cCodec()],
    "chunk_key_encoding": {"name": "default", "separator": "."},
    "config": {"write_empty_chunks": True},  # a chunk of NaNs may be a chunk of failures
}

_ENDLESS = 1 << 40


class Damaged(Exception):
    """A chunk has failed its checksum."""


class Chunks:
    """Where each cell of a store lies. Cells are numbered over the stored levels, the last factor fastest.

    Attributes
    ----------
    box, row
        For each cell, the block of cells that it shares chunks with, and its place in that block.
    run
        The number of replicates in a chunk.
    """

    def __init__(self, root: Path, ledger: Ledger) -> None:
        self.root = root
        self.shape = tuple(len(ledger.axes[name]) for name in ledger.factors)
        self._chunk, self.run = ledger.chunks[1:-1], ledger.chunks[-1]
        self._boxes = tuple(
            math.ceil(length / step) for length, step in zip(self.shape, self._chunk, strict=True)
        )
        self.box, self.row = np.zeros((2, 1), dtype=np.int64)
        for length, step, boxes in zip(self.shape, self._chunk, self._boxes, strict=True):
            box, row = np.divmod(np.arange(length), step)
            self.box, self.row = (
                np.add.outer(self.box * boxes, box).ravel(),
                np.add.outer(self.row * step, row).ravel(),
            )
        self._arrays: dict[str, zarr.Array[Any]] = {}

    @cached_property
    def members(self) -> list[Integers]:
        """The cells of each box."""
        order = np.argsort(self.box, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.box[order])) + 1)

    def blank(self) -> NDArray[np.float64]:
        return np.full((math.prod(self._chunk), self.run), np.nan)

    def path(self, variable: str, key: Key) -> Path:
        return self.root / variable / ".".join(map(str, ["c", *self._coordinates(key)]))

    def read(self, variable: str, key: Key) -> NDArray[np.float64] | None:
        """Return a chunk, or None if it has not been written."""
        if not self.path(variable, key).exists():
            return None
        try:
            return np.asarray(self._array(variable).blocks[self._coordinates(key)]).reshape(-1, self.run)
        except (ValueError, RuntimeError) as error:
            raise Damaged(self.path(variable, key)) from error

    def write(self, variable: str, key: Key, table: NDArray[np.float64]) -> None:
        self._array(variable).blocks[self._coordinates(key)] = table.reshape(1, *self._chunk, self.run)

    def _coordinates(self, key: Key) -> tuple[int, ...]:
        method, box, run = key
        return (method, *map(int, np.unravel_index(box, self._boxes) if self._boxes else ()), run)

    @cached_property
    def _template(self) -> Any:
        """An array made of whole chunks that is as large as any that the store will hold."""
        cells = [boxes * step for boxes, step in zip(self._boxes, self._chunk, strict=True)]
        shape, chunks = (1 << 24, *cells, _ENDLESS // self.run * self.run), (1, *self._chunk, self.run)
        return zarr.create_array(
            {}, shape=shape, chunks=chunks, dtype="float64", fill_value=np.nan, **ENCODING
        )

    def _array(self, variable: str) -> "zarr.Array[Any]":
        if variable not in self._arrays:
            place = StorePath(files.SyncedStore(self.root), variable)
            self._arrays[variable] = zarr.Array(
                zarr.AsyncArray(self._template.metadata, place, ENCODING["config"])
            )
        return self._arrays[variable]
