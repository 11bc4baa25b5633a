"""What the driver sends to a worker, and what comes back."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcframe.study.levels import Level

NONE = -1
MOST_EXAMPLES = 100


class Stage(NamedTuple):
    """A step of a replicate, by positions in the study: the model, a method, or a metric of a method."""

    method: int = NONE
    metric: int = NONE


class Failure(NamedTuple):
    """Why a step failed. A `mistake` is one in the study, such as an argument that nothing fills."""

    error: str
    traceback: str
    mistake: bool = False


class Piece(NamedTuple):
    """A run of replicates in one cell.

    Attributes
    ----------
    cell
        The cell's number in the store.
    weight
        The bytes that its functions declare for one replicate, by which costs are guessed, or 0.
    singly
        Replicates go one at a time, so that a crash can be blamed on one.
    crashes
        How many times the step in hand has crashed.
    casualties
        Steps that are known to crash in the piece's one replicate. They are recorded, and not run.
    """

    cell: int
    levels: Mapping[str, Level]
    start: int
    stop: int
    methods: tuple[int, ...]
    weight: float = 0.0
    singly: bool = False
    crashes: int = 0
    casualties: Mapping[Stage, Failure] = {}


class Task(NamedTuple):
    """Pieces to work through until `seconds` are up. `skip` holds the (method, metric) that are complete."""

    pieces: list[Piece]
    seconds: float
    skip: frozenset[tuple[int, str]] = frozenset()


class Report(NamedTuple):
    """The results of a piece's first `count` replicates.

    `values` has each method's variables, and `failed` says for a method where it or the model failed.
    `memory` is the growth of the process's peak memory, if this piece set it.
    """

    count: int  # type: ignore[assignment]
    seconds: float
    values: dict[int, dict[str, NDArray[np.float64]]]
    failed: dict[int, NDArray[np.bool_]]
    memory: float = 0.0


@dataclass
class Result:
    """A report for each piece that was begun, and what was seen on the way.

    Attributes
    ----------
    fields, numbers
        For each method, and for the model at `NONE`: the fields that it returned, and those that were stored.
    scored
        The metrics that gave a value.
    failures
        An example of each kind, with its levels and replicate.
    warnings
        Counts by method and message.
    """

    reports: list[Report] = field(default_factory=list)
    fields: dict[int, set[str]] = field(default_factory=dict)
    numbers: dict[int, set[str]] = field(default_factory=dict)
    scored: set[str] = field(default_factory=set)
    failures: dict[tuple[Stage, str], tuple[Failure, Mapping[str, Any], int]] = field(default_factory=dict)
    warnings: Counter[tuple[int, str]] = field(default_factory=Counter)
