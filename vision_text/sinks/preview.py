"""The live preview: a page for a browser, or a window where OpenCV has one."""

import json
import os
import re
import secrets
import sys
import threading
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import cv2

from vision_text.core.drawing import annotated
from vision_text.core.frame import Frame
from vision_text.core.result import Result
from vision_text.core.text import printable
from vision_text.sinks.files import writing

LISTED = 200  # readings
WIDEST = 1280  # pixels of the streamed picture


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def has_window() -> bool:
    """Asked beforehand, since a GUI build without a display aborts the process."""
    return has_display() and not re.search(r"GUI:\s+NONE", cv2.getBuildInformation())


class Window:
    """For the main thread, which macOS insists on. Closing it, Q and Escape call `on_close`."""

    def __init__(self, on_close: Callable[[], None]) -> None:
        self._on_close = on_close
        cv2.namedWindow("vision-text", cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO)

    def write(self, result: Result) -> None:
        cv2.imshow("vision-text", result.draw())
        if cv2.waitKey(1) in (ord("q"), 27) or cv2.getWindowProperty("vision-text", cv2.WND_PROP_VISIBLE) == 0:
            self._on_close()

    def close(self) -> None:
        cv2.destroyAllWindows()


class PreviewPage:
    """Shows each captured frame with the newest result, so a slow reading never stalls the picture."""

    def __init__(self, host: str = "127.0.0.1", port: int = 0) -> None:
        self.token = secrets.token_urlsafe(18)
        self._news, self._closed = threading.Condition(), False
        self._frame: Frame | None = None
        self._result: Result | None = None
        self._recent: deque[tuple[float, float]] = deque(maxlen=30)  # the time and age of the last results
        self._readings: OrderedDict[tuple[str, str], dict[str, Any]] = OrderedDict()
        with writing(f"the preview on {host}:{port}"):
            self._server = ThreadingHTTPServer((host, port), type("Handler", (_Handler,), {"page": self}))
        self.url = f"http://{host}:{self._server.server_port}/{self.token}/"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def show(self, frame: Frame) -> None:
        with self._news:
            self._frame = frame
            self._news.notify_all()

    def write(self, result: Result) -> None:
        with self._news:
            self._result = result
            self._recent.append((result.frame.time, result.age or 0))
            for found in (found for found in reversed(result.detections) if found.text is not None):
                text = found.text or ""
                entry = {"kind": found.format or found.kind, "text": text, "label": printable(text)}
                self._readings.setdefault((found.kind, text), entry | {"time": result.frame.time})
            while len(self._readings) > LISTED:
                self._readings.popitem(last=False)
            self._news.notify_all()

    def state(self) -> dict[str, Any]:
        with self._news:
            if self._result is None:
                return {"readings": []}
            frame, elapsed = self._result.frame, self._recent[-1][0] - self._recent[0][0]
            in_view = {(found.kind, found.text) for found in self._result.detections}
            return {
                "source": frame.source,
                "size": frame.size,
                "frame": frame.index,
                "rate": (len(self._recent) - 1) / elapsed if elapsed > 0 else 0,
                "age": max(age for _, age in self._recent),
                "dropped": frame.dropped,
                "readings": [entry | {"inView": key in in_view} for key, entry in reversed(self._readings.items())],
            }

    def next_picture(self, after: Frame | None) -> tuple[Frame, bytes] | None:
        """Waits for a newer frame, and briefly for its own result. None once the preview is closed."""
        with self._news:
            self._news.wait_for(lambda: self._closed or self._frame is not after)
            if self._closed or (frame := self._frame) is None:
                return None
            self._news.wait_for(lambda: self._result is not None and self._result.frame.index >= frame.index, 0.025)
            detections = self._result.detections if self._result else []
        image, zoom = annotated(frame.image, detections), WIDEST / frame.size[0]
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) if zoom < 1 else image
        return frame, cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    def close(self) -> None:
        with self._news:
            self._closed = True
            self._news.notify_all()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    page: PreviewPage
    timeout = 10

    def do_GET(self) -> None:
        token, slash, name = self.path[1:].partition("/")
        with suppress(OSError):  # the browser went away
            if not (slash and secrets.compare_digest(token.encode(), self.page.token.encode())):
                self.send_error(404)
            elif name == "":
                self._start("text/html; charset=utf-8")
                self.wfile.write(files("vision_text.sinks").joinpath("preview.html").read_bytes())
            elif name == "state":
                self._start("application/json")
                self.wfile.write(json.dumps(self.page.state()).encode())
            elif name == "stream":
                self._stream()
            else:
                self.send_error(404)

    def _start(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Referrer-Policy", "no-referrer")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()

    def _stream(self) -> None:
        self._start("multipart/x-mixed-replace; boundary=frame")
        self.wfile.write(b"--frame\r\n")
        frame = None
        while picture := self.page.next_picture(frame):
            frame, jpeg = picture
            self.wfile.write(
                b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n--frame\r\n" % (len(jpeg), jpeg)
            )

    def log_message(self, *_: object) -> None:
        """Silent: the address holds the token."""
