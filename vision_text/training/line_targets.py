"""Training crops for the line network, with the maps that it should give for them."""

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.crops import bordered
from vision_text.core.geometry import axes, sides, xyxy_of
from vision_text.core.outlines import resampled, segments, widened
from vision_text.locating.text.network import END_MARGIN, SHAPE_STRIDE, STRIP_SHARE, STRIP_STRIDE, UNIT_HEIGHT
from vision_text.training.labels import Label, Scene
from vision_text.training.synthesis.paint import log_uniform, pick
from vision_text.training.views import any_angle, recoloured, view

FOUND = (7.0, 28.0)  # heights that the network must find; others belong to another pyramid level
TOLERATED = (4.5, 40.0)  # heights at which a line is not yet a false positive
SHORTEST = 0.9  # heights; a thin character gets a strip as if it were this wide
CUT_SHARE = 0.15  # of the crops, in which the picture ends at the line
MINIATURE_SHARE = 0.25  # of the other crops, which show a whole picture as the pyramid's top does
SUBPIXEL_BITS = 4


def example(scene: Scene, size: tuple[int, int], rng: Generator) -> tuple[np.ndarray, ...]:
    """An image, the strips and their weights, and the shapes and their weights."""
    lines = [label for label in scene.lines if label.kind == "text"]
    legible = [line for line in lines if not line.ignore]
    if is_aimed := bool(legible) and rng.random() < 0.8:
        line = pick(legible, rng)
        lines.sort(key=lambda other: other is not line)
        shrink = max(line.height / log_uniform(rng, 7.5, 26), 0.7)
        centre = line.point_at(rng.beta(0.6, 0.6)) + rng.uniform(-1, 1, 2) * max(8, min(size) / 2 - 20) * shrink
    elif rng.random() < MINIATURE_SHARE:
        return _miniature(scene, lines, size, rng)
    else:
        shrink = log_uniform(rng, 0.8, max(1.0, min(scene.pyramid.size) / 110))
        centre = rng.uniform(0.1, 0.9, 2) * scene.pyramid.size
    is_cut = is_aimed and rng.random() < CUT_SHARE
    image, lines = view(scene, lines, centre, shrink, 0 if is_cut else any_angle(rng), size)
    if rng.random() < 0.12:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.0))
    inside = np.ones(size[::-1], np.uint8)
    if is_cut and lines:
        room = lines[0].height * rng.uniform(-0.04, 0.2, 4) + 1000 * (rng.random(4) < pick((0, 0.6), rng))
        image = _cut_at(xyxy_of(lines[0].quad) + room * (-1, -1, 1, 1), image, inside)
    return recoloured(image, rng) if rng.random() < 0.85 else image, *targets(lines, inside)


def _miniature(scene: Scene, lines: list[Label], size: tuple[int, int], rng: Generator) -> tuple[np.ndarray, ...]:
    """A picture that is as small as a character is not one."""
    shrink, inside = max(scene.pyramid.size) / log_uniform(rng, 12, 80), np.ones(size[::-1], np.uint8)
    image, lines = view(scene, lines, np.divide(scene.pyramid.size, 2), shrink, 0, size)
    xyxy = (np.tile(size, 2) + np.tile(scene.pyramid.size, 2) / shrink * (-1, -1, 1, 1)) / 2
    return recoloured(_cut_at(xyxy, image, inside), rng), *targets(lines, inside)


def _cut_at(xyxy: np.ndarray, image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """As if the picture ended at this box. `inside` is cleared beyond it."""
    height, width = inside.shape
    left, top, right, bottom = np.int64(np.rint(xyxy)).clip(0, (width, height) * 2)
    if min(right - left, bottom - top) < 4:
        return image
    inside[:] = np.pad(inside[top:bottom, left:right], ((top, height - bottom), (left, width - right)))
    return bordered(image[top:bottom, left:right], top, height - bottom, left, width - right)


def targets(lines: list[Label], inside: np.ndarray) -> tuple[np.ndarray, ...]:
    strip, owner, weight = np.zeros_like(inside), np.zeros_like(inside), np.ones(inside.shape, np.float32)
    shapes = [np.zeros(6)]
    wanted = [line for line in lines if not line.ignore and FOUND[0] <= line.height <= FOUND[1]]
    for line in wanted:  # what lies just beyond a line's ends decides whether a sign is read
        _fill(weight, _band(line, 1.3, -0.6), 2)
    for line in lines:
        if line not in wanted and TOLERATED[0] < line.height < TOLERATED[1] * (1 + line.ignore):
            _fill(weight, _band(line, 1.2, -0.2), 0)
    for line in wanted:
        # Short lines have few pixels, and would count for little without more weight.
        _fill(weight, _band(line, 1.3, END_MARGIN), 3 if line.length < 2 * line.height else 1.5)
        _fill(strip, _band(line, STRIP_SHARE, END_MARGIN), 255)
        for piece in segments(_band(line, 0.7, 0))[: 256 - len(shapes)]:
            x, y = axes(piece)[0] / max(sides(piece)[0], 1e-6)
            shapes.append(np.array([np.log(line.height / UNIT_HEIGHT), x * x - y * y, 2 * x * y, x, y, 1]))
            _fill(owner, piece, len(shapes) - 1)

    def at_stride(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, None, fx=1 / STRIP_STRIDE, fy=1 / STRIP_STRIDE, interpolation=cv2.INTER_AREA)[None]

    centres = (owner * inside)[SHAPE_STRIDE // 2 :: SHAPE_STRIDE, SHAPE_STRIDE // 2 :: SHAPE_STRIDE]
    shape = np.array(shapes, np.float32)[centres].transpose(2, 0, 1)
    return at_stride(strip * inside) / np.float32(255), at_stride(weight), shape[:5], shape[5:]


def _band(line: Label, share: float, end_margin: float) -> np.ndarray:
    """The outline of the middle `share` of a line's height, less a margin in heights at each end."""
    outline = line.quad if line.curve is None else resampled(line.curve, 7)
    along = max(0, SHORTEST * line.height - line.length) / 2 - end_margin * line.height
    return widened(outline, along, (share - 1) * line.height / 2 - 0.5)  # filling adds half a pixel


def _fill(plane: np.ndarray, outline: np.ndarray, value: float) -> None:
    points = np.rint((outline - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(plane, [points], (value,), shift=SUBPIXEL_BITS)
