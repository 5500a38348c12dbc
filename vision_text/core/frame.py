"""One picture on its way into the pipeline."""

from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np

from vision_text.core.errors import InputError

MOST_PIXELS = 300_000_000
LONGEST_SIDE = 32_000  # OpenCV's warps address pixels with 16 bits


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright, contiguous, 8-bit BGR image, with its place in its source. Stages never write to it."""

    image: np.ndarray
    time: float = 0.0
    index: int = 0
    source: str | None = None
    still: bool = False  # a picture on its own: no tracks reach or leave it
    last: bool = False  # its source has no more
    captured: float | None = None  # live: when it arrived, by `time.monotonic`
    dropped: int = 0  # live: how many frames were passed over before it
    lost: bool = False  # live: no new picture, but the last one again, to say that the connection broke after it
    timed: bool = True  # False where `time` is only when it was handed in, which must not sway the results
    clock: datetime | None = None  # live: when it arrived, in local time
    aspect: float = 1.0  # of one pixel, which is wider than it is high in anamorphic video

    def __post_init__(self) -> None:
        # A kernel would be compiled again for a read-only or a strided array.
        object.__setattr__(self, "image", np.require(self.image, requirements=["C", "A", "W"]))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MOST_PIXELS or max(width, height) > LONGEST_SIDE:
        limit = f"{MOST_PIXELS // 10**6} megapixels and {LONGEST_SIDE} pixels a side"
        raise InputError(f"{name}: {width} x {height} pixels is over the limit of {limit}")


def as_bgr(image: np.ndarray, copy: bool = False) -> np.ndarray:
    """A grey, BGR or BGRA array of any depth as a frame's image. With `copy`, it outlives the caller's buffer."""
    if not isinstance(image, np.ndarray):
        hint = " (did the camera give no frame?)" if image is None else ""
        raise InputError(f"a frame must be a NumPy array, not {type(image).__name__}{hint}")
    channels = 1 if image.ndim == 2 else image.shape[2] if image.ndim == 3 else 0
    if channels not in (1, 3, 4) or not image.size or image.dtype.kind not in "buif":
        raise InputError(f"a frame must be a grey, BGR or BGRA array, not {image.dtype} of the shape {image.shape}")
    check_size("the frame", image.shape[1], image.shape[0])
    if channels == 3 and image.dtype == np.uint8:
        return image.copy(order="C") if copy else np.ascontiguousarray(image)
    if channels == 4:
        return _flattened(_eight_bit(image[..., :3]), _eight_bit(image[..., 3]))
    return cv2.cvtColor(_eight_bit(image), cv2.COLOR_GRAY2BGR) if channels == 1 else _eight_bit(image)


def _eight_bit(image: np.ndarray) -> np.ndarray:
    """Deeper data is scaled by its own brightest value, since 10 and 12 bits come in 16 as well."""
    if image.dtype == np.uint8:
        return np.ascontiguousarray(image)
    values = np.nan_to_num(image.astype(np.float32, order="C"), copy=False, posinf=0, neginf=0).clip(0)
    return np.rint(values * (255 / (values.max() or 1))).astype(np.uint8)


def _flattened(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Light content goes on black and dark content on white."""
    if not alpha.any() or alpha.min() == 255:  # screen grabbers leave the fourth channel at zero
        return colour
    ground = np.full_like(colour, 0 if np.mean(cv2.mean(colour, alpha)[:3]) > 140 else 255)
    weight = alpha.astype(np.float32) / 255
    return cv2.blendLinear(colour, ground, weight, 1 - weight)
