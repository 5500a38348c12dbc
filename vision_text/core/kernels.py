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


def kernel(function: Callable[..., Any]) -> Any:
    return numba.njit(
        function, cache=cache_folder() is not None, nogil=True, error_model="numpy", no_cfunc_wrapper=True
    )


def inner(function: Callable[..., Any]) -> Any:
    """A large helper that only kernels call. It may not allocate, and so counts no references."""
    return numba.njit(function, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that only kernels call. Its sums may be reordered, which lets them vectorise."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", fastmath={"reassoc"}, forceinline=True, **wrappers)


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
