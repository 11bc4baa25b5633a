"""Getting a Dask client: for a scheduler in this process, or for one that is already running."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Scheduler, Security, SpecCluster, Worker
from distributed.comm import inproc

from mcframe.errors import InputError
from mcframe.study.clusters import machine
from mcframe.study.clusters.connection import TLS

LOOPBACK = "127.0.0.1:0"
# A Dask worker only passes tasks on to runners, so there is nothing in it to profile, spill or pause.
WORKER_SETTINGS: dict[str, Any] = {
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.diagnostics.nvml": False,
    "distributed.worker.http.routes": [],
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.target": False,
    "distributed.worker.profile.enabled": False,
}
_SCHEDULER_SETTINGS = {
    "distributed.scheduler.http.routes": ["distributed.http.scheduler.info", "distributed.http.statics"],
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.no-workers-timeout": None,
}
_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 1
_DASHBOARD_SECONDS = 10

Connected = tuple[Client, "Standing"]


class Standing:
    """Workers that somebody else starts and stops."""

    def __init__(self, address: str) -> None:
        self._address = address

    async def adjust(self, workers: dict[str, Any], seconds_left: float, say: Callable[[str], None]) -> None:
        pass

    def awaited(self) -> str:
        return f"a worker to join the scheduler at {self._address}"


class Owned(Standing):
    """Workers of a scheduler in this process. Its dashboard is slow to load, so only long runs get one."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__(scheduler.address)
        self.scheduler = scheduler
        self._dashboard_due = time.monotonic() + _DASHBOARD_SECONDS if find_spec("bokeh") else None

    async def adjust(self, workers: dict[str, Any], seconds_left: float, say: Callable[[str], None]) -> None:
        if self._dashboard_due and time.monotonic() > self._dashboard_due and seconds_left > 60:
            self._dashboard_due = None
            server = self.scheduler.http_server
            with suppress(ImportError):  # a bokeh that Dask does not support
                dashboard = import_module("distributed.dashboard.scheduler")
                dashboard.connect(self.scheduler.http_application, server, self.scheduler, prefix="/")
                say(f"Dashboard: http://{server.address}:{server.port}/status")


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Dask's logs: what matters in them reaches the user as a message or an error."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado", "bokeh")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def own(options: dict[str, Any], security: Security, workers: dict[str, Any]) -> Iterator[Client]:
    """Run a scheduler in this process, with its web pages on loopback, and yield a client of it."""
    fixed = {"dashboard": False, "security": security}
    spec = {"cls": Scheduler, "options": {"dashboard_address": LOOPBACK, **options, **fixed}}
    with _quiet(), dask.config.set(WORKER_SETTINGS | _SCHEDULER_SETTINGS):
        try:
            cluster = SpecCluster(workers, spec, security=security)
        except RuntimeError as error:
            raise InputError(f"cannot start the Dask scheduler: {error.__cause__ or error}") from error
        try:
            client = Client(cluster, set_as_default=False)
            try:
                yield client
            finally:
                _close(client)
        finally:
            _close(cluster)


@contextmanager
def local(threads: int) -> Iterator[Connected]:
    """Run a scheduler and a worker in this process. They talk in memory, so no port accepts tasks."""
    manager = inproc.global_manager
    manager._ip = manager._ip or "127.0.0.1"  # only a label, for which Dask would look up a public route
    options = {
        "nthreads": int(threads),
        "memory_limit": int(machine.usable_memory()),
        "protocol": "inproc://",
        "dashboard_address": LOOPBACK,
        "security": (security := Security(require_encryption=False)),
    }
    with own({"protocol": "inproc://"}, security, {"local": {"cls": Worker, "options": options}}) as client:
        yield client, Owned(client.cluster.scheduler)


@contextmanager
def running(address: str, tls: TLS | None) -> Iterator[Connected]:
    """Connect to the scheduler at `address`. Without `tls`, Dask's own configuration supplies credentials."""
    security = _security(tls) if tls and any(tls) else Security()
    if "://" not in address:
        address = f"{'tls' if security.require_encryption else 'tcp'}://{address}"
    if address.startswith("tls://") and not security.get_tls_config_for_role("client")["cert"]:
        raise InputError(f"{address} needs credentials: give --tls-ca-file, --tls-cert and --tls-key")
    with _quiet():
        try:
            client = Client(address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise InputError(
                f"cannot connect to a Dask scheduler at {address}: {error.__cause__ or error}. "
                "Check the address, and whether the scheduler wants other TLS credentials."
            ) from error
        try:
            yield client, Standing(address)
        finally:
            _close(client)


def borrowed(client: Any) -> Standing:
    """Check that a user's client can be driven from this thread."""
    if not isinstance(client, Client):
        raise InputError(f"client must be a distributed.Client, not {type(client).__name__}")
    if client.asynchronous:
        raise InputError("client must not be asynchronous")
    if client.status != "running":
        raise InputError(f"the client is {client.status}")
    return Standing(client.scheduler.address)


def _security(tls: TLS) -> Security:
    if not (tls.ca_file and tls.cert):
        raise InputError("TLS needs both --tls-ca-file and --tls-cert")
    ca_file, cert, key = (file and str(Path(file).expanduser()) for file in tls)
    for file in filter(None, (ca_file, cert, key)):
        if not Path(file).is_file():
            raise InputError(f"there is no TLS file {file}")
    return Security(tls_ca_file=ca_file, tls_client_cert=cert, tls_client_key=key, require_encryption=True)


def _close(closable: Client | SpecCluster) -> None:
    with suppress(TimeoutError, OSError):  # a peer that is out of reach must not hold up the exit
        closable.close(timeout=_CLOSE_SECONDS)
