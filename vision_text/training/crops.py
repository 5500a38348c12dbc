"""Crops of single lines with their text, framed as loosely as the line stage frames them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.crops import cut, straightened
from vision_text.core.geometry import quad_of_xyxy
from vision_text.core.outlines import extent, widened
from vision_text.core.pyramid import Pyramid
from vision_text.reading.binarize import levelled
from vision_text.sources.images import load_image
from vision_text.training.labels import Label, Scene
from vision_text.training.synthesis.camera import photographed
from vision_text.training.synthesis.paint import log_uniform, pick

PHOTO_SHARE, EMPTY_SHARE = 0.27, 0.03
END_MARGINS, SIDE_MARGINS = (0.15, 0.6), (0.04, 0.3)  # in heights
LONGEST = 14  # heights
VIEWS = 4  # of each synthetic line, since drawing it takes longer than learning from it


class Crop(NamedTuple):
    image: np.ndarray
    text: str
    is_stacked: bool = False

    @property
    def aspect(self) -> float:
        return self.image.shape[1] / self.image.shape[0]


class Crops:
    """Draws photographed words and lines, pieces of photographs without text, and lines of fresh synthetic scenes."""

    def __init__(self, photos: Sequence[Scene], words: dict[Path, str], scene: Callable[[Generator], Scene]) -> None:
        self._photographed = [
            (photo.pyramid, label) for photo in photos for label in dict.fromkeys([*photo.labels, *photo.lines])
        ]
        for path, text in words.items():
            pyramid = Pyramid(load_image(path))
            inset = 0.07 * pyramid.size[1]
            quad = quad_of_xyxy(inset, inset, *np.subtract(pyramid.size, inset))
            self._photographed.append((pyramid, Label("text", quad, text)))
        self._photographed = [(pyramid, label) for pyramid, label in self._photographed if _is_spelt(label)]
        self._backgrounds, self._scene = [photo.pyramid for photo in photos if not photo.labels], scene

    def __call__(self, count: int, rng: Generator) -> list[Crop]:
        crops = [self._photograph(rng) for _ in range(int(PHOTO_SHARE * count) * bool(self._photographed))]
        crops += [self._scenery(rng) for _ in range(int(EMPTY_SHARE * count) * bool(self._backgrounds))]
        while len(crops) < count:
            scene = self._scene(rng)
            crops += [_framed(scene.pyramid, label, rng) for label in VIEWS * scene.labels if _is_spelt(label)]
        return crops[:count]

    def _photograph(self, rng: Generator) -> Crop:
        crop = _framed(*pick(self._photographed, rng), rng)
        return crop._replace(image=photographed(crop.image, rng)) if len(crop.image) > 26 > 52 * rng.random() else crop

    def _scenery(self, rng: Generator) -> Crop:
        pyramid, size = pick(self._backgrounds, rng), (int(log_uniform(rng, 24, 150)), 24)
        corner = rng.uniform(0, 0.8, 2) * pyramid.size
        return Crop(
            cut(pyramid, quad_of_xyxy(*corner, *corner + np.multiply(size, log_uniform(rng, 0.5, 3))), size), ""
        )


def _is_spelt(label: Label) -> bool:
    """The labels of whole lines are often in capitals, whatever the print."""
    is_usable = label.kind == "text" and bool(label.text) and not label.ignore and (label.is_exact or not label.is_line)
    return is_usable and label.height > 7 and label.length < LONGEST * label.height


def _framed(pyramid: Pyramid, label: Label, rng: Generator) -> Crop:
    """The line with uneven margins, and a little slanted and tilted."""
    height = label.height
    loose = widened(label.outline, height * rng.uniform(*END_MARGINS), height * rng.uniform(*SIDE_MARGINS))
    loose += height * np.float32(rng.normal(0, 0.04, 2) + rng.normal(0, 0.035, loose.shape))
    length, thickness = extent(loose)
    rows = int(np.clip(log_uniform(rng, 16, 60), 10, max(10, 1.2 * thickness)))
    image = straightened(pyramid, loose, (max(8, int(rows * length / thickness * log_uniform(rng, 0.75, 1.2))), rows))
    view = pick((cv2.bitwise_not, levelled, None), rng)
    seen = view(image) if view else None
    return Crop(image if seen is None else seen, label.text or "", label.is_stacked)
