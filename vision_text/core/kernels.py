"""How every Numba kernel is compiled: serial, without the GIL, and cached where a folder can be written.

Numba's cache misses edits in other files, so a kernel calls only kernels of its own module.
"""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # no writable folder: compile on every run
        return numba.njit(function, **options)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that is only called from kernels."""
    return numba.njit(function, error_model="numpy", fastmath={"reassoc"}, forceinline=True, no_cpython_wrapper=True)
