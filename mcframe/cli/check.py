"""`mcframe check`: try a study before running it."""

import sys
from pathlib import Path

import click

from mcframe.errors import size


@click.command("check")
@click.argument("study", type=click.Path(path_type=Path))
@click.option("--store", type=click.Path(path_type=Path), help="[default: storage/<name>.zarr]")
def command(study: Path, store: Path | None) -> None:
    """Validate a study, try a few replicates, and estimate its time, memory and disk. Nothing is stored."""
    from mcframe.study import failures
    from mcframe.study.api import Study
    from mcframe.study.clusters.machine import usable_cores
    from mcframe.study.estimate import estimate

    loaded = Study.from_toml(study)
    found, spec, cores = (
        estimate(loaded.spec, loaded.grid, store or loaded.default_store),
        loaded.spec,
        usable_cores(),
    )
    about = "at most about" if spec.precision else "about"
    click.echo(
        f"{spec.headline(int(loaded.grid.included.sum()))}\n"
        f"stores: {', '.join(found.variables)}\n"
        f"tried:  {found.tried:,} replicates, with {found.failed:,} failures\n"
        f"time:   {about} {_duration(found.seconds / cores)} on {cores} cores, for the whole study\n"
        f"memory: about {size(found.memory)} for each worker, beyond Python's own\n"
        f"disk:   at most {size(found.disk)}"
    )
    for failure in found.failures[:5]:
        click.echo(failures.describe(failure, None), err=True)
    sys.exit(1 if found.failed else 0)


def _duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{max(seconds, 0.1):.1f} seconds"
