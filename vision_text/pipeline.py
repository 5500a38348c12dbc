"""The pipeline: frames in, results out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, TypeVar

import numpy as np

from vision_text.core.errors import InputError, UsageError
from vision_text.core.formats import BARS, among
from vision_text.core.frame import Frame, as_bgr
from vision_text.core.pyramid import Pyramid
from vision_text.core.reader import reader
from vision_text.core.result import Event, Result, Row
from vision_text.core.stage import Stage
from vision_text.core.workers import Workers, default_threads
from vision_text.fields.rows import Rows
from vision_text.graph import Graph
from vision_text.locating.codes.seeds import seed_at
from vision_text.presets import PRESETS, fields
from vision_text.presets.common import placed
from vision_text.presets.parts import Parts
from vision_text.reading.codes import matrix
from vision_text.reading.codes.attempts import PHOTO
from vision_text.reading.codes.payloads import gs1_values
from vision_text.sample import sample_frames
from vision_text.settings import Settings
from vision_text.sources import is_bag, recording, with_last_marked
from vision_text.sources.folders import files_in
from vision_text.sources.images import is_animation, is_picture, load_image, picture_frames
from vision_text.sources.live import LiveSource, is_camera
from vision_text.tracking.memory import Memory
from vision_text.tracking.tracker import closing_events

T = TypeVar("T")
R = TypeVar("R")

OUTPUTS = ("detections", "events", "unread", "present")


class Ending(NamedTuple):
    events: list[Event]
    rows: list[Row]


class Pipeline:
    """Reads one stream at a time, from one thread at a time. The keywords are the fields of `Settings`."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings.of(**settings)
        self._workers = Workers(self.settings.threads or default_threads())
        self._preset = preset = PRESETS[self.settings.preset]
        parts = Parts(self.settings, self._workers, preset.CASCADES, preset.readers(self.settings))
        self.cascades, self._readers = {kind: parts.cascades[kind] for kind in parts.kinds}, parts.readers
        self._unprepared, self._is_rehearsed = list(self._readers), False
        self._places = fields.places_of(parts)
        self._still = self._graph(parts, is_tracked=False)
        self._stream = self._graph(parts, is_tracked=True) if self.settings.track else self._still
        self._begin()

    def _begin(self) -> None:
        self._memory, self._rows, self._count, self._epoch = Memory(), self._new_rows(), 0, monotonic()

    def _new_rows(self) -> Rows:
        return Rows(self.settings.fields, self.settings.least_confidence)

    def _graph(self, parts: Parts, is_tracked: bool) -> Graph:
        ours = fields.with_fields(parts, partial(self._preset.stages, parts, is_tracked), self._places, is_tracked)
        theirs = list(self.settings.stages)
        if strays := [each for each in theirs if not isinstance(each, Stage)]:
            raise UsageError(f"{strays[0]!r} is not a stage: wrap it with vision_text.stage(takes, gives)")
        given = {"frame", *(name for each in ours for name in each.gives)}
        self._extras = [name for each in theirs for name in each.gives if name not in given]
        if self.settings.debug is not None:
            from vision_text.sinks.debug import debug_stage

            theirs.append(debug_stage(Path(self.settings.debug), given))
        return Graph([*ours, *theirs], ["frame", "past"], [*OUTPUTS, *self._extras])

    @property
    def stages(self) -> dict[str, Stage]:
        """By name, in the order in which they run. Each can be called alone."""
        return {each.name: each for each in self._stream.stages}

    @property
    def faults(self) -> int:
        """How often a reader has failed. Only the first fault of each type is logged."""
        return sum(reader.faults for reader in self._readers)

    def twin(self) -> "Pipeline":
        """For another stream, on another thread: it has its own tracks, and shares the models, readers and threads."""
        self._prepare_readers()
        twin = copy(self)
        twin._begin()
        return twin

    def compute(self, image: np.ndarray, name: str) -> Any:
        """One named value for a single picture, by running only the stages that lead to it."""
        graph = Graph([each for each in self._still.stages if each.gives], ["frame", "past"], [name])
        return graph.run(frame=Frame(as_bgr(image)), past=Memory())[0][name]

    def process(self, frame: np.ndarray | Frame, time: float | None = None) -> Result:
        """The next frame of a stream: a grey, BGR or BGRA array. Without `time`, in seconds, it takes the clock's."""
        if not isinstance(frame, Frame):
            frame = Frame(as_bgr(frame, copy=self.settings.track), monotonic() - self._epoch, timed=False)
        if frame.lost:  # the tracker's last step may span dropped frames, and would end its tracks late
            loss = frame.time * (1 + 1 / max(frame.index, 1))
            events, rows = self._ended_tracks()
            return self._closing(frame, Ending([replace(end, since=min(end.since, loss)) for end in events], rows))
        if frame.source is None and not frame.still:
            frame = replace(frame, index=self._count)
            frame = frame if time is None else replace(frame, time=float(time), timed=True)
            self._count += 1
        if not frame.still:
            self._prepare_stream()
        values, timings = (self._still if frame.still else self._stream).run(frame=frame, past=self._memory)
        if not frame.still:
            self._memory = values["present"]
        extras = {name: values[name] for name in self._extras}
        result = Result(frame, values["detections"], values["events"], values["unread"], None, timings, extras)
        if self.settings.fields:
            result.rows, result.rows_in_view = self._rows_of(result)
        if frame.last and not frame.still:
            events, rows = self.finish()
            result.events, result.rows = result.events + events, result.rows + rows
        result.age = None if frame.captured is None else monotonic() - frame.captured
        return result

    def _rows_of(self, result: Result) -> tuple[list[Row], list[Row]]:
        """Those that it completes, and those in view."""
        if result.frame.still or not self.settings.track:
            return (rows := self._new_rows().at_the_end(result.detections, [])), rows
        bounds, scene = self.settings.roi or (0, 0, *result.frame.size), self._memory.scene
        rows = self._rows.after(result.detections, result.events, bounds, scene.now.clock if scene else 0)
        return rows, self._rows.in_view

    def _closing(self, frame: Frame, ending: Ending) -> Result:
        return Result(frame, [], ending.events, rows=ending.rows, rows_in_view=[] if self.settings.fields else None)

    def read(self, picture: str | PathLike[str] | np.ndarray) -> Result:
        """One picture on its own, read in full. Open tracks are not touched."""
        if isinstance(picture, str | PathLike):
            return self.process(Frame(load_image(Path(picture)), source=str(picture), still=True, last=True))
        return self.process(Frame(as_bgr(picture), still=True, last=True))

    def run(self, source: int | str | PathLike[str] | Iterable[np.ndarray | Frame]) -> Iterator[Result]:
        """The results of a camera, a URL, a video, a bag, a picture, a folder of pictures, or an iterable of frames."""
        if isinstance(source, np.ndarray) and (source.ndim == 2 or (source.ndim == 3 and source.shape[2] <= 4)):
            raise UsageError("run takes a source of frames; for one array use read or process")
        if isinstance(source, int) or (isinstance(source, str | PathLike) and is_camera(source)):
            source = LiveSource(source)
        if isinstance(source, LiveSource):
            self.prepare()
            return self.stream(source)
        if not isinstance(source, str | PathLike):
            return self.stream(with_last_marked(map(self._framed, source)))
        path = Path(source)
        if path.is_dir() and not is_bag(path):
            if not (paths := files_in(path, is_picture)):
                raise InputError(f"{path}: there are no pictures in this folder")
            pages = self.map(lambda each: [self.process(frame) for frame in picture_frames(each)], paths)
            return (result for results in pages for result in results)
        if is_picture(path) and not is_animation(path):
            return map(self.process, picture_frames(path))
        return self.stream(with_last_marked(recording(path)))

    def stream(self, frames: Iterable[Frame]) -> Iterator[Result]:
        """Where the frames end or fail without one marked last, one more result carries the closing events."""
        self.flush()
        frame, failure = None, None
        try:
            try:
                for frame in frames:
                    yield self.process(frame)
            except Exception as error:
                failure = error
            if frame and any(ending := self.finish()):
                yield self._closing(replace(frame, index=frame.index + 1, last=False), ending)
            if failure:
                raise failure
        finally:
            getattr(frames, "close", lambda: None)()

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """For work that reads single pictures: runs it side by side, unless the user's own code is involved."""
        is_safe = not self.settings.stages and not self.settings.debug and all(r.thread_safe for r in self._readers)
        return self._workers.stream(work, items) if is_safe else map(work, items)

    def prepare(self) -> None:
        """Loads the engines and kernels now, so that the first frames of a live stream are not late."""
        self._prepare_stream()
        if "code" in self.cascades:
            gs1_values("")

    def _prepare_stream(self) -> None:
        """A kernel or a fallback that loaded on first use would stall a stream in its middle."""
        if not self._is_rehearsed:
            settings, self._is_rehearsed = self.settings, True
            _rehearse(
                settings.preset, settings.only, tuple(map(str, settings.model)), tuple(settings.formats), settings.track
            )
        self._prepare_readers()

    def _prepare_readers(self) -> None:
        while self._unprepared:
            self._unprepared.pop().prepare()

    def flush(self) -> list[Event]:
        """Ends the open tracks."""
        return self.finish().events

    def finish(self) -> Ending:
        """Like `flush`, but also gives the rows that were still waiting for a field."""
        ending, self._memory, self._count = self._ended_tracks(), Memory(), 0
        return ending

    def _ended_tracks(self) -> Ending:
        """Later tracks go on with their numbers."""
        events = placed(self.settings.roi, self._preset.LINE_MARGIN, closing_events(self._memory))
        events += fields.closing_events(self._places, self._memory)
        rows = self._rows.at_the_end([], events) if self.settings.fields else []
        self._memory, self._rows = Memory(last_id=self._memory.last_id), self._new_rows()
        return Ending(events, rows)

    def close(self) -> None:
        self._workers.close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _framed(self, item: np.ndarray | Frame) -> Frame:
        if isinstance(item, Frame):
            return item
        return Frame(as_bgr(item, copy=True), monotonic() - self._epoch, timed=False)


