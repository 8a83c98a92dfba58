"""Kernels that are built from the interpreter's sources."""

from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path
from typing import Any

from eckity_like.core import compilation
from eckity_like.core.compilation import helper as helper

# Numba renews a cached kernel only when the kernel's own file changes, and the interpreter is built from others.
_BUILT_FROM = ("primitives", "lanes", "elementary", "machine", "derivatives")
_SOURCES = b"".join(Path(__file__).with_stem(name).read_bytes() for name in _BUILT_FROM)
_VERSION = blake2b(_SOURCES, digest_size=4).hexdigest()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, on first use, and keep it on disk until those sources change."""
    function.__qualname__ += f"_{_VERSION}"
    return compilation.kernel(function)
