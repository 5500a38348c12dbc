"""Runs the glance network: a very small recogniser for plain Latin print."""

import string

import cv2
import numpy as np

FORMAT = {"format": "vision-text glance", "version": "1"}
OTHER = "\ufffd"  # stands for any run of characters that the alphabet lacks
ALPHABET = ["", OTHER, " ", *string.digits, *string.ascii_letters, *string.punctuation]
HEIGHT, STEP = 24, 4  # pixels of an input, and of its width for each output
STRETCH = 1.1  # gives narrow letters enough outputs


def plane(crop: np.ndarray, width: int) -> np.ndarray:
    """The network's input for a line's crop: its most contrasted colour, with a mean of 0 and a deviation of 1."""
    small = cv2.resize(crop, (width, HEIGHT), interpolation=cv2.INTER_AREA)
    means, deviations = cv2.meanStdDev(small)
    best = deviations.argmax()
    return (small[..., best] - np.float32(means[best])) / np.float32(deviations[best] + 2)
