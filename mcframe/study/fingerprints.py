"""What made a result, as named parts, so that a refusal can say which part has changed."""

import copyreg
import functools
import hashlib
import inspect
import os
import random
from collections.abc import Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from mcframe.errors import InputError
from mcframe.study import code, levels, sources
from mcframe.study.callee import Callee
from mcframe.study.formulas import Formula
from mcframe.study.spec import Method, Spec

Fingerprint = dict[str, str]

_GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
_RESEEDED = (np.random.normal.__self__, random.random.__self__)  # type: ignore[attr-defined]
_CLASS_TRIVIA = {
    "__doc__",
    "__module__",
    "__dict__",
    "__weakref__",
    "__firstlineno__",
    "__static_attributes__",
}
_WRAPPERS = ("py_func", "__wrapped__", "fget", "func", "pyfunc", "_dispatcher")  # what decorators keep
_HASH = "#"


def of_data(spec: Spec) -> Fingerprint:
    parts = {
        "the seed": str(spec.seed),
        "the model": spec.model.name,
        "the factors": ", ".join(sorted(spec.factors)),
    }
    parts |= {f"the formula for {name}": formula.normal for name, formula in spec.formulas.items()}
    return parts | of_function(spec.model)


def of_method(method: Method) -> Fingerprint:
    walk = _Walk(method.callee)
    options = {f"the option {name}": walk.option(name, value) for name, value in method.options.items()}
    return {"the function": method.callee.name} | options | walk.parts


def of_function(callee: Callee) -> Fingerprint:
    return _Walk(callee).parts


def changes(old: Fingerprint, new: Fingerprint) -> str:
    """Say how two fingerprints differ, or return an empty string."""
    found = []
    for part in new | old:
        was, now = old.get(part, "not set"), new.get(part, "not set")
        if was != now:
            is_hash = was.startswith(_HASH) or now.startswith(_HASH)
            found.append(f"{part} has changed" if is_hash else f"{part} was {was} and is now {now}")
    return "; ".join(found[:5])


def _digest(content: Any) -> str:
    return (
        _HASH
        + hashlib.sha256(content if isinstance(content, bytes) else repr(content).encode()).hexdigest()[:24]
    )


