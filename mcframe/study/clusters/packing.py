"""Pickling a job so that it runs where the user's own code is neither installed nor visible.

The user's functions go by value, as they are in memory now. The source of their modules goes along, for
imports made inside a function and for the few objects that pickle only by name.
"""

import functools
import io
import marshal
import pickle
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from mcframe.errors import InputError
from mcframe.study import sources
from mcframe.study.clusters.parcel import Parcel

_CACHED_FUNCTION = type(functools.cache(len))


def pack(job: Callable[[Any], Any]) -> Parcel:
    """Return `job` with everything of the user's that it needs."""
    own = sources.own_modules()
    try:
        pickler = _dump(job, by_value=own.values())
    except Exception:  # a module holds a lock, say, or a C library: the runner imports it from its source
        try:
            pickler = _dump(job, by_value=())
        except Exception as error:
            raise InputError(
                f"the study's functions cannot be sent to the workers: {error}. "
                "Create that object inside the function that uses it, or in a module of its own."
            ) from error
    files = {name: Path(str(own[name].__file__)).absolute() for name in pickler.modules & own.keys()}
    folders = sources.folders(pickler.code)
    imported = {name for code in pickler.code for name in sources.imports(code)}
    libraries = sorted(pickler.modules & sys.modules.keys() - own.keys() - {"__main__"})
    texts = sources.read(files, imported | files.keys(), folders)
    return Parcel(pickler.buffer.getvalue(), libraries, texts, [str(folder) for folder in folders])


class _Pickler(cloudpickle.Pickler):
    """Notes the modules that it meets, and the code of the user's functions."""

    def __init__(self) -> None:
        self.buffer = io.BytesIO()
        self.modules: set[str] = set()
        self.code: list[CodeType] = []
        super().__init__(self.buffer, pickle.HIGHEST_PROTOCOL)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):  # cloudpickle would drop the file name, which tracebacks need
            return marshal.loads, (marshal.dumps(obj),)
        if isinstance(obj, ModuleType):
            self.modules.add(obj.__name__)
        elif isinstance(obj, FunctionType | type):
            self.modules.add(obj.__module__)
        elif isinstance(obj, _CACHED_FUNCTION) and sources.is_own(obj.__wrapped__):
            return _cache_again, (obj.__wrapped__, obj.cache_parameters())
        function = (
            obj.py_func if type(obj).__module__.startswith("numba.") and hasattr(obj, "py_func") else obj
        )
        if sources.is_own(function):
            self.modules.add(function.__module__)
            self.code.append(function.__code__)
        return super().reducer_override(obj)


def _cache_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)


def _dump(job: Callable[[Any], Any], by_value: Iterable[ModuleType]) -> _Pickler:
    # numba pickles a jitted function with its own copy of cloudpickle.
    libraries = [cloudpickle, *filter(None, [sys.modules.get("numba.cloudpickle")])]
    with ExitStack() as stack:
        for library in libraries:
            for module in by_value:
                if module.__name__ not in library.list_registry_pickle_by_value():
                    library.register_pickle_by_value(module)
                    stack.callback(library.unregister_pickle_by_value, module)
        pickler = _Pickler()
        pickler.dump(job)
        return pickler
