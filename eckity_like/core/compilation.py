"""Compiling kernels once per installation, and saying so."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from eckity_like.core import clock


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, on first use, and keep it on disk."""
    vars(function)["is_kernel"] = True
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
    return hasattr(compilation.data["dispatcher"].py_func, "is_kernel")


event.register("numba:compile", _Announcer())
