"""Where frames come from."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from vision_text.core.errors import InputError
from vision_text.core.frame import Frame
from vision_text.sources import video
from vision_text.sources.ros import Bag, is_bag
from vision_text.sources.video import VideoFile


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in video.SUFFIXES or is_bag(path)


def recording(path: Path, start: float = 0.0, end: float | None = None, topic: str | None = None) -> VideoFile | Bag:
    return Bag(path, start, end, topic) if is_bag(path) else VideoFile(path, start, end)


def with_last_marked(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Looks one frame ahead. A source that fails still gives up the frame that it had delivered."""
    held, failure = None, None
    try:
        for frame in frames:
            if held:
                yield held
            held = frame
    except InputError as error:
        failure = error
    if held:
        yield replace(held, last=True)
    if failure:
        raise failure
