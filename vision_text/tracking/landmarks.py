"""Keeps a place where it is in the scene while the camera shakes."""

from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.pyramid import Pyramid
from vision_text.tracking.camera import QUORUM
from vision_text.tracking.scene import WORKING_SIDE

MOST, APART = 40, 6  # corners, and the pixels between them
AGREED = 2.0  # pixels by which their shifts may differ, as the camera turns a little too


class Landmarks(NamedTuple):
    """Corners around a place, in the first view that had any. Each later view is compared with it, so none drifts."""

    detail: np.ndarray
    corners: np.ndarray

    @classmethod
    def around(cls, pyramid: Pyramid, place: np.ndarray) -> "Landmarks | None":
        detail, scale = _detail(pyramid)
        outside = cv2.fillConvexPoly(np.ones_like(detail), np.rint(place / scale).astype(np.int32), (0,))
        outside &= cv2.absdiff(detail, 128) > 6
        corners = cv2.goodFeaturesToTrack(detail, MOST, 0.02, APART, mask=outside)
        return cls(detail, corners) if corners is not None and len(corners) >= QUORUM else None

    def shift(self, pyramid: Pyramid) -> np.ndarray | None:
        """Of the scene since that view, or None where too few corners agree on one."""
        detail, scale = _detail(pyramid)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(self.detail, detail, self.corners, None, winSize=(13, 13))
        shifts = (moved - self.corners)[found.ravel() > 0, 0]
        agree = np.abs(shifts - shifts[:, None]).max(axis=2, initial=0) < AGREED
        if not len(shifts) or (best := agree[agree.sum(axis=1).argmax()]).sum() < max(QUORUM, len(self.corners) / 3):
            return None
        return np.median(shifts[best], axis=0) * np.float32(scale)


def _detail(pyramid: Pyramid) -> tuple[np.ndarray, float]:
    """Without the light, which changes over a day."""
    level = pyramid.level_for(2 * max(pyramid.size) / WORKING_SIDE)
    grey = cv2.GaussianBlur(pyramid.grey[level], (3, 3), 0)
    return cv2.divide(cv2.add(grey, 8), cv2.add(cv2.blur(grey, (25, 25)), 8), scale=128), pyramid.scale(level)
