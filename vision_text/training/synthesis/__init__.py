"""Synthetic scenes: patches of text, codes and clutter, laid over photographs and seen through a poor camera."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.crops import on_pixel_centres
from vision_text.core.geometry import quad_of_xyxy, transformed
from vision_text.training.labels import Label, Scene
from vision_text.training.synthesis.bars import bars_patch
from vision_text.training.synthesis.camera import photographed
from vision_text.training.synthesis.clutter import clutter_patch
from vision_text.training.synthesis.codes import code_patch
from vision_text.training.synthesis.paint import Patch, blend, colour, pick
from vision_text.training.synthesis.text import text_patch, word_patch

SIDE = 448
OBLIQUENESS = {"text": 1.0, "code": 1.6, "code-bars": 1.0}  # codes are still read from much further to the side
TRIES = 14  # patches drawn for a scene; those that find no room are left out


def synthetic_scenes(kind: str, count: int, seed: int, photos: Sequence[Scene], words: Sequence[Path]) -> list[Scene]:
    """Scenes that are mostly about `kind`, a key of OBLIQUENESS. Photographs without labels lend backgrounds."""
    backgrounds = [photo.pyramid.colour[0] for photo in photos if not photo.labels]
    makers: list[Callable[[Generator], Patch]] = [text_patch, code_patch, clutter_patch, partial(word_patch, words)]
    shares = np.array([0.58, 0.03, 0.22, 0.17] if kind == "text" else [0.25, 0.55, 0.2, 0]) * [1, 1, 1, bool(words)]
    if kind == "code-bars":
        makers, shares = [bars_patch, text_patch, code_patch], np.array([0.5, 0.45, 0.05])

    def draw(index: int) -> tuple[np.ndarray, list[Label]]:
        rng = np.random.default_rng([seed, index])
        image, taken = _background(backgrounds, rng), np.zeros((SIDE, SIDE), bool)
        labels = []
        for maker in rng.choice(len(makers), TRIES, p=shares / shares.sum()):
            if taken.mean() < 0.5:
                labels += _place(makers[maker](rng), image, taken, OBLIQUENESS[kind], rng)
        return photographed(image, rng), labels

    return [Scene(partial(draw, index)) for index in range(count)]


def _background(photos: Sequence[np.ndarray], rng: Generator) -> np.ndarray:
    plain = np.full((SIDE, SIDE, 3), colour(rng), np.uint8)
    if not photos or rng.random() < 0.15:
        return plain
    photo = pick(photos, rng)
    side = int(min(photo.shape[:2]) * rng.uniform(0.25, 1))
    top, left = (rng.integers(length - side + 1) for length in photo.shape[:2])
    crop = cv2.resize(photo[top : top + side, left : left + side], (SIDE, SIDE))
    strength = min(1.0, rng.uniform(0.2, 1.6))
    return cv2.addWeighted(crop, strength, plain, 1 - strength, 0)


def _place(patch: Patch, image: np.ndarray, taken: np.ndarray, obliqueness: float, rng: Generator) -> list[Label]:
    """Paint the patch, in perspective, on a free part of the image."""
    height, width = patch.alpha.shape
    outline = quad_of_xyxy(0, 0, width, height)
    homography = _perspective(width, height, obliqueness, rng)
    homography = _shift(-transformed(outline, homography).min(axis=0)) @ homography
    width, height = (int(side) + 1 for side in transformed(outline, homography).max(axis=0))
    if max(width, height) >= SIDE:
        return []
    for _ in range(12):
        left, top = int(rng.integers(SIDE - width)), int(rng.integers(SIDE - height))
        spot = np.s_[top : top + height, left : left + width]
        if not taken[spot].any():
            taken[spot] = True
            warp = on_pixel_centres(homography)
            alpha = cv2.warpPerspective(patch.alpha, warp, (width, height))
            paint = cv2.warpPerspective(patch.paint, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
            if patch.on_scene:
                # Ink that is printed straight onto the scene needs a calm, contrasting ground.
                ground = cv2.mean(image[spot])[:3]
                calm = cv2.GaussianBlur(cv2.dilate(alpha, np.ones((15, 15))), (0, 0), 4) * rng.uniform(0.3, 0.9)
                image[spot] = blend(image[spot], ground, calm)
                if abs(np.mean(ground) - np.mean(cv2.mean(paint, alpha)[:3])) < 45:
                    paint = cv2.add(paint, (100 if np.mean(ground) < 128 else -100,) * 3)
            image[spot] = blend(image[spot], paint, alpha)
            return [label.moved(_shift((left, top)) @ homography) for label in patch.labels]
    return []


def _shift(by: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.array([[1, 0, by[0]], [0, 1, by[1]], [0, 0, 1]], float)


def _perspective(width: int, height: int, obliqueness: float, rng: Generator) -> np.ndarray:
    """Mostly head-on; turning is left to the views that training takes of a scene."""
    strength = obliqueness * rng.choice([0.15, 0.5, 1.0])
    slant, rise, squeeze = (strength * rng.uniform(-1, 1, 3)) * (0.2, 0.35, 0.35)
    tilt = strength * rng.uniform(-0.35, 0.35, 2) / max(width, height)
    fit = min(1.0, 0.85 * SIDE / max(width, height))
    view = np.array([[fit * (1 - abs(squeeze)), slant * fit, 0], [rise * fit, fit, 0], [*tilt, 1]])
    return view @ _shift((-width / 2, -height / 2))
