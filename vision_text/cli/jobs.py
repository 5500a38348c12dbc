"""The reading of one file, which is the same here, in another process and on a cluster."""

import logging
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from logging.handlers import QueueHandler
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from vision_text.core.errors import NO_MEMORY, InputError, is_out_of_memory
from vision_text.core.result import Result
from vision_text.pipeline import Pipeline
from vision_text.sinks.group import Sinks
from vision_text.sinks.images import AnnotatedPages
from vision_text.sinks.jsonl import Record
from vision_text.sinks.snapshots import Snapshots
from vision_text.sinks.video import AnnotatedVideo, Sound
from vision_text.sources import is_bag, recording, with_last_marked
from vision_text.sources.images import picture_frames

Outcome = Record | InputError  # a file's records may be followed by why it failed
LOOK_BACK = 30  # seconds; some containers can be entered only at a key frame


@dataclass(frozen=True)
class Job:
    path: Path
    annotated: Path | None
    snapshots: Path | None = None
    is_video: bool = False
    start: float = 0.0
    end: float | None = None
    every: int = 1
    topic: str | None = None
    home: Path = Path()  # the folder that `snapshots` is in, if that is not the working one

    @property
    def settings(self) -> dict[str, Any]:
        """Those that bear on its records, where they are not the default."""
        names = "start", "end", "every", "topic"
        given = {name: getattr(self, name) for name in names if getattr(self, name) != getattr(Job, name)}
        return given | ({"snapshots": str(self.snapshots)} if self.snapshots else {})

    def outcomes(
        self, pipeline: Pipeline, stopping: threading.Event, advance: Callable[[float], None] = lambda _share: None
    ) -> Iterator[Outcome]:
        """The record that is marked last waits until the file is done with, and then says whether anything failed."""
        final, failure, faults = None, None, pipeline.faults
        record_of = Snapshots(self.snapshots, self.home).record_of if self.snapshots else Result.to_dict
        try:
            if self.path.is_dir() and not (self.is_video and is_bag(self.path)):
                raise InputError(
                    f"{self.path}: there are no {'videos' if self.is_video else 'pictures'} in this folder"
                )
            with closing(Sinks([self._sink(self.annotated)] if self.annotated else [], stopping.set)) as sink:
                for result in self._results(pipeline, stopping, advance):
                    sink.write(result)
                    if result.frame.last:
                        final = record_of(result)
                    else:
                        yield record_of(result)
        except Exception as error:
            failure = error
        if final:
            yield final | ({"failed": True} if failure or pipeline.faults > faults else {})
        if isinstance(failure, InputError):
            yield failure
        elif failure and is_out_of_memory(failure):
            yield InputError(f"{self.path}: {NO_MEMORY}")
        elif isinstance(failure, OSError):
            yield InputError(f"{self.path}: {failure.strerror}")
        elif failure:
            raise failure

    def runs_between(self, first: Record, final: Record) -> bool:
        """Whether these are its first and last frames, and no fault follows."""
        if not self.is_video:
            return first["frame"] == 0
        if first["frame"] and not self.start:
            return False
        # A bag's times are stamps, and its parts count from the first of them.
        since = final["time"] - (first["time"] - self.start if is_bag(self.path) else 0)
        try:
            rest = recording(self.path, max(self.start, since - LOOK_BACK), self.end, self.topic)
            later = (frame for frame in rest if frame.time > final["time"] + 1e-3)
            return len(list(islice(later, self.every))) < self.every
        except InputError:
            return False

    def _sink(self, path: Path) -> AnnotatedPages | AnnotatedVideo:
        if not self.is_video:
            return AnnotatedPages(path)
        return AnnotatedVideo(path, None if is_bag(self.path) else Sound(self.path, self.start, self.end))

    def _results(
        self, pipeline: Pipeline, stopping: threading.Event, advance: Callable[[float], None]
    ) -> Iterator[Result]:
        if not self.is_video:
            yield from map(pipeline.process, picture_frames(self.path))
            return
        source, first = recording(self.path, self.start, self.end, self.topic), None
        frames = with_last_marked(islice(source, 0, None, self.every))
        for result in pipeline.stream(takewhile(lambda _: not stopping.is_set(), frames)):
            first = result.frame.time if first is None else first
            if length := (self.end or source.duration or self.start) - self.start:
                advance(min(1, (result.frame.time - first) / length))
            yield result


_worker = threading.local()
_faults: SimpleQueue[logging.LogRecord] = SimpleQueue()
_collector = QueueHandler(_faults)
_collector.setLevel(logging.WARNING)


def run_on_worker(settings: dict[str, Any], job: Job) -> tuple[list[Outcome], list[tuple[int, str]]]:
    """Each thread of a worker keeps its pipeline from job to job. What it logs goes home with the records."""
    logging.getLogger("vision_text").addHandler(_collector)
    if getattr(_worker, "key", None) != (key := pickle.dumps(settings)):
        _worker.pipeline, _worker.key = Pipeline(**settings), key
    outcomes = list(job.outcomes(_worker.pipeline, threading.Event()))
    logged = []
    with suppress(Empty):
        while entry := _faults.get_nowait():
            logged.append((entry.levelno, entry.getMessage()))
    return outcomes, logged
