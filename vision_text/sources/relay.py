"""A program that reads one network stream with OpenCV, and passes its newest frame to standard output.

FFmpeg's messages can hold the address with its password, and can be silenced only for a whole process: hence this
one. For the same reason the address comes on standard input. Each line there asks for one connection.
"""

import json
import os
import struct
import sys
import time
from collections.abc import Iterator
from threading import Condition, Thread
from typing import IO, NamedTuple

import cv2
import numpy as np

TIMEOUT_MS = 5000
LONGEST_BACKLOG = 1.0  # seconds
BUSY = 0.4  # of a core for each thread; a decoder that lags and works less than that is waiting for the network
HEADER = struct.Struct("<IIQdddI?")


class Header(NamedTuple):
    """It comes before each frame. One without a size says that the connection has ended."""

    width: int = 0
    height: int = 0
    number: int = 0  # counts the frames that were passed over too
    captured: float = 0.0  # by `time.monotonic`, which all processes share
    rate: float = 0.0
    aspect: float = 1.0
    codec: int = 0
    is_file: bool = False


def described(capture: cv2.VideoCapture, image: np.ndarray, number: int) -> Header:
    aspect = max(capture.get(cv2.CAP_PROP_SAR_NUM), 0) / max(capture.get(cv2.CAP_PROP_SAR_DEN), 1) or 1.0
    rate, codec = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF
    return Header(image.shape[1], image.shape[0], number, time.monotonic(), rate, aspect, codec)


class Pace:
    """Watches whether the decoder keeps up with the stream's own clock."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._best: tuple[float, float, float] | None = None  # the lag, clock and work when the lag was least

    def is_too_slow(self, position: float, clock: float, work: float) -> bool:
        """All in seconds: the frame's place in the stream, the time, and the processor time used so far."""
        if self._best is None or clock - position <= self._best[0] + LONGEST_BACKLOG / 10:
            self._best = min(clock - position, self._best[0] if self._best else np.inf), clock, work
        lag, then, worked = self._best
        if clock - position < lag + LONGEST_BACKLOG:
            return False
        self._best = None
        return work - worked > BUSY * self._threads * (clock - then)


class Relay:
    def __init__(self, output: IO[bytes]) -> None:
        self._output, self._news = output, Condition()
        self._waiting: tuple[Header, np.ndarray] | None = None
        self._threads, self._number = 1, 0  # each further thread delays every frame by one more
        Thread(target=self._send, daemon=True).start()

    def connect(self, url: str) -> None:
        for message in self._decoded(url):
            with self._news:
                self._news.wait_for(lambda: message[0].width or not self._waiting)  # noqa: B023
                self._waiting = message
                self._news.notify_all()

    def _decoded(self, url: str) -> Iterator[tuple[Header, np.ndarray]]:
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [*timeouts, cv2.CAP_PROP_N_THREADS, self._threads])
        pace, is_file = Pace(self._threads), capture.get(cv2.CAP_PROP_FRAME_COUNT) > 0
        while (image := capture.read()[1]) is not None:
            yield described(capture, image, self._number), image
            self._number += 1
            is_slow = pace.is_too_slow(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, time.monotonic(), time.process_time())
            if is_slow and not is_file and self._threads < (os.cpu_count() or 1):
                self._threads *= 2
                capture.release()
                yield from self._decoded(url)
                return
        capture.release()
        yield Header(is_file=is_file), np.empty(0, np.uint8)

    def _send(self) -> None:
        try:
            while True:
                with self._news:
                    header, image = self._news.wait_for(lambda: self._waiting)  # type: ignore[misc]
                    self._waiting = None
                    self._news.notify_all()
                self._output.writelines([HEADER.pack(*header), image.data])
                self._output.flush()
        finally:
            os._exit(0)  # nobody is listening any more


if __name__ == "__main__":
    relay = Relay(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # OpenCV prints some of its messages there
    for line in sys.stdin:
        relay.connect(json.loads(line))
