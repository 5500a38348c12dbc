import os
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from typer import Exit

from vision_text.cli.readers import reader_states
from vision_text.core.text import printable

Finding = tuple[str, str]  # "ok", "note" or "fault", and what was found, with its fix
ESSENTIAL_READERS = ("rapidocr", "zxing")


def doctor() -> None:
    """Check OpenCV, the readers, the kernel cache and the cameras, and print the fix for each fault."""
    verdicts = []
    for check in (_opencv, _readers, _kernel_cache, _cameras):
        for verdict, finding in check():
            verdicts.append(verdict)
            print(printable(f"{verdict:<7}{finding}"))
        if "fault" in verdicts and "cv2" not in sys.modules:
            break
    raise Exit("fault" in verdicts)


def _opencv() -> Iterator[Finding]:
    wheels = sorted(set(metadata.packages_distributions().get("cv2", ())))
    fix = f"pip uninstall -y {' '.join(wheels)} && " * bool(wheels) + "pip install opencv-python-headless"
    if len(wheels) > 1:
        yield "fault", f"the OpenCV wheels {' and '.join(wheels)} overwrite each other; keep one, for example: {fix}"
    try:
        import cv2
    except ImportError as error:
        yield "fault", f"OpenCV does not import ({error}): {fix}"
    else:
        from vision_text.sinks.window import has_window

        yield "ok", f"OpenCV {cv2.__version__}; the preview is {'a window' if has_window() else 'a browser page'}"


def _readers() -> Iterator[Finding]:
    for name, _, fault in reader_states():
        yield ("ok", f"reader {name}") if not fault else ("fault" if name in ESSENTIAL_READERS else "note", fault)


def _kernel_cache() -> Iterator[Finding]:
    from vision_text.core.kernels import cache_folder

    if folder := cache_folder():
        yield "ok", f"compiled kernels are kept in {folder}"
    else:
        yield "fault", "no folder can keep the compiled kernels, so every start is slow: set NUMBA_CACHE_DIR to one"


def _cameras() -> Iterator[Finding]:
    import cv2

    working = 0
    for camera in sorted(map(str, Path("/dev").glob("video*"))) if sys.platform == "linux" else range(3):
        if isinstance(camera, str) and not os.access(camera, os.R_OK | os.W_OK):
            yield "fault", f"camera {camera} is not permitted: sudo usermod -aG video $USER, then log in again"
            continue
        capture = cv2.VideoCapture(camera)
        opened, image = capture.isOpened(), capture.read()[1]
        capture.release()
        if image is not None:
            working += 1
            yield "ok", f"camera {camera} gives {image.shape[1]}x{image.shape[0]}"
        elif opened:
            yield "note", f"camera {camera} gives no frames: close what uses it; a ribbon camera needs Picamera2"
    if not working:
        yield "note", "no camera works here: plug one in, or give --camera a URL or a file"
