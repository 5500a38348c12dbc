"""Patches with real barcodes and stacked codes."""

import cv2
import numpy as np
import zxingcpp
from numpy.random import Generator

from vision_text.core.geometry import quad_of_xyxy
from vision_text.training.labels import Label
from vision_text.training.synthesis.paint import Patch, blend, log_uniform, mottled, printed

KIND = "code-bars"
# For each format, its share and the digits of a payload.
FORMATS = {
    "EAN13": (0.3, (12,)),
    "EAN8": (0.05, (7,)),
    "Code128": (0.17, range(4, 24)),
    "Code39": (0.1, range(2, 10)),
    "Code93": (0.04, range(2, 12)),
    "ITF": (0.09, range(6, 18, 2)),
    "Codabar": (0.05, range(4, 12)),
    "DataBar": (0.05, (13,)),
    "PDF417": (0.15, range(10, 120)),
}
PITCH = 6  # pixels a module while drawing


def random_modules(name: str, rng: Generator) -> np.ndarray:
    """The rows of a code with a random payload. Ink is True."""
    payload = "".join(map(str, rng.integers(10, size=rng.choice(FORMATS[name][1]))))
    symbol = zxingcpp.create_barcode(
        f"A{payload}B" if name == "Codabar" else payload, getattr(zxingcpp.BarcodeFormat, name)
    )
    modules = np.array(zxingcpp.write_barcode_to_image(symbol, add_quiet_zones=False)) < 128
    columns = np.flatnonzero(modules[len(modules) // 2])
    return modules[slice(None) if name == "PDF417" else [len(modules) // 2], columns[0] : columns[-1] + 1]


def bars_patch(rng: Generator) -> Patch:
    name = rng.choice(list(FORMATS), p=[share for share, _ in FORMATS.values()])
    modules = random_modules(name, rng)
    rows, columns = len(modules) if name == "PDF417" else int(log_uniform(rng, 11, 90)), modules.shape[1]
    side, above = int(rng.integers(3, 11)), int(rng.integers(1, 5))
    ink = np.pad(np.broadcast_to(modules, (rows, columns)), ((above, 10), (side, side))) * np.uint8(255)
    ink = cv2.resize(ink, None, fx=PITCH, fy=PITCH, interpolation=cv2.INTER_NEAREST)
    digits, start = "".join(map(str, rng.integers(10, size=columns // 7))), (side * PITCH, (above + rows + 8) * PITCH)
    cv2.putText(ink, digits, start, cv2.FONT_HERSHEY_SIMPLEX, 2, (255,), 5)
    ink = _spoilt(ink, rng)
    module = min(log_uniform(rng, 1.7, 3.8), 380 * PITCH / max(ink.shape))
    ink = cv2.resize(ink, None, fx=module / PITCH, fy=module / PITCH, interpolation=cv2.INTER_AREA)
    label = Label(KIND, quad_of_xyxy(side, above, side + columns, above + rows) * module, modules=rows)
    if rng.random() < 0.08:
        return printed(ink, [label], rng, on_panel=True)
    paint = blend(mottled(ink.shape, np.full(3, rng.uniform(180, 255)), rng), (rng.uniform(0, 50),) * 3, ink)
    return Patch(paint, np.full_like(ink, 255), [label])


def _spoilt(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """With ink that has spread or run thin, creased, and out of focus."""
    ink = (cv2.dilate, cv2.erode)[rng.integers(2)](ink, np.ones((1, rng.integers(1, 4)), np.uint8))
    if rng.random() < 0.25:
        y, x = np.indices(ink.shape, np.float32)
        creases = cv2.resize(rng.normal(0, PITCH, (3, 5)).astype(np.float32), ink.shape[::-1], None, 0, 0, 2)
        ink = cv2.remap(ink, x + creases, y, cv2.INTER_LINEAR)
    return cv2.GaussianBlur(ink, (0, 0), PITCH * rng.uniform(0.2, 1.2)) if rng.random() < 0.25 else ink
