"""Finding the function that a study names: a built-in, "file.py:function" or "module:function"."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from mcframe.errors import InputError, unknown
from mcframe.study import sources

_brought_in: dict[str, ModuleType] = {}
"""The user's modules that the last study loaded. The next one reads them afresh."""


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let imports find the modules in `folder`. No bytecode is left there, since it can go stale."""
    before, writes = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = writes
        _brought_in.update({name: new for name, new in sources.own_modules().items() if name not in before})


class Loader:
    """Loads the functions of one study, reading each file once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._started = False

    def find(self, key: str, role: str, name: str, built_in: Mapping[str, str]) -> Callable[..., Any]:
        """Return the function called `name`, which the study has at `key`."""
        if ":" not in name:
            if name.endswith(".py"):
                raise InputError(f'{key}: name the function too, as in "{name}:function"')
            if name not in built_in:
                raise InputError(f"{key}: {unknown(role, name, built_in)}")
            home, _, attribute = built_in[name].partition(":")
            return getattr(import_module(home), attribute)
        home, _, path = name.rpartition(":")
        found: Any = self._module(key, home)
        for attribute in path.split("."):
            if not hasattr(found, attribute):
                functions = [name for name, value in vars(found).items() if callable(value)]
                raise InputError(f"{key}: in {home}: {unknown('function', attribute, functions)}")
            found = getattr(found, attribute)
        return found

    def _module(self, key: str, home: str) -> ModuleType:
        if not self._started:
            self._started = True
            invalidate_caches()
            while _brought_in:
                name, module = _brought_in.popitem()
                if sys.modules.get(name) is module:
                    del sys.modules[name]
        file = (self.folder / home).resolve()
        if home.endswith(".py") and not file.is_file():
            raise InputError(f"{key}: there is no file {file}")
        try:
            if home.endswith(".py"):
                return _run_file(file)
            with importing_from(self.folder):
                return import_module(home)
        except (Exception, SystemExit) as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
            where = f" ({Path(frames[0].filename).name}, line {frames[0].lineno})" if frames else ""
            raise InputError(f"{key}: cannot load {home}: {type(error).__name__}: {error}{where}") from error


def _run_file(file: Path) -> ModuleType:
    for module in _brought_in.values():
        if module.__file__ == str(file):
            return module
    name = file.stem.replace(".", "_")
    while name in sys.modules or ((other := find_spec(name)) and other.origin != str(file)):
        name += "_"  # a study's statistics.py must not replace Python's
    spec = spec_from_file_location(name, file)
    assert spec is not None
    with importing_from(file.parent):
        module = sys.modules[name] = module_from_spec(spec)
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module
