"""Keeping the right number of jobs alive: replacing lost ones, and letting idle ones go."""

import asyncio
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from distributed import Scheduler

from mcframe.errors import InputError
from mcframe.study.clusters.outcome import ClusterError
from mcframe.study.clusters.schedulers import Owned

_WORTH_A_CORE_SECONDS = 5.0
_SURPLUS_SECONDS = 2.0
_IDLE_SECONDS = 60.0
_QUERY_SECONDS = (2.0, 60.0)  # a queued job is asked after less and less often
_RETRY_SECONDS = (2.0, 300.0)
_FAILURES = 3
_AT_ONCE = 8
_CLOSE_SECONDS = 30.0


class Rejected(Exception):
    """A job could not be started. The message is the batch system's own, or SSH's."""


class Launch(Protocol):
    """One attempt to start one worker."""

    label: str

    async def start(self) -> None:
        """Submit the job, or raise `Rejected`."""

    async def state(self) -> str | None:
        """Say what the job is doing, or return None if it has ended."""

    def log(self) -> str:
        """Return the end of what the job printed."""

    async def stop(self) -> None:
        """Cancel the job, if there is one."""


@dataclass
class _Member:
    name: str
    launch: Launch
    state: str = "submitted"
    joined: bool = False
    started: float = field(default_factory=time.monotonic)
    queried: float = field(default_factory=time.monotonic)
    busy: float = field(default_factory=time.monotonic)


@dataclass
class _Place:
    """Room for one job. For SSH it stands for one host."""

    member: _Member | None = None
    failures: int = 0
    retry: float = 0.0


class Fleet(Owned):
    """Up to `size` jobs of `cores` cores each, for a scheduler in this process."""

    def __init__(
        self, scheduler: Scheduler, make: Callable[[int, str], Launch], size: int, cores: int
    ) -> None:
        super().__init__(scheduler)
        self._make, self._cores = make, cores
        self._places = [_Place() for _ in range(size)]
        self._names = (f"mcframe-{number}" for number in itertools.count())
        self._changes: set[asyncio.Task[None]] = set()
        self._trouble = ""
        self._first = True

    async def adjust(self, workers: dict[str, Any], seconds_left: float, say: Callable[[str], None]) -> None:
        await super().adjust(workers, seconds_left, say)
        worth = min(len(self._places), seconds_left / (self._cores * _WORTH_A_CORE_SECONDS))
        wanted = max(1, math.ceil(worth))
        trouble = self._trouble
        await self._review()
        self._shrink(wanted)
        await self._grow(wanted)
        if self._first and not self._members():
            raise InputError(self._trouble)
        self._first = False
        tried = [place.failures for place in self._places if place.failures or place.member]
        if not workers and tried and min(tried) >= _FAILURES:
            raise ClusterError(self._trouble)
        if self._trouble != trouble:
            say(self._trouble)

    def awaited(self) -> str:
        members = self._members()
        states = [f"{member.launch.label} is {member.state}" for member in members[:3]]
        more = f", and {len(members) - 3} more" if len(members) > 3 else ""
        return f"a worker to join {self.scheduler.address}: {', '.join(states) or 'no job is running'}{more}"

    async def close(self) -> None:
        """Cancel every job, once those being submitted have their ids."""
        if self._changes:
            await asyncio.wait(self._changes, timeout=_CLOSE_SECONDS)
        for place in self._places:
            self._vacate(place)
        if self._changes:
            await asyncio.wait(self._changes, timeout=_CLOSE_SECONDS)

    def _members(self) -> list[_Member]:
        return [place.member for place in self._places if place.member]

    async def _review(self) -> None:
        workers = {worker.name: worker for worker in self.scheduler.workers.values()}
        now = time.monotonic()
        unseen = []
        for place in self._places:
            if (member := place.member) is None:
                continue
            if worker := workers.get(member.name):
                if not member.joined or worker.processing or worker.has_what:
                    member.busy = now
                member.joined, place.failures = True, 0
            elif member.joined:
                self._vacate(place)
            elif now - member.queried >= _between((member.queried - member.started) / 4, _QUERY_SECONDS):
                unseen.append((member.queried, place, member))
        unseen.sort(key=lambda entry: entry[0])
        await asyncio.gather(*(self._query(place, member) for _, place, member in unseen[:_AT_ONCE]))

    async def _query(self, place: _Place, member: _Member) -> None:
        member.queried = time.monotonic()
        if state := await member.launch.state():
            member.state = state
        else:
            self._fail(place, f"{member.launch.label} ended before its worker joined:\n{member.launch.log()}")
            self._vacate(place)

    def _shrink(self, wanted: int) -> None:
        """Cancel surplus jobs that are queued or idle. A job that is working is never stopped."""
        count, now = len(self._members()), time.monotonic()
        members = [(place, place.member) for place in self._places if place.member]
        for place, member in sorted(members, key=lambda pair: (pair[1].joined, -pair[1].started)):
            idle = now - member.busy if member.joined else 0.0
            surplus = count > wanted and (not member.joined or idle > _SURPLUS_SECONDS)
            if surplus or (count > 1 and idle > _IDLE_SECONDS):
                self._vacate(place)
                count -= 1

    async def _grow(self, wanted: int) -> None:
        if self.scheduler.workers and len(self.scheduler.tasks) <= self.scheduler.total_nthreads:
            return  # no task is waiting
        now = time.monotonic()
        free = [
            number for number, place in enumerate(self._places) if not place.member and place.retry <= now
        ]
        chosen = free[: max(0, min(_AT_ONCE, wanted - len(self._members())))]
        if starts := [self._change(self._fill(number)) for number in chosen]:
            await asyncio.wait(starts)  # if we are cancelled they go on, so that no job is left unknown
            for start in starts:
                start.result()

    async def _fill(self, number: int) -> None:
        place, name = self._places[number], next(self._names)
        launch = self._make(number, name)
        try:
            await launch.start()
        except Rejected as error:
            self._fail(place, str(error))
        else:
            place.member = _Member(name, launch)

    def _fail(self, place: _Place, trouble: str) -> None:
        place.failures += 1
        place.retry = time.monotonic() + _between(2.0 ** min(place.failures, 10), _RETRY_SECONDS)
        self._trouble = trouble

    def _vacate(self, place: _Place) -> None:
        if place.member:
            self._change(place.member.launch.stop())
            place.member = None

    def _change(self, coroutine: Any) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        self._changes.add(task)
        task.add_done_callback(self._changes.discard)
        return task


def _between(value: float, bounds: tuple[float, float]) -> float:
    return min(max(value, bounds[0]), bounds[1])
