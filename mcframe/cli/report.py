"""`mcframe report`: one self-contained page of plots and tables."""

from pathlib import Path

import click

from mcframe.errors import InputError


@click.command("report")
@click.argument("store", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Where to write the page.  [default: beside the store, with its name]",
)
def command(store: Path, output: Path | None) -> None:
    """Write one self-contained HTML page of plots and tables.

    It also gives the design, what is done, any failures, and the provenance. The study need not be finished.
    """
    if output and output.is_file() and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output} exists and is not an .html file, so it will not be overwritten")
    if output and not output.parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {output.parent}")

    import mcframe as mc
    from mcframe.analysis.report import report

    page = report(mc.open(store), str(store))
    output = output or store.resolve().with_suffix(".html")
    try:
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise click.ClickException(f"cannot write {output}: {error.strerror}") from None
    click.echo(output)
