"""Cameras and streams. A thread keeps capturing, and only the newest frame waits to be read."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from threading import Condition, Event, Thread

from vision_text.core.errors import InputError
from vision_text.core.frame import Frame
from vision_text.sources.addresses import is_camera, is_url, without_secrets
from vision_text.sources.cameras import Device, Stream
from vision_text.sources.relay import Header
from vision_text.sources.video import VideoFile

log = logging.getLogger(__name__)

SHORTEST_PAUSE, LONGEST_PAUSE = 0.2, 2.0  # seconds between attempts to reconnect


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
        self._mode = size, fps, mjpg
        self.name = f"camera {source}" if isinstance(source, int) else str(source)
        self.name = without_secrets(self.name) if is_url(source) else self.name
        self.on_capture: Callable[[Frame], None] | None = None  # sees every frame, on the capturing thread
        self.is_patient: Callable[[], bool] = lambda: False  # whether a first connection that fails is tried again
        self.has_failed = False  # to give its first frame, so far
        self.trouble: str | None = None  # why no frames are coming, where that is known
        self._waiting: list[Frame] = []
        self._error: Exception | None = None
        self._arrival, self._stopped = Condition(), Event()

    def stop(self) -> None:
        """Ends the iteration. It may be called from any thread, or from a signal handler."""
        self._stopped.set()

    @property
    def is_stopped(self) -> bool:
        return self._stopped.is_set()

    def __iter__(self) -> Iterator[Frame]:
        """A device is opened here, on the caller's thread."""
        if is_url(self._source):
            return self._frames(Stream(str(self._source)))
        return self._frames(Device(self._source, *self._mode) if is_camera(self._source) else None)

    def _frames(self, camera: Device | Stream | None) -> Iterator[Frame]:
        capturing = Thread(target=self._capture, args=(camera,), name="vision-text capture", daemon=True)
        capturing.start()
        taken = 0
        try:
            while True:
                with self._arrival:
                    while not self._waiting and not self.is_stopped:
                        self._arrival.wait(0.1)
                    if not self._waiting:
                        break
                    frame = self._waiting.pop(0)
                taken += not frame.lost
                yield replace(frame, dropped=frame.index + 1 - taken)
        finally:
            self.stop()
            if camera:
                camera.interrupt()
            capturing.join(0.3)  # long enough to release a device
        if self._error:
            raise self._error

    def _capture(self, camera: Device | Stream | None) -> None:
        try:
            for frame in self._grabbed(camera) if camera else self._played():
                if self.is_stopped:
                    break
                self._hand_over(frame)
                if self.on_capture and not frame.lost:
                    self.on_capture(frame)
        except Exception as error:
            self._error, self.trouble = error, str(error).removeprefix(f"{self.name}: ")
        finally:
            self.stop()
            if camera:
                camera.interrupt()

    def _hand_over(self, frame: Frame) -> None:
        """A frame takes the place of the one that waits. The notice of a lost connection is never passed over."""
        with self._arrival:
            if frame.lost:
                self._waiting = [*self._waiting[-1:], frame]
            else:
                self._waiting = [*(each for each in self._waiting if each.lost), frame]
            self._arrival.notify()

    def _played(self) -> Iterator[Frame]:
        start = None
        for frame in VideoFile(Path(str(self._source)), ahead=0):
            start = start or time.monotonic() - frame.time
            self._stopped.wait(start + frame.time - time.monotonic())
            yield _arrived(replace(frame, source=self.name), time.monotonic())
        self.trouble = "it has ended"

    def _grabbed(self, camera: Device | Stream) -> Iterator[Frame]:
        start, pause = 0.0, 0.0
        while not self._stopped.wait(pause):
            frame = None
            for header, image in camera.connection():
                if not frame:
                    log.info("%s: %s%s", self.name, "connected again, " * bool(start), _granted(header))
                    start, self.trouble, self.has_failed = start or header.captured, None, False
                frame = Frame(image, header.captured - start, header.number, self.name, aspect=header.aspect)
                frame = _arrived(frame, header.captured)
                yield frame
            if self.is_stopped:
                break
            if not start:
                self._fail_to_begin(camera.why_no_frames())
            elif camera.has_ended:
                self.trouble = "it has ended"
                break
            elif frame:
                self.trouble = "lost; trying again"
                log.warning("%s: %s", self.name, self.trouble)
                yield replace(frame, lost=True)
            pause = SHORTEST_PAUSE if frame else min(max(2 * pause, SHORTEST_PAUSE), LONGEST_PAUSE)

    def _fail_to_begin(self, cause: str) -> None:
        is_news, self.has_failed, self.trouble = not self.has_failed, True, cause
        if not self.is_patient():
            raise InputError(f"{self.name}: {cause}")
        if is_news:
            log.warning("%s: %s; trying again", self.name, cause)


def _arrived(frame: Frame, captured: float) -> Frame:
    return replace(frame, captured=captured, clock=datetime.now().astimezone())


def _granted(header: Header) -> str:
    codec = header.codec.to_bytes(4, "little").decode("ascii", "ignore")
    return f"{header.width}x{header.height} at {header.rate:g} fps {codec.strip(chr(0))}".strip()
