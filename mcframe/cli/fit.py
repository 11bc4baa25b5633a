"""`mcframe fit`: a prior, fitted to the user's own statistics."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from mcframe.errors import InputError

_OF_A_PRIOR = ["weight", "mean", "sd", "lower", "upper", "reject"]
_OF_A_RULE = ["p_value", "adjusted", "estimate"]
_NEW_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command("fit")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--column", metavar="NAME", help="The statistics: a column's name, or its number from 1.")
@click.option("--se", metavar="NAME", help="Their standard errors.  [default: a column called se]")
@click.option("--sigma", metavar="VALUE", help='One standard error for all, or "jeffreys".  [default: 1]')
@click.option("--prior", default="horseshoe", show_default=True, metavar="NAME", help="A prior or a rule.")
@click.option("--tau", metavar="VALUE", help="A number, or a word such as mmle.")
@click.option("--alpha", metavar="VALUE", help="For bh and bonferroni.")
@click.option("--set", "settings", multiple=True, metavar="OPTION=VALUE", help="Any option; may be repeated.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For --set engine=gibbs.")
@click.option("--output", "-o", type=_NEW_FILE, help="A CSV or TSV file.  [default: standard output]")
@click.option("--plot", type=_NEW_FILE, help="Draw the shrinkage plot into this PNG, PDF or SVG file.")
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the file leaves it open."
)
@click.option("--header/--no-header", default=None, help="Whether there is one, if the file leaves it open.")
@click.option("--encoding", default="utf-8-sig", metavar="NAME", help="[default: UTF-8]")
def command(
    file: Path,
    column: str | None,
    se: str | None,
    sigma: str | None,
    prior: str,
    tau: str | None,
    alpha: str | None,
    settings: tuple[str, ...],
    seed: int,
    output: Path | None,
    plot: Path | None,
    **form: Any,
) -> None:
    """Fit a prior to z-scores, or to estimates with standard errors, and add the posterior's columns."""
    if bare := [setting for setting in settings if "=" not in setting]:
        raise InputError(f"--set: expected OPTION=VALUE, not {bare[0]!r}")
    typed = {"tau": tau, "alpha": alpha, "sigma": sigma} | dict(setting.split("=", 1) for setting in settings)
    options = {name.strip(): _value(text.strip()) for name, text in typed.items() if text is not None}
    if se and "sigma" in options:
        raise InputError("give --se or --sigma, not both")
    _check_outputs(file, output, plot)

    import mcframe as mc
    from mcframe import catalog
    from mcframe.sheets import statistics

    found = statistics.read(file, column, se, finds_se="sigma" not in options, **form)
    post = mc.fit(
        found.y, prior, **{"rng": seed} | options | ({} if found.se is None else {"sigma": found.se})
    )
    is_prior = prior in catalog.PRIORS
    fields = (
        _OF_A_PRIOR + ["median"] * (options.get("estimate") == "median")
        if is_prior
        else _OF_A_RULE + _OF_A_PRIOR
    )
    added = {field: getattr(post, field) for field in fields if hasattr(post, field)}
    with click.open_file(output or "-", "w", encoding="utf-8") as stream:
        statistics.write(stream, found, added, "\t" if output and output.suffix.lower() == ".tsv" else ",")
    if plot:
        mc.plots.shrinkage(found.y, post, options.get("level", 0.95)).savefig(plot, dpi=150)

    lines = [
        f"{post.prior if is_prior else prior} on the column {found.y_name!r}",
        f"{found.y.size} rows, {post.n_missing} missing",
    ]
    if is_prior:
        lines.append(f"{post.prior.family.parameter.name} = {post.tau:.4g}")
    if found.se is not None:
        lines.append(
            f"sigma: each row's, from the column {found.se_name!r}"
            + (f"; their median is {post.sigma:.4g}" if is_prior else "")
        )
    elif options.get("sigma") == "jeffreys":
        lines.append(f"sigma = {post.sigma:.4g}, estimated under Jeffreys' prior")
    else:
        lines.append(
            f"sigma = {options.get('sigma', 1):g}, "
            + ("as given" if "sigma" in options else "assumed, as for z-scores")
        )
    if options.get("engine") == "gibbs":
        lines.append(f"least ESS = {post.ess:.0f}, largest R-hat = {post.rhat:.3f}")
    click.echo("\n".join([*lines, f"discoveries: {post.reject.sum()}"]), err=not output)


def _value(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _check_outputs(file: Path, output: Path | None, plot: Path | None) -> None:
    for path in filter(None, (output, plot)):
        if path.exists() and file.exists() and path.samefile(file):
            raise InputError(f"{path} is the input, which is never overwritten; choose another name")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if plot and (plot.suffix.lower() not in (".png", ".pdf", ".svg") or plot == output):
        raise InputError("--plot needs a file of its own that ends in .png, .pdf or .svg")
