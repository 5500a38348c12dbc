"""Where frames come from."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from vision_text.core.errors import InputError
from vision_text.core.frame import Frame
from vision_text.sources import video
from vision_text.sources.images import is_picture
from vision_text.sources.ros import Bag, is_bag
from vision_text.sources.video import VideoFile


def is_recording(path: Path) -> bool:
    """By its name, so that a damaged one is reported, or else by whether FFmpeg finds a moving picture in it."""
    if path.suffix.lower() in video.SUFFIXES or is_bag(path):
        return True
    with suppress(OSError, InputError), path.open("rb") as file:
        if b"\0" in file.read(4096) and not is_picture(path):  # it would make a film of any text
            with closing(iter(VideoFile(path))) as frames:
                return len(list(islice(frames, 2))) == 2
    return False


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
    except Exception as error:
        failure = error
    if held:
        yield replace(held, last=True)
    if failure:
        raise failure
