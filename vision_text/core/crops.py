"""Cuts quads out of a frame."""

import cv2
import numpy as np

from vision_text.core.geometry import area, quad_of_xyxy, sides
from vision_text.core.pyramid import Pyramid

LARGE_LEVEL = 4_000_000  # pixels


def crop_to_frame(quad: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The homography from a crop of this width and height to its quad."""
    return cv2.getPerspectiveTransform(quad_of_xyxy(0, 0, *size), quad.astype(np.float32))


def pixel_size(quad: np.ndarray, zoom: float, least: int, most: int) -> tuple[int, int]:
    """The width and height for a crop of the quad."""
    width, height = (min(max(int(side * zoom), least), most) for side in sides(quad))
    return width, height


def on_pixel_centres(homography: np.ndarray) -> np.ndarray:
    """A homography between continuous coordinates, for OpenCV's, which count pixels."""
    return (
        np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ homography @ np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    )


def cut(
    pyramid: Pyramid,
    quad: np.ndarray,
    size: tuple[int, int],
    grey: bool = False,
    smooth: bool = False,
    shrink: float = 0,
) -> np.ndarray:
    """The quad's content, upright, from the smallest level that has the detail. `smooth` enlarges bicubically.

    `shrink` says how much detail may go, for a crop that needs it along one axis only.
    """
    level = pyramid.level_for((shrink or np.sqrt(area(quad) / (size[0] * size[1]))) * 1.1)
    # OpenCV counts pixels, so its coordinates are a half less than ours.
    corners = quad_of_xyxy(-0.5, -0.5, size[0] - 0.5, size[1] - 0.5)
    homography = cv2.getPerspectiveTransform(corners, quad / np.float32(pyramid.scale(level)) - np.float32(0.5))
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if smooth else cv2.INTER_LINEAR)
    # Turning a large level grey would cost more than warping its colours.
    is_grey = grey and pyramid.colour[level].size < 3 * LARGE_LEVEL
    image = (pyramid.grey if is_grey else pyramid.colour)[level]
    crop = cv2.warpPerspective(image, homography, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return crop if grey == is_grey else cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)
