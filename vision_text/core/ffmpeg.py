"""FFmpeg runs as a program of its own, which keeps its codecs' licences and crashes out of this process."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from functools import cache
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from vision_text.core.processes import start_sheltered

INFO = re.compile(r"((?:\[[^\]]+ @ [^\]]+\] )*)\[info\] (.*)")
# One thread's error may land within a line that another logs in pieces. There it loses its level, but not its colour.
COLOUR, ALARM = re.compile(r"\x1b\[[\d;]+m"), re.compile(r"\x1b\[\d;(31|312|33|314)m([^\x1b]*)$")
ALARM_LEVELS = {"31": "error", "312": "error", "33": "warning", "314": "warning"}  # the long ones are Windows's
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


def start_logged(*arguments: object, **pipes: Any) -> Any:
    """With a log that `messages` can read."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("AV_LOG_")}
    coloured = others | {"AV_LOG_FORCE_COLOR": "1", "TERM": "ansi"}
    return start_ffmpeg("-loglevel", "level+info", *arguments, env=coloured, **pipes)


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
    """The log quotes the file's name and metadata, so only the start of a line or its colour says what it is."""
    lines = TextIOWrapper(log, "utf-8", "replace", newline="\n")
    for line in lines:
        if f"file:{path}".partition("\n")[0] in line:
            line = "".join([line, *islice(lines, str(path).count("\n"))]).replace(f"file:{path}", "the file")
        if found := INFO.match(COLOUR.sub("", line)):
            yield Message(found[1], "info", found[2].rstrip())
        if found := ALARM.search(line):
            yield Message("", ALARM_LEVELS[found[1]], found[2].strip())


def contents(path: Path) -> Contents:
    if not path.is_file():  # a pipe can be read only once
        return Contents(None, "V:0", [])
    duration, videos, sounds = None, {}, []
    with start_logged(*input_file(path), stderr=subprocess.PIPE) as probe:
        for message in messages(probe.stderr, path):
            if found := DURATION.match(message.text):
                duration = 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3])
            elif (found := STREAM.match(message.text)) and found[2] == "Audio":
                sounds += [int(found[1])] * (" Hz" in found[3])  # broadcasts announce tracks that never come
            elif found and "(attached pic)" not in found[3]:
                videos[int(found[1])] = "(default)" in found[3]
    return Contents(duration, max(videos, key=videos.__getitem__, default=None), sounds)
