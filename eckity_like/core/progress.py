"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def someone_is_watching() -> bool:
    """Tell whether errors go to a terminal or a notebook, not to a pipe or a file."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[float, str], None] | None]:
    """Yield a function of the share done and a caption that draws the bar, or None if there is to be none."""
    if not (someone_is_watching() if wanted is None else wanted):
        yield None
        return
    from tqdm import tqdm

    # A bar that was not asked for stays hidden for runs too short to need one.
    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining} {desc}"
    with tqdm(total=1.0, bar_format=layout, delay=0 if wanted else 0.2, miniters=0) as bar:

        def draw(share: float, caption: str) -> None:
            bar.set_description_str(caption, refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        yield draw
