"""Training crops for the line network, with the maps that it should give for them."""

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.geometry import axes, sides
from vision_text.locating.network import END_MARGIN, SHAPE_STRIDE, STRIP_SHARE, STRIP_STRIDE, UNIT_HEIGHT
from vision_text.training.labels import Label, Scene
from vision_text.training.synthesis.paint import log_uniform, pick
from vision_text.training.views import any_angle, recoloured, view

FOUND = (7.0, 28.0)  # heights that the network must find; others belong to another pyramid level
TOLERATED = (4.5, 40.0)  # heights at which a line is not yet a false positive
SUBPIXEL_BITS = 4


def example(scene: Scene, size: tuple[int, int], rng: Generator) -> tuple[np.ndarray, ...]:
    """An image, the strips and their weights, and the shapes and their weights."""
    lines = [label for label in scene.lines if label.kind == "text"]
    legible = [line for line in lines if not line.ignore]
    if legible and rng.random() < 0.8:
        lone = [line for line in legible if sides(line.quad)[0] < 1.3 * line.height]
        line = pick(lone if lone and max(size) <= 64 else legible, rng)  # small tiles are mostly for those
        shrink = max(line.height / log_uniform(rng, 7.5, 26), 0.7)
        centre = (
            line.quad[[0, 3]].mean(axis=0)
            + rng.random() * axes(line.quad)[0]
            + rng.uniform(-1, 1, 2) * max(8, min(size) / 2 - 20) * shrink
        )
    else:
        shrink = log_uniform(rng, 0.8, max(1.0, min(scene.pyramid.size) / 110))
        centre = rng.uniform(0.1, 0.9, 2) * scene.pyramid.size
    image, lines = view(scene, lines, centre, shrink, any_angle(rng), size)
    if rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.0))
    return recoloured(image, rng), *targets(lines, *size)


def targets(lines: list[Label], width: int, height: int) -> tuple[np.ndarray, ...]:
    strip, weight = np.zeros((height, width), np.uint8), np.ones((height, width), np.float32)
    owner = np.zeros((height, width), np.uint8)
    shapes = [np.zeros(6)]
    wanted = [line for line in lines if not line.ignore and FOUND[0] <= line.height <= FOUND[1]][:255]
    for line in lines:
        if line not in wanted and TOLERATED[0] < line.height < TOLERATED[1] * (1 + line.ignore):
            _fill(weight, _band(line, 1.2, -0.2), 0)
    for line in wanted:
        length = sides(line.quad)[0]
        x, y = axes(line.quad)[0] / max(length, 1e-6)
        # Short lines have few pixels, and would count for little without more weight.
        _fill(weight, _band(line, 1.3, -0.3), 2.5 if length < 2 * line.height else 1.5)
        shapes.append(np.array([np.log(line.height / UNIT_HEIGHT), x * x - y * y, 2 * x * y, x, y, 1]))
        _fill(owner, _band(line, 0.7, 0), len(shapes) - 1)
    for line in wanted:
        _fill(strip, _band(line, STRIP_SHARE, END_MARGIN), 255)

    def at_stride(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, None, fx=1 / STRIP_STRIDE, fy=1 / STRIP_STRIDE, interpolation=cv2.INTER_AREA)[None]

    centres = owner[SHAPE_STRIDE // 2 :: SHAPE_STRIDE, SHAPE_STRIDE // 2 :: SHAPE_STRIDE]
    shape = np.array(shapes, np.float32)[centres].transpose(2, 0, 1)
    return at_stride(strip) / np.float32(255), at_stride(weight), shape[:5], shape[5:]


def _band(line: Label, share: float, end_margin: float) -> np.ndarray:
    """The outline of the middle `share` of a line's height, less a margin at each end."""
    top_left, top_right, bottom_right, bottom_left = line.quad
    margin = min(0.25, end_margin * line.height / max(sides(line.quad)[0], 1e-6))
    along = np.linspace(margin, 1 - margin, 9 if line.bend else 2)[:, None]
    top, bottom = top_left + along * (top_right - top_left), bottom_left + along * (bottom_right - bottom_left)
    middle = top + (bottom - top) * (0.5 + 4 * line.bend * along * (1 - along))
    half = (bottom - top) * max(share / 2 - 0.5 / max(line.height, 1), 0.05)  # filling adds half a pixel
    return np.concatenate([middle - half, (middle + half)[::-1]])


def _fill(plane: np.ndarray, outline: np.ndarray, value: float) -> None:
    points = np.rint((outline - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(plane, [points], (value,), shift=SUBPIXEL_BITS)
