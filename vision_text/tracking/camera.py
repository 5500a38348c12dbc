"""How the camera moved from one frame to the next."""

import cv2
import numpy as np

NOTICEABLE = 10  # grey levels; noise makes less of a difference
GRID, QUORUM, FAINTEST = 6, 5, 1e-5  # cells a side that give a corner, how many must agree, and their least strength
STILL = np.eye(3)


def camera_motion(before: np.ndarray, now: np.ndarray) -> np.ndarray | None:
    """A similarity, or None where the corners agree on none."""
    if cv2.norm(before, now, cv2.NORM_INF) <= NOTICEABLE:
        return STILL
    if len(corners := _corners(before)) < QUORUM:
        return None
    moved, found, errors = cv2.calcOpticalFlowPyrLK(before, now, corners, None, winSize=(9, 9))
    good, least = (found & (errors < 10)).ravel() > 0, max(QUORUM, 0.3 * len(corners))
    corners, moved = corners[good] + 0.5, moved[good] + 0.5
    if np.count_nonzero(np.abs(moved - corners).max(axis=1) < 0.05) >= least:  # even if more is passing by
        return STILL
    if len(corners) < least:
        return None
    affine, agree = cv2.estimateAffinePartial2D(corners, moved, ransacReprojThreshold=0.7)
    if affine is None or agree.sum() < least or not 0.6 < np.linalg.det(affine[:, :2]) < 1.6:
        return None
    return np.vstack([affine, (0, 0, 1)])


def _corners(grey: np.ndarray) -> np.ndarray:
    """The best of each cell of a grid, so that a plain background outvotes a small thing that is full of corners."""
    strength = cv2.cornerMinEigenVal(np.ascontiguousarray(grey[::2, ::2]), 3)
    height, width = (side // GRID for side in strength.shape)
    if not height * width:
        return np.empty((0, 2), np.float32)
    cells = strength[: GRID * height, : GRID * width].reshape(GRID, height, GRID, width).swapaxes(1, 2)
    cells = cells.reshape(GRID, GRID, -1)
    (rows, columns), (y, x) = np.indices((GRID, GRID)), np.divmod(cells.argmax(axis=2), width)
    return 2 * np.dstack([columns * width + x, rows * height + y])[cells.max(axis=2) > FAINTEST].astype(np.float32)
