"""Views of a scene, as a pyramid level might show it: scaled, turned and recoloured."""

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.training.labels import Label, Scene


def view(
    scene: Scene, labels: list[Label], centre: np.ndarray, shrink: float, angle: float, size: tuple[int, int]
) -> tuple[np.ndarray, list[Label]]:
    """The part of a scene around `centre`, and the labels in its pixels. `angle` is in degrees."""
    homography = np.vstack(
        [cv2.getRotationMatrix2D((float(centre[0]), float(centre[1])), angle, 1 / shrink), [0, 0, 1]]
    )
    homography[:2, 2] += np.divide(size, 2) - centre
    level = scene.pyramid.level_for(shrink * 1.3)
    linear = homography[:2, :2] * scene.pyramid.scale(level)
    on_pixel_centres = np.column_stack([linear, homography[:2, 2] + linear @ (0.5, 0.5) - 0.5])
    source = scene.pyramid.colour[level]
    # Both kinds of border occur: a frame's edge is replicated, and a turned photograph has plain corners.
    border = cv2.BORDER_REPLICATE if abs(angle) < 10 else cv2.BORDER_CONSTANT
    image = cv2.warpAffine(source, on_pixel_centres, size, borderMode=border, borderValue=source[0, 0].tolist())
    reach = shrink * np.hypot(*size) / 2
    near = [label for label in labels if cv2.pointPolygonTest(label.quad, centre.tolist(), True) > -reach]
    return image, [label.moved(homography) for label in near]


def any_angle(rng: Generator) -> float:
    """Most text is nearly level; the rest is on its side, upside down or at any angle."""
    kind = rng.random()
    return rng.uniform(-180, 180) if kind < 0.28 else rng.normal(0, 3) + (90 * rng.integers(1, 4) if kind < 0.38 else 0)


def recoloured(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Other hues, contrast and polarity."""
    saturation = 0 if rng.random() < 0.1 else rng.uniform(0.6, 1.3)
    mix = np.eye(3)[rng.permutation(3) if rng.random() < 0.4 else np.arange(3)]
    if saturation or image.std() > 12:  # grey must not erase text that differs in colour alone
        mix = saturation * mix + (1 - saturation) * np.array([0.114, 0.587, 0.299])
    gain = rng.uniform(0.45, 1.25) * (-1 if rng.random() < 0.25 else 1)
    offset = 128 - gain * 128 + rng.uniform(-1, 1) * (15 + 100 * max(0, 1 - abs(gain)))
    return cv2.transform(image, np.column_stack([gain * mix, offset + rng.normal(0, 5, 3)]))
