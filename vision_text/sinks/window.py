"""The live preview in windows, where OpenCV has them."""

import os
import re
import sys
from collections.abc import Callable, Sequence

import cv2

from vision_text.core.result import Result


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def has_window() -> bool:
    """Asked beforehand, since a GUI build without a display aborts the process."""
    return has_display() and not re.search(r"GUI:\s+NONE", cv2.getBuildInformation())


class Windows:
    """One for each source, on the main thread, which macOS insists on. Closing one, Q and Escape call `on_close`."""

    def __init__(self, sources: Sequence[str], on_close: Callable[[], None]) -> None:
        self._on_close = on_close
        self._titles = {name: f"vision-text: {name}" if len(sources) > 1 else "vision-text" for name in sources}
        for title in self._titles.values():
            cv2.namedWindow(title, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO)

    def write(self, result: Result) -> None:
        title = self._titles[str(result.frame.source)]
        cv2.imshow(title, result.draw())
        if cv2.waitKey(1) in (ord("q"), 27) or cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) == 0:
            self._on_close()

    def close(self) -> None:
        cv2.destroyAllWindows()
