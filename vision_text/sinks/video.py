"""Annotated H.264 video, with each frame at its true time and the source's sound."""

import logging
import struct
import subprocess
import tempfile
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from vision_text.core.errors import OutputError
from vision_text.core.ffmpeg import common_clock, contents, input_file, start_ffmpeg
from vision_text.core.frame import Frame
from vision_text.core.result import Result
from vision_text.sinks.files import SIGNATURE

log = logging.getLogger(__name__)

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")
TICKS = 90_000  # a second
WAITING = 8  # frames that may queue for the encoder
H264 = "-c:v libx264 -preset ultrafast -tune zerolatency -crf 23 -g 60 -colorspace smpte170m -color_range tv"
# In fragments, the file plays up to wherever a crash cut it off.
FRAGMENTED = "-movflags +empty_moov+delay_moov+default_base_moof -frag_duration 500000 -flush_packets 1"


class Sound(NamedTuple):
    """The part of a file that the frames come from."""

    path: Path
    start: float
    end: float | None


class AnnotatedVideo:
    """Draws and encodes on a thread of its own."""

    def __init__(self, path: Path, sound: Sound | None = None) -> None:
        self._path, self._sound = path, sound
        self._start: float | None = None
        self._encoder: Any = None
        self._thread, self._log = ThreadPoolExecutor(1), tempfile.TemporaryFile()  # noqa: SIM115
        self._waiting: deque[Future[None]] = deque()
        self._size, self._tick = (0, 0), -1

    def write(self, result: Result) -> None:
        self._waiting.append(self._thread.submit(self._encode, result))
        if len(self._waiting) > WAITING:
            self._waiting.popleft().result()

    def _encode(self, result: Result) -> None:
        image = result.draw()
        image = cv2.copyMakeBorder(image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
        self._start = result.frame.time if self._start is None else self._start
        self._tick = max(self._tick + 1, round((result.frame.time - self._start) * TICKS))
        header = b""
        if self._encoder is None:
            self._size, self._encoder = image.shape[1::-1], self._started(result.frame)
            # IVF is the least that carries raw frames with their times.
            header = struct.pack("<4sHH4sHHIIII", b"DKIF", 0, 32, b"I420", *self._size, TICKS, 1, 0, 0)
        planes = cv2.cvtColor(cv2.resize(image, self._size), cv2.COLOR_BGR2YUV_I420)
        try:
            self._encoder.stdin.writelines([header + struct.pack("<IQ", planes.size, self._tick), planes.data])
        except OSError:
            raise self._failure(self._encoder) from None

    def _started(self, first: Frame) -> Any:
        delay = max(0, first.time - self._sound.start) if self._sound else 0  # the picture may begin after the sound
        source = "-v", "error", "-y", "-itsoffset", f"{delay:.6f}", "-f", "ivf", "-i", "pipe:"
        second_source, sound = _sound_arguments(self._sound) if self._sound else ([], [])
        timing = "-fps_mode", "passthrough", "-enc_time_base:v", f"1/{TICKS}"
        picture = "-map", "0:v", "-vf", f"setsar={first.aspect}:max=10000", *timing, *H264.split()
        layout = [] if self._path.suffix.lower() == ".mkv" else FRAGMENTED.split()
        output = *picture, *sound, "-metadata", f"comment={SIGNATURE}", *layout, f"file:{self._path}"
        return start_ffmpeg(*source, *second_source, *output, stdin=subprocess.PIPE, stderr=self._log)

    def _failure(self, encoder: Any) -> OutputError:
        encoder.wait()
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines() or ["the encoder stopped"]
        return OutputError(f"{self._path}: {lines[0].rpartition('] ')[2]}")

    def close(self) -> None:
        self._thread.shutdown()
        with self._log:
            if self._encoder:
                with suppress(OSError):
                    self._encoder.stdin.close()
                if self._encoder.wait():
                    raise self._failure(self._encoder)
        for future in self._waiting:
            future.result()


def _sound_arguments(sound: Sound) -> tuple[list[object], list[object]]:
    """A second input, and for the output those of its sound tracks that FFmpeg can convert."""
    _, video, tracks = contents(sound.path)
    kept: list[object] = []
    for number, track in enumerate(tracks, 1):
        trial = *input_file(sound.path), "-map", f"0:{track}", "-t", 0.1, "-c:a", "aac", "-f", "null", "-"
        if start_ffmpeg(*trial, stderr=subprocess.DEVNULL).wait():
            log.warning("%s: sound track %d cannot be decoded, and is left out", sound.path, number)
        else:
            kept += "-map", f"1:{track}"
    return ([*input_file(*sound), *common_clock(1, [video, *tracks])], [*kept, "-c:a", "aac"]) if kept else ([], [])
