"""Patches with a seven-segment or dot-matrix display: glowing, or dim and behind glass that reflects."""

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.geometry import quad_of_xyxy
from vision_text.training.labels import Label
from vision_text.training.synthesis import phrases
from vision_text.training.synthesis.lettering import Inked, lettered
from vision_text.training.synthesis.paint import Patch, colour, log_uniform, mottled, pick

# The ends of each segment, in a digit that is one unit wide and two high.
SEGMENTS = {
    "a": (0, 0, 1, 0),
    "b": (1, 0, 1, 1),
    "c": (1, 1, 1, 2),
    "d": (0, 2, 1, 2),
    "e": (0, 1, 0, 2),
    "f": (0, 0, 0, 1),
    "g": (0, 1, 1, 1),
}
LIT = dict(zip("0123456789-", "abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg g".split(), strict=True))
VARIANTS = {"6": "cdefg", "7": "abcf", "9": "abcfg"}
READINGS = "#.# #.# ##.# ###.# #.## ##.## ##.## ###.## ###.## #.### ## ### #### ###### ####.# ##:## #:##".split()
ONES = 0.2  # a further share of the digits. A 1 leaves most of its cell blank, and the line must bridge that
FINE = 3  # segments are drawn this much larger, and shrunk


def display_patch(rng: Generator) -> Patch:
    height, kind = int(log_uniform(rng, 20, 52)), rng.random()
    reading = "".join("1" if sign == "#" and rng.random() < ONES else sign for sign in pick(READINGS, rng))
    text = pick(("", "", "-"), rng) + phrases.filled(reading, rng)
    text = text[:-2] + "00" if len(text) > 3 and text[-2:].isdigit() and rng.random() < 0.15 else text
    if kind < 0.2:
        line, unlit = _dotted(pick((text, phrases.phrase(8, rng)), rng), rng), None
    elif kind < 0.4 and (typed := lettered([text], height, rng, "segments", plain=True)):
        line, unlit = typed[0], None
    else:
        line, unlit = _segmented(text, height, rng)
    return _in_a_window(line, unlit, rng)


