"""Colours, and the patches that scenes are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.training.labels import Label

T = TypeVar("T")

LUMA = np.array([0.114, 0.587, 0.299])


@dataclass
class Patch:
    paint: np.ndarray  # BGR
    alpha: np.ndarray  # 0 to 255
    labels: list[Label]
    on_scene: bool = False  # it has no ground of its own


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(items: Sequence[T], rng: Generator) -> T:
    return items[int(rng.integers(len(items)))]


def colour(rng: Generator) -> np.ndarray:
    """Often near black or white, as print is."""
    vivid, grey = rng.uniform(0, 255, 3), 255 * rng.beta(0.5, 0.5)
    return grey + (vivid - grey) * rng.choice([0.1, 0.4, 1.0])


def ink_on(ground: np.ndarray, rng: Generator) -> np.ndarray:
    """A colour that can be told from the ground: by its brightness or, now and then, by its hue alone."""
    by_hue = rng.random() < 0.07
    for _ in range(50):
        ink = rng.uniform(0, 255, 3) if by_hue else colour(rng)
        brighter = abs((ink - ground) @ LUMA)
        if (brighter < 20 and np.ptp(ink - ground) > 120) if by_hue else brighter > rng.uniform(25, 110):
            return ink
    return (ground + 128) % 256


def mottled(shape: tuple[int, ...], base: np.ndarray, rng: Generator) -> np.ndarray:
    """A surface of about one colour."""
    grain = (int(log_uniform(rng, 2, shape[0] + 2)), int(log_uniform(rng, 2, shape[1] + 2)), 1)
    coarse = np.clip(base + rng.normal(0, rng.choice([1, 4, 14]), grain), 0, 255).astype(np.uint8)
    return cv2.resize(coarse, shape[1::-1])


def blend(under: np.ndarray, over: Any, alpha: np.ndarray) -> np.ndarray:
    weight = alpha.astype(np.float32) / 255
    over = over if np.ndim(over) == 3 else np.full(under.shape, over, np.uint8)
    return cv2.blendLinear(under, over, 1 - weight, weight)


def printed(ink: np.ndarray, labels: list[Label], rng: Generator, on_panel: bool) -> Patch:
    """A patch from a mask of ink, with or without a panel behind it."""
    ground = colour(rng)
    paint = mottled(ink.shape, ink_on(ground, rng), rng)
    if rng.random() < 0.2:  # an outline, a shadow or an embossed edge
        shift = np.array([[1, 0, rng.uniform(-2, 2)], [0, 1, rng.uniform(-2, 2)]])
        edge = cv2.warpAffine(cv2.dilate(ink, np.ones((rng.choice([1, 3]),) * 2)), shift, ink.shape[::-1])
        paint, ink = blend(np.full_like(paint, colour(rng)), paint, ink), np.maximum(ink, edge)
    if not on_panel:
        return Patch(paint, ink, labels, on_scene=True)
    panel = mottled(ink.shape, ground, rng)
    if rng.random() < 0.35:
        cv2.rectangle(
            panel, (1, 1), (ink.shape[1] - 2, ink.shape[0] - 2), colour(rng).tolist(), int(rng.integers(1, 4))
        )
    return Patch(blend(panel, paint, ink), np.full_like(ink, 255), labels)


def embossed(ink: np.ndarray, labels: list[Label], height: float, rng: Generator) -> Patch:
    """Letters of this height that are raised or sunk, and show mostly by the light on their edges."""
    relief, angle = cv2.GaussianBlur(ink / np.float32(255), (0, 0), height / 28), rng.uniform(0, 2 * np.pi)
    down, across = np.gradient(relief)
    slope = np.cos(angle) * across + np.sin(angle) * down
    shading = rng.uniform(35, 110) * slope / max(abs(slope).max(), 1e-6) + rng.normal(0, 18) * relief
    paint = mottled(ink.shape, 50 + 0.6 * colour(rng), rng) + shading[..., None]
    return Patch(paint.clip(0, 255).astype(np.uint8), np.full_like(ink, 255), labels)
