"""Run the benchmarks, or only the named topics, and print a table. Nothing else should be running."""

import contextlib
import sys
import tempfile
from importlib import import_module

import click
from tabulate import tabulate

from benchmarks.common import Row, draw_time

TOPICS = ["replicates", "methods", "fit", "samplers", "commands", "overhead", "scale", "cluster"]


def cells(row: Row) -> list[str]:
    target = f"≤ {row.at_most:g}" if row.at_most else f"≥ {row.at_least:g}" if row.at_least else ""
    missed = row.value > (row.at_most or float("inf")) or row.value < (row.at_least or -float("inf"))
    value = f"{row.value:,.0f}" if row.value >= 100 else f"{row.value:.3g}"
    return [row.name, f"{value} {row.unit}", f"{target} MISSED" if missed else target, row.note]


@click.command(help=__doc__)
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
def main(topics: tuple[str, ...]) -> None:
    modules = {topic: import_module(f"benchmarks.{topic}") for topic in topics or TOPICS}
    print(f"One draw takes {draw_time() * 1e9:.1f} ns.")
    for module in modules.values():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            rows = [cells(row) for row in module.rows()]
        table = tabulate(rows, ["what", "measured", "target", "note"], "github", disable_numparse=True)
        print(f"\n{module.__doc__}\n\n{table}")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
