"""How every Numba kernel is compiled: serial, without the GIL, and cached where a folder can be written.

Numba's cache misses edits in other files, so a kernel calls only kernels of its own module.
"""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event

log = logging.getLogger(__name__)


# Without reference counts they compile sooner and run faster, but cannot allocate: the caller brings the room.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    return numba.njit(function, cache=cache_folder() is not None, nogil=True, **OPTIONS)


def allocating(function: Callable[..., Any]) -> Any:
    """A kernel that makes arrays, and leaves the loops over them to the others."""
    return numba.njit(function, cache=cache_folder() is not None, nogil=True, **OPTIONS | {"_nrt": True})


def inner(function: Callable[..., Any]) -> Any:
    """A large helper that only kernels call."""
    return numba.njit(function, no_cpython_wrapper=True, **OPTIONS)


def inlined(function: Callable[..., Any]) -> Any:
    """A small one. Its sums may be reordered, which lets them vectorise."""
    return numba.njit(function, no_cpython_wrapper=True, fastmath={"reassoc"}, forceinline=True, **OPTIONS)


@cache
def cache_folder() -> str | None:
    """None where no folder can be written, and every run must compile."""
    try:
        return numba.njit(kernel, cache=True).stats.cache_path
    except RuntimeError:
        return None


class _Announcer(event.Listener):
    """Says once why a first run is slow."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("vision_text"):
            self.said = True
            log.info("Compiling for this processor, which takes some seconds%s.", ", once" if cache_folder() else "")

    def on_end(self, _compiled: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
