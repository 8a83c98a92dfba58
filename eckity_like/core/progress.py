"""The progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def someone_is_watching() -> bool:
    """Tell whether errors go to a terminal or a notebook, not to a pipe or a file."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Bar:
    """Shows the share of a run that is done.

    Parameters
    ----------
    bar : tqdm
        The bar to draw on.
    """

    def __init__(self, bar: Any) -> None:
        self._bar, self._visible = bar, not bar.delay

    def draw(self, share: float, caption: str) -> None:
        """Show the share done, from 0 to 1, unless the bar was drawn a moment ago."""
        self._bar.set_description_str(caption, refresh=False)
        self._bar.n = min(share, 1.0)
        self._visible = self._bar.update(0) or self._visible

    def make_way(self) -> None:
        """Clear the line, for a report to be printed there."""
        if self._visible:
            self._bar.clear()
            self._visible = False


@contextmanager
def progress_bar(wanted: bool | None, share: float) -> Iterator[Bar | None]:
    """Yield a bar that starts at ``share``, or None if there is to be none."""
    if not (someone_is_watching() if wanted is None else wanted):
        yield None
        return
    from tqdm import tqdm

    # A bar that was not asked for stays hidden for runs too short to need one.
    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining} {desc}"
    delay = 0 if wanted else 0.2
    with tqdm(total=1.0, initial=min(share, 1.0), bar_format=layout, delay=delay, miniters=0, smoothing=0) as bar:
        yield Bar(bar)
