"""Job scripts. dask-jobqueue writes them, and quotes nothing, so its options are made safe here first."""

import inspect
import re
import shlex
import sys
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue.core import Job
from distributed import Security

from mcframe.errors import InputError, unknown
from mcframe.study.clusters.schedulers import LOOPBACK, WORKER_SETTINGS

_SHELL_WORDS = ("python", "interface", "death_timeout", "worker_command")
_LISTS = ("job_script_prologue", "job_extra_directives", "job_directives_skip", "worker_extra_args")
_NAMES = ("job_name", "queue", "account", "project", "walltime", "job_mem")
_NOT_OPTIONS = {"self", "scheduler", "name", "extra", "env_extra", "job_extra", "header_skip"}
_SAME_PYTHON = (
    "import sys; v = '%d.%d' % sys.version_info[:2]; "
    "sys.exit(v != '{0}' and 'this worker has Python ' + v + ', and the run has Python {0}')"
)


def job_options(kind: type[Job], given: dict[str, Any], scheduler: str, security: Security) -> dict[str, Any]:
    """Return the keyword arguments of a `kind` of job that runs one secured worker for `scheduler`.

    The credentials stand in the script itself. So they need no shared file system, and are in no command
    line, where any user could read them.
    """
    _check(kind, given)
    options = {"python": dask.config.get(f"jobqueue.{kind.config_name}.python") or sys.executable, **given}
    for key in options.keys() & {"python", "log_directory"}:
        options[key] = str(Path(options[key]).expanduser()) if kind.config_name != "local" else options[key]
    for key in options.keys() & _SHELL_WORDS:
        options[key] = shlex.quote(str(options[key]))
    if "local_directory" in options:  # variables such as $TMPDIR are expanded, and nothing else
        pieces = re.split(r"(\$\w+|\$\{\w+\})", options["local_directory"])
        quoted = (f'"{piece}"' if odd % 2 else shlex.quote(piece) for odd, piece in enumerate(pieces))
        options["local_directory"] = "".join(quoted)

    def listed(key: str) -> list[str]:
        return options.get(key, dask.config.get(f"jobqueue.{kind.config_name}.{key}") or [])

    tls = security.get_tls_config_for_role("worker")
    settings = WORKER_SETTINGS | {
        "distributed.comm.require-encryption": True,
        "distributed.comm.tls.ca-file": tls["ca_file"],
        "distributed.comm.tls.worker.cert": tls["cert"],
        "distributed.comm.tls.worker.key": tls["key"],
    }
    same_python = _SAME_PYTHON.format(f"{sys.version_info.major}.{sys.version_info.minor}")
    on_loopback = "://127." in scheduler and "interface" not in options
    return options | {
        "processes": 1,
        "nanny": False,
        "worker_extra_args": [
            *(["--host", "127.0.0.1"] if on_loopback else []),
            *map(shlex.quote, listed("worker_extra_args")),
            *("--no-dashboard", "--dashboard-address", LOOPBACK),
        ],
        "job_script_prologue": [
            *listed("job_script_prologue"),
            "set +xv",  # or a prologue that traces itself would write the key to the log
            "export PYTHONSAFEPATH=1",  # files in the job's folder must not shadow installed modules
            f"{options['python']} -c {shlex.quote(same_python)} || exit 1",
            f"export DASK_INTERNAL_INHERIT_CONFIG={shlex.quote(dask.config.serialize(_nested(settings)))}",
        ],
    }


def _nested(settings: dict[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    dask.config.set(settings, config=nested)
    return nested


def _check(kind: type[Job], given: dict[str, Any]) -> None:
    known = {
        name
        for base in (kind, Job)
        for name, parameter in inspect.signature(base.__init__).parameters.items()
        if parameter.kind is not parameter.VAR_KEYWORD
    } - _NOT_OPTIONS
    for key, value in given.items():
        if key not in known:
            raise unknown("[job] key", key, known)
        if key in _LISTS and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            raise InputError(f"[job] {key} must be a list of strings")
        texts = [str(item) for item in (value if isinstance(value, list) else [value])]
        if key != "job_script_prologue" and not all(text.isprintable() for text in texts):
            raise InputError(f"[job] {key} must be one line of text")
        if key in (*_NAMES, "log_directory") and re.search(r"""[\s"'#\\]""", str(value)):
            raise InputError(
                f"[job] {key} cannot hold spaces, quotes, # or \\ in a batch directive: {value!r}"
            )
