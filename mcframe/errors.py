"""The error that users are meant to read."""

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
