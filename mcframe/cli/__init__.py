"""The `mcframe` command. Each subcommand is a module here, which imports heavy libraries only when run."""

import atexit
import gc
from importlib import import_module
from typing import Any

import click

from mcframe import __version__
from mcframe.errors import InputError, RunError

_COMMANDS = ["init", "check", "run", "status", "summary", "report", "replay", "fit", "list"]


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"mcframe.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _Refusal(str(error)) from error
        except RunError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except (OSError, MemoryError) as error:
            raise click.ClickException(str(error) or "out of memory") from error
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mcframe")
def main() -> None:
    """Run Monte Carlo studies on a laptop or a cluster, and analyse them."""


def program() -> None:
    """The installed command. Sweeping the libraries for garbage would slow its start and its exit."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main(prog_name="mcframe")
