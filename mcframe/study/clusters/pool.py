"""The driver's handle on a cluster. All waiting is done on the client's event loop, never in the caller."""

import asyncio
import math
import pickle
import queue
import time
import uuid
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, Protocol

import cloudpickle
from distributed import Client, KilledWorker

from mcframe.errors import InputError
from mcframe.study.clusters import gate, machine
from mcframe.study.clusters.host import Host
from mcframe.study.clusters.outcome import ClusterError, Death, Outcome
from mcframe.study.clusters.parcel import Parcel

_SURVEY_SECONDS = 1.0
_PATIENCE_SECONDS = 2.0
_REMINDER_SECONDS = 60.0
_CLOSE_SECONDS = 1.0
_RESUBMISSIONS = 5  # each after Dask has given up on the task, by default at its fourth lost worker
_LOST = "lost the connection to the Dask scheduler"


class Supplier(Protocol):
    """Whatever brings workers to the scheduler."""

    async def adjust(self, workers: dict[str, Any], seconds_left: float, say: Callable[[str], None]) -> None:
        """Start or stop workers, given the scheduler's record of those that it has. Called every second."""

    def awaited(self) -> str:
        """Say what a run that has no workers is waiting for."""


class Pool:
    """Runs one job's tasks. Each submitted task gives exactly one `Outcome`, however many workers are lost.

    Attributes
    ----------
    slots
        The number of tasks that can run at once now.
    memory
        The most bytes that one task can have, or None while that is unknown.
    pending
        The number of tasks whose outcome `wait` has yet to return.
    environments
        The distinct versions and CPU types that have returned results.
    """

    def __init__(self, client: Client, supplier: Supplier, say: Callable[[str], None]) -> None:
        self.slots = 0
        self.memory: float | None = None
        self.pending = 0
        self.environments: list[dict[str, str]] = []
        self._client: Any = client  # its methods' types cover blocking and asynchronous use at once
        self._supplier, self._say = supplier, say
        self._name = f"mcframe-{uuid.uuid4().hex}"
        self._seconds_left = math.inf
        self._news: queue.SimpleQueue[Callable[[], Outcome | None]] = queue.SimpleQueue()
        self._coroutines: set[Future[None]] = set()
        self._said: set[str] = set()
        self._next_reminder = time.monotonic() + _PATIENCE_SECONDS

    def open(self, parcel: Parcel, host: Host | None = None) -> None:
        """Send the job to the workers, or hand a worker in this process the `host` that has it already."""
        cloudpickle.register_pickle_by_value(gate)
        plugin = gate.Gate(self._name, machine.identity(), b"" if host else pickle.dumps(parcel))
        self._client.subscribe_topic(self._name, lambda event: self._tell(event[1]))
        if host:
            plugin.host = host
            (worker,) = self._client.cluster.workers.values()
            self._client.sync(worker.plugin_add, plugin, self._name, catch_errors=False)
        else:
            self._check_pythons()
            self._client.register_plugin(plugin)
            refusals = self._client.run(gate.refusal, self._name, on_error="ignore")
            if refused := sorted(filter(None, refusals.values())):
                raise InputError("\n".join(refused[:10]))
        self._client.sync(self._survey)
        self._start(self._keep_surveying())

    def submit(self, task: Any, memory: float = 0.0) -> None:
        """Have `job(task)` run on some worker, once `memory` bytes are free there."""
        self._start(self._complete(task, pickle.dumps(task, pickle.HIGHEST_PROTOCOL), float(memory)))
        self.pending += 1

    def expect(self, seconds: float) -> None:
        """Say how many CPU-seconds of work are left, so that a batch cluster can shrink."""
        self._seconds_left = seconds

    def wait(self, timeout: float) -> list[Outcome]:
        """Return the outcomes that have come in, waiting up to `timeout` seconds for the first.

        Raises
        ------
        ClusterError
            If the run cannot go on. Outcomes that came in earlier are returned first.
        InputError
            If a worker is refused before any result has come back.
        """
        self._remind()
        deadline = time.monotonic() + timeout
        outcomes: list[Outcome] = []
        with suppress(queue.Empty):
            while True:
                news = self._news.get(timeout=0 if outcomes else max(0, deadline - time.monotonic()))
                try:
                    outcomes += filter(None, [news()])
                except Exception:
                    if not outcomes:
                        raise
                    self._news.put(news)
                    break
        self.pending -= len(outcomes)
        return outcomes

    def close(self) -> None:
        """Drop all tasks, and take the job off the workers."""
        for coroutine in self._coroutines.copy():
            coroutine.cancel()
        with suppress(Exception):  # the scheduler or a worker may be out of reach
            self._client.unsubscribe_topic(self._name)
            unregister = self._client.scheduler.unregister_worker_plugin
            self._client.sync(unregister, name=self._name, callback_timeout=_CLOSE_SECONDS)

    def _check_pythons(self) -> None:
        """Functions travel as bytecode, which another Python cannot run."""
        versions = self._client.get_versions()
        peers = {f"worker {address}": theirs for address, theirs in versions["workers"].items()}
        ours = versions["client"]["packages"]["python"].split(".")[:2]
        for peer, theirs in {"the scheduler": versions["scheduler"], **peers}.items():
            if (python := theirs["packages"]["python"].split(".")[:2]) != ours:
                raise InputError(f"{peer} has Python {'.'.join(python)}, and this run has {'.'.join(ours)}")

    def _start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        if self._client.status != "running":
            coroutine.close()
            self._news.put(lambda: _raise(ClusterError(_LOST)))
            return
        future = asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)
        self._coroutines.add(future)
        future.add_done_callback(self._finished)

    def _finished(self, future: Future[None]) -> None:
        self._coroutines.discard(future)
        if not future.cancelled() and (error := future.exception()):
            lost = isinstance(error, OSError) or self._client.status != "running"
            self._news.put(lambda: _raise(ClusterError(_LOST) if lost else error))

    async def _complete(self, task: Any, payload: bytes, memory: float) -> None:
        for _ in range(_RESUBMISSIONS):
            key = f"mcframe-{uuid.uuid4().hex}"
            future = self._client.submit(_by_value(gate.run), self._name, payload, memory, key=key)
            try:
                kind, content, environment = await future
            except (KilledWorker, CancelledError):
                if self._client.status != "running":
                    raise ClusterError(_LOST) from None
                continue
            finally:
                future.release()
            if kind != "closed":
                self._news.put(lambda: self._outcome(task, kind, content, environment))  # noqa: B023
                return
            await asyncio.sleep(_SURVEY_SECONDS)  # that worker is on its way out
        raise ClusterError(
            "one task has lost every worker that took it. "
            "Does a replicate need more time or memory than a worker is given?"
        )

    def _outcome(self, task: Any, kind: str, content: Any, environment: dict[str, str]) -> Outcome:
        if kind == "refused":
            raise ClusterError(content) if self.environments else InputError(content)
        if kind == "error":
            raise ClusterError(f"a worker could not run the study:\n{content}")
        if environment not in self.environments:
            self.environments.append(environment)
        if kind == "death":
            reason, timed_out, position, traceback = content
            return Outcome(task, death=Death(reason, timed_out, tuple(position), traceback))
        return Outcome(task, pickle.loads(content))

    async def _survey(self) -> None:
        if self._client.status != "running":
            raise ClusterError(_LOST)
        workers = (await self._client.scheduler.identity(n_workers=-1))["workers"]
        self.slots = sum(worker["nthreads"] for worker in workers.values())
        limits = [worker["memory_limit"] for worker in workers.values()]
        self.memory = float(max(limits)) if limits and all(limits) else None
        await self._supplier.adjust(workers, self._seconds_left, self._tell)

    async def _keep_surveying(self) -> None:
        while True:
            await asyncio.sleep(_SURVEY_SECONDS)
            await self._survey()

    def _tell(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._news.put(lambda: self._say(text))

    def _remind(self) -> None:
        now = time.monotonic()
        if self.slots:
            self._next_reminder = now + _PATIENCE_SECONDS
        elif now >= self._next_reminder:
            self._say(f"Waiting for {self._supplier.awaited()}")
            self._next_reminder = now + _REMINDER_SECONDS


def _by_value(function: Callable[..., Any]) -> Callable[..., Any]:
    """Dask pickles a task by name where it can, which a worker without this mcframe could not even read."""
    return lambda *arguments: function(*arguments)


def _raise(error: BaseException) -> None:
    raise error
