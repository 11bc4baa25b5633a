"""The template: a process that imports a job's libraries once, and forks runners on request.

A fork takes milliseconds, so a crash is cheap and many runners share their libraries' memory. The template
runs none of the user's code and holds no lock, so it always notices when its parent has gone, and then ends
its whole process group. (The fork server of `multiprocessing` would run the user's main script again.)
"""

import mmap
import os
import signal
import socket
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any, NoReturn

from mcframe.study.clusters import runner, watch
from mcframe.study.clusters.parcel import Parcel


@dataclass
class _Child:
    obituary: Connection
    position: mmap.mmap
    stack: int

    def close(self) -> None:
        self.obituary.close()
        self.position.close()
        os.close(self.stack)

    def report(self, status: int) -> None:
        stack = b""
        with suppress(BlockingIOError):
            stack = os.read(self.stack, 1 << 16)
        position = tuple(memoryview(self.position[:]).cast("q"))
        with suppress(OSError):
            self.obituary.send((os.waitstatus_to_exitcode(status), position, stack.decode(errors="replace")))
        self.close()


def main(descriptor: int) -> None:
    """Read a parcel from the socket `descriptor`, then fork a runner for each pair of descriptors sent.

    The first of a pair carries the runner's tasks. On the second, the template reports the runner's end as
    (exit code, position, stack).
    """
    control = socket.socket(fileno=descriptor)
    try:
        with Connection(os.dup(descriptor)) as connection:
            parcel = connection.recv()
        for name in parcel.libraries:
            with suppress(Exception):  # the runner meets the same error, and reports it
                import_module(name)
        _serve(control, parcel)
    finally:
        os.killpg(0, signal.SIGKILL)


def _serve(control: socket.socket, parcel: Parcel) -> None:
    children: dict[int, _Child] = {}
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        if woken in wait([control, woken]):
            woken.recv(4096)
            while children and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if child := children.pop(ended[0], None):
                    child.report(ended[1])
            continue
        _, descriptors, _, _ = socket.recv_fds(control, 1, 2)
        if not descriptors:
            return
        tasks: Connection = Connection(descriptors[0])
        obituary: Connection = Connection(descriptors[1])
        position = mmap.mmap(-1, watch.POSITION_BYTES)
        stack, stack_end = os.pipe()
        os.set_blocking(stack, False)
        if not (pid := os.fork()):
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            inherited: list[Any] = [control, woken, wake, obituary, *children.values()]
            for resource in inherited:
                resource.close()
            _run(parcel, tasks, position, stack_end)
        tasks.close()
        os.close(stack_end)
        children[pid] = _Child(obituary, position, stack)


def _run(parcel: Parcel, tasks: Connection, position: mmap.mmap, stack: int) -> NoReturn:
    try:
        runner.serve(parcel, tasks, memoryview(position), stack)
    finally:
        os._exit(1)