def _segmented(text: str, height: int, rng: Generator) -> tuple[Inked, np.ndarray]:
    """The lit segments, and all of them."""
    half = FINE * height / 2
    width, stroke = half * rng.uniform(0.7, 1.15), half * log_uniform(rng, 0.06, 0.17)
    pitch, gap = width + 2 * stroke + half * rng.uniform(0.2, 0.9), stroke * rng.uniform(0, 0.7)
    slant, point = pick((0, rng.uniform(0, 0.2)), rng), stroke * rng.uniform(0.9, 1.4)
    lit = LIT | {digit: VARIANTS[digit] for digit in VARIANTS if rng.random() < 0.2}
    planes, x = np.zeros((2, int(3 * half), int((len(text) + 2) * pitch)), np.uint8), pitch

    def draw(plane: np.ndarray, points: list[tuple[float, float]]) -> None:
        cv2.fillPoly(plane, [np.array([(u - slant * v, v + half / 2) for u, v in points], np.int32)], (255,))

    for sign in text:
        if sign in ".:":
            x += (sign == ":") * 2 * point
            u = x - (pitch - width) / 2
            for v in (2 * half + stroke - point,) if sign == "." else (0.55 * half, 1.45 * half):
                draw(planes[0], [(u + i * point, v + j * point) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
            x += (sign == ":") * 2 * point
            continue
        for name, (u0, v0, u1, v1) in SEGMENTS.items():
            start, end = complex(x + u0 * width, v0 * half), complex(x + u1 * width, v1 * half)
            way = (end - start) / abs(end - start)
            start, end, bevel = start + gap * way, end - gap * way, stroke * way
            corners = [start, start + bevel * (1 + 1j), end - bevel * (1 - 1j)]
            corners += [end, end - bevel * (1 + 1j), start + bevel * (1 - 1j)]
            for plane in planes if name in lit[sign] else planes[1:]:
                draw(plane, [(corner.real, corner.imag) for corner in corners])
        x += pitch
    left, top, columns, rows = cv2.boundingRect(planes[0])
    size = max(1, columns // FINE), rows // FINE
    on, off = (
        cv2.resize(plane[top : top + rows, left : left + columns], size, interpolation=cv2.INTER_AREA)
        for plane in planes
    )
    return Inked(text, on), off


def _dotted(text: str, rng: Generator) -> Inked:
    ((text, coarse),) = lettered([text], int(rng.integers(10, 15)), rng, pick(("any", "fixed"), rng), plain=True)
    pitch = int(rng.integers(3, 6))
    dot = np.pad(np.full((pitch - 1, pitch - 1), 255, np.uint8), (0, 1))
    return Inked(text, np.kron(coarse > 0.4 * coarse.max(), dot).astype(np.uint8))


def _in_a_window(line: Inked, unlit: np.ndarray | None, rng: Generator) -> Patch:
    height, width = line.mask.shape
    top, bottom = (int(height * log_uniform(rng, 0.1, 0.6)) + 1 for _ in range(2))
    left, right = int(height * rng.uniform(0.2, 2.8)), int(height * log_uniform(rng, 0.15, 1))
    ink = line.mask if unlit is None else np.maximum(line.mask, unlit * pick((0, 0, rng.uniform(0, 0.14)), rng))
    ink = np.pad(ink / np.float32(255), ((top, bottom), (left, right))).astype(np.float32)[..., None]
    if rng.random() < 0.3:  # the segments cast a shadow on what is behind them
        ink = np.maximum(ink, np.roll(ink, np.int32(rng.normal(0, height / 14, 2)), (0, 1)) * rng.uniform(0.1, 0.35))
    if rng.random() < 0.35:  # light-emitting
        glow = ink + rng.uniform(0, 0.6) * cv2.GaussianBlur(ink, (0, 0), height / 12)[..., None]
        hue = rng.permutation([255, *rng.uniform(0, 255, 2) * rng.random(2)])
        window = rng.uniform(0, 35) + glow * hue * rng.uniform(0.4, 1.1)
    else:  # liquid crystal
        light = log_uniform(rng, 22, 200) * rng.uniform(0.85, 1.1, 3) * _uneven(ink.shape, 0.2, rng)
        window = light * (1 - ink * rng.uniform(0.35, 0.9))
        for _ in range(rng.integers(3)):  # the edges of the panel, seen at an angle
            inset, thickness = rng.uniform(0, 0.7) * min(left, right), int(rng.integers(1, 2 + height // 14))
            window[:, int(pick((inset, -inset - thickness - 1), rng)) :][:, :thickness] *= rng.uniform(0.3, 0.8)
    if rng.random() < 0.65:
        contrast = np.abs(window - np.median(window, axis=(0, 1))).max()
        window = window + _reflection(ink.shape, rng) * min(contrast, 70) * rng.uniform(0.2, 1.8)
    rim, housing = int(height * rng.uniform(0.3, 0.9)), pick((colour(rng), np.full(3, rng.uniform(130, 220))), rng)
    paint = mottled((len(ink) + 2 * rim, ink.shape[1] + 2 * rim), housing, rng)
    paint[rim:-rim, rim:-rim] = window.clip(0, 255)
    bezel = (rng.uniform(0, 70),) * 3
    cv2.rectangle(paint, (rim, rim), (paint.shape[1] - rim, len(paint) - rim), bezel, int(rng.integers(1, 3)))
    quad = quad_of_xyxy(rim + left, rim + top, rim + left + width, rim + top + height)
    label = Label("text", quad, line.text, is_line=True, is_exact=True)
    return Patch(paint, np.full(paint.shape[:2], 255, np.uint8), [label])


def _uneven(shape: tuple[int, ...], spread: float, rng: Generator) -> np.ndarray:
    coarse = rng.normal(0, spread, (rng.integers(1, 4), rng.integers(2, 8)))
    return np.exp(cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC))[..., None]


def _reflection(shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    """Shapes of the surroundings, some sharp and some out of focus."""
    seen = np.zeros((*shape[:2], 3), np.float32)
    for _ in range(rng.integers(1, 6)):
        corners = rng.uniform(0, shape[1::-1]) + rng.normal(0, shape[0] * log_uniform(rng, 0.15, 1), (4, 2))
        cv2.fillConvexPoly(seen, cv2.convexHull(np.int32(corners)), (rng.random() * rng.uniform(0.5, 1, 3)).tolist())
    for _ in range(pick((0, 0, 3), rng)):  # scratches
        cv2.line(seen, *rng.uniform(0, shape[1::-1], (2, 2)).astype(int).tolist(), (rng.random(),) * 3)
    return cv2.GaussianBlur(seen, (0, 0), log_uniform(rng, 0.6, 6)) * _uneven(shape, 0.4, rng)
