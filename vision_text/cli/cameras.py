"""Several cameras in one process: each is read on a thread of its own, so none waits for another."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, Queue
from threading import Thread

from vision_text.core.errors import InputError, UsageError
from vision_text.core.result import Result
from vision_text.pipeline import Pipeline
from vision_text.sources.live import LiveSource

VARIABLE = "VISION_TEXT_CAMERA"


def addresses(given: Sequence[str] | None) -> list[str]:
    """In the variable, each camera has a line, or a space comes before each URL. A password may hold spaces."""
    listed = re.split(r"\s*\n\s*|\s+(?=\w+://)", os.environ.get(VARIABLE, "").strip() or "0")
    if len(set(cameras := list(given or listed))) < len(cameras):
        raise UsageError("the same camera is given twice")
    return cameras


def live_sources(
    cameras: Sequence[str], size: tuple[int, int] | None, fps: float | None, mjpg: bool
) -> list[LiveSource]:
    sources = [LiveSource(int(camera) if camera.isdecimal() else camera, size, fps, mjpg) for camera in cameras]
    names = [source.name for source in sources]
    for number, source in enumerate(sources, 1):
        source.is_patient = partial(_is_any_working, sources)
        if names.count(source.name) > 1:  # they differ only in their secrets
            source.name += f" ({number})"
    return sources


def _is_any_working(sources: Sequence[LiveSource]) -> bool:
    return any(not source.has_failed and not source.is_stopped for source in sources)


def results_of(pipeline: Pipeline, sources: Sequence[LiveSource]) -> Iterator[Result | InputError]:
    """A camera that fails gives its error, and the others go on."""
    streams = [_outcomes((pipeline.twin() if n else pipeline).stream(iter(each))) for n, each in enumerate(sources)]
    if len(streams) == 1:
        yield from streams[0]
        return
    arrivals: Queue[Result | Exception | None] = Queue(len(streams))

    def pass_on(stream: Iterator[Result | InputError]) -> None:
        try:
            for outcome in stream:
                arrivals.put(outcome)
        except Exception as error:
            arrivals.put(error)
        arrivals.put(None)

    for stream in streams:
        Thread(target=pass_on, args=(stream,), daemon=True).start()
    failure = None
    for _ in streams:
        for outcome in iter(partial(_next_of, arrivals), None):
            if isinstance(outcome, Result | InputError):
                yield outcome
            else:
                failure = failure or outcome
                for source in sources:
                    source.stop()
    if failure:
        raise failure


def _next_of(arrivals: "Queue[Result | Exception | None]") -> Result | Exception | None:
    while True:
        with suppress(Empty):  # on Windows, Ctrl-C does not interrupt a wait
            return arrivals.get(timeout=0.1)


def _outcomes(results: Iterator[Result]) -> Iterator[Result | InputError]:
    try:
        yield from results
    except InputError as error:
        yield error
