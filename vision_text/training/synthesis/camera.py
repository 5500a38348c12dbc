"""What light, optics, sensor and codec do to a scene."""

import cv2
import numpy as np
from numpy.random import Generator


def photographed(image: np.ndarray, rng: Generator) -> np.ndarray:
    size, grid = image.shape[1::-1], rng.integers(2, 9)
    light = cv2.resize(rng.normal(1, rng.uniform(0, 0.25), (grid, grid)).astype(np.float32), size)
    seen = image * light[..., None]
    if rng.random() < 0.25:  # glare
        spots = np.clip(rng.normal(-1, 1, (7, 7)), 0, 1.3).astype(np.float32)
        seen += 110 * cv2.resize(spots, size, interpolation=cv2.INTER_CUBIC)[..., None]
    if rng.random() < 0.2:  # motion
        streak = np.zeros((7, 7), np.float32)
        x, y = (int(step) for step in rng.integers(-3, 4, 2))
        cv2.line(streak, (3 - x, 3 - y), (3 + x, 3 + y), (1,))
        seen = cv2.filter2D(seen, -1, streak / streak.sum())
    seen = cv2.GaussianBlur(seen, (0, 0), 0.3 + rng.exponential(0.4))
    seen += rng.standard_normal((*light.shape, 1), np.float32) * np.float32(rng.exponential(3))
    return compressed(seen.clip(0, 255).astype(np.uint8), rng.integers(25, 96))


def compressed(image: np.ndarray, quality: int | np.integer) -> np.ndarray:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
