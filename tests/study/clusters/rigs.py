"""Waiting, and private networks with real daemons in them. Nothing here touches the machine's own network."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress

import psutil
import pytest


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.02)
    return result


def drain(pool, tasks, memory=0.0):
    for task in tasks:
        pool.submit(task, memory)
    outcomes = []
    until(lambda: outcomes.extend(pool.wait(0.1)) or not pool.pending)
    return outcomes


def all_ended(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def require(*programs):
    if not hasattr(os, "geteuid") or os.geteuid() != 0:
        pytest.skip("needs root, to make network namespaces")
    if missing := [name for name in ("unshare", "nsenter", "ip", *programs) if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)} (see .ci/packages.txt)")
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("this root may not make namespaces")


class Machine(ExitStack):
    """A network and mount namespace with only loopback. Leaving it ends every process in it."""

    def __init__(self, folder, name):
        super().__init__()
        self.folder, self.name = folder, name
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith("SLURM")}
        self.environment |= {"XDG_STATE_HOME": str(folder / "state"), "DASK_CONFIG": str(folder / "dask")}
        holder = ["unshare", "--net", "--mount", "sh", "-c", "echo ready; exec cat"]
        self.holder = self.enter_context(
            subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert self.holder.stdout.readline() == b"ready\n"
        self._network = os.stat(f"/proc/{self.holder.pid}/ns/net").st_ino  # noqa: PTH116
        assert self._network != os.stat("/proc/self/ns/net").st_ino  # noqa: PTH116
        self._started = []
        self.callback(self._shut_down)
        self.run("ip", "link", "set", "lo", "up")

    def _inside(self, command):
        # nsenter's own --wd opens the folder outside the namespace, where none of its mounts can be seen.
        enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount"]
        return [*enter, "env", f"--chdir={self.folder}", *command]

    def run(self, *command, check=True):
        done = subprocess.run(
            self._inside(command), env=self.environment, capture_output=True, text=True, timeout=300
        )
        assert not (check and done.returncode), done.stderr
        return done

    def start(self, log, *command):
        with (self.folder / f"{log}.log").open("a") as file:
            process = psutil.Popen(self._inside(command), env=self.environment, stdout=file, stderr=file)
        self._started.append(process)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def processes(self):
        inside = []
        for process in psutil.process_iter():
            with suppress(OSError):
                if os.stat(f"/proc/{process.pid}/ns/net").st_ino == self._network:  # noqa: PTH116
                    inside.append(process)
        return [process for process in inside if process.pid != self.holder.pid]

    def _shut_down(self):
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        for process in self._started:
            process.wait()
