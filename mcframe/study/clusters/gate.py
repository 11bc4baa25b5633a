"""The Dask worker plugin through which a job enters a worker, if that worker has the same mcframe.

This module travels by value and imports mcframe only after the check. So a scheduler needs no mcframe,
and a worker with another one, or none, can still say so.
"""

import pickle
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker


class Gate(WorkerPlugin):
    """Brings a pickled `Parcel` to every worker, present or future, that has the mcframe `identity`."""

    def __init__(self, name: str, identity: str, parcel: bytes) -> None:
        self.name, self.identity, self.parcel = name, identity, parcel
        self.refusal = ""
        self.host: Any = None

    def setup(self, worker: Worker) -> None:
        if (theirs := _installed()) != f"mcframe {self.identity}":
            self.refusal = (
                f"worker {worker.name} at {worker.address} is refused: it has {theirs}, and this run has "
                f"mcframe {self.identity}. Install the same mcframe there, and restart the worker."
            )
            return
        from mcframe.study.clusters import host, machine

        memory = worker.memory_manager.memory_limit or machine.usable_memory()
        self.host = self.host or host.Host(pickle.loads(self.parcel), memory)
        self.environment = machine.environment()

    def teardown(self, worker: Worker) -> None:
        if self.host:
            self.host.close()


def _installed() -> str:
    try:
        import mcframe
    except ImportError:
        return "no mcframe"
    try:
        from mcframe.study.clusters.machine import identity
    except ImportError:
        return f"mcframe {getattr(mcframe, '__version__', 'of unknown version')}"
    return f"mcframe {identity()}"


def refusal(name: str, dask_worker: Worker) -> str:
    """Return why this worker is refused, or an empty string."""
    return getattr(dask_worker.plugins.get(name), "refusal", "")


def run(name: str, task: bytes, memory: float) -> tuple[str, Any, dict[str, str]]:
    """Run one task, and return the host's reply with the worker's environment."""
    worker = get_worker()
    gate: Any = worker.plugins.get(name)
    if gate is None:
        return "closed", None, {}
    if gate.refusal:
        return "refused", gate.refusal, {}
    kind, content = gate.host.run(task, memory, lambda text: worker.log_event(name, text))
    return kind, content, gate.environment
