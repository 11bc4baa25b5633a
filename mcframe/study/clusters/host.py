"""The side of a Dask worker that keeps runners: it lends one to each thread, and judges their deaths."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from mcframe.study.clusters.parcel import Parcel

_THREADS = ["OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA", "RAYON"]
_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in _THREADS},
    "VECLIB_MAXIMUM_THREADS": "1",
    # glibc then reuses temporaries up to 32 MB, where it would map and page-fault each one afresh.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "PYTHONHASHSEED": "0",  # the order of a set of strings must not depend on the worker
}
_START = "import sys; sys.path[:] = sys.argv[2:]; import {0}; {0}.main(int(sys.argv[1]))"
_FROM_OUTSIDE = {-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT}
_ATTEMPTS = 5

Reply = tuple[str, Any]
"""("value", a pickle), ("death", the fields of `Death`), ("error", text) or ("closed", None)."""


class _Ended(Exception):
    """A runner has ended. Its exit code is None if its template went first."""

    def __init__(self, code: int | None = None, position: tuple[int, ...] = (), stack: str = "") -> None:
        self.code, self.position, self.stack = code, position, stack

    def __str__(self) -> str:
        if self.code is None:
            return "the process was lost"
        if self.code == -signal.SIGALRM:
            return "the time limit was reached"
        if self.code == -signal.SIGKILL:
            return "the process was killed each time that it tried, probably for lack of memory"
        if self.code < 0:
            return f"the process died of {signal.Signals(-self.code).name} ({signal.strsignal(-self.code)})"
        return f"the process exited with status {self.code}"


class _Template:
    def __init__(self, parcel: Parcel) -> None:
        self._control, theirs = socket.socketpair()
        self._control.setblocking(True)  # whatever the default timeout of sockets
        theirs.setblocking(True)
        self._lock = threading.Lock()
        start = _START.format("mcframe.study.clusters.template")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", start, str(theirs.fileno()), *map(str, sys.path)],
                env=os.environ | _ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=2,  # standard output is for results
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        self._lock.acquire()
        threading.Thread(target=self._send, args=[parcel], daemon=True).start()

    def _send(self, parcel: Parcel) -> None:
        with suppress(OSError), Connection(os.dup(self._control.fileno())) as connection:
            connection.send(parcel)
        self._lock.release()

    def fork(self, tasks: Connection, obituary: Connection) -> None:
        with self._lock, tasks, obituary, suppress(OSError):  # if the template is gone, so is the obituary
            socket.send_fds(self._control, [b"."], [tasks.fileno(), obituary.fileno()])

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        with self._lock:
            self._control.close()


class _Runner:
    def __init__(self, template: _Template) -> None:
        self.template = template
        self.ready = False
        self._tasks, tasks = Pipe()
        self._obituary, obituary = Pipe(duplex=False)
        template.fork(tasks, obituary)

    def run(self, task: bytes, say: Callable[[str], None]) -> Reply:
        if not self.ready:
            if (reply := self._receive(say))[0] == "error":
                return reply
            self.ready = True
        with suppress(OSError):
            self._tasks.send_bytes(task)
        return self._receive(say)

    def _receive(self, say: Callable[[str], None]) -> Reply:
        with suppress(EOFError, OSError):
            while self._tasks in wait([self._tasks, self._obituary]):
                if (reply := self._tasks.recv())[0] != "say":
                    return reply
                say(reply[1])
        try:
            raise _Ended(*self._obituary.recv())
        except EOFError:
            raise _Ended from None


class Host:
    """The runners of one job on one worker. Any number of threads may call `run` at once.

    Parameters
    ----------
    parcel
        The job. Its libraries start loading at once, in the background.
    memory
        The bytes that tasks running at the same time may need between them.
    """

    def __init__(self, parcel: Parcel, memory: float) -> None:
        self._parcel = parcel
        self._template = _Template(parcel)
        self._idle: list[_Runner] = []
        self._closed = False
        self._memory = memory
        self._reserved: list[float] = []
        self._changed = threading.Condition()
        self._turn = threading.Lock()

    def run(self, task: bytes, memory: float, say: Callable[[str], None]) -> Reply:
        """Run a pickled task once it fits in memory, and again if its runner is killed from outside."""
        with self._reserve(memory):
            for _ in range(_ATTEMPTS):
                with self._changed:
                    if self._closed:
                        return "closed", None
                    idle = self._idle.pop() if self._idle else None
                    template = self._template
                runner = idle or _Runner(template)
                try:
                    reply = runner.run(task, say)
                except _Ended as error:
                    ended = error
                    if ended.code is None:
                        self._replace(runner.template)
                    elif runner.ready and ended.code not in _FROM_OUTSIDE:
                        break
                else:
                    self._keep(runner, reply)
                    return reply
        if not runner.ready or ended.code is None:
            return "error", f"the study's code could not be started: {ended}\n{ended.stack}"
        return "death", (str(ended), ended.code == -signal.SIGALRM, ended.position, ended.stack)

    def close(self) -> None:
        """Kill the template and every runner, whatever they are doing."""
        with self._changed:
            if not self._closed:
                self._closed = True
                self._template.kill()
                self._idle.clear()

    def _keep(self, runner: _Runner, reply: Reply) -> None:
        with self._changed:
            if reply[0] == "value" and runner.template is self._template:
                self._idle.append(runner)

    def _replace(self, template: _Template) -> None:
        with self._changed:
            if template is self._template and not self._closed:
                template.kill()
                self._idle.clear()
                self._template = _Template(self._parcel)

    @contextmanager
    def _reserve(self, memory: float) -> Iterator[None]:
        with self._turn, self._changed:  # in turn, or small tasks would starve a large one
            self._changed.wait_for(lambda: not self._reserved or sum(self._reserved) + memory <= self._memory)
            self._reserved.append(memory)
        try:
            yield
        finally:
            with self._changed:
                self._reserved.remove(memory)
                self._changed.notify_all()
