"""The writer's record of what a store holds and what made it."""

import json
import math
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec

from mcframe.errors import InputError, unknown
from mcframe.study import fingerprints, levels, limits
from mcframe.study.fingerprints import Fingerprint
from mcframe.study.messages import NONE, Result
from mcframe.study.parsing import check_variable
from mcframe.study.spec import Spec
from mcframe.study.store.files import ROOT
from mcframe.study.trial import TRUTH

FORMAT = 1

_CHUNK_VALUES = 1 << 17
_LEAST_REPLICATES, _ROOMY_REPLICATES, _WITH_PRECISION = 64, 4096, 1024


class Entry(msgspec.Struct):
    """A method or a metric.

    Attributes
    ----------
    worked
        It has given a result. Until then only failures are stored for it, and it may be changed freely.
    fields, numbers
        Of a method: all the fields that it has ever returned, and those that are stored by themselves.
    feeds
        Of a method: the variables that the study now asks of it.
    """

    fingerprint: Fingerprint
    worked: bool = False
    fields: list[str] = []
    numbers: list[str] = []
    feeds: list[str] = []


class Variable(msgspec.Struct):
    methods: list[str] = []
    bounds: list[float | None] | None = None
    trials: str | None = None
    is_coordinate: bool = False


class Definitions(msgspec.Struct):
    """The fingerprints of a study."""

    data: Fingerprint
    methods: dict[str, Fingerprint]
    metrics: dict[str, Fingerprint]

    @classmethod
    def of(cls, spec: Spec) -> "Definitions":
        return cls(
            fingerprints.of_data(spec),
            {method.label: fingerprints.of_method(method) for method in spec.methods},
            {
                name: fingerprints.of_function(metric) if metric else {}
                for name, metric in spec.metrics.items()
            },
        )


class Ledger(msgspec.Struct):
    """See the format's specification.

    Attributes
    ----------
    erasing
        The "methods" and "metrics" whose chunks a recompute has begun to delete.
    seal
        A checksum of the whole store when a run last found it complete, and its count of failures.
    """

    axes: dict[str, list[Any]]
    replicates: int
    chunks: list[int]
    data: Fingerprint
    data_fields: list[str] = []
    methods: dict[str, Entry] = {}
    metrics: dict[str, Entry] = {}
    variables: dict[str, Variable] = {}
    erasing: dict[str, list[str]] = {}
    seal: tuple[str, int] | None = None

    @classmethod
    def empty(cls, spec: Spec, definitions: Definitions) -> "Ledger":
        return cls({"method": []} | {name: [] for name in spec.factors}, 0, _chunks(spec), definitions.data)

    @property
    def factors(self) -> list[str]:
        return list(self.axes)[1:]

    @property
    def has_results(self) -> bool:
        return any(entry.worked for entry in self.methods.values())

    def stale(self, definitions: Definitions, recompute: Collection[str]) -> dict[str, list[str]]:
        """Return the methods and metrics to erase. Refuse any other change to what is stored."""
        if changed := fingerprints.changes(self.data, definitions.data):
            raise InputError(
                f"the stored results come from other data: {changed}. Change that back, or recompute "
                "everything in another store, with --store"
            )
        for name in recompute:
            if name not in definitions.methods and name not in definitions.metrics:
                raise InputError(
                    f"--recompute: {unknown('label', name, [*definitions.methods, *definitions.metrics])}"
                )
        stale: dict[str, list[str]] = {"methods": [], "metrics": []}
        refused = {}
        for kind, found in stale.items():
            entries = getattr(self, kind)
            found += self.erasing.get(kind, [])
            for name, fingerprint in getattr(definitions, kind).items():
                if name in entries and name not in found:
                    changed = fingerprints.changes(entries[name].fingerprint, fingerprint)
                    if name in recompute or not entries[name].worked:
                        found.append(name)
                    elif changed:
                        refused[name] = (
                            f"the {kind[:-1]} {name!r} differs from the one that is stored: {changed}"
                        )
        if refused:
            options = " ".join(f"--recompute {shlex.quote(name)}" for name in refused)
            raise InputError(
                "\n".join(refused.values()) + f"\nTo replace those results alone, add {options}. "
                "To keep both, give the new one another label."
            )
        return stale

    def extend(self, spec: Spec, definitions: Definitions, stale: Mapping[str, list[str]]) -> None:
        """Take in the study's levels, methods and metrics, as if `stale` had been erased."""
        for name, wanted in {"method": spec.labels, **spec.factors}.items():
            axis = self.axes[name]
            if axis and levels.kind(axis[0]) != levels.kind(wanted[0]):
                raise InputError(
                    f"data.{name}: the stored levels are {levels.kind(axis[0])}, and these are "
                    f"{levels.kind(wanted[0])}; use another store"
                )
            self.axes[name] = list(dict.fromkeys([*axis, *wanted]))
        limits.at_most(
            "stored cells times methods", math.prod(map(len, self.axes.values())), limits.METHOD_CELLS
        )
        for name, label in self.erased(stale):
            self.variables[name].methods.remove(label)
        for kind in ("methods", "metrics"):
            entries = getattr(self, kind)
            for name in stale[kind]:
                entries.pop(name, None)
            for name, fingerprint in getattr(definitions, kind).items():
                entries.setdefault(name, Entry(fingerprint))
        self.erasing = {}
        self._connect(spec)

    def erased(self, stale: Mapping[str, list[str]]) -> list[tuple[str, str]]:
        """Return the (variable, method) that belong to stale methods and metrics."""
        trials = [self.variables[name].trials for name in stale["metrics"] if name in self.variables]
        return [
            (name, label)
            for name, variable in self.variables.items()
            for label in variable.methods
            if label in stale["methods"]
            or (name in [*stale["metrics"], *trials] and name not in self.methods[label].numbers)
        ]

    def learn(self, spec: Spec, result: Result) -> bool:
        """Take in the fields that a task has seen. Return whether anything was new."""
        lists = [(self.data_fields, result.fields.get(NONE, set()))]
        working = [self.metrics[name] for name in result.scored]
        for index, fields in result.fields.items():
            if index != NONE:
                entry = self.methods[spec.methods[index].label]
                lists += [(entry.fields, fields), (entry.numbers, result.numbers.get(index, set()))]
                working.append(entry)
        news = [(known, sorted(map(str, new))) for known, seen in lists if (new := seen.difference(known))]
        if not news and all(entry.worked for entry in working):
            return False
        for known, names in news:
            known += names
        for entry in working:
            entry.worked = True
        self._connect(spec)
        return True

    def _connect(self, spec: Spec) -> None:
        """Work out which variables each method feeds."""
        for name, metric in spec.metrics.items():
            variable = self.variables.setdefault(name, Variable())
            if metric:
                bounds = metric.traits.bounds
                variable.bounds = bounds and [end if math.isfinite(end) else None for end in bounds]
                variable.trials = f"{name}_trials" if metric.traits.pooled else None
            if variable.trials:
                self.variables.setdefault(variable.trials, Variable()).is_coordinate = True
        in_data = {*self.data_fields, *spec.factors, *spec.formulas, "rng", "rngs", "shared"}
        for label in spec.labels:
            entry = self.methods[label]
            _check_fields(spec, label, entry, in_data)
            known = in_data.union(entry.fields)
            known.update(name for name, derive in spec.derived.items() if known.issuperset(derive.required))
            feeds = list(entry.numbers)
            for name, metric in spec.metrics.items():
                if name not in feeds and (
                    known.issuperset(metric.required) if metric else name in entry.fields
                ):
                    feeds += filter(None, [name, self.variables[name].trials])
            entry.feeds = feeds
            for name in feeds:
                variable = self.variables.setdefault(name, Variable())
                variable.is_coordinate |= name == TRUTH and TRUTH in self.data_fields
                if label not in variable.methods:
                    variable.methods.append(label)
        limits.at_most("variables", len(self.variables), limits.VARIABLES)


