"""`mcframe init`: copy a bundled study or cluster profile."""

import os
from pathlib import Path

import click

from mcframe.cli import bundled
from mcframe.errors import InputError, unknown


@click.command("init")
@click.argument("example", default="datta_ghosh")
def command(example: str) -> None:
    """Copy a bundled study or cluster profile into this folder, to edit. `mcframe list` names them."""
    studies = bundled.studies()
    known = studies | bundled.profiles()
    if (source := known.get(example.removesuffix(".toml"))) is None:
        raise unknown("example", example, known)
    sources = [source, *bundled.companions(source)]
    if taken := [path.name for path in sources if os.path.lexists(path.name)]:
        raise InputError(f"{taken[0]} is already here, and is left as it is; move it away first")
    for path in sources:
        Path(path.name).write_bytes(path.read_bytes())
        click.echo(f"Wrote {path.name}")
    if source.stem in studies:
        click.echo(f"Next: mcframe run {source.name}")
