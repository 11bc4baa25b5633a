"""A job as it travels to the workers, and how a runner opens it."""

import linecache
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, spec_from_file_location
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Parcel:
    """A pickled job with all that it needs beyond what is installed.

    Attributes
    ----------
    job
        The pickled callable.
    libraries
        The installed modules that it names, which are worth importing ahead of time.
    sources
        The file name and contents of each of the user's own modules that it may import.
    folders
        Where those modules came from. On the user's machine, compiled modules are found there too.
    """

    job: bytes
    libraries: list[str]
    sources: dict[str, tuple[str, bytes]]
    folders: list[str]

    def open(self) -> Callable[[Any], Any]:
        """Make the user's modules importable in this process, and return the job."""
        sys.meta_path.insert(0, _Importer(self.sources))  # first: a worker may hold a stale copy
        sys.path += self.folders
        for file, source in self.sources.values():  # for tracebacks
            linecache.cache[file] = (len(source), None, decode_source(source).splitlines(True), file)
        if any(b"numba" in source for _, source in self.sources.values()):
            _never_cache({file for file, _ in self.sources.values()})
        return pickle.loads(self.job)


def _never_cache(files: set[str]) -> None:
    """Ignore numba's `cache=True` in `files`: it needs them on disk, and misses edits to what they call."""
    from numba.core import caching

    def new(cls: type, py_func: Callable[..., Any]) -> Any:
        return caching.NullCache() if py_func.__code__.co_filename in files else object.__new__(cls)

    setattr(caching.Cache, "__new__", new)  # noqa: B010


class _Importer:
    def __init__(self, sources: dict[str, tuple[str, bytes]]) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        return spec_from_file_location(name, self._sources[name][0], loader=self)  # type: ignore[arg-type]

    def is_package(self, name: str) -> bool:
        return self._sources[name][0].endswith("__init__.py")

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file, source = self._sources[module.__name__]
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
