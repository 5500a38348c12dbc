"""The two ways to a camera. Each gives the frames of one connection after another."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import cv2
import numpy as np

from vision_text.core.frame import as_bgr
from vision_text.core.processes import start_sheltered
from vision_text.sources import relay
from vision_text.sources.addresses import ESCAPES, escaped, is_ambiguous
from vision_text.sources.relay import HEADER, Header, described


class Device:
    """It is first opened at once, since macOS asks for the user's permission only from the main thread."""

    has_ended = False

    def __init__(self, source: int | str, size: tuple[int, int] | None, fps: float | None, mjpg: bool) -> None:
        self._source, self._size, self._fps, self._mjpg = source, size, fps, mjpg
        self._numbers, self._ready = count(), [self._opened()]
        self._was_open = False

    def connection(self) -> Iterator[tuple[Header, np.ndarray]]:
        capture = self._ready.pop() if self._ready else self._opened()
        self._was_open = capture.isOpened()
        try:
            while (image := capture.read()[1]) is not None:
                yield described(capture, image, next(self._numbers)), as_bgr(image)
        finally:
            capture.release()

    def _opened(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(self._source)
        if self._mjpg:  # first, as the sizes and rates on offer depend on it
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        if self._size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        if self._fps:
            capture.set(cv2.CAP_PROP_FPS, self._fps)
        return capture

    def why_no_frames(self) -> str:
        if self._was_open:
            return "it opens but gives no frames; for a ribbon camera, pass Picamera2's frames to Pipeline.process"
        return "it is missing, in use or not permitted; `vision-text doctor` lists the cameras"

    def interrupt(self) -> None:
        """A read returns within a frame's time by itself."""


class Stream:
    """Decoded by the relay program."""

    def __init__(self, url: str) -> None:
        self._url, self.has_ended = url, False  # only a file behind a URL ends
        self._relay: Any = None
        self._passed = self._next = 0  # the frames of relays that crashed, and of all

    def connection(self) -> Iterator[tuple[Header, np.ndarray]]:
        if self._relay is None or self._relay.poll() is not None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
            self._relay = start_sheltered([sys.executable, relay.__file__], env=environment, **pipes)
            self._passed = self._next
        process = self._relay
        with suppress(OSError, ValueError):  # it has crashed, or was interrupted
            process.stdin.write(json.dumps(escaped(self._url)).encode() + b"\n")
            process.stdin.flush()
            while len(packed := process.stdout.read(HEADER.size)) == HEADER.size:
                if not (header := Header(*HEADER.unpack(packed))).width:
                    self.has_ended = header.is_file
                    return
                image = np.empty((header.height, header.width, 3), np.uint8)
                if process.stdout.readinto(image.data) == image.size:
                    self._next = self._passed + header.number + 1
                    yield header._replace(number=self._next - 1), image
        self.interrupt()

    def why_no_frames(self) -> str:
        hint = f" ({ESCAPES})" if is_ambiguous(self._url) else ""
        return f"no video came; check the address, the password and the network{hint}"

    def interrupt(self) -> None:
        """Ends the connection and its process, from any thread."""
        if self._relay:
            with suppress(OSError), self._relay:
                self._relay.kill()
