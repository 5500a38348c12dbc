"""The one pool of threads that a pipeline's stages share."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Workers:
    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool: ThreadPoolExecutor | None = None

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Results in the order of the items, whatever the number of threads. `work` must not call `map`."""
        if self.threads == 1 or len(items) < 2:
            return [work(item) for item in items]
        self._pool = self._pool or ThreadPoolExecutor(self.threads, "vision-text")
        return list(self._pool.map(work, items))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None
