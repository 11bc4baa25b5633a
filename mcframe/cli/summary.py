"""`mcframe summary`: estimates with their Monte Carlo standard errors."""

from contextlib import suppress
from pathlib import Path

import click

from mcframe.errors import InputError


@click.command("summary")
@click.argument("store", type=click.Path(path_type=Path))
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Only this metric; may be repeated.")
@click.option("--versus", metavar="LABEL", help="Paired differences from this method, and ratios to it.")
@click.option("--theory", is_flag=True, help="Risk and error rates beside the oracle and the formulas.")
@click.option("--performance", is_flag=True, help="Bias, empirical SE, coverage and so on, of `estimate`.")
@click.option("--true", metavar="VALUE", help="For --performance: the truth, or its name.  [default: theta]")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "csv", "markdown", "latex"]),
    default="text",
    show_default=True,
)
def command(
    store: Path,
    metrics: tuple[str, ...],
    versus: str | None,
    theory: bool,
    performance: bool,
    true: str | float | None,
    style: str,
) -> None:
    """Print estimates with Monte Carlo standard errors (MCSE).

    The study need not be finished. With --performance, --versus names the reference for relative precision.
    """
    if theory and (performance or metrics or versus is not None):
        raise InputError("--theory cannot be combined with --metric, --versus or --performance")
    if true is not None and not performance:
        raise InputError("--true is only for --performance")
    if performance and metrics:
        raise InputError("--performance cannot be combined with --metric")

    import mcframe as mc
    from mcframe.analysis.notes import notes

    ds = mc.open(store)
    if not ds.data_vars:
        raise InputError(f"{store} holds no results yet; `mcframe status` shows how far it has got")
    if theory:
        found = mc.against_theory(ds)
    elif performance:
        with suppress(TypeError, ValueError):
            true = float(true)  # type: ignore[arg-type]
        found = mc.performance(ds, true, reference=versus)
    elif versus is not None:
        found = mc.compare(ds, None, versus, metrics or None)
    else:
        found = mc.summarize(ds, metrics or None)
    click.echo(mc.table(found, style))
    if style == "csv":
        for note in notes(found):
            click.echo(note, err=True)
