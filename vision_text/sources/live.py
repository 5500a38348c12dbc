"""Cameras and streams. A thread keeps capturing, and only the newest frame waits to be read."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from threading import Condition, Event, Thread

import cv2

from vision_text.core.errors import InputError
from vision_text.core.frame import Frame, as_bgr
from vision_text.sources.video import VideoFile

log = logging.getLogger(__name__)

TIMEOUT_MS = 5000
LONGEST_PAUSE = 2.0  # seconds between attempts to reconnect


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"[a-zA-Z][\w+.-]+://", source))


def is_camera(source: object) -> bool:
    return isinstance(source, int) or is_url(source) or str(source).startswith("/dev/v")


def without_secrets(url: str) -> str:
    """Cameras take credentials before the host, and some in the query or the path."""
    url = re.sub(r"(?<=://).*@", "***@", url)
    return re.sub(r"(?i)((?:pass\w*|pwd|pw|pas|token|key|secret|auth\w*|sig\w*)=)[^&;]*", r"\1***", url)


class LiveSource:
    """A camera's index or device, a URL, or a file played at its own pace. Iterate over it once."""

    def __init__(
        self,
        source: int | str | PathLike[str],
        size: tuple[int, int] | None = None,
        fps: float | None = None,
        mjpg: bool = False,
    ) -> None:
        self._source = source if isinstance(source, int) else str(source)
        self._size, self._fps, self._mjpg = size, fps, mjpg
        self.name = f"camera {source}" if isinstance(source, int) else str(source)
        self.name = without_secrets(self.name) if is_url(source) else self.name
        self.on_capture: Callable[[Frame], None] | None = None  # sees every frame, on the capturing thread
        self._newest: Frame | None = None
        self._error: Exception | None = None
        self._arrival, self._stopped = Condition(), Event()

    def stop(self) -> None:
        """Ends the iteration. It may be called from any thread, or from a signal handler."""
        self._stopped.set()

    def __iter__(self) -> Iterator[Frame]:
        capturing = Thread(target=self._capture, name="vision-text capture", daemon=True)
        capturing.start()
        taken = 0
        try:
            while True:
                with self._arrival:
                    while not self._newest and not self._stopped.is_set():
                        self._arrival.wait(0.1)
                    frame, self._newest = self._newest, None
                if frame is None:
                    break
                yield replace(frame, dropped=frame.index - taken)
                taken += 1
        finally:
            self.stop()
            capturing.join(0.3)  # long enough to release a camera; a stalled stream is left to its time-out
        if self._error:
            raise self._error

    def _capture(self) -> None:
        try:
            for frame in self._grabbed() if is_camera(self._source) else self._played():
                if self._stopped.is_set():
                    break
                with self._arrival:
                    self._newest = replace(frame, captured=time.monotonic(), clock=datetime.now().astimezone())
                    self._arrival.notify()
                if self.on_capture:
                    self.on_capture(frame)
        except Exception as error:
            self._error = error
        finally:
            self.stop()

    def _played(self) -> Iterator[Frame]:
        start = None
        for frame in VideoFile(Path(self.name)):
            start = start or time.monotonic() - frame.time
            self._stopped.wait(start + frame.time - time.monotonic())
            yield frame

    def _grabbed(self) -> Iterator[Frame]:
        index, start, pause = 0, 0.0, 0.0
        while not self._stopped.wait(pause):
            capture, before = self._opened(), index
            try:
                while (image := capture.read()[1]) is not None:
                    start = start or time.monotonic()
                    if index == before:
                        granted = _granted(capture, image.shape)
                        log.info("%s: %s", self.name, f"connected again, {granted}" if index else granted)
                    image = image if image.ndim == 3 and image.shape[2] == 3 else as_bgr(image)
                    yield Frame(image, time.monotonic() - start, index, self.name)
                    index += 1
                if not index:
                    raise InputError(f"{self.name}: {self._why_no_frames(capture.isOpened())}")
                if is_url(self._source) and capture.get(cv2.CAP_PROP_FRAME_COUNT) > 0:
                    return  # a file behind a URL has ended
            finally:
                capture.release()
            if index > before:
                log.warning("%s: lost; trying again", self.name)
            pause = 0.2 if index > before else min(2 * pause, LONGEST_PAUSE)

    def _opened(self) -> cv2.VideoCapture:
        if is_url(self._source):
            timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
            return cv2.VideoCapture(str(self._source), cv2.CAP_FFMPEG, timeouts)
        capture = cv2.VideoCapture(self._source)
        if self._mjpg:  # first, as the sizes and rates on offer depend on it
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        if self._size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        if self._fps:
            capture.set(cv2.CAP_PROP_FPS, self._fps)
        return capture

    def _why_no_frames(self, opened: bool) -> str:
        if is_url(self._source):
            return "no video came; check the address, the password and the network"
        if opened:
            return "it opens but gives no frames; for a ribbon camera, pass Picamera2's frames to Pipeline.process"
        return "it is missing, in use or not permitted; `vision-text doctor` lists the cameras"


def _granted(capture: cv2.VideoCapture, shape: tuple[int, ...]) -> str:
    codec = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").decode("ascii", "ignore")
    return f"{shape[1]}x{shape[0]} at {capture.get(cv2.CAP_PROP_FPS):g} fps {codec.strip(chr(0))}".strip()
