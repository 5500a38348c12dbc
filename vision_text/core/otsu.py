"""Otsu's threshold, with his measure of how well it parts a picture."""

import cv2
import numpy as np


def otsu(grey: np.ndarray) -> np.ndarray:
    """White where the picture is light, and black elsewhere."""
    return cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]


def separability(grey: np.ndarray, light: np.ndarray) -> float:
    """The share of the variance that lies between the light pixels and the others."""
    (mean, deviation), share = (each.item() for each in cv2.meanStdDev(grey)), cv2.countNonZero(light) / grey.size
    return share * (cv2.mean(grey, light)[0] - mean) ** 2 / max((1 - share) * deviation**2, 1e-6)
