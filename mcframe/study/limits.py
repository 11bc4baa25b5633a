"""How large a study may be, and whether it fits this machine."""

import shutil
from pathlib import Path

from mcframe.errors import InputError, size

STUDY_FILE = 10_000_000
FACTORS = 24
CELLS = 1_000_000
METHODS = 1_000
METHOD_CELLS = 10_000_000
VARIABLES = 1_000
REPLICATES = 100_000_000
RESULTS = 100_000_000_000

BYTES_PER_VALUE = 8


def at_most(what: str, count: int, limit: int) -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise InputError(f"too many {what}: {count:,}, and the limit is {limit:,}")


def check_replicates(replicates: int, series: int) -> None:
    """Refuse too many replicates of `series` stored values each."""
    if replicates > REPLICATES:
        needed = size(float(min(replicates, 10**100)) * series * BYTES_PER_VALUE)
        raise InputError(
            f"replicates = {replicates:,} would need up to {needed} of disk; the limit is {REPLICATES:,} "
            "a cell"
        )


def check_disk(store: Path, values: int) -> None:
    """Refuse to compute more values than the disk can hold, were they not to compress at all."""
    folder = next(folder for folder in (store, *store.absolute().parents) if folder.exists())
    needed, free = values * BYTES_PER_VALUE, shutil.disk_usage(folder).free
    if values > RESULTS:
        raise InputError(
            f"the results need up to {size(needed)} of disk: {values:,} values, and the limit is {RESULTS:,}"
        )
    if needed > free:
        raise InputError(
            f"the results need up to {size(needed)} of disk, and {folder} has {size(free)} free; "
            "lower `replicates`, free some space or use another store"
        )


def check_memory(where: str, needed: float, available: float | None) -> None:
    """Refuse a replicate that no worker can hold."""
    if available is not None and needed > available:
        raise InputError(
            f"one replicate at {where} needs about {size(needed)} of memory, and a worker has "
            f"{size(available)}"
        )
