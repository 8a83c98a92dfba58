"""Keeping Ctrl-C out of the few lines in which a run's state is half updated."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class _Uninterrupted(threading.local):
    """A context that postpones Ctrl-C until it ends, while `postponable_interrupts` is in force."""

    depth = 0
    postponed = False

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if self.postponed and not self.depth:
            self.postponed = False
            raise KeyboardInterrupt


uninterrupted = _Uninterrupted()


def _is_leaving_a_kernel(frame: FrameType | None) -> bool:
    """Tell whether Numba is wrapping up a kernel's arrays. It would turn an interrupt there into a SystemError."""
    return any(outer.f_globals.get("__name__") == "numba.core.serialize" for outer, _ in traceback.walk_stack(frame))


def _on_interrupt(_: int, frame: FrameType | None) -> None:
    # A second Ctrl-C always gets through, in case a user's hook hangs in there.
    if (uninterrupted.depth or _is_leaving_a_kernel(frame)) and not uninterrupted.postponed:
        uninterrupted.postponed = True
    else:
        # It may strike just as the context begins or ends, which then could not put the usual handler back.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        raise KeyboardInterrupt


@contextmanager
def postponable_interrupts() -> Iterator[None]:
    """Let `uninterrupted` work, unless the program has its own handler for Ctrl-C."""
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _on_interrupt)
    try:
        yield
        with uninterrupted:  # this raises one that is still postponed
            pass
    finally:
        uninterrupted.postponed = False
        signal.signal(signal.SIGINT, signal.default_int_handler)
