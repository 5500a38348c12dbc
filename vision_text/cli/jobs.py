"""The reading of one file, which is the same here, in another process and on a cluster."""

import logging
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from logging.handlers import QueueHandler
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from vision_text.core.errors import InputError
from vision_text.core.ffmpeg import input_file
from vision_text.core.result import Result
from vision_text.pipeline import Pipeline
from vision_text.sinks.images import AnnotatedPages
from vision_text.sinks.jsonl import Record
from vision_text.sinks.video import AnnotatedVideo
from vision_text.sources import is_bag, recording, with_last_marked
from vision_text.sources.images import picture_frames

Outcome = Record | InputError  # a file's records may be followed by why it failed


@dataclass(frozen=True)
class Job:
    path: Path
    annotated: Path | None
    is_video: bool = False
    start: float = 0.0
    end: float | None = None
    every: int = 1
    topic: str | None = None

    def outcomes(
        self, pipeline: Pipeline, stopping: threading.Event, advance: Callable[[float], None] = lambda _share: None
    ) -> Iterator[Outcome]:
        try:
            if self.path.is_dir() and not (self.is_video and is_bag(self.path)):
                raise InputError(
                    f"{self.path}: there are no {'videos' if self.is_video else 'pictures'} in this folder"
                )
            with ExitStack() as stack:
                sink = self.annotated and stack.enter_context(closing(self._sink(self.annotated)))
                for result in self._results(pipeline, stopping, advance):
                    if sink:
                        sink.write(result)
                        if result.frame.last:  # a record marked last promises that the file is done
                            stack.close()
                    yield result.to_dict()
        except InputError as error:
            yield error
        except OSError as error:
            yield InputError(f"{self.path}: {error.strerror}")

    def _sink(self, path: Path) -> AnnotatedPages | AnnotatedVideo:
        if not self.is_video:
            return AnnotatedPages(path)
        return AnnotatedVideo(path, () if is_bag(self.path) else input_file(self.path, self.start, self.end))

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
_collector.setLevel(logging.ERROR)


def run_on_worker(settings: dict[str, Any], job: Job) -> list[Outcome]:
    """Each thread of a worker keeps its pipeline from job to job. Errors that it logs go home with the records."""
    logging.getLogger("vision_text").addHandler(_collector)
    if getattr(_worker, "key", None) != (key := pickle.dumps(settings)):
        _worker.pipeline, _worker.key = Pipeline(**settings), key
    outcomes = list(job.outcomes(_worker.pipeline, threading.Event()))
    with suppress(Empty):
        while True:
            outcomes.append(InputError(_faults.get_nowait().getMessage()))
    return outcomes
