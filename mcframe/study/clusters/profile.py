"""Cluster profiles: reading one, and starting the cluster that it describes."""

import re
import shutil
import signal
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
import platformdirs

from mcframe.errors import InputError, unknown

if TYPE_CHECKING:
    from mcframe.study.clusters.schedulers import Connected

MAX_JOBS = 10_000
_FIXED = {
    **dict.fromkeys(["security", "protocol"], "mcframe always uses TLS, with credentials that it makes"),
    **dict.fromkeys(["processes", "nanny"], "each job runs one process for each of its cores"),
}


class Profile(msgspec.Struct, kw_only=True):
    """A profile. `job` goes to dask-jobqueue, `scheduler` to Dask and `connect` to asyncssh."""

    kind: Literal["slurm", "pbs", "lsf", "sge", "moab", "ssh"]
    jobs: Annotated[int, msgspec.Meta(ge=1, le=MAX_JOBS)] = 1
    hosts: list[str] = []
    job: dict[str, Any] = {}
    scheduler: dict[str, Any] = {}
    connect: dict[str, Any] = {}


def bundled() -> dict[str, Path]:
    """Return the profiles that ship with mcframe, by name."""
    return {path.stem: path for path in sorted(Path(str(files("mcframe.profiles"))).glob("*.toml"))}


def read(name: str | Path) -> Profile:
    """Read the profile in the file `name`, or else the bundled one of that name."""
    path = Path(name).expanduser()
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"there is no profile file {path}")
        if str(name) not in bundled():
            raise unknown("cluster profile", name, bundled())
        path = bundled()[str(name)]
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in table.keys() - Profile.__struct_fields__:
            raise unknown("key", key, Profile.__struct_fields__)
        profile = msgspec.convert(table, Profile)
        profile.job, profile.scheduler = _options(profile.job), _options(profile.scheduler)
        _check(profile, table)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    return profile


def _options(table: dict[str, Any]) -> dict[str, Any]:
    """Accept keys as Dask's YAML files spell them too."""
    options = {key.replace("-", "_"): value for key, value in table.items()}
    for key in options.keys() & _FIXED.keys():
        raise InputError(f"{key} cannot be set: {_FIXED[key]}")
    return options


def _check(profile: Profile, table: dict[str, Any]) -> None:
    ssh = profile.kind == "ssh"
    for key in table.keys() & ({"jobs"} if ssh else {"hosts", "connect"}):
        raise InputError(f"{key} does not go with kind = {profile.kind!r}")
    if ssh and not profile.hosts:
        raise InputError("hosts is empty. `mcframe init ssh` writes a profile in which to list your machines")
    for key in [] if ssh else sorted({"cores", "memory"} - profile.job.keys()):
        raise InputError(f"[job] needs {key}")
    if type(cores := profile.job.get("cores", 1)) is not int or cores < 1:
        raise InputError(f"cores must be a whole number of at least 1, not {cores!r}")
    if not re.fullmatch(r"[\d.]+ *[kmgt]i?b?", str(memory := profile.job.get("memory", "1G")), re.IGNORECASE):
        raise InputError(f'memory must be a size with a unit, such as "16GB", not {memory!r}')
    if not isinstance(walltime := profile.job.get("walltime", ""), str) and profile.kind != "slurm":
        raise InputError(f'walltime must be in quotes, such as "01:00:00", not {walltime}')
    if not re.fullmatch(r"127\.0\.0\.1:\d+", str(profile.scheduler.get("dashboard_address", "127.0.0.1:0"))):
        raise InputError(
            'dashboard_address must be on loopback, such as "127.0.0.1:8787": it has no password'
        )


@contextmanager
def start(name: str | Path, cores: int | None) -> Iterator["Connected"]:
    """Start the cluster of a profile, with at most `cores` cores if that is given, and stop it afterwards."""
    profile = read(name)
    import_extras(profile)
    from distributed import Security

    from mcframe.study.clusters import jobs, schedulers
    from mcframe.study.clusters.fleet import Fleet

    count = len(profile.hosts) or profile.jobs
    if cores is not None:
        if "cores" not in profile.job:
            raise InputError("a number of workers needs `cores` in the profile's [job] table")
        profile.job["cores"] = min(profile.job["cores"], cores)
        count = min(len(profile.hosts) or MAX_JOBS, cores // profile.job["cores"])
    if "interface" in profile.job and "host" not in profile.scheduler:
        profile.scheduler.setdefault("interface", profile.job["interface"])
    security = Security.temporary()
    with _logs(profile), schedulers.own({"protocol": "tls://", **profile.scheduler}, security, {}) as client:
        make = jobs.factory(profile, client.cluster.scheduler, security)
        fleet = Fleet(client.cluster.scheduler, make, count, profile.job.get("cores", 1))
        try:
            yield client, fleet
        finally:
            client.sync(fleet.close)


def import_extras(profile: Profile) -> None:
    """Load the optional libraries that `profile` needs, or say how to get them."""
    for module in ("cryptography", "dask_jobqueue", *(["asyncssh"] if profile.kind == "ssh" else [])):
        if find_spec(module) is None:
            raise InputError(f"a cluster profile needs {module}: install mcframe with its `cluster` extra")
    handler = signal.getsignal(signal.SIGINT)
    import_module("dask_jobqueue")  # which makes Ctrl-C exit at once, with status 0
    if signal.getsignal(signal.SIGINT) is not handler:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _logs(profile: Profile) -> Iterator[None]:
    """Unless the profile names a folder for the jobs' logs, give it one that is kept only after an error."""
    if profile.kind == "ssh" or "log_directory" in profile.job:
        yield
        return
    parent = platformdirs.user_log_path("mcframe", ensure_exists=True)
    profile.job["log_directory"] = folder = tempfile.mkdtemp(prefix="jobs-", dir=parent)
    failed = False
    try:
        yield
    except Exception:
        failed = any(Path(folder).iterdir())
        raise
    finally:
        if not failed:
            shutil.rmtree(folder, ignore_errors=True)
