"""Annotated H.264 video, with each frame at its true time and the source's sound."""

import struct
import subprocess
import tempfile
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2

from vision_text.core.errors import OutputError
from vision_text.core.ffmpeg import start_ffmpeg
from vision_text.core.result import Result

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")
TICKS = 90_000  # a second
WAITING = 8  # frames that may queue for the encoder
H264 = "-c:v libx264 -preset ultrafast -tune zerolatency -crf 23 -g 60 -colorspace smpte170m -color_range tv"
# In fragments, the file plays up to wherever a crash cut it off.
FRAGMENTED = "-movflags +empty_moov+default_base_moof -frag_duration 500000 -flush_packets 1"


class AnnotatedVideo:
    """Draws and encodes on a thread of its own. `sound` is FFmpeg's arguments for the input that has it."""

    def __init__(self, path: Path, sound: Sequence[object] = ()) -> None:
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
            self._size, self._encoder = image.shape[1::-1], self._started()
            # IVF is the least that carries raw frames with their times.
            header = struct.pack("<4sHH4sHHIIII", b"DKIF", 0, 32, b"I420", *self._size, TICKS, 1, 0, 0)
        planes = cv2.cvtColor(cv2.resize(image, self._size), cv2.COLOR_BGR2YUV_I420)
        try:
            self._encoder.stdin.writelines([header + struct.pack("<IQ", planes.size, self._tick), planes.data])
        except OSError:
            raise self._failure(self._encoder) from None

    def _started(self) -> Any:
        sound = [*self._sound, "-map", "0:v", "-map", "1:a?", "-c:a", "aac"] if self._sound else []
        timing = "-fps_mode", "passthrough", "-enc_time_base:v", f"1/{TICKS}"
        layout = [] if self._path.suffix.lower() == ".mkv" else FRAGMENTED.split()
        source = "-v", "error", "-y", "-f", "ivf", "-i", "pipe:"
        arguments = *source, *sound, *timing, *H264.split(), *layout, f"file:{self._path}"
        return start_ffmpeg(*arguments, stdin=subprocess.PIPE, stderr=self._log)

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
