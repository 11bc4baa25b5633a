"""What a task can tell the process that watches over it. Outside a runner none of this has any effect."""

import signal
from collections.abc import Callable

POSITION_BYTES = 64

position = memoryview(bytearray(POSITION_BYTES)).cast("q")
"""Eight integers that outlive a crash, and come back as `Death.position`. Each task starts with -1s."""

_send: Callable[[str], None] | None = None


def attach(memory: memoryview, send: Callable[[str], None]) -> None:
    """Make this process a watched one: keep `position` in `memory`, and pass messages to `send`."""
    global position, _send
    position, _send = memory.cast("q"), send


def limit(seconds: float) -> None:
    """Have the kernel end this process unless `limit` is called again within `seconds`. Zero lifts it."""
    if _send is not None:
        signal.setitimer(signal.ITIMER_REAL, seconds)


def say(text: str) -> None:
    """Show a line to the user, once, however many tasks say it."""
    if _send is not None:
        _send(text)
