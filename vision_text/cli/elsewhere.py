"""Runs jobs in other processes: local ones, or the workers of a Dask cluster."""

import logging
import multiprocessing
import os
import signal
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from typing import Any

import typer

from vision_text.cli.jobs import Job, Outcome, run_on_worker
from vision_text.cli.stopping import Stopping
from vision_text.core.errors import InputError, UsageError, VisionTextError
from vision_text.core.processes import STOP_SIGNALS
from vision_text.core.workers import default_threads, in_order

log = logging.getLogger(__name__)

RETRIES = 3  # a Dask worker that is closed fails the job that it was at


def outcomes_from_workers(
    jobs: Sequence[Job], settings: dict[str, Any], processes: int, cluster: str | None, stopping: Stopping
) -> Generator[list[Outcome], None, None]:
    with _dask(cluster) if cluster else _processes(processes) as (executor, width):
        threads = settings.get("threads") or (1 if cluster else max(1, default_threads() // width))
        work = partial(_run_from, Path.cwd(), settings | {"threads": threads})
        answers = in_order(executor, work, jobs, ahead=4 * width)
        for _ in jobs:
            with stopping.abruptly():
                outcomes, logged = next(answers)
            yield outcomes
            for level, message in logged:
                log.log(level, "%s", message)


def _run_from(folder: Path, settings: dict[str, Any], job: Job) -> tuple[list[Outcome], list[tuple[int, str]]]:
    """A worker has another working folder, but its records must name the files as the user did."""
    placed = replace(job, path=folder / job.path, annotated=job.annotated and folder / job.annotated, home=folder)
    settings = settings | {"model": [folder / path for path in settings.get("model") or ()]}
    outcomes, logged = run_on_worker(settings, placed)
    return [
        type(each)(str(each).replace(str(placed.path), str(job.path)))
        if isinstance(each, InputError)
        else each | {"source": str(job.path)}
        for each in outcomes
    ], [(level, message.replace(str(placed.path), str(job.path))) for level, message in logged]


@contextmanager
def _processes(count: int) -> Iterator[tuple[Executor, int]]:
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_with_the_parent) as executor:
        try:
            yield executor, count
        except BaseException as error:
            for child in multiprocessing.active_children():
                child.kill()
            if isinstance(error, BrokenExecutor):
                raise VisionTextError("a worker was killed, perhaps for lack of memory; --resume goes on") from None
            raise


def _end_with_the_parent() -> None:
    """However that ends, and not before."""

    def wait(parent: Any) -> None:
        parent.join()
        os._exit(1)

    for number in {*STOP_SIGNALS} - {signal.SIGTERM}:  # with which the pool ends its workers
        signal.signal(number, signal.SIG_IGN)
    Thread(target=wait, args=(multiprocessing.parent_process(),), daemon=True).start()


@contextmanager
def _dask(address: str) -> Iterator[tuple[Any, int]]:
    try:
        from distributed import Client

        for name in ("distributed", "distributed.client"):  # they log tracebacks of what they raise
            logging.getLogger(name).setLevel(logging.CRITICAL)
        client = Client(address, timeout=10)
    except ImportError:
        raise UsageError("--cluster needs the cluster extra: pip install 'dask[distributed]'") from None
    except (OSError, ValueError):
        raise InputError(f"{address}: no Dask scheduler answers there") from None
    with client:
        try:
            if not (threads := sum(client.nthreads().values())):
                log.info("%s: waiting for a worker", address)
            # Dask's own executor fails where a worker goes with a finished result. Its futures compute that again.
            yield SimpleNamespace(submit=partial(client.submit, pure=False, retries=RETRIES)), max(2, threads)
        except (VisionTextError, typer.Exit):
            raise
        except Exception as error:  # a worker's own, or one of Dask's many
            cause = f"{type(error).__name__}: {error}".partition("\n")[0].strip(": ")
            raise VisionTextError(f"{address}: the cluster failed ({cause}); --resume goes on") from None
