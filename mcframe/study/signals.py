"""Ctrl-C and SIGTERM, which stop a run at once unless it is in the middle of a write."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Terminated(SystemExit):
    """The process was sent SIGTERM."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


class Signals:
    """While entered, the first signal raises `KeyboardInterrupt` or `Terminated`. Later ones do nothing."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._holds = 0
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "Signals":
        if threading.current_thread() is threading.main_thread():
            self._previous = {n: signal.signal(n, self._handle) for n in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _: Any) -> None:
        if self.received is None:
            self.received = number
            self._raise()

    def _raise(self) -> None:
        if self.received and not self._holds:
            raise KeyboardInterrupt if self.received == signal.SIGINT else Terminated

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put off the exception until the block ends. The block can see `received`."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
        self._raise()
