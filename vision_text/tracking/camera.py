"""How the camera moved from one frame to the next."""

import cv2
import numpy as np

from vision_text.core.geometry import transformed

NOTICEABLE = 10  # grey levels; noise makes less of a difference
GRID, QUORUM, FAINTEST = 6, 5, 1e-5  # cells a side that give a corner, how many must agree, and their least strength
STILL = np.eye(3)
NO_POINTS = np.empty((0, 2), np.float32)
MISFIT = 0.7  # pixels by which a corner of the scene may miss its motion


def camera_motion(before: np.ndarray, now: np.ndarray, passing: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """A similarity, or None where the corners agree on none; and the corners that move otherwise.

    Those of the last frame are `passing`. Their cells have no say while enough others agree, or else a passer-by who
    fills most of the frame would be taken for the scene.
    """
    if cv2.norm(before, now, cv2.NORM_INF) <= NOTICEABLE:
        return STILL, passing
    if len(corners := _corners(before)) < QUORUM:
        return None, NO_POINTS
    moved, found, errors = cv2.calcOpticalFlowPyrLK(before, now, corners, None, winSize=(9, 9))
    good, cell = (found & (errors < 10)).ravel() > 0, np.divide(before.shape[::-1], GRID)
    is_free = ~(corners[:, None] // cell == passing // cell).all(axis=2).any(axis=1)
    for asked in (is_free, np.ones_like(good)):
        motion = _agreed(corners[asked & good] + 0.5, moved[asked & good] + 0.5, max(QUORUM, 0.3 * asked.sum()))
        if motion is not None:
            is_off = np.hypot(*(transformed(corners + 0.5, motion) - moved - 0.5).T) > MISFIT
            return motion, np.where(good[:, None], moved, corners)[is_off | ~good]
    return None, NO_POINTS


def _agreed(corners: np.ndarray, moved: np.ndarray, least: float) -> np.ndarray | None:
    if len(corners) < least:
        return None
    if np.count_nonzero(np.abs(moved - corners).max(axis=1) < 0.05) >= least:  # even if more is passing by
        return STILL
    affine, agree = cv2.estimateAffinePartial2D(corners, moved, ransacReprojThreshold=MISFIT)
    if affine is None or agree.sum() < least or not 0.6 < np.linalg.det(affine[:, :2]) < 1.6:
        return None
    return np.vstack([affine, (0, 0, 1)])


def _corners(grey: np.ndarray) -> np.ndarray:
    """The best of each cell of a grid, so that a plain background outvotes a small thing that is full of corners."""
    strength = cv2.cornerMinEigenVal(np.ascontiguousarray(grey[::2, ::2]), 3)
    height, width = (side // GRID for side in strength.shape)
    if not height * width:
        return NO_POINTS
    cells = strength[: GRID * height, : GRID * width].reshape(GRID, height, GRID, width).swapaxes(1, 2)
    cells = cells.reshape(GRID, GRID, -1)
    (rows, columns), (y, x) = np.indices((GRID, GRID)), np.divmod(cells.argmax(axis=2), width)
    return 2 * np.dstack([columns * width + x, rows * height + y])[cells.max(axis=2) > FAINTEST].astype(np.float32)
