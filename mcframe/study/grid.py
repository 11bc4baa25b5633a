"""A pass over every cell before anything runs: exclusions, values that functions refuse, and memory."""

import inspect
import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.errors import InputError
from mcframe.study import levels, limits
from mcframe.study.callee import Callee
from mcframe.study.spec import Spec


@dataclass(frozen=True)
class Grid:
    """For each cell, whether it runs and the bytes that its functions declare for one replicate."""

    included: NDArray[np.bool_]
    memory: NDArray[np.float64]

    def check_memory(self, spec: Spec, available: float | None) -> None:
        worst = int(self.memory.argmax())
        limits.check_memory(
            levels.describe(levels.of_cell(spec.factors, worst)), self.memory[worst], available
        )


class Declaration:
    """Calls a function's `check`, `memory` or `group`, once for each distinct set of arguments."""

    def __init__(self, callee: Callee, declared: Callable[..., Any] | None, default: Any = 0) -> None:
        self._declared, self._default = declared, default
        parameters = inspect.signature(declared).parameters.values() if declared else []
        self._names = [
            p.name for p in parameters if p.name in callee.filled or p.name not in callee.parameters
        ]
        self._options = {p.name for p in parameters}
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
        self._answers: dict[str, Any] = {}

    def __call__(self, cell: Mapping[str, Any], options: Mapping[str, Any]) -> Any:
        if self._declared is None:
            return self._default
        given = {name: cell[name] for name in self._names if name in cell}
        given.update(item for item in options.items() if self._takes_any or item[0] in self._options)
        if (key := repr(given)) not in self._answers:
            self._answers[key] = self._declared(**given)
        return self._answers[key]


def survey(spec: Spec) -> Grid:
    """Check every cell of the study."""
    limits.at_most("cells times methods", spec.cells * len(spec.methods), limits.METHOD_CELLS)
    limits.check_replicates(spec.replicates, spec.cells * len(spec.methods) * max(len(spec.metrics), 1))
    users: list[Any] = [("data", spec.model, lambda cell: {})]
    users += [(f"methods.{method.label}", method.callee, method.options_in) for method in spec.methods]
    asked = [
        (key, options, Declaration(callee, callee.traits.check), Declaration(callee, callee.traits.memory))
        for key, callee, options in users
    ]
    grid = Grid(np.zeros(spec.cells, dtype=bool), np.zeros(spec.cells))
    for index, combination in enumerate(itertools.product(*spec.factors.values())):
        chosen = dict(zip(spec.factors, combination, strict=True))
        if _is_excluded(spec, chosen):
            continue
        cell, needs = _values(spec, chosen, asked[0][2]), []
        for name, formula in spec.formulas.items():
            if isinstance(cell[name], str):
                raise InputError(f"{formula.key}: {formula.text!r} must give a number, not {cell[name]!r}")
        for key, options_in, check, memory in asked:
            options = options_in(cell)
            try:
                check(cell, options)
            except InputError as error:
                where = f" (at {levels.describe(chosen)})" if spec.cells > 1 else ""
                raise InputError(f"{key}: {error}{where}") from None
            needs.append(memory(cell, options))
        grid.included[index], grid.memory[index] = True, needs[0] + max(needs[1:])
    if not grid.included.any():
        raise InputError("exclude: it leaves no cell to run")
    return grid


def _values(spec: Spec, chosen: Mapping[str, Any], check_model: Declaration) -> dict[str, Any]:
    """Where a formula has no value, the cause may be a level that the model refuses: m = 0 under log(m)."""
    try:
        return spec.values(chosen)
    except InputError:
        try:
            check_model(dict.fromkeys(spec.formulas, math.nan) | dict(chosen), {})
        except InputError as refusal:
            if str(refusal).partition(" ")[0] in chosen:
                raise InputError(f"data: {refusal}") from None
        raise


def _is_excluded(spec: Spec, chosen: Mapping[str, Any]) -> bool:
    for rule in spec.exclude:
        if not isinstance(verdict := spec.value(rule, chosen), bool):
            raise InputError(
                f'exclude: {rule.text!r} must be true or false, as in "m < 10"; it gives {verdict!r}'
            )
        if verdict:
            return True
    return False
