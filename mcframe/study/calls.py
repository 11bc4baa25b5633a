"""Calling one function of a study on a run of replicates, with its arguments filled by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcframe.errors import InputError, unknown
from mcframe.study.callee import SUPPLIED, Callee
from mcframe.study.clusters import watch
from mcframe.study.fields import IMMUTABLE, Fields, Positions, own
from mcframe.study.messages import Stage
from mcframe.study.seeding import Streams


@dataclass
class Batch:
    """The data of some replicates of one cell."""

    replicates: Positions
    data: Fields
    shared: dict[Any, Any] = field(default_factory=dict)

    def take(self, which: Any) -> "Batch":
        data = self.data.take(which)
        return self if data is self.data else Batch(self.replicates[which], data)


class Call:
    """A function in one cell, with its options and its random streams.

    Parameters
    ----------
    meaning
        The key of its random streams.
    derived
        Functions for fields that the model may not give.
    """

    def __init__(
        self,
        callee: Callee,
        stage: Stage,
        cell: Mapping[str, Any],
        options: Mapping[str, Any],
        meaning: Any,
        derived: Mapping[str, Callee],
        time_limit: float | None,
    ) -> None:
        self.callee, self.stage, self.meaning = callee, stage, meaning
        self._cell, self._derived, self._time_limit = cell, derived, time_limit
        self._constants = callee.constants(cell, options)
        supplied = SUPPLIED | {"size"} if stage == Stage() and callee.traits.batch else SUPPLIED
        self._open = [name for name in callee.filled if name not in options and name not in supplied]

    def missing(self, sources: Sequence[Fields]) -> list[str]:
        """Return the required arguments that nothing fills."""
        return [name for name in self.callee.required if name in self._open and not self._has(name, sources)]

    def _has(self, name: str, sources: Sequence[Fields]) -> bool:
        if name in self._cell or any(name in source.values for source in sources):
            return True
        return name in self._derived and all(
            self._has(part, sources) for part in self._derived[name].required
        )

    def _find(self, name: str, sources: Sequence[Fields], size: int, whole: bool) -> Any:
        for source in sources:
            if name in source.values:
                return source.column(name) if whole else source.items(name)
        if name in self._cell:
            return self._cell[name] if whole else [self._cell[name]] * size
        derive = self._derived[name]
        parts = {part: self._find(part, sources, size, whole) for part in derive.required}
        if whole:
            return derive.function(**parts)
        return [
            derive.function(**{k: np.asarray(v[i])[None] for k, v in parts.items()})[0] for i in range(size)
        ]

    def _varying(self, sources: Sequence[Fields], size: int, whole: bool) -> dict[str, Any]:
        found = {}
        for name in self._open:
            if any(name in source.values for source in sources) or (
                name not in self._cell and self._has(name, sources)
            ):
                found[name] = self._find(name, sources, size, whole)
            elif name in self.callee.required and name not in self._constants:
                known = [*self._cell, *(field for source in sources for field in source.values)]
                raise InputError(
                    f"{self.callee.name} needs {name!r}, which is not an option, a factor or a field of the "
                    f"data; {str(unknown('name', name, known)).partition('; ')[2]}"
                )
        return found

    def announce(self, first: int, count: int) -> None:
        """Say where this process is, in case it dies, and start the clock."""
        position = watch.position
        position[1], position[2] = first, count
        position[3], position[4] = self.stage
        if self._time_limit:
            watch.limit(self._time_limit * count)

    def whole(self, batch: Batch, sources: Sequence[Fields], seed_globals: bool, **supplied: Any) -> Any:
        """Call a batch function once."""
        size = len(batch.replicates)
        self.announce(int(batch.replicates[0]), size)
        arguments = self._constants | self._varying(sources, size, whole=True)
        if not self.callee.built_in:
            arguments = {name: own(value) for name, value in arguments.items()}
        streams = Streams(self.meaning, batch.replicates)  # type: ignore[arg-type]
        supplied |= {"rngs": streams, "shared": batch.shared}
        arguments |= {name: value for name, value in supplied.items() if name in self.callee.parameters}
        if seed_globals:
            streams.seed_globals(0)
        return self.callee.function(**arguments)

    def each(
        self,
        replicates: Positions,
        sources: Sequence[Fields],
        seed_globals: bool,
        keep: Callable[[Any, str], Any],
        fail: Callable[[int, BaseException], None],
    ) -> list[Any]:
        """Call a plain function for each replicate. Return what `keep` makes of each value, or None."""
        numbers, name = replicates.tolist(), self.callee.name
        self.announce(numbers[0], len(numbers))
        varying = {k: [v] * len(numbers) for k, v in self._constants.items() if type(v) not in IMMUTABLE}
        varying |= self._varying(sources, len(numbers), whole=False)
        self.announce(numbers[0], 1)
        function, arguments, columns = self.callee.function, dict(self._constants), list(varying.items())
        streams, wants_rng = Streams(self.meaning, numbers), "rng" in self.callee.parameters
        position, time_limit = watch.position, self._time_limit
        kept = []
        for index, replicate in enumerate(numbers):
            position[1] = replicate
            if time_limit:
                watch.limit(time_limit)
            try:
                for argument, column in columns:
                    arguments[argument] = own(column[index])
                if wants_rng:
                    arguments["rng"] = streams[index]
                if seed_globals:
                    streams.seed_globals(index)
                kept.append(keep(function(**arguments), name))
            except (Exception, SystemExit) as error:
                kept.append(None)
                fail(replicate, error)
        return kept
