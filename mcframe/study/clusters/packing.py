"""Pickling a job so that it runs where the user's own code is neither installed nor visible.

The user's functions go by value, as they are in memory now. The source of their modules goes along, for
imports made inside a function and for the few objects that pickle only by name.
"""

import dis
import functools
import io
import marshal
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from mcframe.errors import InputError
from mcframe.study.clusters.parcel import Parcel

_CACHED_FUNCTION = type(functools.cache(len))


def pack(job: Callable[[Any], Any]) -> Parcel:
    """Return `job` with everything of the user's that it needs."""
    own = _own_modules()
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
    beside = [Path(code.co_filename).absolute().parent for code in pickler.code]
    folders = [
        folder
        for folder in dict.fromkeys([*beside, *(Path(entry).absolute() for entry in sys.path)])
        if not _is_installed(f"{folder}/") and folder.is_dir()
    ]
    imported = {name for code in pickler.code for name in _imports(code)}
    libraries = sorted(pickler.modules & sys.modules.keys() - own.keys() - {"__main__"})
    sources = _sources(files, imported | files.keys(), folders)
    return Parcel(pickler.buffer.getvalue(), libraries, sources, [str(folder) for folder in folders])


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
        elif isinstance(obj, _CACHED_FUNCTION) and _is_own(obj.__wrapped__):
            return _cache_again, (obj.__wrapped__, obj.cache_parameters())
        function = (
            obj.py_func if type(obj).__module__.startswith("numba.") and hasattr(obj, "py_func") else obj
        )
        if _is_own(function):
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


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{folder}/" for folder in folders)


def _is_installed(file: str) -> bool:
    return file.startswith(_installed_folders()) or "/site-packages/" in file


def _top(name: str) -> str:
    return name.partition(".")[0]


def _is_own(function: Any) -> bool:
    return (
        isinstance(function, FunctionType)
        and _top(function.__module__ or "") != "mcframe"
        and not _is_installed(function.__code__.co_filename)
    )


def _own_modules() -> dict[str, ModuleType]:
    """Return the loaded modules that are not installed. A package with compiled parts counts as installed."""
    files = {
        name: file
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType and module.__name__ == name
        if (file := vars(module).get("__file__")) and not _is_installed(file)
    }
    compiled = {_top(name) for name, file in files.items() if file.endswith(tuple(EXTENSION_SUFFIXES))}
    return {name: sys.modules[name] for name in files if _top(name) not in {"mcframe", "__main__", *compiled}}


def _imports(code: CodeType) -> Iterator[str]:
    """Yield every name that `code` may import as a module, at any depth, without its package if relative."""
    module = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}".lstrip(".")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports(constant)


def _sources(known: dict[str, Path], names: set[str], folders: list[Path]) -> dict[str, tuple[str, bytes]]:
    """Read the modules among `names` that lie in `folders`, and all that those import from there."""
    sources: dict[str, tuple[str, bytes]] = {}
    seen, pending = {""}, list(names)
    while pending:
        if (name := pending.pop()) in seen or _top(name) == "mcframe":
            continue
        seen.add(name)
        if (file := known.get(name) or _find(name, folders)) is None:
            continue
        with suppress(OSError, SyntaxError, ValueError):  # the import, if it ever happens, will say so
            source = file.read_bytes()
            imported = list(_imports(compile(source, file, "exec", dont_inherit=True)))
            sources[name] = (str(file), source)
            parts = name.split(".")
            packages = [".".join(parts[: end + 1]) for end in range(len(parts))]
            pending += [
                *imported,
                *packages,
                *(f"{package}.{item}" for package in packages for item in imported),
            ]
    for name, (file_name, _) in list(sources.items()):  # namespace packages, which have no file
        stem = Path(file_name).parent if file_name.endswith("__init__.py") else Path(file_name)
        for depth, folder in zip(range(name.count(".")), stem.parents, strict=False):
            sources.setdefault(name.rsplit(".", depth + 1)[0], (str(folder / "__init__.py"), b""))
    return sources


def _find(name: str, folders: list[Path]) -> Path | None:
    top = sys.modules.get(_top(name))
    if _top(name) in sys.builtin_module_names or _is_installed(getattr(top, "__file__", None) or ""):
        return None
    stems = [folder.joinpath(*name.split(".")) for folder in folders]
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")) if file.is_file())
    return next(files, None)
