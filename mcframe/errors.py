"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or a refusal. Nothing was changed; the command prints the message and exits with 2."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Build the error for a name that is not among `known`, suggesting the nearest one."""
    choices = sorted(known)
    near = get_close_matches(str(name), choices, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"expected one of: {', '.join(choices) or '(none)'}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


class RunError(RuntimeError):
    """Work could not go on. What was stored is sound; the command prints the message and exits with 1."""


def size(count: float) -> str:
    """Write a number of bytes for a message."""
    units = ["bytes", "kB", "MB", "GB", "TB", "PB"]
    power = sum(count >= 1000**step for step in range(1, len(units)))
    return f"{count / 1000**power:.3g} {units[power]}"


def damage(store: object) -> RunError:
    """Build the error for a stored file that cannot be trusted."""
    return RunError(f"a file of {store} is damaged or missing; `mcframe run` finds it and computes it again")
