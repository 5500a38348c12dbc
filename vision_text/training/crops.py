"""Crops of single lines with their text, framed as loosely as the line stage frames them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.crops import cut, straightened
from vision_text.core.geometry import axes, quad_of_xyxy, sides
from vision_text.core.outlines import extent, widened
from vision_text.core.pyramid import Pyramid
from vision_text.reading.binarize import levelled
from vision_text.sources.images import load_image
from vision_text.training.labels import Label, Scene
from vision_text.training.synthesis.camera import photographed
from vision_text.training.synthesis.paint import log_uniform, pick

LABELLED_SHARE, TAUGHT_SHARE, EMPTY_SHARE = 0.22, 0.22, 0.02
END_MARGINS, SIDE_MARGINS = (0.2, 0.65), (0.05, 0.29)  # in heights
OVERRUN_SHARE = 0.45
LONGEST = 20  # heights
VIEWS = 4  # of each synthetic line, since drawing it takes longer than learning from it


class Crop(NamedTuple):
    image: np.ndarray
    text: str
    is_stacked: bool = False

    @property
    def aspect(self) -> float:
        return self.image.shape[1] / self.image.shape[0]


class Crops:
    """Draws labelled and taught lines of photographs, pieces of those without text, and fresh synthetic lines."""

    def __init__(
        self,
        photos: Sequence[Scene],
        words: dict[Path, str],
        taught: Sequence[tuple[Pyramid, Label]],
        scene: Callable[[Generator], Scene],
    ) -> None:
        labelled = [(photo.pyramid, label) for photo in photos for label in dict.fromkeys(photo.labels + photo.lines)]
        for path, text in words.items():
            pyramid = Pyramid(load_image(path))
            inset = 0.07 * pyramid.size[1]
            quad = quad_of_xyxy(inset, inset, *np.subtract(pyramid.size, inset))
            labelled.append((pyramid, Label("text", quad, text)))
        self._photographed = [
            (share, [(pyramid, label) for pyramid, label in lines if _is_spelt(label)])
            for share, lines in ((LABELLED_SHARE, labelled), (TAUGHT_SHARE, taught))
        ]
        self._backgrounds, self._scene = [photo.pyramid for photo in photos if not photo.labels], scene

    def __call__(self, count: int, rng: Generator) -> list[Crop]:
        pools = (lines for share, lines in self._photographed if lines for _ in range(int(share * count)))
        crops = [_varied(_framed(*pick(lines, rng), rng), rng) for lines in pools]
        crops += [self._scenery(rng) for _ in range(int(EMPTY_SHARE * count) * bool(self._backgrounds))]
        while len(crops) < count:
            scene = self._scene(rng)
            lines, is_alone = filter(_is_spelt, VIEWS * scene.labels), len(scene.labels) == 1
            crops += [_framed(scene.pyramid, _overrun(line, rng) if is_alone else line, rng) for line in lines]
        return crops[:count]

    def _scenery(self, rng: Generator) -> Crop:
        pyramid, size = pick(self._backgrounds, rng), (int(log_uniform(rng, 24, 150)), 24)
        corner = rng.uniform(0, 0.8, 2) * pyramid.size
        return Crop(
            cut(pyramid, quad_of_xyxy(*corner, *corner + np.multiply(size, log_uniform(rng, 0.5, 3))), size), ""
        )


def _varied(crop: Crop, rng: Generator) -> Crop:
    """A photographed line comes many times over, so its strokes and its camera change."""
    image, is_large = crop.image, len(crop.image) > 26
    if is_large and rng.random() < 0.3:
        image = pick((cv2.erode, cv2.dilate), rng)(image, np.ones(rng.integers(1, 3, 2), np.uint8))
    image = cv2.LUT(image, np.uint8(255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.6, 1.6)))
    return crop._replace(image=photographed(image, rng) if is_large and rng.random() < 0.4 else image)


def _is_spelt(label: Label) -> bool:
    """The labels of whole lines are often in capitals, whatever the print."""
    is_usable = label.kind == "text" and bool(label.text) and not label.ignore and (label.is_exact or not label.is_line)
    return is_usable and label.height > 7 and label.length < LONGEST * label.height


def _overrun(label: Label, rng: Generator) -> Label:
    """The line stage may run on to the end of a plate or a display, and nothing must be read into the blank."""
    if label.curve is not None or rng.random() > OVERRUN_SHARE:
        return label
    before, after = rng.uniform(-1, (2.2, 1.2)).clip(0) * label.height / label.length
    shifts = np.outer((-before, after, after, -before), axes(label.quad)[0])
    return replace(label, quad=label.quad + shifts.astype(np.float32))


def _framed(pyramid: Pyramid, label: Label, rng: Generator) -> Crop:
    """The line with uneven margins, and a little slanted and tilted."""
    height = label.height
    loose = widened(label.outline, height * rng.uniform(*END_MARGINS), height * rng.uniform(*SIDE_MARGINS))
    loose += height * np.float32(rng.normal(0, 0.04, 2) + rng.normal(0, 0.035, loose.shape))
    loose[: len(loose) // 2] += axes(label.quad)[0] * (rng.normal(0, 0.08) * height / sides(label.quad)[0])
    length, thickness = extent(loose)
    rows = int(np.clip(log_uniform(rng, 16, 60), 10, max(10, 1.2 * thickness)))
    image = straightened(pyramid, loose, (max(8, int(rows * length / thickness * log_uniform(rng, 0.75, 1.4))), rows))
    view = pick((cv2.bitwise_not, levelled, None), rng)
    seen = view(image) if view else None
    return Crop(image if seen is None else seen, label.text or "", label.is_stacked)
