"""Runs the jobs of `image` and `video`, and hands their records to the sinks in order."""

import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import typer

from vision_text.cli.console import Log, complain, progress, stop_on_signal
from vision_text.cli.jobs import Job, Outcome, run_on_worker
from vision_text.core.errors import InputError, UsageError, VisionTextError
from vision_text.core.workers import default_threads, in_order
from vision_text.pipeline import Pipeline
from vision_text.sinks.jsonl import JsonLines, Record, finished_records
from vision_text.sinks.listing import Listing

INTERRUPTED = 130  # the exit status


class RecordSink(Protocol):
    def write(self, record: Record) -> None: ...
    def close(self) -> None: ...


def record_sinks(jsonl: Path | None, timed: bool, headed: bool = False, append: bool = False) -> list[RecordSink]:
    listing = [] if str(jsonl) == "-" else [Listing(timed, headed)]
    return [*([JsonLines(jsonl, append)] if jsonl else []), *listing]


@dataclass
class Batch:
    settings: dict[str, Any]
    jsonl: Path | None = None
    resume: bool = False
    processes: int = 1
    cluster: str | None = None

    def run(self, jobs: Sequence[Job], summaries: Callable[[], list[RecordSink]] = list) -> None:
        """`summaries` opens the sinks that need a resumed run's earlier records too."""
        if self.resume and (self.jsonl is None or str(self.jsonl) == "-"):
            raise UsageError("--resume needs --jsonl with the file of the interrupted run")
        with ExitStack() as stack:
            pipeline = stack.enter_context(Pipeline(**self.settings))
            sinks = [stack.enter_context(closing(sink)) for sink in summaries()]
            timed, headed, jobs = jobs[0].is_video, len(jobs) > 1, self._left_to_do(jobs, sinks)
            sinks += [stack.enter_context(closing(s)) for s in record_sinks(self.jsonl, timed, headed, self.resume)]
            report, failed = stack.enter_context(progress(len(jobs))), False
            if self.cluster or self.processes > 1:
                results: Iterable[Iterable[Outcome]] = self._elsewhere(jobs, stack)
                stopping = stop_on_signal(_interrupt)
            else:
                stopping = stop_on_signal()
                results = (
                    (job.outcomes(pipeline, stopping, partial(_advance, report, n, job)) for n, job in enumerate(jobs))
                    if timed
                    else pipeline.map(lambda job: list(job.outcomes(pipeline, stopping)), jobs)
                )
            for done, (job, outcomes) in enumerate(zip(jobs, results, strict=True)):
                for outcome in outcomes:
                    if isinstance(outcome, InputError):
                        failed = True
                        complain(outcome)
                    else:
                        for sink in sinks:
                            sink.write(outcome)
                _advance(report, done, job, 1)
                if stopping.is_set():
                    raise typer.Exit(INTERRUPTED)
        if failed or Log.failed:
            raise typer.Exit(1)

    def _left_to_do(self, jobs: Sequence[Job], sinks: list[RecordSink]) -> list[Job]:
        by_file = {job.path.absolute(): job for job in jobs}
        finished = set()
        for record in finished_records(self.jsonl) if self.resume and self.jsonl and self.jsonl.exists() else ():
            if job := by_file.get(Path(record["source"]).absolute()):
                finished.add(job)
                for sink in sinks:
                    sink.write(record | {"source": str(job.path)})
        return [job for job in jobs if job not in finished]

    def _elsewhere(self, jobs: Sequence[Job], stack: ExitStack) -> Iterator[list[Outcome]]:
        executor, width = stack.enter_context(_dask(self.cluster) if self.cluster else _processes(self.processes))
        threads = self.settings.get("threads") or (1 if self.cluster else max(1, default_threads() // width))
        work = partial(_run_from, Path.cwd(), self.settings | {"threads": threads})
        try:
            yield from in_order(executor, work, jobs, ahead=4 * width)
        except BrokenExecutor:
            raise VisionTextError("a worker process was killed; --resume goes on from here") from None


def _advance(report: Callable[[float, str], None], done: int, job: Job, share: float) -> None:
    report(done + share, job.path.name)


def _interrupt() -> None:
    raise typer.Exit(INTERRUPTED)


def _run_from(folder: Path, settings: dict[str, Any], job: Job) -> list[Outcome]:
    """A worker has another working folder, but its records must name the files as the user did."""
    placed = replace(job, path=folder / job.path, annotated=job.annotated and folder / job.annotated)
    settings = settings | {"model": [folder / path for path in settings.get("model") or ()]}
    outcomes = run_on_worker(settings, placed)
    return [
        InputError(str(each).replace(str(placed.path), str(job.path)))
        if isinstance(each, InputError)
        else each | {"source": str(job.path)}
        for each in outcomes
    ]


@contextmanager
def _processes(count: int) -> Iterator[tuple[Executor, int]]:
    ignore_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), ignore_ctrl_c) as executor:
        try:
            yield executor, count
        except BaseException:
            for child in multiprocessing.active_children():
                child.terminate()
            raise


@contextmanager
def _dask(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError:
        raise UsageError("--cluster needs the cluster extra: pip install 'dask[distributed]'") from None
    except (OSError, ValueError):
        raise InputError(f"{address}: no Dask scheduler answers there") from None
    with client:
        yield client.get_executor(pure=False), max(2, sum(client.nthreads().values()))
