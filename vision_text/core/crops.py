"""Cuts quads out of a frame."""

import cv2
import numpy as np

from vision_text.core.geometry import area, quad_of_xyxy, sides, xyxy_of
from vision_text.core.outlines import extent, rails, resampled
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


def bilinear(quad: np.ndarray, across: np.ndarray, down: np.ndarray) -> list[np.ndarray]:
    """The x and y at shares of a quad's sides. Unlike a homography, it lets no error in one side stretch an end."""
    rims = ((a + across * (b - a), d + across * (c - d)) for a, b, c, d in quad.T)
    return [top + down * (bottom - top) for top, bottom in rims]


def rows_of(
    pyramid: Pyramid, quad: np.ndarray, across: np.ndarray, down: np.ndarray, shrink: float, interpolation: int
) -> np.ndarray:
    """A grey row for each share `down` a quad, with a sample at each share `across` it."""
    level = pyramid.level_for(shrink)
    x, y = bilinear(quad / np.float32(pyramid.scale(level)) - 0.5, across, down[:, None])
    return cv2.remap(pyramid.grey[level], x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)


def straightened(pyramid: Pyramid, outline: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The line in an outline, upright and straight. Beyond the frame it has the colour of its ground."""
    length, height = extent(outline)
    level = pyramid.level_for(np.sqrt(length * height / (size[0] * size[1])) * 1.1)
    image, points = pyramid.colour[level], outline / np.float32(pyramid.scale(level))
    smoothing = cv2.INTER_CUBIC if size[1] > 1.5 * height else cv2.INTER_LINEAR
    left, top, right, bottom = (np.floor(xyxy_of(points)) + np.array([-1, -1, 2, 2])).astype(int).tolist()
    if min(left, top) < 0 or right > image.shape[1] or bottom > len(image):
        image, points = (
            window(image, range(left, right), range(top, bottom)),
            points - np.array((left, top), np.float32),
        )
    if len(outline) == 4:
        corners = quad_of_xyxy(-0.5, -0.5, size[0] - 0.5, size[1] - 0.5)
        homography = cv2.getPerspectiveTransform(corners, points - np.float32(0.5))
        return cv2.warpPerspective(
            image, homography, size, None, cv2.WARP_INVERSE_MAP | smoothing, cv2.BORDER_REPLICATE
        )
    upper, lower = rails(resampled(points - np.float32(0.5), size[0]))
    sources = upper + (lower - upper) * ((np.arange(size[1], dtype=np.float32) + 0.5) / size[1])[:, None, None]
    return cv2.remap(image, sources, None, smoothing, borderMode=cv2.BORDER_REPLICATE)


def window(image: np.ndarray, xs: range, ys: range) -> np.ndarray:
    """A part of an image, which may reach beyond its edges."""
    height, width = image.shape[:2]
    # Where it lies wholly outside, the nearest pixels give its colour.
    top, left = min(max(ys.start, 0), height - 1), min(max(xs.start, 0), width - 1)
    inside = image[top : max(ys.stop, top + 1), left : max(xs.stop, left + 1)]
    beyond = [max(0, each) for each in (-ys.start, ys.stop - height, -xs.start, xs.stop - width)]
    whole = bordered(inside, *beyond) if any(beyond) else inside
    return whole[max(0, ys.start - top) :, max(0, xs.start - left) :][: len(ys), : len(xs)]


def bordered(image: np.ndarray, top: int, bottom: int, left: int, right: int) -> np.ndarray:
    """With margins in the commonest colour of its rim. Repeating the edge would draw out the letters that touch it."""
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    ground = np.partition(rim, len(rim) // 2, axis=0)[len(rim) // 2].tolist()
    return cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=ground)
