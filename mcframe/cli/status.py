"""`mcframe status`: how far a study has got."""

from pathlib import Path

import click


@click.command("status")
@click.argument("store", type=click.Path(path_type=Path))
def command(store: Path) -> None:
    """Count the replicates that are done, failed and pending, also while a run is going."""
    from tabulate import tabulate

    from mcframe.analysis.formats import printable
    from mcframe.study import failures
    from mcframe.study.store import reader

    status = reader.status(store)
    tallies = [tally for _, tally in status.methods.values()]
    counts = [
        [
            asked - tally.pending - tally.failed - tally.returned_nan,
            tally.failed,
            tally.returned_nan,
            tally.pending,
        ]
        for asked, tally in status.methods.values()
    ]
    totals = [sum(column) for column in zip(*counts, strict=True)]
    state = f"being run by {status.holder}" if status.holder else "not finished" if totals[-1] else "complete"
    click.echo(f"{printable(status.attributes['study']['name'])}: {status.cells:,} cells, {state}\n")
    labels = [*map(printable, status.methods), "total"]
    rows = [[label, *map(str, row)] for label, row in zip(labels, [*counts, totals], strict=True)]
    headers = ["method", "done", "failed", "gave NaN", "pending"]
    click.echo(tabulate(rows, headers, disable_numparse=True, colalign=["left", *["right"] * 4]))
    notes = failures.notes(status.attributes, store, with_failures=any(totals[1::2]))
    if damaged := [path for tally in tallies for path in tally.damaged]:
        notes.append(
            f"{len(damaged)} damaged files, such as {damaged[0]}, count as pending; `mcframe run` repairs "
            "them."
        )
    for note in notes:
        click.echo(f"\n{note}")
