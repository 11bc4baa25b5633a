"""A model, method or metric, with what its signature says about how to call it."""

import inspect
import typing
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mcframe import catalog
from mcframe.contract import Traits, traits
from mcframe.errors import InputError
from mcframe.study import sources
from mcframe.study.loading import Loader

_BUILT_IN = {
    "model": catalog.MODELS,
    "method": catalog.METHODS,
    "metric": catalog.METRICS,
    "field": catalog.DERIVED,
}
SUPPLIED = frozenset({"rng", "rngs", "shared"})
"""Arguments that the engine gives. A batch model is also given `size`."""


@dataclass(frozen=True)
class Callee:
    """A function of a study.

    Attributes
    ----------
    name
        The function's own name, which keys its random stream.
    source
        What a study file would call it, or None if only this process has it.
    parameters
        Every argument that can be passed by name.
    filled
        Those that factors and fields fill. A batch function's keyword-only options are not among them.
    required
        Those with no default.
    floats
        Those that are declared as floats, or default to one: they get 2.0 for the level 2.
    words
        For an argument declared with `Literal`, its words; None for one declared as `str`.
    takes_any
        It has `**kwargs`.
    """

    function: Callable[..., Any]
    name: str
    source: str | None
    built_in: bool
    traits: Traits
    parameters: tuple[str, ...]
    filled: tuple[str, ...]
    required: tuple[str, ...]
    floats: frozenset[str]
    words: Mapping[str, tuple[str, ...] | None]
    takes_any: bool

    def constants(self, cell: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments that are the same throughout a cell."""
        given = {name: cell[name] for name in self.filled if name in cell} | dict(options)
        return {k: float(v) if k in self.floats and type(v) is int else v for k, v in given.items()}


def resolve(key: str, role: str, given: Any, loader: Loader) -> Callee:
    """Describe the function that the study has at `key`, by name or as itself."""
    function = loader.find(key, role, given, _BUILT_IN[role]) if isinstance(given, str) else given
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        raise InputError(f"{key} must be a function with named arguments, not {given!r}") from None
    declared = traits(function)
    every = list(signature.parameters.values())
    if unnamed := [p.name for p in every if p.kind is p.POSITIONAL_ONLY and p.default is p.empty]:
        raise InputError(f"{key}: arguments are passed by name, but {unnamed[0]!r} is positional-only")
    named = [p for p in every if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    names = [p.name for p in named]
    if declared.batch and role != "model" and "rng" in names:
        raise InputError(f"{key}: a batch {role} takes `rngs`, with one generator per replicate, not `rng`")
    options_only = [
        p for p in named if declared.batch and p.kind is p.KEYWORD_ONLY and p.default is not p.empty
    ]
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    built_in = _BUILT_IN[role].get(name) == f"{getattr(function, '__module__', '')}:{name}"
    return Callee(
        function=function,
        name=name,
        source=given if isinstance(given, str) else name if built_in else _importable(function),
        built_in=built_in,
        traits=declared,
        parameters=tuple(names),
        filled=tuple(p.name for p in named if p not in options_only),
        required=tuple(p.name for p in named if p.default is p.empty),
        floats=frozenset(
            p.name for p in named if p.annotation in (float, "float") or type(p.default) is float
        )
        if not built_in
        else frozenset(),
        words={p.name: None if p.annotation in (str, "str") else tuple(words(p.annotation)) for p in named},
        takes_any=any(p.kind is p.VAR_KEYWORD for p in every),
    )


def words(annotation: Any) -> Iterator[str]:
    """Yield the strings of any `Literal` in an annotation."""
    for part in typing.get_args(annotation):
        yield from [part] if isinstance(part, str) else words(part)


def _importable(function: Any) -> str | None:
    """A script is never imported: that would run it again."""
    module, name = inspect.getmodule(function), getattr(function, "__name__", "")
    file = getattr(module, "__file__", None)
    if not module or not file or module.__name__ == "__main__" or vars(module).get(name) is not function:
        return None
    return f"{module.__name__ if module.__package__ or sources.is_installed(file) else file}:{name}"
