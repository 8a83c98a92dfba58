"""Compiling kernels once per installation, and saying so."""

import sys
import time
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from eckity_like.core import clock

# Numba renews a cached kernel only when the kernel's own file changes, and the interpreter is built from others.
_BUILT_FROM = ("primitives", "lanes", "elementary", "machine", "derivatives")
_SOURCES = b"".join(Path(__file__).with_stem(name).read_bytes() for name in _BUILT_FROM)
_VERSION = blake2b(_SOURCES, digest_size=4).hexdigest()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, on first use, and keep it on disk."""
    function.__qualname__ += f"_{_VERSION}"
    return numba.njit(function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def helper(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


class _Announcer(event.Listener):
    """Prints one line when a kernel is first compiled, and keeps that time off the run's clock."""

    announced = False
    started = 0.0

    def on_start(self, compilation: Any) -> None:
        if _is_kernel(compilation):
            self.started = time.perf_counter()
            if not self.announced:
                self.announced = True
                print(
                    "eckity_like: compiling kernels. This takes some seconds, once per installation.", file=sys.stderr
                )

    def on_end(self, compilation: Any) -> None:
        if _is_kernel(compilation):
            clock.excuse(time.perf_counter() - self.started)


def _is_kernel(compilation: Any) -> bool:
    return str(compilation.data["dispatcher"].py_func.__qualname__).endswith(_VERSION)


event.register("numba:compile", _Announcer())
