"""Patches with real 2D codes: printed, dotted, rounded, inverted, and with a logo."""

import cv2
import numpy as np
import zxingcpp
from numpy.random import Generator

from vision_text.core.geometry import quad_of_xyxy
from vision_text.training.labels import Label
from vision_text.training.synthesis.paint import Patch, blend, colour, log_uniform, mottled, printed

FORMATS = {"QRCode": 0.55, "DataMatrix": 0.33, "Aztec": 0.06, "MicroQRCode": 0.03, "RMQRCode": 0.03}
PITCH = 8  # pixels a module while drawing


def code_patch(rng: Generator) -> Patch:
    name = rng.choice(list(FORMATS), p=list(FORMATS.values()))
    length = int(log_uniform(rng, 3, {"QRCode": 300, "MicroQRCode": 12}.get(name, 60)))
    payload = "".join(map(chr, rng.integers(48, 123, length)))
    symbol = zxingcpp.create_barcode(payload, getattr(zxingcpp.BarcodeFormat, name))
    modules = np.array(zxingcpp.write_barcode_to_image(symbol, add_quiet_zones=False)) < 128
    quiet = int(rng.integers(1, 5))
    ink = _inked(np.pad(modules, quiet), rng)
    module = min(log_uniform(rng, 2, 7), 380 * PITCH / max(ink.shape))
    ink = cv2.resize(ink, None, fx=module / PITCH, fy=module / PITCH, interpolation=cv2.INTER_AREA)
    rows, columns = modules.shape
    label = Label("code", quad_of_xyxy(quiet, quiet, quiet + columns, quiet + rows) * module, modules=rows)
    if rng.random() < 0.35:
        return printed(ink, [label], rng, on_panel=True)
    paper, dark = rng.uniform(130, 255), rng.uniform(0, 90)
    paint = blend(mottled(ink.shape, np.full(3, paper), rng), (dark,) * 3, ink)
    if rng.random() < 0.1:
        cv2.circle(paint, (ink.shape[1] // 2, ink.shape[0] // 2), len(ink) // 10, colour(rng).tolist(), -1)
    return Patch(paint, np.full_like(ink, 255), [label])


def _inked(modules: np.ndarray, rng: Generator) -> np.ndarray:
    stamp, style = np.full((PITCH, PITCH), 255, np.uint8), rng.random()
    if style < 0.15:  # dot-marked
        y, x = np.indices(stamp.shape) - (PITCH - 1) / 2
        stamp[np.hypot(x, y) > PITCH * rng.uniform(0.3, 0.52)] = 0
    ink = np.kron(modules, stamp).astype(np.uint8)
    if style > 0.6:  # rounded, with ink that has spread or run thin
        ink = cv2.threshold(cv2.GaussianBlur(ink, (0, 0), 1.5), rng.uniform(60, 195), 255, cv2.THRESH_BINARY)[1]
    return ink
