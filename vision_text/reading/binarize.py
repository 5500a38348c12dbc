"""Crops as readers ask for them (Renold 4.2). Binary ones are black on white."""

import cv2
import numpy as np

from vision_text.core.errors import UsageError
from vision_text.core.otsu import otsu

STYLES = ("colour", "grey", "otsu", "niblack", "sauvola")
WINDOW = 0.75  # of the crop's height
NIBLACK_K, SAUVOLA_K, SAUVOLA_RANGE = -0.2, 0.3, 128
THICKEST = 0.4  # a stroke, as a share of the crop's height
DIM = 16  # grey levels: the root mean square of the ink below which a crop is levelled
ALWAYS_INK, NEVER_INK = 40, 185  # hard limits, which keep Niblack from amplifying noise in flat areas


def styled(crop: np.ndarray, style: str, is_text: bool = True) -> np.ndarray:
    """A BGR or grey crop in one of the STYLES. Text is also stretched in contrast and made dark on light."""
    if style == "colour":
        return crop if crop.ndim == 3 else cv2.cvtColor(crop, cv2.COLOR_GRAY2BGR)
    grey = crop if crop.ndim == 2 else strongest_grey(crop)
    if is_text:
        grey = dark_on_light(stretched(grey))
    return grey if style == "grey" else binarized(grey, style)


def strongest_grey(crop: np.ndarray) -> np.ndarray:
    """Luminance, unless one colour channel has much more contrast, as with red on an equally bright green."""
    grey, spreads = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), cv2.meanStdDev(crop)[1]
    return (
        cv2.extractChannel(crop, int(spreads.argmax())) if spreads.max() > 2 * cv2.meanStdDev(grey)[1][0, 0] else grey
    )


def levelled(crop: np.ndarray) -> np.ndarray | None:
    """The BGR crop of a dim or unevenly lit line, divided by its ground and stretched. None for any other line."""
    grey, brush = strongest_grey(crop), np.ones((int(THICKEST * len(crop)) | 1,) * 2, np.uint8)
    grounds = [(plane, cv2.morphologyEx(plane, cv2.MORPH_CLOSE, brush)) for plane in (grey, 255 - grey)]
    plane, ground = min(grounds, key=lambda pair: cv2.norm(*pair, cv2.NORM_L1))  # strokes cover less than their gaps
    if cv2.norm(plane, ground) / np.sqrt(grey.size) > max(DIM, cv2.meanStdDev(ground)[1].item()):
        return None
    ink = cv2.divide(ground - plane, cv2.add(ground, 4), dtype=cv2.CV_32F)
    darkest = max(np.partition(ink.ravel(), -ink.size // 40)[-ink.size // 40], 0.02)
    return cv2.cvtColor(255 - cv2.convertScaleAbs(ink, alpha=255 / darkest), cv2.COLOR_GRAY2BGR)


def stretched(grey: np.ndarray) -> np.ndarray:
    return cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX)


def dark_on_light(grey: np.ndarray) -> np.ndarray:
    """The thesis takes the larger class for the ground. Bold text fools that, so the crop's rim votes too."""
    dark = grey < grey.mean()
    rim = max(1, len(grey) // 12)
    return 255 - grey if dark.mean() + dark[:rim].mean() + dark[-rim:].mean() > 1.5 else grey


def binarized(grey: np.ndarray, method: str) -> np.ndarray:
    if method == "otsu":
        return otsu(grey)
    window = (int(WINDOW * len(grey)) | 1,) * 2
    mean = cv2.boxFilter(grey, cv2.CV_32F, window)
    deviation = np.sqrt(np.maximum(cv2.sqrBoxFilter(grey, cv2.CV_32F, window) - mean * mean, 0))
    if method == "niblack":
        threshold = np.clip(mean + NIBLACK_K * deviation, ALWAYS_INK, NEVER_INK)
    elif method == "sauvola":
        threshold = mean * (1 - SAUVOLA_K * (1 - deviation / SAUVOLA_RANGE))
    else:
        raise UsageError(f"{method!r} is not one of {', '.join(STYLES)}")
    return (grey > threshold).astype(np.uint8) * 255