class _Walk:
    """Follows a function to the user's helpers and constants. Installed libraries count by name alone."""

    def __init__(self, callee: Callee) -> None:
        self._found: dict[str, set[str]] = {}
        self._seen: dict[int, tuple[Any, Any]] = {}  # each value, kept alive, and what stands for it
        self._package = sources.top_package(getattr(callee.function, "__module__", None) or "")
        self._folder = "\0"
        if callee.traits.version is not None:
            self._found[f"the version of {callee.name}"] = {str(callee.traits.version)}
        else:
            self._note(f"the code of {callee.name}", self._value(callee.function, callee.name))

    @property
    def parts(self) -> Fingerprint:
        return {
            part: min(found) if len(found) == 1 else _digest(sorted(found))
            for part, found in self._found.items()
        }

    def option(self, name: str, value: Any) -> str:
        if isinstance(value, Formula):
            return value.normal
        return repr(value) if isinstance(value, levels.Level) else _digest(self._value(value, name))

    def _note(self, part: str, content: Any) -> None:
        self._found.setdefault(part, set()).add(_digest(content))

    def _is_followed(self, value: Any) -> bool:
        """Say whether a function, class or module is the user's, or of the package that the study names."""
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        if sources.top_package(home) in ("mcframe", self._package):
            return sources.top_package(home) != "mcframe"
        if isinstance(value, type):
            return home in sources.own_modules() or any(map(sources.is_own, vars(value).values()))
        if isinstance(value, ModuleType):
            return not sources.is_installed(getattr(value, "__file__", None) or os.__file__)
        return sources.is_own(value)

    def _value(self, value: Any, name: str, attributes: frozenset[str] = frozenset()) -> Any:
        """Reduce a value to nested lists of plain things. `attributes` are the names that its user spells."""
        if isinstance(value, str | Path):
            return str(value).replace(self._folder, "")  # so that the study's folder can move
        if value is None or isinstance(value, int | float | complex | bytes | np.generic):
            return value.item() if isinstance(value, np.generic) else value
        if isinstance(value, _GENERATORS):
            return self._generator(value, name)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, _digest(value.tobytes())]
        if isinstance(value, ModuleType):
            return self._module(value, attributes)
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        self._seen[id(value)] = value, "itself"
        if isinstance(value, FunctionType | type):
            self._seen[id(value)] = value, self._named(value, name)
            return self._seen[id(value)][1]
        try:
            return self._object(value, name)
        finally:
            del self._seen[id(value)]

    def _named(self, value: FunctionType | type, name: str) -> Any:
        if self._is_followed(value):
            self._note(f"the code of {value.__name__}", definition := self._definition(value))
            return _digest(definition)
        if isinstance(value, FunctionType) and sources.is_own(inner := inspect.unwrap(value)):
            return self._value(inner, name)  # under a library's decorator
        return f"{sources.top_package(value.__module__ or '')}.{value.__name__}"

    def _generator(self, value: Any, name: str) -> str:
        if not any(value is generator for generator in _RESEEDED):
            raise InputError(
                f"`{name}` holds a random generator that was made outside the function that uses it, so "
                "every worker would repeat the same numbers. Give the function an argument `rng`, and draw "
                "from that"
            )
        return "the global generator"

    def _module(self, module: ModuleType, attributes: frozenset[str]) -> str:
        if not self._is_followed(module):
            return module.__name__
        for name in sorted(attributes & vars(module).keys()):
            self._refer(name, vars(module)[name], attributes - {name})
        return "a module"

    def _refer(self, name: str, value: Any, attributes: frozenset[str]) -> None:
        if not name.startswith("__"):
            self._note(
                f"the {'code' if callable(value) else 'value'} of {name}",
                self._value(value, name, attributes),
            )

    def _definition(self, value: FunctionType | type) -> Any:
        if isinstance(value, type):
            members = {
                k: v for k, v in vars(value).items() if k not in _CLASS_TRIVIA and not _is_generated(k, v)
            }
            return [self._value(value.__bases__, value.__name__), self._value(members, value.__name__)]
        body: CodeType = value.__code__
        outer, folder = self._folder, Path(body.co_filename).parent
        self._folder = str(folder) if folder.is_absolute() and folder.name else "\0"
        spelled = code.names(body)
        for name in sorted(code.globals_read(body) & value.__globals__.keys()):
            self._refer(name, value.__globals__[name], spelled)
        cells = zip(body.co_freevars, value.__closure__ or (), strict=True)
        closure = [self._value(code.contents(cell), name, spelled) for name, cell in cells]
        defaults = self._value([value.__defaults__, value.__kwdefaults__], f"a default of {value.__name__}")
        self._folder = outer
        if imported := set(sources.imports(body)):
            for name, (_, text) in sources.read({}, imported, sources.folders([body])).items():
                self._note(f"the module {name}", code.of_module(text))
        return [code.of_function(value, strict=sources.is_own(value)), defaults, closure]

    def _object(self, value: Any, name: str) -> Any:
        if isinstance(value, Mapping) and value is not os.environ:
            return [[self._value(key, name), self._value(item, name)] for key, item in value.items()]
        if isinstance(value, list | tuple):
            return [self._value(item, name) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(repr(self._value(item, name)) for item in value)
        if isinstance(value, functools.partial):
            return self._value([value.func, value.args, value.keywords], name)
        if isinstance(value, MethodType):
            return self._value([value.__func__, value.__self__], name)
        if (callable(value) or hasattr(type(value), "__get__")) and not self._is_followed(type(value)):
            for inner in _WRAPPERS:
                if callable(wrapped := getattr(value, inner, None)):
                    return self._value(wrapped, name)
        try:
            reducer: Any = copyreg.dispatch_table.get(type(value))
            state = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # a lock or an open file, say, which holds nothing that results depend on
            return type(value).__name__
        if value is os.environ or isinstance(state, str):
            return getattr(value, "__name__", type(value).__name__)
        return self._value([list(part) if hasattr(part, "__next__") else part for part in state], name)


def _is_generated(name: str, member: Any) -> bool:
    """Say whether Python wrote this member of a class, in a form that varies with its version."""
    is_special = name.startswith(("__", "_abc_"))
    file = getattr(getattr(member, "__code__", None), "co_filename", "<string>")
    return is_special and (file == "<string>" or sources.is_installed(file))
