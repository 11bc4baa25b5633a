"""Progress on standard error: a bar on a terminal, and an occasional plain line elsewhere."""

import math
import shutil
import sys
import time
from typing import Any

from tqdm import tqdm

_FIRST_LINE_SECONDS, _MOST_LINE_SECONDS = 5.0, 300.0


class Progress:
    """Counts replicates over all the rounds of a run."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._bar: Any = None
        self._began = time.monotonic()
        self._next_line = _FIRST_LINE_SECONDS

    def say(self, text: str) -> None:
        if not self._quiet:
            tqdm.write(text, file=sys.stderr)
            sys.stderr.flush()

    def show(self, done: int, total: int, seconds_left: float, failed: int) -> None:
        elapsed = time.monotonic() - self._began
        parts = [f"{done:,} of {total:,} replicates", f"{tqdm.format_sizeof(done / elapsed)} a second"]
        parts += (
            [f"{tqdm.format_interval(math.ceil(seconds_left))} left"] if math.isfinite(seconds_left) else []
        )
        text = ", ".join(parts + ([f"{failed:,} failed"] if failed else []))
        if self._quiet:
            return
        if sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__:
            if self._bar is None:
                columns, lines = shutil.get_terminal_size()  # tqdm hides if a terminal gives no size
                layout = "{percentage:3.0f}% |{bar}| {desc}"
                self._bar = tqdm(bar_format=layout, leave=False, ncols=columns - 1, nrows=lines)
            self._bar.total, self._bar.n = total, done
            self._bar.set_description_str(text)
        elif elapsed >= self._next_line:
            self._next_line = elapsed + min(elapsed, _MOST_LINE_SECONDS)
            self.say(f"{done / total:.0%}: {text}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
