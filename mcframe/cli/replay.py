"""`mcframe replay`: one replicate again, in this process."""

import sys
from pathlib import Path

import click

from mcframe.errors import InputError


@click.command("replay")
@click.argument("store", type=click.Path(path_type=Path))
@click.argument("levels", nargs=-1, metavar="FACTOR=VALUE...")
@click.option("--method", required=True, metavar="LABEL")
@click.option("--replicate", required=True, type=int, metavar="I", help="Counted from 0.")
@click.option(
    "--study", type=click.Path(path_type=Path), help="The study file, if it or the store has moved."
)
@click.option("--pdb", "debug", is_flag=True, help="Open the debugger where the replicate fails.")
def command(
    store: Path, levels: tuple[str, ...], method: str, replicate: int, study: Path | None, debug: bool
) -> None:
    """Compute one replicate again, and print its data and results."""
    import faulthandler
    import pdb
    import traceback
    import warnings

    import numpy as np

    from mcframe.study.api import Study, replay_at

    if bare := [level for level in levels if "=" not in level]:
        raise InputError(f"expected FACTOR=VALUE, not {bare[0]!r}")
    faulthandler.enable(sys.__stderr__ or 2)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
        chosen = dict(level.split("=", 1) for level in levels)
        found = replay_at(store, method, replicate, chosen, Study.from_toml(study) if study else None)
    with np.printoptions(threshold=10, legacy="1.25", linewidth=110):
        for title in ("cell", "data", "output", "values"):
            click.echo(f"{title}:")
            for name, value in getattr(found, title).items():
                click.echo(f"  {name} = {value}")
    if found.error:
        traceback.print_exception(found.error)
        if debug:
            pdb.post_mortem(found.error.__traceback__)
        sys.exit(1)
