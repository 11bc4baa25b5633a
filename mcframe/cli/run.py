"""`mcframe run`: start, resume or extend a study."""

import shlex
import sys
from pathlib import Path

import click

_FILE = click.Path(exists=True, dir_okay=False)


@click.command("run")
@click.argument("study", type=click.Path(path_type=Path))
@click.option("--store", type=click.Path(path_type=Path), help="[default: storage/<name>.zarr]")
@click.option(
    "--workers", type=int, metavar="N", help="Processes here, or most cores.  [default: every core]"
)
@click.option("--cluster", metavar="PROFILE", help="Start workers from a profile: a file, slurm, pbs or ssh.")
@click.option("--scheduler", metavar="ADDRESS", help="Use a Dask scheduler that is already running.")
@click.option("--tls-ca-file", type=_FILE, help="For --scheduler: the authority's certificate.")
@click.option("--tls-cert", type=_FILE, help="For --scheduler: your certificate.")
@click.option("--tls-key", type=_FILE, help="For --scheduler: your key.")
@click.option(
    "--recompute", multiple=True, metavar="LABEL", help="Replace a method or metric; may be repeated."
)
@click.option("--quiet", "-q", is_flag=True, help="Print the summary alone.")
def command(
    study: Path,
    store: Path | None,
    workers: int | None,
    cluster: str | None,
    scheduler: str | None,
    tls_ca_file: str | None,
    tls_cert: str | None,
    tls_key: str | None,
    recompute: tuple[str, ...],
    quiet: bool,
) -> None:
    """Start, resume or extend a study, and print its summary."""
    from mcframe.study.api import Study
    from mcframe.study.signals import Signals, Terminated

    try:
        with Signals():
            loaded = Study.from_toml(study)
            ds = loaded.run(
                store,
                workers=workers,
                cluster=cluster,
                scheduler=scheduler,
                tls=(tls_ca_file, tls_cert, tls_key),
                recompute=recompute,
                quiet=quiet,
            )
    except (KeyboardInterrupt, Terminated):
        again = shlex.join(["mcframe", *sys.argv[1:]])
        click.echo(
            f"Interrupted. Finished work is stored. To resume, run the same command again: {again}", err=True
        )
        if recompute:
            click.echo("Leave out --recompute to keep what has been recomputed so far.", err=True)
        raise

    from mcframe.analysis.tables import run_summary

    click.echo(run_summary(ds))
    sys.exit(1 if loaded.failed else 0)
