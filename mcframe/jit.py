"""The JIT options of every kernel, and a cache of compiled code that cannot serve stale or damaged code.

numba's own cache misses edits to a callee in another file, has no lock or checksum, and raises on a
read-only or full disk. Here each compiled signature is one checksummed file, written by rename and named
by a hash of the kernel's module, every mcframe module that it imports, the library versions and the CPU.
"""

import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import compiler, serialize
from numba.core.caching import NullCache

# Reordering lets sums vectorise. The flags that assume away NaN and infinity are never set.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_IMPORT = re.compile(r"^(?:from (mcframe[\w.]*) import (\([^)]*\)|.*)|import (mcframe[\w.]*))", re.MULTILINE)
_ROOT = Path(__file__).parent.parent
_DIGEST = hashlib.sha256().digest_size

on_compile: list[Callable[[], None]] = []
"""Callbacks that are told when a kernel is about to be compiled, because it is not in the cache."""


def cache_directory() -> Path:
    """Return where compiled code is kept: `MCFRAME_CACHE_DIR`, or the user's cache folder."""
    return Path(os.environ.get("MCFRAME_CACHE_DIR") or platformdirs.user_cache_dir("mcframe"))


@cache
def _source(module: str) -> str:
    stem = _ROOT.joinpath(*module.split("."))
    files = [path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()]
    return files[0].read_text(encoding="utf-8") if files else ""


@cache
def _source_hash(module: str) -> str:
    seen, pending = set(), [module]
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        for parent, members, whole in _IMPORT.findall(_source(name)):
            pending += [parent or whole, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return hashlib.sha256("\0".join(map(_source, sorted(seen))).encode()).hexdigest()


class _Cache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = _source_hash(function.__module__)  # now: the file may change before we compile

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
        settings = (numba.config.BOUNDSCHECK, numba.config.OPT)  # type: ignore[attr-defined]
        key = repr((self._source, versions, settings, codegen.magic_tuple(), str(signature)))
        return cache_directory() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with suppress(OSError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            if hashlib.sha256(stored[_DIGEST:]).digest() == stored[:_DIGEST]:
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(stored[_DIGEST:]))
        for callback in on_compile:
            callback()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # holds addresses that are valid in this process alone
            return
        path, payload = self._path(sig, cres.codegen), serialize.dumps(cres._reduce())
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                partial.write_bytes(hashlib.sha256(payload).digest() + payload)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)


def jit(function: Any = None, /, *, fast: bool = False, inline: bool = False, bare: bool = False) -> Any:
    """Compile a kernel: cached, free of the GIL, and with NumPy's rules for division by zero.

    Parameters
    ----------
    fast
        Let the compiler reorder and fuse arithmetic, so that reductions vectorise.
    inline
        For a helper that only kernels call: inline it, and compile no Python wrapper for it.
    bare
        For a kernel that allocates no array: leave out reference counting.
    """

    def compile_(target: Any) -> Any:
        options = {"forceinline": True, "no_cpython_wrapper": True} if inline else {}
        if bare:
            options["_nrt"] = False
        kernel = numba.njit(  # type: ignore[call-overload]
            nogil=True,
            error_model="numpy",
            fastmath=_FAST_MATH if fast else False,
            no_cfunc_wrapper=True,
            **options,
        )(target)
        if not inline:
            kernel._cache = _Cache(target)
        return kernel

    return compile_ if function is None else compile_(function)
