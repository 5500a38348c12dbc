"""A generated scene, for the demo and for warming up: a sign, a counter and a QR code before a drifting camera."""

from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIZE, RATE = (960, 540), 30
URL = "https://example.org/gate/12"


def sample_frames(count: int) -> Iterator[np.ndarray]:
    for index in range(count):
        if index % RATE == 0:
            scene = _scene(minutes=9 - index // RATE % 9)
        phase = index / RATE
        view = cv2.getRotationMatrix2D(
            (SIZE[0] / 2, SIZE[1] / 2), 4 * np.sin(1.3 * phase) - 2, 0.95 + 0.05 * np.sin(phase)
        )
        view[:, 2] += 25 * np.sin(1.7 * phase), 12 * np.sin(2.3 * phase)
        yield cv2.warpAffine(scene, view, SIZE, borderMode=cv2.BORDER_REFLECT)


def _scene(minutes: int) -> np.ndarray:
    wall = np.random.default_rng(0).normal((150, 160, 170), 6, (9, 16, 3)).astype(np.uint8)
    canvas = Image.fromarray(cv2.resize(wall, SIZE, interpolation=cv2.INTER_CUBIC))
    draw = ImageDraw.Draw(canvas)
    for box, ground, ink, text, size in (
        ((70, 80, 590, 220), "#ffd23f", "#16161a", "GATE 12", 96),
        ((70, 260, 590, 350), "#16213e", "#ffffff", f"Boarding in {minutes} min", 48),
        ((70, 390, 590, 460), "#f4f4f0", "#a4161a", "Keep your ticket ready", 36),
    ):
        draw.rounded_rectangle(box, 12, ground)
        draw.text(((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), text, ink, ImageFont.load_default(size), "mm")
    code = cv2.resize(cv2.QRCodeEncoder.create().encode(URL), None, fx=8, fy=8, interpolation=cv2.INTER_NEAREST)
    canvas.paste(Image.fromarray(code), (650, 150))
    return cv2.cvtColor(np.asarray(canvas), cv2.COLOR_RGB2BGR)
