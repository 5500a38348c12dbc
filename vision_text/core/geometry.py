"""Quads: float32 arrays of four (x, y) corners, clockwise from the top left of the content.

Coordinates are continuous: pixel (0, 0) covers the square from (0, 0) to (1, 1).
"""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from vision_text.core.errors import UsageError


def checked_rectangle(given: Sequence[Any], what: str) -> tuple[int, int, int, int]:
    """A user's x, y, width and height."""
    try:
        x, y, width, height = map(int, given.split(",") if isinstance(given, str) else given)
        if min(x, y) >= 0 and min(width, height) > 0:
            return x, y, width, height
    except (TypeError, ValueError):
        pass
    raise UsageError(f"{what} must be x,y,width,height in whole pixels")


def quad_of_xyxy(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def xyxy_of(quads: np.ndarray) -> np.ndarray:
    """The bounding box of a quad, or of each in a stack."""
    if quads.shape == (4, 2):  # NumPy is slow on arrays this small
        xs, ys = quads.T.tolist()
        return np.array((min(xs), min(ys), max(xs), max(ys)), quads.dtype)
    return np.concatenate([quads.min(axis=-2), quads.max(axis=-2)], axis=-1)


def axes(quad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors from the content's left to its right, and from its top to its bottom."""
    along, down = _axes(quad)
    return np.array((along.real, along.imag), np.float32), np.array((down.real, down.imag), np.float32)


def _axes(quad: np.ndarray) -> tuple[complex, complex]:
    (ax, ay), (bx, by), (cx, cy), (dx, dy) = quad.tolist()
    return complex(bx + cx - ax - dx, by + cy - ay - dy) / 2, complex(cx + dx - ax - bx, cy + dy - ay - by) / 2


def sides(quad: np.ndarray) -> tuple[float, float]:
    """Width and height, in the content's own orientation."""
    along, down = _axes(quad)
    return abs(along), abs(down)


def grown(quad: np.ndarray, along: float, across: float) -> np.ndarray:
    """The quad with a margin, in pixels, at both ends and on both sides."""
    x, y = _axes(quad)
    x, y = x * along / max(abs(x), 1e-6), y * across / max(abs(y), 1e-6)
    return np.add(
        quad, np.array([[-x - y], [x - y], [x + y], [y - x]], np.complex64).view(np.float32), dtype=np.float32
    )


def turned(quad: np.ndarray, quarters: int) -> np.ndarray:
    """The same outline, for content that is turned clockwise by this many right angles."""
    return quad.take(range(quarters, quarters + 4), axis=0, mode="wrap")


def transformed(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(points.reshape(1, -1, 2).astype(np.float32), homography).reshape(points.shape)


def area(quad: np.ndarray) -> float:
    return cv2.contourArea(quad)


def shared_area(a: np.ndarray, b: np.ndarray) -> float:
    """Of two quads. Either may also be the outline of a curved line, which is a chain of quads."""
    if len(a) > 4 or len(b) > 4:
        chain, other = (a, b) if len(a) > 4 else (b, a)
        return sum(shared_area(chain[[at, at + 1, -at - 2, -at - 1]], other) for at in range(len(chain) // 2 - 1))
    return max(0.0, cv2.intersectConvexConvex(a, b)[0])


def cover(part: np.ndarray, by: np.ndarray) -> float:
    """The share of `part` that lies inside `by`."""
    return shared_area(part, by) / max(area(part), 1e-6)


def in_frame(quad: np.ndarray, size: tuple[int, int]) -> float:
    """The share of a quad that a frame of this size shows."""
    return cover(quad, quad_of_xyxy(0, 0, *size))


def reaches_edge(line: np.ndarray, size: tuple[int, int], gap: float = 0.8) -> bool:
    """Whether a frame of this size may hide a part of the line: a top, a bottom, or a word `gap` heights beyond.

    The box of a line that is cut lengthways may end just short of the edge.
    """
    height = sides(line)[1]
    room = grown(line, gap * height, 0.1 * height)
    return bool((room < 0).any() or (room > size).any())


def is_on_code(line: np.ndarray, code: np.ndarray) -> bool:
    """Whether a line is only a part of the code, or the whole code taken for a character."""
    return cover(line, code) > (0.3 if cover(code, line) > 0.7 else 0.6)


def iou(a: np.ndarray, b: np.ndarray) -> float:
    shared = shared_area(a, b)
    return shared / max(area(a) + area(b) - shared, 1e-6)


def touching(xyxy: np.ndarray, others_xyxy: np.ndarray) -> np.ndarray:
    """Indices of the boxes that meet this one: a cheap test to run before `cover` or `iou`."""
    left, top, right, bottom = xyxy.tolist()
    lefts, tops, rights, bottoms = others_xyxy.T
    return ((lefts < right) & (tops < bottom) & (rights > left) & (bottoms > top)).nonzero()[0]


def unhidden(quads: list[np.ndarray], share: float, hidden: Callable[[int, int], float] | None = None) -> np.ndarray:
    """Which quads stay, taken in order, if one goes when those that stayed hide this share of it.

    `hidden` gives that share for the indices of a quad and of one that stayed. By default it is their `cover`.
    """
    boxes, kept = np.array([xyxy_of(quad) for quad in quads]), np.zeros(len(quads), bool)
    hidden = hidden or (lambda index, other: cover(quads[index], quads[other]))
    for index in range(len(quads)):
        kept[index] = sum(hidden(index, other) for other in touching(boxes[index], boxes) if kept[other]) < share
    return kept
