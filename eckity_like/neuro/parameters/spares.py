"""Keeping what is costly to make from one evaluation to the next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Spares:
    """Lends objects to one thread at a time. A copy of it, as in a worker, starts empty."""

    def __init__(self) -> None:
        self.idle: list[Any] = []

    @contextmanager
    def borrow(self, count: int, make: Callable[[], Any]) -> Iterator[list[Any]]:
        """Lend ``count`` objects, and ``make`` those that are missing. After an error, they are not lent again."""
        lent = []
        for _ in range(count):
            try:
                lent.append(self.idle.pop())
            except IndexError:
                lent.append(None)
        lent = [make() if spare is None else spare for spare in lent]
        yield lent
        self.idle.extend(lent)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()
