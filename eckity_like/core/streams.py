"""Random streams that belong to a piece of work, not to whoever runs it."""

import ctypes
import random
import threading
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np


class _Current(threading.local):
    stream: "Stream | None" = None


_current = _Current()

# The name of the trials that confirm a run's best. It holds no generation, so every challenger meets the same luck.
CONFIRMING = ("confirm",)


class Stream:
    """The generator behind ``self.rng``, positioned by a name such as ``(generation, "breed")``.

    A position depends on the seed and the name alone, so a run needs no generator state to resume
    and no agreement between workers. Inside ``with stream:`` it serves this thread's hooks.

    Parameters
    ----------
    seed : int
        The run's seed.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.used = False
        # The name of the luck that all the individuals now being compared may share.
        self.shared: tuple[Any, ...] | None = None
        self._name: tuple[Any, ...] = ()
        self._generator: np.random.Generator | None = None
        self._outer: list[Stream | None] = []

    def at(self, *name: int | str, seed_globals: bool = False) -> "Stream":
        """Move to the start of the stream ``name``, and on request seed ``random`` and ``numpy.random``."""
        self._name = name
        self.used = False
        if seed_globals:
            bits = self._hash(b"globals")
            random.seed(bits >> 128)
            np.random.seed(bits & 0xFFFFFFFF)
        return self

    @property
    def generator(self) -> np.random.Generator:
        """The generator, which is only positioned if someone asks for it."""
        if self._generator is None:
            self._generator = np.random.default_rng(0)
        if not self.used:
            self.used = True
            state, increment = divmod(self._hash(b"rng"), 1 << 128)
            self._generator.bit_generator.state = {
                "bit_generator": "PCG64",
                "state": {"state": state, "inc": increment | 1},
                "has_uint32": 0,
                "uinteger": 0,
            }
        return self._generator

    def _hash(self, purpose: bytes, name: tuple[Any, ...] | None = None) -> int:
        # A SeedSequence does the same job in ten times as long, which a fast generation would notice.
        text = repr((self.seed, name or self._name)).encode()
        return int.from_bytes(blake2b(text, digest_size=32, person=purpose).digest())

    def __enter__(self) -> "Stream":
        self._outer.append(_current.stream)
        _current.stream = self
        return self

    def __exit__(self, *_: object) -> None:
        _current.stream = self._outer.pop()


def fresh_seed() -> int:
    """Draw a seed from the operating system."""
    return int(np.random.SeedSequence().generate_state(1, np.uint64)[0] >> 1)


def current_rng() -> np.random.Generator:
    """Return the generator of the work in progress, or an unseeded one outside a run."""
    if _current.stream is None:
        _current.stream = Stream(fresh_seed())
    return _current.stream.generator


def common_seed() -> int | None:
    """Return a seed that is the same for every individual of a generation, whichever call or worker scores it.

    Individuals that meet the same luck are compared more sharply. It is None outside a seeded evaluation, and where
    each row is meant as a trial of its own. It does not count as a draw, so use ``self.rng`` too if luck plays a part.
    """
    stream = _current.stream
    return None if stream is None or stream.shared is None else stream._hash(b"common", stream.shared) >> 193


class CurrentRng:
    """The ``rng`` attribute. It has no setter, so an object that assigns its own keeps it."""

    def __get__(self, instance: object, owner: type | None = None) -> np.random.Generator:
        stream = _current.stream
        return stream._generator if stream is not None and stream.used else current_rng()  # type: ignore[return-value]


def global_position() -> tuple[Any, ...]:
    """Return something that changes whenever ``random`` or ``numpy.random`` is drawn from."""
    bits = np.random.get_bit_generator()  # type: ignore[attr-defined]
    numpy_state = _numpy_state(bits).raw if type(bits) is np.random.MT19937 else repr(bits.state)
    # Both make normal deviates in pairs, and a draw may only use up the spare one.
    return _PYTHON_STATE.raw, _PYTHON_RANDOM.gauss_next, numpy_state, _NUMPY_SPARE.raw


def _fields(instance: object, native: type) -> Any:
    size = native.__basicsize__ - object.__basicsize__
    return (ctypes.c_char * size).from_address(id(instance) + object.__basicsize__)


# The states are read where they lie. Asking for them takes 50 microseconds, a fifth of a fast generation.
_PYTHON_RANDOM: Any = random.seed.__self__  # type: ignore[attr-defined]
_PYTHON_STATE = _fields(_PYTHON_RANDOM, random.Random.__mro__[1])
_NUMPY_SPARE = _fields(np.random.normal.__self__, np.random.RandomState)  # type: ignore[attr-defined]


@lru_cache(maxsize=1)
def _numpy_state(bits: np.random.MT19937) -> Any:
    return (ctypes.c_char * (625 * 4)).from_address(bits.ctypes.state_address)


class borrowed_globals:
    """A context that hands the caller's stream, and its ``random`` and ``numpy.random`` states, back afterwards."""

    # A position and its states. Between the steps of a run, the caller seldom draws.
    _latest: tuple[Any, ...] = (None,)

    def __enter__(self) -> None:
        position, saved = global_position(), borrowed_globals._latest
        if position != saved[0]:
            saved = borrowed_globals._latest = position, random.getstate(), np.random.get_state(legacy=False)
        self._saved, self._stream = saved, _current.stream

    def __exit__(self, *_: object) -> None:
        _current.stream = self._stream  # Ctrl-C may have kept an inner stream from stepping down
        position, python_state, numpy_state = self._saved
        if position != global_position():
            random.setstate(python_state)
            np.random.set_state(numpy_state)
