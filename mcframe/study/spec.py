"""A study after validation: its grid, its functions and its settings."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from mcframe.study.callee import Callee
from mcframe.study.formulas import Formula
from mcframe.study.levels import Level


@dataclass(frozen=True)
class Method:
    """A labelled method. An option is a value or a `Formula`."""

    label: str
    callee: Callee
    options: Mapping[str, Any]

    def options_in(self, cell: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: value(cell) if type(value) is Formula else value for name, value in self.options.items()
        }


@dataclass(frozen=True)
class Precision:
    """Stop a cell once the MCSE of `metric` is at most `mcse`."""

    metric: str
    mcse: float


@dataclass(frozen=True)
class Spec:
    """Everything that defines a study. Cells are numbered over `factors`, the last one fastest.

    Attributes
    ----------
    formulas
        In an order in which each follows those that it uses.
    metrics
        The listed metrics. None stands for a field that a method returns.
    derived
        Functions that work out a field when the model does not give it.
    """

    name: str
    folder: Path
    seed: int
    replicates: int
    model: Callee
    factors: Mapping[str, tuple[Level, ...]]
    formulas: Mapping[str, Formula]
    exclude: tuple[Formula, ...]
    methods: tuple[Method, ...]
    metrics: Mapping[str, Callee | None]
    derived: Mapping[str, Callee]
    precision: Precision | None
    time_limit: float | None

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.factors.values()))

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def labels(self) -> list[str]:
        return [method.label for method in self.methods]

    @property
    def functions(self) -> list[Callee]:
        return [self.model, *(method.callee for method in self.methods), *filter(None, self.metrics.values())]

    def values(self, levels: Mapping[str, Level]) -> dict[str, Any]:
        """Return the levels of a cell together with the values of the formulas there."""
        values = dict(levels)
        for name, formula in self.formulas.items():
            values[name] = formula(values)
        return values

    def value(self, formula: Formula, levels: Mapping[str, Level]) -> Any:
        """Evaluate `formula`, and only those others that it needs."""
        return formula(
            {n: levels[n] if n in levels else self.value(self.formulas[n], levels) for n in formula.names}
        )

    def factors_of(self, formula: Formula) -> list[str]:
        """Return the factors that `formula` depends on, in the study's order."""
        used = {
            f
            for n in formula.names
            for f in (self.factors_of(self.formulas[n]) if n in self.formulas else [n])
        }
        return [name for name in self.factors if name in used]

    def headline(self, cells: int) -> str:
        """Describe the study in a line, given how many of its cells run."""
        counts = {"cell": cells, "method": len(self.methods), "replicate": self.replicates}
        parts = [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items()]
        return f"{self.name}: {' × '.join(parts)}{' at most' * bool(self.precision)}"

    def description(self, store: Path) -> dict[str, Any]:
        """Return the study as a store keeps it."""
        has_files = any(callee.source and not callee.built_in for callee in self.functions)
        return {
            "name": self.name,
            "seed": self.seed,
            "replicates": self.replicates,
            "model": self.model.source or f"<{self.model.name}>",
            "data": _plain({**self.factors, **self.formulas}),
            "methods": {
                m.label: {"use": m.callee.source or f"<{m.callee.name}>", "options": _plain(m.options)}
                for m in self.methods
            },
            "metrics": list(self.metrics),
            "metric_functions": {
                name: metric.source or f"<{metric.name}>"
                for name, metric in self.metrics.items()
                if metric and metric.source != name
            },
            "exclude": _plain(self.exclude),
            "precision": self.precision and vars(self.precision),
            "time_limit": self.time_limit,
            "folder": os.path.relpath(self.folder, store) if has_files else None,
        }


def _plain(value: Any) -> Any:
    """Return what JSON can hold. Any other object becomes its name in angle brackets."""
    if isinstance(value, Formula):
        return value.text
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, Level):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}>"
