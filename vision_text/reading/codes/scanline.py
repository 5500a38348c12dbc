import numpy as np

FORMAT = {"format": "vision-text scanline", "version": "1"}
STEP = 4
PITCHES = (2.4, 3.9)


def standardised(lines: np.ndarray) -> np.ndarray:
    """The network's input: rows of grey values, each with a mean of 0 and a deviation of 1 in its middle."""
    middle = lines[:, lines.shape[1] // 5 : -lines.shape[1] // 5]
    return np.clip((lines - middle.mean(1, keepdims=True)) / (middle.std(1, keepdims=True) + 1), -5, 5)
