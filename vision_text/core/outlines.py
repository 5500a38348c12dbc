"""Outlines: points along the top of a line as one reads it, then as many back along its bottom.

A quad is the outline of a straight line.
"""

from typing import Any

import cv2
import numpy as np

from vision_text.core.geometry import grown, quad_of_xyxy, sides, transformed

UNIT_SQUARE = quad_of_xyxy(0, 0, 1, 1)


def rails(outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The top and the bottom, both in the direction of reading."""
    half = len(outline) // 2
    return outline[:half], outline[: half - 1 : -1]


def between(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.concatenate([top, bottom[::-1]]).astype(np.float32)


def segments(outline: np.ndarray) -> np.ndarray:
    """The quads that it is made of."""
    top, bottom = rails(outline)
    return np.stack([top[:-1], top[1:], bottom[1:], bottom[:-1]], axis=1)


def extent(outline: np.ndarray) -> tuple[float, float]:
    """The length along its middle, and its mean height."""
    if len(outline) == 4:
        return sides(outline)
    top, bottom = rails(outline)
    return float(np.hypot(*np.diff(top + bottom, axis=0).T).sum() / 2), float(np.hypot(*(bottom - top).T).mean())


def widened(outline: np.ndarray, along: float, across: float) -> np.ndarray:
    """With a margin, in pixels, at both ends and on both sides."""
    if len(outline) == 4:
        return grown(outline, along, across)
    top, bottom = rails(outline)
    down, onwards = _unit(bottom - top), _unit(np.diff(top + bottom, axis=0))
    shift = np.zeros_like(top)
    shift[0], shift[-1] = -along * onwards[0], along * onwards[-1]
    return between(top + shift - across * down, bottom + shift + across * down)


def resampled(outline: np.ndarray, count: int) -> np.ndarray:
    """With `count` points on each rail, evenly spread along its middle."""
    top, bottom = rails(outline)
    reached = np.append(0, np.hypot(*np.diff(top + bottom, axis=0).T).cumsum())
    wanted = np.linspace(0, reached[-1], count)
    return between(*(np.column_stack([np.interp(wanted, reached, axis) for axis in rail.T]) for rail in (top, bottom)))


def enclosing(outline: np.ndarray) -> np.ndarray:
    """The smallest rectangle around it whose top runs from the line's start towards its end."""
    if len(outline) == 4:
        return outline
    top, bottom = rails(outline)
    x, y = _unit(top[-1:] + bottom[-1:] - top[:1] - bottom[:1])[0]
    basis = np.array([[x, y], [-y, x]], np.float32)
    inside = outline @ basis.T
    return quad_of_xyxy(*inside.min(axis=0), *inside.max(axis=0)) @ basis


def framed(outline: np.ndarray) -> dict[str, Any]:
    """The `quad` around an outline, and its `curve`: the outline in shares of that quad, so that it moves with it."""
    if len(outline) == 4:
        return {"quad": outline, "curve": None}
    quad = enclosing(outline)
    return {"quad": quad, "curve": transformed(outline, cv2.getPerspectiveTransform(quad, UNIT_SQUARE))}


def unframed(quad: np.ndarray, curve: np.ndarray | None) -> np.ndarray:
    return quad if curve is None else transformed(curve, cv2.getPerspectiveTransform(UNIT_SQUARE, np.float32(quad)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.hypot(*vectors.T), 1e-6)[:, None]
