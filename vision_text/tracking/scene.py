"""The frame as a whole: how the camera moved, and which areas differ from when they were last searched."""

import cv2
import numpy as np

from vision_text.core.crops import on_pixel_centres
from vision_text.core.pyramid import Pyramid

SEARCH_EVERY = 3  # frames between searches of what has changed
FIRST_SWEEP, MOVING_SWEEP, STILL_SWEEP = 6, 48, 96  # and of the whole frame, for what was missed
WORKING_SIDE = 240  # the least long side of the level on which the scene is watched
BLOCK = 4  # its pixels for each cell of a mask
NOTICEABLE, NOTICEABLE_IN_MOTION = 12, 20  # grey levels
CORNERS = 40
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Scene:
    def __init__(self, pyramid: Pyramid) -> None:
        self.size = pyramid.size
        self._level = pyramid.level_for(max(pyramid.size) / WORKING_SIDE)
        self._scale = pyramid.scale(self._level)
        self._grey = pyramid.grey[self._level]
        self._corners = np.empty((0, 1, 2), np.float32)
        self._searched, self._since_search = self._grey, np.eye(3)
        self._unsearched, self._unswept, self._stirred = 0, 0, False
        self._sweep_after = FIRST_SWEEP

    def follow(self, pyramid: Pyramid) -> np.ndarray | None:
        """The homography from the last frame to this one. None where they have nothing in common, as at a cut."""
        before, self._grey = self._grey, pyramid.grey[self._level]
        if cv2.norm(before, self._grey, cv2.NORM_INF) <= NOTICEABLE:
            return np.eye(3)
        motion = self._motion(before)
        if motion is None:
            self._corners = self._corners[:0]
            return np.eye(3) if _differing(before, self._grey).mean() < 0.3 else None
        self._since_search = motion @ self._since_search
        return np.diag([self._scale, self._scale, 1]) @ motion @ np.diag([1 / self._scale, 1 / self._scale, 1])

    def _motion(self, before: np.ndarray) -> np.ndarray | None:
        if len(self._corners) < CORNERS // 2:
            found = cv2.goodFeaturesToTrack(cv2.pyrDown(before), CORNERS, 0.02, 6)
            self._corners = self._corners if found is None else 2 * found
        if len(self._corners) < 6:
            return None
        moved, found, errors = cv2.calcOpticalFlowPyrLK(before, self._grey, self._corners, None, winSize=(11, 11))
        good = (found & (errors < 14)).ravel() > 0
        if good.sum() < max(6, 0.3 * len(good)):
            return None
        affine, agree = cv2.estimateAffinePartial2D(
            self._corners[good] + 0.5, moved[good] + 0.5, ransacReprojThreshold=1
        )
        self._corners = moved[good]
        if affine is None or agree.sum() < max(5, 0.3 * good.sum()) or not 0.6 < np.linalg.det(affine[:, :2]) < 1.6:
            return None
        return np.vstack([affine, (0, 0, 1)])

    def search(self, watched: list[np.ndarray], doubted: list[np.ndarray], is_new: bool) -> np.ndarray | None:
        """A coarse mask of where to search in this frame, or None for everywhere.

        `watched` quads have tracks that notice their own changes, and `doubted` ones are searched at once.
        """
        self._unsearched, self._unswept = self._unsearched + 1, self._unswept + 1
        if is_new or self._unswept >= (self._sweep_after if self._stirred else STILL_SWEEP):
            self._sweep_after = FIRST_SWEEP if is_new else min(3 * self._sweep_after, MOVING_SWEEP)
            self._unsearched, self._unswept, self._stirred = 0, 0, False
            self._searched, self._since_search = self._grey, np.eye(3)
            return None
        mask = np.zeros_like(self._grey[::BLOCK, ::BLOCK], order="C")
        if self._unsearched >= SEARCH_EVERY:
            mask[:], self._unsearched = self._changed(watched), 0
            if mask.any():  # otherwise a slow fade adds up until it is noticed
                self._stirred, self._searched, self._since_search = True, self._grey, np.eye(3)
        for quad in doubted:
            cv2.fillConvexPoly(mask, (quad / (self._scale * BLOCK)).astype(np.int32), (1,))
        return mask.view(bool)

    def _changed(self, watched: list[np.ndarray]) -> np.ndarray:
        """What is new since the last search, given how the camera has moved."""
        warp, size = on_pixel_centres(self._since_search)[:2], self._grey.shape[::-1]
        expected = cv2.warpAffine(self._searched, warp, size, borderMode=cv2.BORDER_REPLICATE)
        moved = np.abs(self._since_search - np.eye(3))[:2] @ (*size, 1)
        mask = _differing(expected, self._grey, slack=moved.max() > 0.3).view(np.uint8)
        unwatched = np.ones_like(mask)
        for quad in watched:
            cv2.fillConvexPoly(unwatched, np.rint(quad / self._scale).astype(np.int32), (0,))
        return (cv2.dilate(mask & unwatched, np.ones((2 * BLOCK + 1,) * 2, np.uint8)) & unwatched)[::BLOCK, ::BLOCK]


def _differing(before: np.ndarray, now: np.ndarray, slack: bool = False) -> np.ndarray:
    """With `slack`, a value that a neighbour had is no change: the camera's motion is never known exactly."""
    low, high = (cv2.erode(before, NEIGHBOURS), cv2.dilate(before, NEIGHBOURS)) if slack else (before, before)
    return cv2.max(cv2.subtract(low, now), cv2.subtract(now, high)) > (NOTICEABLE_IN_MOTION if slack else NOTICEABLE)
