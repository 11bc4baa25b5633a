"""Choosing where a job runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mcframe.errors import InputError

if TYPE_CHECKING:
    from mcframe.study.clusters.pool import Pool

MAX_LOCAL_WORKERS = 1024


class TLS(NamedTuple):
    """The PEM files with which to reach a scheduler. `key` may be left out if `cert` holds the key too."""

    ca_file: str | Path | None
    cert: str | Path | None
    key: str | Path | None = None


def _to_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def connect(
    job: Callable[[Any], Any],
    *,
    workers: int | None = None,
    cluster: str | Path | None = None,
    scheduler: str | None = None,
    client: Any = None,
    tls: TLS | None = None,
    say: Callable[[str], None] = _to_stderr,
) -> Iterator["Pool"]:
    """Start or join a cluster, and yield a pool that runs `job(task)` there. It does not wait for workers.

    Parameters
    ----------
    job
        Sent once to each worker, and unpickled once in each process that runs tasks.
    workers
        How many processes to run on this machine; by default one for each usable core. With `cluster`, the
        most cores to ask for.
    cluster
        The name or path of a profile.
    scheduler
        The address of a running Dask scheduler.
    client
        A `distributed.Client`, which is left open.
    tls
        Credentials for `scheduler`.
    say
        Shows a line to the user. It is called only from the thread that uses the pool.

    Raises
    ------
    InputError
        If the options conflict, the cluster cannot be reached or started, or a worker is refused.
    """
    from mcframe.study.clusters import host, machine, packing

    check(workers, cluster, scheduler, client, tls)
    parcel = packing.pack(job)
    with ExitStack() as stack:
        local = None
        if cluster is None and scheduler is None and client is None:
            local = host.Host(parcel, machine.usable_memory())  # loads its libraries while we load Dask
            stack.callback(local.close)

        from mcframe.study.clusters import schedulers
        from mcframe.study.clusters.pool import Pool, Supplier

        supplier: Supplier
        if local:
            client, supplier = stack.enter_context(schedulers.local(workers or machine.usable_cores()))
        elif cluster is not None:
            from mcframe.study.clusters import profile

            client, supplier = stack.enter_context(profile.start(cluster, workers))
        elif scheduler is not None:
            client, supplier = stack.enter_context(schedulers.running(scheduler, tls))
        else:
            supplier = schedulers.borrowed(client)
        pool = Pool(client, supplier, say)
        stack.callback(pool.close)
        pool.open(parcel, local)
        yield pool


def check(workers: Any, cluster: Any, scheduler: Any, client: Any, tls: TLS | None) -> None:
    """Refuse options of `connect` that conflict."""
    places = {"cluster": cluster, "scheduler": scheduler, "client": client}
    given = [name for name, value in places.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"give only one of {' and '.join(given)}")
    if tls and any(tls) and scheduler is None:
        raise InputError(
            "TLS files go with a scheduler's address; a cluster that mcframe starts makes its own"
        )
    if workers is None:
        return
    if isinstance(workers, bool) or not hasattr(workers, "__index__") or workers < 1:
        raise InputError(f"workers must be a whole number of at least 1, not {workers!r}")
    if given and cluster is None:
        raise InputError(f"workers cannot be set with a {given[0]}: its own workers are used")
    if not given and workers > MAX_LOCAL_WORKERS:
        raise InputError(f"workers is {workers}; the limit on one machine is {MAX_LOCAL_WORKERS}")
