"""Running the replicates of one piece: generate, apply each method, score."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.errors import InputError
from mcframe.study import marks
from mcframe.study.callee import Callee
from mcframe.study.calls import Batch, Call
from mcframe.study.fields import Fields, Positions, as_mapping, as_row, is_number
from mcframe.study.formulas import Formula
from mcframe.study.grid import Declaration
from mcframe.study.messages import MOST_EXAMPLES, NONE, Failure, Piece, Result, Stage
from mcframe.study.seeding import Streams
from mcframe.study.spec import Spec

TRUTH = "theta"
"""The field that is stored beside any of `_ESTIMATES`, if each is one number."""

_ESTIMATES = frozenset({"estimate", "lower", "upper"})
_DEFAULT_GROUP = 256
_FAILED, _NAN, _NO_TRIALS = map(marks.mark, (marks.FAILED, marks.RETURNED_NAN, marks.NO_TRIALS))
_Caught = (Exception, SystemExit)


class Trial:
    """Collects the values of one piece. What it learns about the functions goes into `result`.

    Whether a replicate fails never depends on the batch that it is in: if a batch function raises, it is
    called again for each replicate.

    Attributes
    ----------
    group
        How many replicates of a batch model share a stream; None for a plain model.
    seed_globals
        Seed the global generators before each call of a user's function.
    row_bytes
        The size of one replicate's data, for a plain model.
    """

    def __init__(self, spec: Spec, piece: Piece, skip: frozenset[tuple[int, str]], result: Result) -> None:
        self.values: dict[int, dict[str, NDArray[np.float64]]] = {method: {} for method in piece.methods}
        self.failed: dict[int, NDArray[np.bool_]] = {}
        self.seed_globals, self.row_bytes = False, 0
        self._spec, self._piece, self._result = spec, piece, result
        self._cell = cell = spec.values(piece.levels)
        self._drawn: tuple[int, Fields] | None = None

        def call(callee: Callee, stage: Stage, options: Mapping[str, Any], meaning: Any) -> Call:
            return Call(callee, stage, cell, options, meaning, spec.derived, spec.time_limit)

        of_data = [spec.seed, spec.model.name, piece.levels]
        self._model = call(spec.model, Stage(), cell if spec.model.takes_any else {}, of_data)
        self._methods: list[tuple[Call, list[tuple[str, Stage, Call | None]]]] = []
        for index in piece.methods:
            method = spec.methods[index]
            meaning = [of_data, method.callee.name, {k: _keyed(v) for k, v in method.options.items()}]
            metrics = [
                (
                    name,
                    (stage := Stage(index, place)),
                    call(metric, stage, {}, [meaning, name]) if metric else None,
                )
                for place, (name, metric) in enumerate(spec.metrics.items())
                if (index, name) not in skip
            ]
            self._methods.append(
                (call(method.callee, Stage(index), method.options_in(cell), meaning), metrics)
            )
        declared = Declaration(spec.model, spec.model.traits.group, _DEFAULT_GROUP)
        self.group: int | None = int(declared(cell, {})) if spec.model.traits.batch else None

    def run(self, start: int, stop: int) -> None:
        """Compute these replicates, which lie in one group."""
        for batch in self._generate(np.arange(start, stop)):
            self._result.fields.setdefault(NONE, set()).update(batch.data.values)
            for method, metrics in self._methods:
                self._apply(method, metrics, batch)

    def forget(self, start: int) -> None:
        """Discard what has been computed from this replicate on."""
        self._drawn = None
        for array in (array for variables in self.values.values() for array in variables.values()):
            array[start - self._piece.start :] = _NAN
        for failed in self.failed.values():
            failed[start - self._piece.start :] = False

    def _generate(self, replicates: Positions) -> Iterator[Batch]:
        model = self._model
        if self._is_casualty(model, replicates):
            return
        if self.group is None:
            rows = model.each(replicates, [], self._seeds(model), as_row, self._failer(model))
            for positions, data in Fields.from_rows(rows):
                self.row_bytes = data.bytes_per_replicate()
                yield Batch(replicates[positions], data)
            return
        number, offset = divmod(int(replicates[0]), self.group)
        try:
            if self._drawn is None or self._drawn[0] != number:
                self._drawn = None  # frees the last group first
                self._drawn = number, self._draw(number, self.group)
            data = self._drawn[1].take(slice(offset, offset + len(replicates)))
        except _Caught as error:
            self._fail(model.stage, replicates, error)
            return
        yield Batch(replicates, data)

    def _draw(self, number: int, group: int) -> Fields:
        model, first = self._model, number * group
        size = min(group, self._piece.stop - first) if model.callee.traits.sequential else group
        whole = Batch(np.arange(first, first + size), Fields(size, {}))
        rng = Streams(model.meaning, [number])[0]
        return Fields(
            size,
            as_mapping(model.whole(whole, [], self._seeds(model), rng=rng, size=size), model.callee.name),
        )

    def _apply(self, method: Call, metrics: list[Any], batch: Batch) -> None:
        size = len(batch.replicates)
        if self._is_casualty(method, batch.replicates):
            return
        try:
            if not method.callee.traits.batch:
                rows = method.each(
                    batch.replicates, [batch.data], self._seeds(method), as_row, self._failer(method)
                )
                outputs = [(batch.take(positions), output) for positions, output in Fields.from_rows(rows)]
            elif size > 1 and self._seeds(method):
                raise _Singly
            else:
                output = as_mapping(
                    method.whole(batch, [batch.data], self._seeds(method)), method.callee.name
                )
                outputs = [(batch, Fields(size, output))]
            for part, fields in outputs:
                self._score(method, metrics, part, fields)
        except _Caught as error:
            if size == 1:
                self._fail(method.stage, batch.replicates, error)
                return
        else:
            return
        for index in range(size):
            self._apply(method, metrics, batch.take(slice(index, index + 1)))

    def _score(self, method: Call, metrics: list[Any], batch: Batch, output: Fields) -> None:
        index, returned = method.stage.method, set()
        self._result.fields.setdefault(index, set()).update(output.values)
        for name in output.values:
            if not output.is_lazy(name) and (numbers := output.numbers(name)) is not None:
                self._store(index, name, batch.replicates, numbers)
                returned.add(name)
        has_truth = returned & _ESTIMATES and TRUTH in batch.data.values and TRUTH not in self._cell
        if has_truth and (truth := batch.data.numbers(TRUTH)) is not None:
            self._store(index, TRUTH, batch.replicates, truth)
            returned.add(TRUTH)
        self._result.numbers.setdefault(index, set()).update(returned)
        for name, stage, metric in metrics:
            if name in returned:
                self._result.scored.add(name)
            elif not metric.missing([output, batch.data]) if metric else name in output.values:
                self._measure(name, stage, metric, batch, output)

    def _measure(self, name: str, stage: Stage, metric: Call | None, batch: Batch, output: Fields) -> None:
        size, sources = len(batch.replicates), [output, batch.data]
        if metric and self._is_casualty(metric, batch.replicates):
            return
        try:
            if metric is None:
                if (values := output.numbers(name)) is None:
                    raise InputError(f"the field {name!r} is not one number for each replicate")
            elif not metric.callee.traits.batch:
                scores = metric.each(
                    batch.replicates, sources, self._seeds(metric), _as_score, self._failer(metric)
                )
                if done := [position for position, score in enumerate(scores) if score is not None]:
                    self._store(stage.method, name, batch.replicates[done], [scores[i] for i in done])
                    self._result.scored.add(name)
                return
            elif size > 1 and self._seeds(metric):
                raise _Singly
            else:
                values = metric.whole(batch, sources, self._seeds(metric))
            if metric and metric.callee.traits.pooled:
                self._store_rate(stage.method, name, batch.replicates, *values)
            else:
                self._store(stage.method, name, batch.replicates, values)
            self._result.scored.add(name)
            return
        except _Caught as error:
            if size == 1:
                self._fail(stage, batch.replicates, error)
                return
            if not output.listed:  # the fault may lie in a lazy field, which spans the method's batch
                raise
        for index in range(size):
            one = slice(index, index + 1)
            self._measure(name, stage, metric, batch.take(one), output.take(one))

    def _seeds(self, call: Call) -> bool:
        return self.seed_globals and not call.callee.built_in

    def _series(self, method: int, name: str) -> NDArray[np.float64]:
        if name not in self.values[method]:
            self.values[method][name] = np.full(self._piece.stop - self._piece.start, _NAN)
        return self.values[method][name]

    def _store(self, method: int, name: str, replicates: Positions, values: Any) -> None:
        values = np.asarray(values, dtype=float)
        if values.shape not in ((), replicates.shape):
            raise InputError(f"{name} must be one number for each replicate, not an array of {values.shape}")
        self._series(method, name)[replicates - self._piece.start] = np.where(values == values, values, _NAN)

    def _store_rate(self, method: int, name: str, replicates: Positions, events: Any, trials: Any) -> None:
        with np.errstate(all="ignore"):
            self._store(method, name, replicates, np.divide(events, trials))
        self._store(method, f"{name}_trials", replicates, trials)
        empty = np.broadcast_to(np.equal(trials, 0) & np.equal(events, 0), replicates.shape)
        self._series(method, name)[replicates[empty] - self._piece.start] = _NO_TRIALS

    def _is_casualty(self, call: Call, replicates: Positions) -> bool:
        if (failure := self._piece.casualties.get(call.stage)) is not None:
            self._record(call.stage, replicates, failure)
        return failure is not None

    def _failer(self, call: Call) -> Callable[[int, BaseException], None]:
        return lambda replicate, error: self._fail(call.stage, np.array([replicate]), error)

    def _fail(self, stage: Stage, replicates: Positions, error: BaseException) -> None:
        text = traceback.format_exception_only(error)[-1].strip()[:500]
        is_new = (stage, kind_of(text)) not in self._result.failures
        self._record(
            stage, replicates, Failure(text, _stack(error) if is_new else "", isinstance(error, InputError))
        )

    def _record(self, stage: Stage, replicates: Positions, failure: Failure) -> None:
        positions = replicates - self._piece.start
        if stage.metric != NONE:
            name, metric = list(self._spec.metrics.items())[stage.metric]
            for variable in [name, f"{name}_trials"] if metric and metric.traits.pooled else [name]:
                self._series(stage.method, variable)[positions] = _FAILED
        else:
            for method in self._piece.methods if stage.method == NONE else [stage.method]:
                size = self._piece.stop - self._piece.start
                self.failed.setdefault(method, np.zeros(size, dtype=bool))[positions] = True
        if len(self._result.failures) < MOST_EXAMPLES:
            example = (failure, self._piece.levels, int(replicates[0]))
            self._result.failures.setdefault((stage, kind_of(failure.error)), example)


class _Singly(Exception):
    """The batch must be taken one replicate at a time."""


def kind_of(error: str) -> str:
    """Return what failures of one kind have in common: the type of exception, or the cause of death."""
    return error.partition(":")[0]


def _keyed(option: Any) -> Any:
    """Return what stands for an option in the key of a random stream."""
    if isinstance(option, Formula):
        return option.normal
    return option if isinstance(option, int | float | str | None) else getattr(option, "__name__", "")


def _as_score(returned: Any, name: str) -> float:
    if returned is not None and not is_number(returned):
        raise InputError(f"the metric {name} must return one number, not a {type(returned).__name__}")
    return np.nan if returned is None else float(returned)


def _stack(error: BaseException) -> str:
    """Write the traceback from the study's own function on."""
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).parent == Path(__file__).parent:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))[-4000:]
