"""Patches that look a little like text or codes and are neither: bars, grids, shapes and pictograms."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from vision_text.training.synthesis.fonts import pick_font
from vision_text.training.synthesis.paint import Patch, log_uniform, printed

PICTOGRAMS = list("←↑→↓⇐⇒➔➜➤☎✈★☺♥♦☀☂✂✉⚠♿☢♻■▲▶◆●")


def clutter_patch(rng: Generator) -> Patch:
    ink = np.zeros((int(log_uniform(rng, 20, 160)), int(log_uniform(rng, 30, 260))), np.uint8)
    ink = (_bars, _grid, _strokes, pictogram)[rng.integers(4)](ink, rng)
    return printed(np.pad(ink, 6), [], rng, on_panel=rng.random() < 0.5)


def _bars(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """A fence or a 1D barcode."""
    widths = np.resize(rng.integers(1, 5, rng.choice([2, 200])), 300) * rng.integers(1, 4)
    ink[:] = 255 * np.repeat(np.arange(300) % 2, widths)[: ink.shape[1]]
    return ink


def _grid(ink: np.ndarray, rng: Generator) -> np.ndarray:
    """Windows, bricks, holes or a chessboard."""
    pitch_x, pitch_y = rng.integers(5, 30, 2)
    y, x = np.indices(ink.shape)
    x = (x / pitch_x + (y // pitch_y) * rng.choice([0, 0, 0.5])) % 1 - 0.5
    y = y / pitch_y % 1 - 0.5
    extent = np.hypot(x, y) if rng.random() < 0.3 else np.maximum(abs(x) * rng.uniform(0.8, 1.6), abs(y))
    return (255 * (extent < rng.uniform(0.25, 0.45))).astype(np.uint8)


def _strokes(ink: np.ndarray, rng: Generator) -> np.ndarray:
    for _ in range(rng.integers(2, 9)):
        points = rng.integers(ink.shape[::-1], size=(rng.integers(2, 5), 2)).astype(np.int32)
        cv2.polylines(ink, [points], bool(rng.random() < 0.5), (255,), int(rng.integers(1, 5)), cv2.LINE_AA)
    return ink


def pictogram(ink: np.ndarray, rng: Generator) -> np.ndarray:
    size = min(len(ink), 60)
    canvas = Image.new("L", (size, size))
    sign = rng.choice(PICTOGRAMS)
    if font := pick_font(sign, size, rng):
        ImageDraw.Draw(canvas).text((size / 2, size / 2), sign, 255, font, "mm")
    return np.array(canvas)
