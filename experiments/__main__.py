"""Reproduce an experiment: run its study, print its table and draw its figures."""

from importlib import import_module
from pathlib import Path

import click

import mcframe as mc
from mcframe.analysis.plots import canvas

# For each experiment: its study, and the module and function that yield its tables and named figures.
_EXPERIMENTS = {
    "datta_ghosh": ("datta_ghosh_priors", "draw_datta_ghosh", "results"),
    "pati": ("pati", "draw_pati", "results"),
    "full_grid": ("full_grid", "draw_beyond", "full_grid"),
    "asymptotics": ("asymptotics", "draw_beyond", "asymptotics"),
    "double_pareto": ("double_pareto", "draw_beyond", "double_pareto"),
}


@click.command(help=__doc__)
@click.argument("experiment", type=click.Choice(list(_EXPERIMENTS)))
@click.option(
    "--figures", default="figures", show_default=True, type=click.Path(path_type=Path, file_okay=False)
)
@click.option(
    "--format", "suffix", default="png", show_default=True, type=click.Choice(["png", "pdf", "svg"])
)
@canvas.styled
def main(experiment: str, figures: Path, suffix: str) -> None:
    study, module, function = _EXPERIMENTS[experiment]
    ds = mc.Study.from_toml(Path(__file__).with_name(f"{study}.toml")).run()
    figures.mkdir(parents=True, exist_ok=True)
    for result in getattr(import_module(f"mcframe.experiments.{module}"), function)(ds):
        if isinstance(result, str):
            click.echo(f"{result}\n")
        else:
            result[1].savefig(path := figures / f"{result[0]}.{suffix}", dpi=150)
            click.echo(f"Wrote {path}", err=True)


if __name__ == "__main__":
    main()
