"""Compiling in a worker: the user is told of it, and it counts toward neither costs nor time limits."""

import sys
import time
from functools import cache
from typing import Any

from mcframe.study.clusters import watch

_seconds = 0.0


def clock() -> float:
    """Return a time in seconds, which stands still while numba compiles or loads a function."""
    return time.perf_counter() - _seconds


def watch_compiler(time_limit: float | None) -> None:
    if "numba" in sys.modules:
        _listen(time_limit)


@cache
def _listen(time_limit: float | None) -> None:
    from numba.core import event

    from mcframe import jit

    class Pause(event.Listener):
        depth, began = 0, 0.0

        def on_start(self, _: Any) -> None:
            self.depth += 1
            if self.depth == 1:
                self.began = time.perf_counter()
                watch.limit(0)

        def on_end(self, _: Any) -> None:
            global _seconds
            self.depth -= 1
            if not self.depth:
                _seconds += time.perf_counter() - self.began
                watch.limit((time_limit or 0) * max(watch.position[2], 1))

    jit.on_compile.append(lambda: watch.say("Compiling kernels. They are kept, so later runs start quickly."))
    event.register("numba:compiler_lock", Pause())
