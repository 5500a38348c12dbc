"""The live preview as a page for a browser.

The page asks for the state and for each picture anew. A browser keeps only six connections to a server, so none may
stay open for long, and a request that fails is simply made again.
"""

import json
import secrets
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from time import monotonic, sleep, time
from typing import Any, Protocol

import cv2

from vision_text.core.drawing import annotated
from vision_text.core.frame import Frame
from vision_text.core.result import Result, Row
from vision_text.core.text import printable
from vision_text.fields.patterns import Field
from vision_text.sinks.files import writing
from vision_text.sinks.history import History

WIDEST = 1280  # pixels of the picture that is sent
STALLED = 2.0  # seconds without a frame, or three frames' time if that is longer
LONGEST_WAIT = 0.2  # seconds for which a request waits for a new picture
FAREWELL = 1.2  # seconds in which every open page asks once more, even from a tab in the background
PAGE_FILES = {"": ("html", "text/html"), "style": ("css", "text/css"), "script": ("js", "text/javascript")}


class Source(Protocol):
    name: str
    trouble: str | None
    on_capture: Callable[[Frame], None] | None


@dataclass
class View:
    """One camera: its newest frame, and its newest result, which may be of an earlier frame."""

    source: Source
    frame: Frame | None = None
    interval: float = 0.0  # between the last two frames
    result: Result | None = None
    recent: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=30))  # results' times and ages
    jpeg: tuple[tuple[Frame, Result | None], bytes] | None = None  # all pages share one encoding
    last_row: tuple[float, list[str | None]] | None = None  # when it came, in seconds since 1970, and its values

    def trouble(self) -> str | None:
        if self.source.trouble or not self.frame or not self.result:
            return self.source.trouble or f"{'reading' if self.frame else 'waiting for'} the first frame"
        patience = max(STALLED, 3 * min(self.interval, 2 * STALLED))
        if (quiet := monotonic() - (self.frame.captured or 0)) > patience:
            return f"no frames have come for {quiet:.0f} s"
        if (busy := monotonic() - self.recent[-1][0]) > patience:
            return f"no frame has been read for {busy:.0f} s"
        return None

    def state(self) -> dict[str, Any]:
        elapsed = self.recent[-1][0] - self.recent[0][0] if self.recent else 0
        return {
            "source": self.source.name,
            "label": printable(self.source.name),
            "trouble": self.trouble(),
            "size": self.frame and self.frame.size,
            "rate": (len(self.recent) - 1) / elapsed if elapsed > 0 else 0,
            "age": max((age for _, age in self.recent), default=0),
            "dropped": self.result.frame.dropped if self.result else 0,
            "values": [_cells(row) for row in (self.result and self.result.rows_in_view) or ()],
            "last_row": self.last_row,
        }


def _cells(row: Row) -> list[str | None]:
    """As text, since JavaScript would round a long number."""
    return [None if value is None else printable(str(value)) for value in row.values()]


class PreviewPage:
    """Shows each captured frame with the newest result, so a slow reading never stalls the picture."""

    def __init__(
        self,
        sources: Sequence[Source],
        host: str = "127.0.0.1",
        port: int = 0,
        fields: Mapping[str, Field] | None = None,
    ) -> None:
        self._fields = [{"name": name, "at": each.at} for name, each in (fields or {}).items()]
        self.token = secrets.token_urlsafe(18)
        self._news, self._history = threading.Condition(), History()
        self._views = {source.name: View(source) for source in sources}
        self.picture_names = [f"picture{number}" for number in range(len(sources))]
        self._stopped: str | None = None  # why
        self._last_asked: float | None = None
        with writing(f"the preview on {host}:{port}"):
            self._server = _Server((host, port), type("Handler", (_Handler,), {"page": self}))
        self.url = f"http://{host}:{self._server.server_port}/{self.token}/"
        for source in sources:
            source.on_capture = self._show
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def _show(self, frame: Frame) -> None:
        with self._news:
            view = self._views[str(frame.source)]
            view.interval, view.frame = frame.time - view.frame.time if view.frame else 0, frame
            self._news.notify_all()

    def write(self, result: Result) -> None:
        with self._news:
            view = self._views[str(result.frame.source)]
            view.result = result
            view.recent.append((monotonic(), result.age or 0))
            view.last_row = (time(), _cells(result.rows[-1])) if result.rows else view.last_row
            self._history.add(result)
            self._news.notify_all()

    def state(self) -> dict[str, Any]:
        with self._news:
            self._last_asked, cameras = monotonic(), [view.state() for view in self._views.values()]
            seeing = {camera["source"] for camera in cameras if not camera["trouble"] and not self._stopped}
            rows = [vars(row) for row in self._history.rows(seeing)]
            listed = {"rows": rows, "forgotten": self._history.forgotten}
            return {"cameras": cameras, "fields": self._fields, **listed, "stopped": self._stopped}

    def picture(self, camera: int, shown: str | None) -> tuple[str, bytes] | None:
        """A name and a JPEG, unless nothing newer than the one `shown` comes soon. It waits briefly for its result."""
        view = list(self._views.values())[camera]

        def name() -> str | None:
            return f"{view.frame.index}-{view.result and view.result.frame.index}" if view.frame else None

        with self._news:
            if not self._news.wait_for(lambda: name() not in (shown, None), LONGEST_WAIT) or not (frame := view.frame):
                return None
            self._news.wait_for(lambda: view.result and view.result.frame.index >= frame.index, 0.025)
            result, kept = view.result, view.jpeg
        if not kept or kept[0] != (frame, result):
            image, zoom = annotated(frame.image, result.detections if result else []), WIDEST / frame.size[0]
            image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) if zoom < 1 else image
            view.jpeg = kept = (frame, result), cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
        return f"{frame.index}-{result and result.frame.index}", kept[1]

    def __enter__(self) -> "PreviewPage":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        """Open pages are told why it stops."""
        troubles = [f"{name}: {view.source.trouble}" for name, view in self._views.items() if view.source.trouble]
        ended = "; ".join(troubles) if len(troubles) == len(self._views) else "the command was ended"
        self._stopped = printable(str(error or ended))
        if self._last_asked and monotonic() - self._last_asked < 2 * FAREWELL:
            sleep(FAREWELL)
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # or the browser has only gone away
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    page: PreviewPage
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 10, True

    def do_GET(self) -> None:
        path, _, shown = self.path[1:].partition("?shown=")
        token, slash, name = path.partition("/")
        if not (slash and secrets.compare_digest(token.encode(), self.page.token.encode())):
            self.send_error(404)
        elif name in PAGE_FILES:
            suffix, content_type = PAGE_FILES[name]
            self._send(f"{content_type}; charset=utf-8", (files(__package__) / f"preview.{suffix}").read_bytes())
        elif name == "state":
            self._send("application/json", json.dumps(self.page.state()).encode())
        elif name in self.page.picture_names:
            tag, jpeg = self.page.picture(self.page.picture_names.index(name), shown) or (shown, b"")
            self._send("image/jpeg", jpeg, tag if jpeg else "")
        else:
            self.send_error(404)

    def _send(self, content_type: str, body: bytes, picture: str = "") -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", "default-src 'self'; img-src blob: data:")
        self.send_header("Referrer-Policy", "no-referrer")
        self.send_header("X-Content-Type-Options", "nosniff")
        if picture:
            self.send_header("X-Picture", picture)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Silent: the address holds the token."""
