"""`mcframe list`: what is built in."""

import inspect
import pkgutil
import textwrap
from typing import Any

import click

from mcframe import catalog
from mcframe.cli import bundled


@click.command("list")
def command() -> None:
    """List the bundled studies, and the models, methods and metrics with their options."""
    from mcframe.shrinkage.inference import CHAIN_OPTIONS, OPTIONS
    from mcframe.shrinkage.samplers import SAMPLED

    for title, files in ("Studies", bundled.studies()), ("Cluster profiles", bundled.profiles()):
        click.echo(f"{title}, for `mcframe init NAME`")
        for name, path in files.items():
            _entry(name, bundled.purpose(path))
        click.echo()
    supplied, common = {"y", "theta", "rng", "rngs", "shared"}, {"sigma", *OPTIONS, *CHAIN_OPTIONS}
    rules = {name: home for name, home in catalog.METHODS.items() if name not in catalog.PRIORS}
    _section("Models", catalog.MODELS, {"rng", "size"})
    _section("Methods: rules", rules, supplied)
    _section("Methods: priors", {name: catalog.METHODS[name] for name in catalog.PRIORS}, supplied | common)
    _entry(
        "every prior also takes",
        f"{_arguments(pkgutil.resolve_name(catalog.METHODS['horseshoe']), supplied | {'tau', 'xi', 'd'})}. "
        f"xi and d are for tau = inverse_gamma. The Gibbs engine is for {', '.join(SAMPLED)}.",
    )
    click.echo()
    _section("Metrics, with the fields that they score", catalog.METRICS, set())


def _section(title: str, homes: dict[str, str], hidden: set[str]) -> None:
    click.echo(title)
    for name, home in homes.items():
        function = pkgutil.resolve_name(home)
        _entry(f"{name}({_arguments(function, hidden)})", function.__doc__.partition("\n")[0])
    click.echo()


def _arguments(function: Any, hidden: set[str]) -> str:
    from mcframe.study.callee import words

    shown = []
    for name, parameter in inspect.signature(function).parameters.items():
        default = [] if parameter.default is parameter.empty else [parameter.default]
        choices = dict.fromkeys(map(str, [*default, *words(parameter.annotation)]))
        if name not in hidden:
            shown.append(f"{name}={'|'.join(choices)}" if choices else name)
    return ", ".join(shown)


def _entry(head: str, text: str) -> None:
    click.echo(f"  {head}\n" + textwrap.fill(text, 110, initial_indent=" " * 6, subsequent_indent=" " * 6))
