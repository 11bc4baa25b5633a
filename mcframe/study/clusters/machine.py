"""What this machine offers, and what software it runs."""

import hashlib
import platform
import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import mcframe

_CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Return the number of cores that this process may use, given its affinity and CPU quota."""
    from dask.system import cpu_count

    return cpu_count()


def usable_memory() -> float:
    """Return the bytes that this process may use: the machine's memory, or a lower cgroup limit.

    Dask reads only the root cgroup, which misses the limit that a batch system sets on a job.
    """
    import psutil

    limits = [psutil.virtual_memory().total]
    for controller, group in re.findall(r"^\d+:(memory|):/(.*)$", _read("/proc/self/cgroup"), re.MULTILINE):
        name = "memory.limit_in_bytes" if controller else "memory.max"
        texts = [_read(_CGROUPS / controller / folder / name) for folder in (group, *Path(group).parents)]
        limits += [int(text) for text in texts if text.isdigit()]
    return float(min(limits))


def identity() -> str:
    """Return this mcframe's version with a hash of its source, which two copies share only if they agree."""
    return f"{mcframe.__version__} (source {_source_hash()})"


def environment() -> dict[str, str]:
    """Return the versions and the CPU type that results from this machine depend on."""
    model = re.search(r"^model name\s*: (.*)$", _read("/proc/cpuinfo"), re.MULTILINE)
    return {
        "python": platform.python_version(),
        "mcframe": mcframe.__version__,
        **{name: version(name) for name in ("numpy", "scipy", "numba", "distributed")},
        "cpu": model[1] if model else platform.machine(),
        "platform": f"{platform.system()} {platform.machine()}",
    }


@cache
def _source_hash() -> str:
    root = Path(mcframe.__file__).parent
    files = {path.relative_to(root).parts: path for path in root.rglob("*.py")}
    # A checkout keeps the bundled studies and profiles outside the package, and a wheel inside it.
    code = [files[parts] for parts in sorted(files) if parts[0] not in ("experiments", "profiles")]
    return hashlib.sha256("\0".join(path.read_text(encoding="utf-8") for path in code).encode()).hexdigest()[
        :10
    ]


def _read(path: str | Path) -> str:
    with suppress(OSError):
        return Path(path).read_text(encoding="utf-8").strip()
    return ""
