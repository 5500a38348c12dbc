"""FFmpeg runs as a program of its own, which keeps its codecs' licences and crashes out of this process."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from functools import cache
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from vision_text.core.processes import start_sheltered

LEVELS = "-loglevel", "level+info"
LOG_LINE = re.compile(r"((?:\[[^\]]+ @ [^\]]+\] )*)\[(\w+)\] (.*)")
ENDED_EARLY = "File ended prematurely"  # the only sign of a truncated Matroska file
DURATION = re.compile(r"  Duration: (\d+):(\d+):([\d.]+)")
STREAM = re.compile(r"  Stream #0:(\d+)\S*: (Video|Audio): (.*)")


class Message(NamedTuple):
    sender: str
    level: str
    text: str


class Contents(NamedTuple):
    """Streams are given by their numbers."""

    duration: float | None
    video: int | str | None  # the one that a player shows
    sounds: list[int]


def start_ffmpeg(*arguments: object, **pipes: Any) -> Any:
    from imageio_ffmpeg import get_ffmpeg_exe

    return start_sheltered([get_ffmpeg_exe(), "-hide_banner", "-nostdin", "-nostats", *map(str, arguments)], **pipes)


def input_file(path: Path, start: float = 0.0, end: float | None = None) -> list[object]:
    """Arguments that read a part of a local file, whatever its name. A playlist cannot lead onto the network."""
    span = [*(["-ss", start] if start else []), *([] if end is None else ["-to", end])]
    return [*span, "-protocol_whitelist", "file", "-i", f"file:{path}"]


@cache
def unqueued() -> tuple[object, ...]:
    """Arguments for an output of raw frames, of which FFmpeg would hold a dozen. Before version 6 it has no queue."""
    with start_ffmpeg("-version", stdout=subprocess.PIPE) as program:
        has_queue = not re.match(rb"ffmpeg version n?[0-5]\.", program.stdout.read())
    return "-threads", 1, *(("-thread_queue_size", 1) if has_queue else ())


def common_clock(number: int, streams: Iterable[object]) -> list[object]:
    """An output of nothing. In MPEG files, FFmpeg counts time from the earliest of the streams that are in use."""
    used = [argument for stream in streams for argument in ("-map", f"{number}:{stream}")]
    return [*used, "-c", "copy", "-t", 0, "-f", "null", "-"]


def messages(log: IO[bytes], path: Path) -> Iterator[Message]:
    """The log quotes the file's name and metadata, so only the start of a line says what it is."""
    lines = TextIOWrapper(log, "utf-8", "replace", newline="\n")
    for line in lines:
        if f"file:{path}".partition("\n")[0] in line:
            line = "".join([line, *islice(lines, str(path).count("\n"))]).replace(f"file:{path}", "the file")
        if found := LOG_LINE.match(line):
            yield Message(found[1], found[2], found[3].rstrip())
            # The filter logs a line in pieces, and another thread's message between them loses its level.
            if "showinfo" in found[1] and ENDED_EARLY in found[3]:
                yield Message("", "error", ENDED_EARLY)


def contents(path: Path) -> Contents:
    if not path.is_file():  # a pipe can be read only once
        return Contents(None, "V:0", [])
    duration, videos, sounds = None, {}, []
    with start_ffmpeg(*LEVELS, *input_file(path), stderr=subprocess.PIPE) as probe:
        for message in messages(probe.stderr, path):
            if found := DURATION.match(message.text):
                duration = 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3])
            elif (found := STREAM.match(message.text)) and found[2] == "Audio":
                sounds += [int(found[1])] * (" Hz" in found[3])  # broadcasts announce tracks that never come
            elif found and "(attached pic)" not in found[3]:
                videos[int(found[1])] = "(default)" in found[3]
    return Contents(duration, max(videos, key=videos.__getitem__, default=None), sounds)