def _check_fields(spec: Spec, label: str, entry: Entry, in_data: Collection[str]) -> None:
    """A returned number stands in for the built-in metric of its name. No other name may mean two things."""
    metrics = {name: metric for name, metric in spec.metrics.items() if metric}
    taken = {*spec.factors, *spec.formulas}
    taken.update(name for name, metric in metrics.items() if not metric.built_in or metric.traits.pooled)
    taken.update(f"{name}_trials" for name, metric in metrics.items() if metric.traits.pooled)
    for name in entry.numbers:
        check_variable(f"methods.{label} returns a number", name, taken)
    scored = {name for metric in metrics.values() if metric.built_in for name in metric.required}
    scored.update(name for derived in scored & spec.derived.keys() for name in spec.derived[derived].required)
    for name in entry.fields:
        hides = name in scored or (name == TRUTH and name in entry.numbers)
        if hides and name in in_data and name not in spec.metrics:
            raise InputError(
                f"methods.{label} returns {name!r}, which would hide the data's field of that name; "
                "call it `estimate`, or something else"
            )


def _chunks(spec: Spec) -> list[int]:
    """Choose the shape of a chunk: one method, a block of cells, and replicates with some room to grow."""

    def even(length: int, most: int) -> int:
        return math.ceil(length / math.ceil(length / max(most, 1)))

    most = _WITH_PRECISION if spec.precision else _CHUNK_VALUES  # most cells stop far below the ceiling
    replicates = even(max(spec.replicates, _LEAST_REPLICATES), most)
    cells: list[int] = []
    for length in reversed(spec.shape):
        cells.insert(0, even(length, _CHUNK_VALUES // (replicates * math.prod(cells))))
    room = min(
        max(_ROOMY_REPLICATES, spec.replicates if spec.precision else 0), _CHUNK_VALUES // math.prod(cells)
    )
    return [1, *cells, max(replicates, room)]


def read(store: Path) -> tuple[dict[str, Any], Ledger]:
    """Return the attributes of a store, and its ledger."""
    if not store.exists():
        raise InputError(f"there is no store at {store}")
    try:
        attributes = json.loads((store / ROOT).read_bytes())["attributes"]
        version = attributes["mcframe_format"]
    except (FileNotFoundError, NotADirectoryError, KeyError, TypeError):
        raise InputError(f"{store} is not an mcframe store: it holds something else") from None
    except ValueError:
        raise InputError(f"{store / ROOT} is damaged; restore it from a copy") from None
    except OSError as error:
        raise InputError(f"cannot read {store}: {error.strerror}") from None
    if version != FORMAT:
        raise InputError(
            f"{store} has format {version}, which is newer than this mcframe reads ({FORMAT}); upgrade "
            "mcframe"
        )
    try:
        return attributes, msgspec.convert(attributes["ledger"], Ledger)
    except (KeyError, msgspec.ValidationError) as error:
        raise InputError(f"{store / ROOT} is damaged ({error}); restore it from a copy") from None
