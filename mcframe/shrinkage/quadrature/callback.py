"""Lets a kernel ask Python for what it cannot make itself, since a prior is a Python function."""

import ctypes
import math
import threading
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import types

from mcframe.jit import jit
from mcframe.shrinkage.family import Array

Server = Callable[[int, int, int, float], float]

_current = threading.local()


@ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double), *[ctypes.c_int64] * 3, ctypes.c_double)
def _answer(answer: Any, *question: Any) -> None:
    try:
        answer[0] = _current.server(*question)
    except BaseException as error:  # it cannot pass through compiled code; `serve` raises it
        answer[0], _current.error = math.nan, error


binding.add_symbol("mcframe_answer", ctypes.cast(_answer, ctypes.c_void_p).value)
_call = types.ExternalFunction(
    "mcframe_answer", types.void(types.uintp, types.int64, types.int64, types.int64, types.float64)
)


@jit(inline=True, bare=True)
def ask(answer: Array, replicate: int, row: int, blocks: int, scale: float) -> float:
    """Put a question to the server. After one has failed, every answer is NaN."""
    if not math.isnan(answer[0]):
        answer[0] = math.nan
        _call(answer.ctypes.data, replicate, row, blocks, scale)
    return answer[0]


def serve(server: Server, answer: Array, kernel: Callable[..., Any], *arguments: Any) -> Any:
    """Run `kernel`, with `server` answering its questions through the one-element array `answer`."""
    outer = getattr(_current, "server", None)
    _current.server, answer[0] = server, 0.0
    try:
        result = kernel(*arguments)
    finally:
        _current.server = outer
    if math.isnan(answer[0]):
        # With no error kept, it was raised on the way into the callback, where only a signal can strike.
        raise vars(_current).pop("error", KeyboardInterrupt())
    return result
