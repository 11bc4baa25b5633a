"""From the fields of a study, as typed, to a `Spec`. Every message names the key at fault."""

import graphlib
import itertools
import keyword
import math
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from mcframe import catalog
from mcframe.errors import InputError, unknown
from mcframe.study import formulas, levels, limits
from mcframe.study.callee import SUPPLIED, Callee, resolve
from mcframe.study.formulas import Formula
from mcframe.study.loading import Loader
from mcframe.study.spec import Method, Precision, Spec

REQUIRED = ("seed", "replicates", "data", "methods")
KEYS = (*REQUIRED, "metrics", "exclude", "precision", "time_limit", "name")
RESERVED = frozenset({"method", "replicate", "requested"})
"""Names that a store uses for itself."""


def read_file(path: Path) -> dict[str, Any]:
    """Return the fields of a study file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limits.STUDY_FILE + 1)
        limits.at_most(f"characters in {path}", len(text), limits.STUDY_FILE)
        return {"name": path.stem} | tomllib.loads(text)
    except OSError as error:
        raise InputError(f"cannot read the study file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again with that encoding") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        shown = f": {text.split(chr(10))[int(line[1]) - 1].strip()[:100]}" if line else ""
        raise InputError(f"{path} is not valid TOML: {error}{shown}") from None


def parse(fields: Mapping[str, Any], folder: Path, whole: bool = True) -> Spec:
    """Validate a study's fields, and load its functions from `folder`.

    If it is not `whole`, factors and metrics may be there for methods that have been left out.
    """
    _check_keys("", fields, KEYS)
    for table in ("precision", "methods", "data"):
        inside = fields.get(table)
        for key in ("seed", "replicates", "metrics", "time_limit"):
            if isinstance(inside, Mapping) and key in inside and key not in fields:
                raise InputError(f"{table}.{key}: `{key}` belongs at the top, before the first [table]")
    _check_present("", fields, REQUIRED)
    loader = Loader(folder)
    data = dict(_table("data", fields["data"]))
    _check_present("data.", data, ["model"])
    model = resolve("data.model", "model", data.pop("model"), loader)
    rules = [*_many(fields.get("exclude")), *_many(data.pop("exclude", None))]
    factors, computed = _data(data, model)
    spec = Spec(
        name=_name(fields.get("name", "study")),
        folder=folder,
        seed=levels.whole("seed", fields["seed"], 0),
        replicates=levels.whole("replicates", fields["replicates"], 1),
        model=model,
        factors=factors,
        formulas=computed,
        exclude=tuple(Formula("exclude", _string("exclude", rule), data) for rule in rules),
        methods=(methods := _methods(fields["methods"], data, loader)),
        metrics=_metrics(
            fields.get("metrics"), whole and all(m.callee.built_in for m in methods), data, loader
        ),
        derived={name: resolve(name, "field", name, loader) for name in catalog.DERIVED},
        precision=None if fields.get("precision") is None else _precision(fields["precision"]),
        time_limit=None
        if (limit := fields.get("time_limit")) is None
        else levels.positive("time_limit", limit),
    )
    if whole:
        _check_names(spec)
    return spec


def check_variable(key: str, name: Any, taken: Collection[str]) -> None:
    """Refuse a name that cannot be a variable of the store."""
    if not isinstance(name, str) or not re.fullmatch(r"(?!__|zarr\.json$)\w[\w.+-]{0,99}", name):
        raise InputError(f"{key}: {name!r} cannot name a variable; use letters, digits and underscores")
    if name in RESERVED or name in taken:
        owner = "the store itself" if name in RESERVED else "a factor, field or metric"
        raise InputError(f"{key}: the name {name!r} is taken by {owner}; choose another")


def _check_keys(prefix: str, table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise unknown("key", f"{prefix}{key}", [prefix + name for name in known])


def _check_present(prefix: str, table: Mapping[str, Any], required: Collection[str]) -> None:
    for key in required:
        if table.get(key) is None:
            near = unknown("key", key, map(str, table)) if prefix else ""
            typed = re.search(r"did you mean (.*)\?", str(near))
            raise InputError(
                f"{prefix}{key} is missing" + (f"; is {typed[1]} meant for it?" if typed else "")
            )


def _table(key: str, given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{key} must be a table of names and values, not {given!r}")
    return given


def _string(key: str, given: Any) -> str:
    if not isinstance(given, str):
        raise InputError(f"{key} must be a string, not {given!r}")
    return given


def _many(given: Any) -> list[Any]:
    listed = levels.as_list(given)
    return listed if listed is not None else [] if given is None else [given]


def _name(given: Any) -> str:
    if not re.fullmatch(r"[^/\\\0]{1,200}", _string("name", given)):
        raise InputError(f"name must be usable as a file's name, which {given!r} is not")
    return given


def _setting(key: str, value: Any, callee: Callee, argument: str, known: Collection[str]) -> Any:
    """Return a value as it is, or the formula that a string holds."""
    words = callee.words.get(argument, ())
    if not isinstance(value, str) or words is None or value in words:
        return levels.canonical(value)
    if callee.built_in or words:
        return Formula(key, value, known, words)
    if not formulas.looks_like_one(value, known):
        return value
    try:
        return Formula(key, value, known)
    except InputError as error:
        quoted = f'["{value}"]' if key.startswith("data.") else f"\"'{value}'\""
        raise InputError(f"{error} (if it is plain text, write {quoted})") from None


def _data(data: Mapping[str, Any], model: Callee) -> tuple[dict[str, Any], dict[str, Formula]]:
    factors, computed = {}, {}
    for name, given in data.items():
        key = f"data.{name}"
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise InputError(f"{key}: a factor's name must be one that a Python argument can have")
        check_variable(key, name, SUPPLIED | ({"size"} if model.traits.batch else set()))
        value = _setting(key, given, model, name, data)
        if isinstance(value, Formula):
            computed[name] = value
        else:
            factors[name] = levels.read(key, value)
    limits.at_most("factors", len(factors), limits.FACTORS)
    limits.at_most("formulas", len(computed), limits.FACTORS)
    limits.at_most("cells in the grid", math.prod(map(len, factors.values())), limits.CELLS)
    try:
        order = list(graphlib.TopologicalSorter({k: f.names for k, f in computed.items()}).static_order())
    except graphlib.CycleError as error:
        circle = error.args[1]
        raise InputError(f"data.{circle[0]}: its formula needs itself ({' -> '.join(circle)})") from None
    return factors, {name: computed[name] for name in order if name in computed}


def _by_label(key: str, given: Any) -> Mapping[str, Any]:
    """Label each item of a list by its function's name."""
    if isinstance(given, Mapping):
        return given
    labelled = {}
    for item in _many(given):
        label = item.rpartition(":")[2] if isinstance(item, str) else getattr(item, "__name__", "<")
        if label.startswith("<"):
            raise InputError(f"{key}: {item!r} is neither a name nor a named function")
        if label in labelled:
            raise InputError(f"{key}: {label!r} is listed twice")
        labelled[label] = item
    return labelled