def read(picture: str | PathLike[str] | np.ndarray, **settings: Any) -> Result:
    """Reads one picture, from a path or an array. With settings, a `Pipeline` that you keep is faster."""
    if not settings:
        return _default_pipeline().read(picture)
    with Pipeline(**settings) as pipeline:
        return pipeline.read(picture)


@cache
def _rehearse(preset: str, only: str | None, model: tuple[str, ...], formats: tuple[str, ...], track: bool) -> None:
    """Loads each kernel that a stream with these settings may come to need."""
    failing = [reader(kind)(lambda _crop: None) for kind in ("text", "code")]  # so that every retry is made
    with Pipeline(
        preset=preset, only=only, model=model, formats=formats, track=track, readers=failing, threads=1
    ) as own:
        own._is_rehearsed = True
        for image in sample_frames(1 + track):
            own.process(image)
    if "code" in own.cascades and among(formats, PHOTO):
        matrix.load_kernels()
    if "code" in own.cascades and among(formats, BARS):  # the sample has none
        seed_at(Pyramid(image), np.zeros(2), 0)


@cache
def _default_pipeline() -> Pipeline:
    return Pipeline(track=False)


if hasattr(os, "register_at_fork"):  # another thread may have been using it, and holding its locks
    os.register_at_fork(after_in_child=_default_pipeline.cache_clear)
