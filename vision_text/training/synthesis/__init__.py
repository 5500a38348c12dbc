"""Synthetic scenes: patches of text, codes and clutter, laid over photographs and seen through a poor camera."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.crops import on_pixel_centres, straightened
from vision_text.core.geometry import quad_of_xyxy, transformed
from vision_text.core.pyramid import Pyramid
from vision_text.training.labels import Label, Scene
from vision_text.training.synthesis.bars import bars_patch
from vision_text.training.synthesis.camera import compressed, photographed
from vision_text.training.synthesis.clutter import clutter_patch
from vision_text.training.synthesis.codes import code_patch
from vision_text.training.synthesis.displays import display_patch
from vision_text.training.synthesis.paint import Patch, blend, colour, pick
from vision_text.training.synthesis.quotes import Quotes
from vision_text.training.synthesis.text import accented_patch, prose_patch, text_patch, word_patch

SIDE = 448
TRIES = 14  # patches drawn for a scene; those that find no room are left out
FAINTEST, LEAST_LIKENESS = 1.2, 0.6  # of a legible line's detail: in grey levels, and as a correlation with the drawing


class Mix(NamedTuple):
    """What the scenes for one kind of model are made of."""

    patches: dict[Callable[[Generator], Patch], float]  # with their shares
    words: float = 0.0  # the share of photographed words
    obliqueness: float = 1.0
    clean: float = 0.0  # the share of scenes that are rendered, as pages and screens are, and not photographed


MIXES = {
    "text": Mix({text_patch: 0.68, code_patch: 0.03, clutter_patch: 0.19}, words=0.1, clean=0.2),
    "code": Mix({text_patch: 0.25, code_patch: 0.55, clutter_patch: 0.2}, obliqueness=1.6),  # read from aside
    "code-bars": Mix({bars_patch: 0.5, text_patch: 0.45, code_patch: 0.05}),
}


def synthetic_scenes(kind: str, count: int, seed: int, photos: Sequence[Scene], words: Sequence[Path]) -> list[Scene]:
    """`kind` is a key of MIXES. Photographs without labels lend their backgrounds."""
    backgrounds, mix = _backgrounds(photos), MIXES[kind]
    makers = [*mix.patches, partial(word_patch, words)]
    shares = np.array([*mix.patches.values(), mix.words * bool(words)])

    def draw(index: int) -> tuple[np.ndarray, list[Label]]:
        rng = np.random.default_rng([seed, index])
        is_clean = rng.random() < mix.clean
        image, taken = _background([] if is_clean else backgrounds, (SIDE, SIDE), rng), np.zeros((SIDE, SIDE), bool)
        labels = []
        for maker in rng.choice(len(makers), TRIES, p=shares / shares.sum()):
            if taken.mean() < 0.5:
                labels += _place(makers[maker](rng), image, taken, 0 if is_clean else mix.obliqueness, rng)
        return _captured(image, labels, is_clean, rng)

    return [Scene(partial(draw, index)) for index in range(count)]


def close_ups(photos: Sequence[Scene], clean: float = MIXES["text"].clean) -> Callable[[Generator], Scene]:
    """Makes scenes of one patch of text each, head-on, which is the quickest way to many lines."""
    backgrounds, quotes = _backgrounds(photos), Quotes(photos)
    makers = {
        text_patch: 0.47,
        display_patch: 0.18,
        quotes.sign: 0.09,
        quotes.receipt: 0.09,
        prose_patch: 0.08,
        accented_patch: 0.09,
    }

    def draw(rng: Generator) -> tuple[np.ndarray, list[Label]]:
        patch = [*makers][rng.choice(len(makers), p=[*makers.values()])](rng) or text_patch(rng)
        is_clean = rng.random() < clean
        ground = _background([] if is_clean else backgrounds, patch.alpha.shape[::-1], rng)
        return _captured(_laid_over(ground, patch, rng), patch.labels, is_clean, rng)

    return lambda rng: Scene(partial(draw, rng))


def _backgrounds(photos: Sequence[Scene]) -> list[np.ndarray]:
    return [photo.pyramid.colour[0] for photo in photos if not photo.labels]


def _captured(image: np.ndarray, labels: list[Label], is_clean: bool, rng: Generator) -> tuple[np.ndarray, list[Label]]:
    seen = compressed(image, rng.integers(60, 101)) if is_clean else photographed(image, rng)
    return seen, [
        label if is_clean or _survives(label, image, seen) else replace(label, ignore=True) for label in labels
    ]


def _survives(label: Label, drawn: np.ndarray, seen: np.ndarray) -> bool:
    """Whether the strokes of a line can still be made out after the camera."""
    if label.kind != "text":
        return True
    size = max(8, int(20 * label.length / label.height)), 20
    crops = (np.float32(straightened(Pyramid(image), label.outline, size)) for image in (drawn, seen))
    before, after = ((crop - cv2.blur(crop, (5, 5))).ravel() for crop in crops)
    return bool(
        after.std() > FAINTEST and before @ after > LEAST_LIKENESS * np.linalg.norm(before) * np.linalg.norm(after)
    )


def _background(photos: Sequence[np.ndarray], size: tuple[int, ...], rng: Generator) -> np.ndarray:
    plain = np.full((*size[::-1], 3), colour(rng), np.uint8)
    if not photos or rng.random() < 0.15:
        return plain
    photo = pick(photos, rng)
    side = int(min(photo.shape[:2]) * rng.uniform(0.25, 1))
    top, left = (rng.integers(length - side + 1) for length in photo.shape[:2])
    crop = cv2.resize(photo[top : top + side, left : left + side], size)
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
            image[spot] = _laid_over(image[spot], replace(patch, paint=paint, alpha=alpha), rng)
            return [label.moved(_shift((left, top)) @ homography) for label in patch.labels]
    return []


def _laid_over(under: np.ndarray, patch: Patch, rng: Generator) -> np.ndarray:
    paint, alpha = patch.paint, patch.alpha
    if patch.on_scene:  # ink that is printed straight onto the scene needs a calm, contrasting ground
        ground = cv2.mean(under)[:3]
        calm = cv2.GaussianBlur(cv2.dilate(alpha, np.ones((15, 15))), (0, 0), 4) * rng.uniform(0.3, 0.9)
        under = blend(under, ground, calm)
        if abs(np.mean(ground) - np.mean(cv2.mean(paint, alpha)[:3])) < 45:
            paint = cv2.add(paint, (100 if np.mean(ground) < 128 else -100,) * 3)
    return blend(under, paint, alpha)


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