def _methods(given: Any, known: Collection[str], loader: Loader) -> tuple[Method, ...]:
    methods: dict[str, Method] = {}
    for label, entry in _by_label("methods", given).items():
        for method in _variants(label, entry, known, loader):
            if not isinstance(method.label, str) or not method.label.strip() or "\0" in method.label:
                raise InputError(f"methods: {method.label!r} cannot be a label")
            if methods.setdefault(method.label, method) is not method:
                raise InputError(f"methods.{label}: the label {method.label!r} comes twice")
            limits.at_most("methods", len(methods), limits.METHODS)
    if not methods:
        raise InputError("methods is empty; name at least one, as in `horseshoe = {}`")
    return tuple(methods.values())


def _variants(label: str, entry: Any, known: Collection[str], loader: Loader) -> Iterator[Method]:
    """Yield one method for each combination of the options that are lists."""
    key = f"methods.{label}"
    options = {"use": entry} if isinstance(entry, str) or callable(entry) else dict(_table(key, entry))
    callee = resolve(key, "method", options.pop("use", label), loader)
    allowed = [name for name in callee.parameters if name not in SUPPLIED]
    if callee.built_in:
        allowed = [name for name in allowed if name not in ("y", "theta")]
    for name, value in options.items():
        if name not in allowed and not callee.takes_any:
            raise InputError(f"{key}: {unknown('option', name, [*allowed, 'use'])}")
        if isinstance(value, list) and not value:
            raise InputError(f"{key}.{name}: the list of values is empty")
    lists = {name: options[name] for name in sorted(options) if isinstance(options[name], list | range)}
    for values in itertools.product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        suffix = ",".join(f"{name}={levels.text(levels.canonical(value))}" for name, value in chosen.items())
        settings = {n: _setting(f"{key}.{n}", v, callee, n, known) for n, v in (options | chosen).items()}
        yield Method(f"{label}:{suffix}" if suffix else label, callee, settings)


def _metrics(
    given: Any, all_built_in: bool, known: Collection[str], loader: Loader
) -> dict[str, Callee | None]:
    metrics: dict[str, Callee | None] = {}
    for name, use in _by_label("metrics", given).items():
        check_variable("metrics", name, known)
        is_field = (
            use == name and use not in catalog.METRICS and (use in catalog.DIAGNOSTICS or not all_built_in)
        )
        metrics[name] = None if is_field else resolve("metrics", "metric", use, loader)
    for name, metric in metrics.items():
        if metric and metric.traits.pooled:
            check_variable("metrics", f"{name}_trials", [*known, *metrics])
    if all_built_in and not metrics:
        raise InputError(f"metrics is missing or empty; list some of: {', '.join(catalog.METRICS)}")
    limits.at_most("metrics", len(metrics), limits.VARIABLES)
    return metrics


def _precision(given: Any) -> Precision:
    _check_keys("precision.", _table("precision", given), ["metric", "mcse"])
    _check_present("precision.", given, ["metric", "mcse"])
    return Precision(
        _string("precision.metric", given["metric"]), levels.positive("precision.mcse", given["mcse"])
    )


def _check_names(spec: Spec) -> None:
    """Everything in [data] must be used, and the model must get all that it needs."""
    data = [*spec.factors, *spec.formulas]
    options = [value for method in spec.methods for value in method.options.values()]
    used = {
        n for f in (*spec.formulas.values(), *spec.exclude, *options) if type(f) is Formula for n in f.names
    }
    wanted = {name for method in spec.methods for name in method.callee.filled if name not in method.options}
    wanted.update(name for metric in spec.metrics.values() if metric for name in metric.filled)
    supplied = {"rng", "size"} if spec.model.traits.batch else {"rng"}
    for_model = set(spec.model.filled) - supplied
    for name in data:
        if name not in used | wanted | for_model and not spec.model.takes_any:
            raise InputError(f"data: {unknown('key', name, (for_model - {*data}) or for_model | used)}")
    for name in spec.model.required:
        if name not in supplied and name not in data:
            raise InputError(f"data.{name} is missing: the model {spec.model.name} needs it")
    all_built_in = all(method.callee.built_in for method in spec.methods)
    if spec.precision and spec.precision.metric not in spec.metrics and all_built_in:
        raise InputError(f"precision.metric: {unknown('metric', spec.precision.metric, spec.metrics)}")
