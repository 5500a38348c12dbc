"""The one pool of threads that a pipeline's stages share."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MOST_DEFAULT_THREADS = 8


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_threads() -> int:
    return min(cores(), MOST_DEFAULT_THREADS)


def in_order(executor: Executor, work: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Like `executor.map`, but it runs only so far ahead of its consumer."""
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(executor.submit(work, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def _taken(queue: deque[T]) -> T | None:
    try:
        return queue.popleft()
    except IndexError:
        return None


class Workers:
    """Results come in the order of the items. Work that is started from a worker stays on that worker."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool: ThreadPoolExecutor | None = None
        self._local, self._process = threading.local(), os.getpid()

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """The caller works too, so that short work is done before another thread has even woken."""
        if not (pool := self._pool_for(items)):
            return list(map(work, items))
        waiting, results = deque(enumerate(items)), {}

        def drain() -> None:
            while job := _taken(waiting):
                results[job[0]] = work(job[1])

        helpers = [pool.submit(drain) for _ in range(min(self.threads, len(items)) - 1)]
        try:
            drain()
        finally:
            waiting.clear()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        return [results[index] for index in range(len(items))]

    def stream(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        pool = self._pool_for(items)
        return in_order(pool, work, items, 2 * self.threads) if pool else map(work, items)

    def _pool_for(self, items: Sequence[T]) -> ThreadPoolExecutor | None:
        if self.threads == 1 or len(items) < 2 or hasattr(self._local, "is_worker"):
            return None
        if self._process != os.getpid():  # a forked child has none of the pool's threads
            self._pool, self._process = None, os.getpid()
        self._pool = self._pool or ThreadPoolExecutor(
            self.threads, "vision-text", setattr, (self._local, "is_worker", 1)
        )
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None
