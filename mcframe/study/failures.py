"""Telling the user about failures and warnings that a store has recorded."""

import shlex
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcframe.study import levels

_SHOWN = 5


def replay_command(store: Path | str, failure: Mapping[str, Any]) -> str:
    """Return the command that runs a failed replicate again."""
    cell = [f"{name}={levels.text(level)}" for name, level in failure["cell"].items()]
    return shlex.join(
        [
            "mcframe",
            "replay",
            str(store),
            "--method",
            failure["method"],
            "--replicate",
            str(failure["replicate"]),
            *cell,
        ]
    )


def describe(failure: Mapping[str, Any], store: Path | None) -> str:
    label, stage = failure["method"], failure["stage"]
    what = {"model": "The model", "method": label}.get(stage, f"The metric {stage} of {label}")
    where = f" at {levels.describe(failure['cell'])}" if failure["cell"] else ""
    stack = textwrap.indent(failure["traceback"].rstrip(), "    ")
    lines = [f"{what} failed in replicate {failure['replicate']}{where}: {failure['error']}", stack]
    lines += [f"  To see it again: {replay_command(store, failure)}"] if store else []
    return "\n".join(filter(None, lines))


def notes(attributes: Mapping[str, Any], store: Path, with_failures: bool) -> list[str]:
    """Describe the first few kinds of failure and of warning, of the methods that the study now has."""
    labels = [*attributes["study"]["methods"], ""]
    failures = [
        f
        for f in attributes["failures"]
        if with_failures and (f["method"] in labels or f["stage"] == "model")
    ]
    warnings = sorted((w for w in attributes["warnings"] if w["method"] in labels), key=lambda w: -w["count"])
    found = [describe(failure, store) for failure in failures[:_SHOWN]]
    found += [
        f"{w['method'] or 'The model'} warned {w['count']:,} times: {w['message']}" for w in warnings[:_SHOWN]
    ]
    if len(found) < len(failures) + len(warnings):
        found.append("`mcframe report` lists the other kinds of failure and warning.")
    return found
