"""What can become of a task."""

from dataclasses import dataclass
from typing import Any

from mcframe.errors import RunError


class ClusterError(RunError):
    """The cluster cannot go on. Results that have already come back are sound."""


@dataclass(frozen=True)
class Death:
    """How a task ended the process that was running it.

    Attributes
    ----------
    reason
        One line, such as "the process died: Segmentation fault".
    timed_out
        The task outran `watch.limit`.
    position
        The last contents of `watch.position`.
    traceback
        Python's stack at a fatal signal, or an empty string.
    """

    reason: str
    timed_out: bool
    position: tuple[int, ...]
    traceback: str = ""


@dataclass(frozen=True)
class Outcome:
    """A submitted task, with what the job returned for it or else how it died."""

    task: Any
    value: Any = None
    death: Death | None = None
