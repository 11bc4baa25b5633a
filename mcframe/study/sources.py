"""Telling the user's own code from installed code, and finding the modules that it imports."""

import dis
import functools
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{folder}/" for folder in folders)


def is_installed(file: str) -> bool:
    """Say whether `file` belongs to Python or to an installed package."""
    return file.startswith(_installed_folders()) or "/site-packages/" in file


def top_package(name: str) -> str:
    return name.partition(".")[0]


def is_own(function: Any) -> bool:
    """Say whether this is a function that the user wrote."""
    return (
        isinstance(function, FunctionType)
        and top_package(function.__module__ or "") != "mcframe"
        and not is_installed(function.__code__.co_filename)
    )


def own_modules() -> dict[str, ModuleType]:
    """Return the loaded modules that are not installed. A package with compiled parts counts as installed."""
    files = {
        name: file
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType and module.__name__ == name
        if (file := vars(module).get("__file__")) and not is_installed(file)
    }
    compiled = {top_package(name) for name, file in files.items() if file.endswith(tuple(EXTENSION_SUFFIXES))}
    return {
        name: sys.modules[name]
        for name in files
        if top_package(name) not in {"mcframe", "__main__", *compiled}
    }


def folders(functions: Iterable[CodeType]) -> list[Path]:
    """Return the user's folders from which these functions may import."""
    beside = [Path(code.co_filename).absolute().parent for code in functions]
    everywhere = dict.fromkeys([*beside, *(Path(entry).absolute() for entry in sys.path)])
    return [folder for folder in everywhere if not is_installed(f"{folder}/") and folder.is_dir()]


def imports(code: CodeType) -> Iterator[str]:
    """Yield every name that `code` may import as a module, at any depth, without its package if relative."""
    module = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}".lstrip(".")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from imports(constant)


def read(known: dict[str, Path], names: set[str], folders: list[Path]) -> dict[str, tuple[str, bytes]]:
    """Read the modules among `names` that lie in `folders`, and all that those import from there."""
    sources: dict[str, tuple[str, bytes]] = {}
    seen, pending = {""}, list(names)
    while pending:
        if (name := pending.pop()) in seen or top_package(name) == "mcframe":
            continue
        seen.add(name)
        if (file := known.get(name) or _find(name, folders)) is None:
            continue
        with suppress(OSError, SyntaxError, ValueError):  # the import, if it ever happens, will say so
            source = file.read_bytes()
            imported = list(imports(compile(source, file, "exec", dont_inherit=True)))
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
    top = sys.modules.get(top_package(name))
    if top_package(name) in sys.builtin_module_names or is_installed(getattr(top, "__file__", None) or ""):
        return None
    stems = [folder.joinpath(*name.split(".")) for folder in folders]
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")) if file.is_file())
    return next(files, None)
