"""The two ways to start one worker elsewhere: as a batch job, and over SSH."""

import asyncio
import shlex
import shutil
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import dask_jobqueue
from dask_jobqueue.core import Job
from dask_jobqueue.local import LocalJob
from distributed import Scheduler, Security

from mcframe.errors import InputError
from mcframe.study.clusters.fleet import Launch, Rejected
from mcframe.study.clusters.profile import Profile
from mcframe.study.clusters.scripts import job_options

_LOG_LINES = 12
_BATCH_SYSTEMS: dict[str, Any] = {
    "slurm": dask_jobqueue.SLURMCluster,
    "pbs": dask_jobqueue.PBSCluster,
    "lsf": dask_jobqueue.LSFCluster,
    "sge": dask_jobqueue.SGECluster,
    "moab": dask_jobqueue.MoabCluster,
}
# For each system: the command that describes a job, and what it says of one that it no longer knows.
_QUERIES = {
    "slurm": (["squeue", "--noheader", "--format=%T (%r)", "--jobs"], ("Invalid job id",)),
    "pbs": (["qstat"], ("Unknown Job Id", "Job has finished")),
}


def job_class(profile: Profile) -> Any:
    """Return the class of dask-jobqueue that writes this profile's job scripts."""
    return LocalJob if profile.kind == "ssh" else _BATCH_SYSTEMS[profile.kind].job_cls


def factory(profile: Profile, scheduler: Scheduler, security: Security) -> Callable[[int, str], Launch]:
    """Return a function that makes a launch, given its place in the fleet and its worker's name."""
    ssh = profile.kind == "ssh"
    kind = job_class(profile)
    whole_machine = {"cores": 0, "memory": "0B"} if ssh else {}
    address = scheduler.contact_address or scheduler.address
    options = whole_machine | job_options(kind, profile.job, address, security)
    if not ssh and not shutil.which(command := kind.submit_command.split()[0]):
        raise InputError(
            f"{command} was not found. Run this on a machine that can submit {profile.kind} jobs"
        )

    def make(place: int, name: str) -> Launch:
        try:
            job = kind(address, name=name, **options)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"[job]: {error}") from error
        return SSHLaunch(job, profile.hosts[place], profile.connect) if ssh else BatchLaunch(job)

    return make


class BatchLaunch:
    """A job in a batch system's queue."""

    def __init__(self, job: Job) -> None:
        self._job: Any = job
        self.label = f"a {job.config_name} job"

    async def start(self) -> None:
        # Job.start would write the script, with its credentials, to a file that others can read.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".sh") as script:
            print(self._job.job_script(), file=script, flush=True)
            try:
                self._job.job_id = self._job._job_id_from_submit_output(
                    await self._job._submit_job(script.name)
                )
            except (OSError, RuntimeError, ValueError) as error:
                message = str(error).rpartition("stdout:")[2].replace("stderr:", "").strip()
                raise Rejected(f"{self._job.config_name} rejected the job:\n{message}") from error
        self.label = f"{self._job.config_name} job {self._job.job_id}"

    async def state(self) -> str | None:
        if self._job.config_name not in _QUERIES:
            return "submitted"
        command, unknown = _QUERIES[self._job.config_name]
        try:
            lines = (await self._job._call([*command, self._job.job_id])).strip().splitlines()
        except (OSError, RuntimeError) as error:
            return None if any(words in str(error) for words in unknown) else "submitted"
        return " ".join(lines[-1].split()).removesuffix(" (None)") if lines else None

    def log(self) -> str:
        logs = sorted(Path(self._job.log_directory).glob(f"*{self._job.job_id}*"))
        lines = [line for log in logs for line in log.read_text(errors="replace").splitlines()[-_LOG_LINES:]]
        return "\n".join(lines) or f"It left no log in {self._job.log_directory}. Can the nodes write there?"

    async def stop(self) -> None:
        await self._job.close()


class SSHLaunch:
    """A worker on another machine, which lasts as long as the SSH session to it."""

    def __init__(self, job: Job, host: str, options: dict[str, Any]) -> None:
        user, _, self._host = host.rpartition("@")
        self.label = f"host {self._host}"
        self._options = {"connect_timeout": 15, "keepalive_interval": 15, **options}
        self._options |= {"username": user} if user else {}
        self._script = job.job_script()
        self._log: deque[str] = deque(maxlen=_LOG_LINES)
        self._connection: Any = None

    async def start(self) -> None:
        import asyncssh

        try:
            self._connection = await asyncssh.connect(self._host, **self._options)
            process = await self._connection.create_process(
                "bash -s", stderr=asyncssh.STDOUT, errors="replace"
            )
        except (OSError, TypeError, ValueError, asyncssh.Error) as error:
            raise Rejected(f"cannot reach {self.label} by SSH: {str(error) or 'timed out'}") from error
        # The script goes on standard input, unseen by other users. When that closes, all of it is ended.
        watched = "exec 3<&0; { read <&3; kill 0; } >/dev/null 2>&1 &"
        process.stdin.write(f"{{ {watched} eval {shlex.quote(self._script)} </dev/null; exit; }}\n")
        self._reading = asyncio.create_task(self._read(process))

    async def _read(self, process: Any) -> None:
        with suppress(Exception):  # however the session ends, `state` says that it has
            async for line in process.stdout:
                self._log.append(line)

    async def state(self) -> str | None:
        return None if self._reading.done() else "starting"

    def log(self) -> str:
        return "".join(self._log).strip()

    async def stop(self) -> None:
        if self._connection:
            self._connection.close()
