"""The time that counts against ``max_time``."""

import time

_excused = 0.0


def now() -> float:
    """Return seconds on a clock that stands still during one-off set-up, such as compiling."""
    return time.perf_counter() - _excused


def excuse(seconds: float) -> None:
    """Take time just spent on one-off set-up off the clock."""
    global _excused
    _excused += seconds
