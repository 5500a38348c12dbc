"""Video files, decoded by FFmpeg: upright, and with each frame's true time."""

import errno
import os
import re
import subprocess
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction
from io import BufferedReader
from itertools import repeat
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

import numpy as np

from vision_text.core.errors import NO_MEMORY, InputError
from vision_text.core.ffmpeg import common_clock, contents, input_file, messages, start_logged, unqueued
from vision_text.core.frame import Frame, check_size
from vision_text.core.workers import in_order

SUFFIXES = {
    *".mp4 .m4v .mov .qt .3gp .3g2 .mkv .webm .avi .gif .wmv .asf .flv .f4v .ogv .mxf .dv .dav .y4m".split(),
    *".mpg .mpeg .m2v .vob .ts .mts .m2ts .m2t .h264 .264 .h265 .265 .hevc .mjpg .mjpeg".split(),
}
AHEAD = 12_000_000  # pixels that are decoded while a new scene is read, so that the quick frames after it need not wait
FRAME = re.compile(r"n: *\d+ pts: *(\S+) .* sar:(\d+)/(\d+) s:(\d+)x(\d+)")
CLOCK = re.compile(r"config in time_base: (\d+/\d+), frame_rate: (\d+)/(\d+)")
CORRUPT = re.compile("corrupt", re.IGNORECASE)


class Header(NamedTuple):
    time: float
    width: int
    height: int
    aspect: float


Fetched = tuple[Header, np.ndarray | None]


def _fetched(pipe: BufferedReader, headers: Iterator[Header]) -> Iterator[Fetched]:
    for header in headers:
        image = np.empty((header.height, header.width, 3), np.uint8)
        yield header, image if pipe.readinto(image.data) == image.size else None


def _early(fetcher: ThreadPoolExecutor, frames: Iterator[Fetched], pixels: int) -> Iterator[Fetched]:
    """The fetcher has one thread, which keeps ahead by so many pixels, or by a frame."""
    if first := next(frames, None):
        yield first
        ahead = min(max(pixels // (first[0].width * first[0].height), 1), 30)
        yield from iter(in_order(fetcher, lambda _: next(frames, None), repeat(None), ahead).__next__, None)


class VideoFile:
    """Iterating decodes it. A damaged file gives the frames that it has, and then an InputError."""

    def __init__(self, path: Path, start: float = 0.0, end: float | None = None, ahead: int = AHEAD) -> None:
        self.path, self.start, self.end, self._ahead = path, start, end, ahead
        self.duration: float | None = None  # known once the first frame has come
        self._rate = 30.0
        self._faults: list[str] = []

    def __iter__(self) -> Generator[Frame, None, None]:
        try:
            self.path.open("rb").close()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        self.duration, video, sounds = contents(self.path)
        if video is None:
            raise InputError(f"{self.path}: not a video, or a damaged one")
        source = *input_file(self.path, self.start, self.end), *common_clock(0, [video, *sounds])
        # Packets are renumbered, as the raw output refuses times that repeat.
        raw = "-vf", "showinfo=checksum=0", "-fps_mode", "passthrough", "-bsf:v", "setts=ts=N", "-pix_fmt", "bgr24"
        output = "-map", f"0:{video}", *raw, *unqueued(), "-f", "rawvideo", "-"
        headers: SimpleQueue[Header | None] = SimpleQueue()
        first, count, time = 0, 0, 0.0
        # The log's thread owns its pipe. Were it the process's, closing it at exit would wait for that thread.
        log_end, decoder_end = os.pipe()
        Thread(target=self._read_log, args=(log_end, headers), daemon=True).start()
        try:
            decoder = start_logged(*source, *output, stdout=subprocess.PIPE, stderr=decoder_end)
        finally:
            os.close(decoder_end)
        with decoder, ThreadPoolExecutor(1, "vision-text decoder") as fetcher:
            try:
                for header, image in _early(fetcher, _fetched(decoder.stdout, self._sized(headers)), self._ahead):
                    if image is None:
                        self._faults.append("the decoder stopped")
                        break
                    time = header.time
                    if self.start and not count:
                        first = round(time * self._rate)
                    yield Frame(image, time, first + count, str(self.path), aspect=header.aspect)
                    count += 1
                decoder.wait()
            finally:
                decoder.kill()
        if any(os.strerror(errno.ENOMEM) in fault for fault in self._faults):
            raise InputError(f"{self.path}: {NO_MEMORY}")
        if not count:
            past_the_end = self.duration is not None and self.start >= self.duration and not self._faults
            cause = f"it ends at {self.duration} s" if past_the_end else "not a video, or a damaged one"
            raise InputError(f"{self.path}: {cause}")
        if self._faults or decoder.returncode:
            cause = self._faults[0] if self._faults else "the decoder stopped"
            raise InputError(f"{self.path}: damaged or ended early; read {count} frames, up to {time:.2f} s ({cause})")

    def _sized(self, headers: "SimpleQueue[Header | None]") -> Iterator[Header]:
        """FFmpeg scales later frames to the size of the first."""
        if first := headers.get():
            check_size(self.path, first.width, first.height)
            yield first
            yield from (first._replace(time=header.time) for header in iter(headers.get, None))

    def _read_log(self, pipe: int, headers: "SimpleQueue[Header | None]") -> None:
        tick, time = Fraction(1), self.start - 1 / self._rate
        with open(pipe, "rb") as log, ExitStack() as at_the_end:
            at_the_end.callback(headers.put, None)
            for sender, level, text in messages(log, self.path):
                if "showinfo" in sender and (found := FRAME.match(text)):
                    time = time + 1 / self._rate if found[1] == "NOPTS" else self.start + float(int(found[1]) * tick)
                    aspect = int(found[2]) / max(int(found[3]), 1) or 1.0
                    headers.put(Header(time, int(found[4]), int(found[5]), aspect))
                elif "showinfo" in sender and (found := CLOCK.match(text)):
                    tick, self._rate = Fraction(found[1]), int(found[2]) / max(int(found[3]), 1) or self._rate
                elif not self._faults and (level == "error" or (level == "warning" and CORRUPT.search(text))):
                    self._faults.append(text)
