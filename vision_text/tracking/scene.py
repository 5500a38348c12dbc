"""The frame as a whole: how the camera moved, and which areas differ from when they were last searched."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import on_pixel_centres
from vision_text.core.frame import Frame
from vision_text.core.geometry import quad_of_xyxy, transformed
from vision_text.core.pyramid import Pyramid
from vision_text.tracking.clock import Moment

FIRST_SWEEP, MOVING_SWEEP, STILL_SWEEP = 0.2, 1.6, 3.2  # seconds between searches of the whole frame
WORKING_SIDE = 240  # the least long side of the level on which the scene is watched
NOTICEABLE = 10  # grey levels
# In motion, which is never known exactly: more grey levels, a share of the local contrast, and pixels along the edge.
SLACK, SLACK_SHARE, RIM = 4, 0.5, 2
SPECK = 5  # pixels
PAN, BEHIND = 4, 12  # pixels of a pan after which what it brought is searched, and how far around
CUT = 0.3  # the share of the frame that differs at a cut
GRID, QUORUM, FAINTEST = 6, 5, 1e-5  # cells a side that give a corner, how many must agree, and their least strength
NEIGHBOURS = np.ones((3, 3), np.uint8)
STILL = np.eye(3)


class Reference(NamedTuple):
    """The picture that the searches so far have dealt with."""

    grey: np.ndarray
    motion: np.ndarray = STILL  # of the camera, since


@dataclass(frozen=True, eq=False)
class Scene:
    now: Moment
    size: tuple[int, int]
    grey: np.ndarray  # on the working level, like the fields below but for `camera` and `pose`
    scale: float  # from there to the frame
    reference: Reference
    shot_start: Moment
    swept: Moment  # when the whole frame was last searched
    camera: np.ndarray  # the homography from the frame before, in the frame's pixels
    pose: np.ndarray  # and from the shot's first frame
    panned: np.ndarray  # the camera's motion since the frame's edges were last searched
    changed: np.ndarray | None = None  # a mask, or None where the whole frame is to be searched
    has_stirred: bool = False  # since the last sweep

    @property
    def is_cut(self) -> bool:
        """Whether it has nothing in common with the frame before, or is the first."""
        return self.shot_start == self.now

    @classmethod
    def first(cls, now: Moment, pyramid: Pyramid) -> "Scene":
        level = pyramid.level_for(max(pyramid.size) / WORKING_SIDE)
        grey = cv2.GaussianBlur(pyramid.grey[level], (3, 3), 0)  # aliasing would pass for change
        return cls(now, pyramid.size, grey, pyramid.scale(level), Reference(grey), now, now, STILL, STILL, STILL)

    def next(self, frame: Frame, pyramid: Pyramid) -> "Scene":
        fresh = Scene.first(self.now.next(frame), pyramid)
        if fresh.size != self.size:
            return fresh
        motion = _camera_motion(self.grey, fresh.grey)
        if motion is None and (cv2.absdiff(self.grey, fresh.grey) > NOTICEABLE).mean() > CUT:
            return fresh
        motion = STILL if motion is None else motion
        camera = np.diag([self.scale, self.scale, 1]) @ motion @ np.diag([1 / self.scale, 1 / self.scale, 1])
        scene = replace(fresh, shot_start=self.shot_start, camera=camera, pose=camera @ self.pose)
        if self._is_sweep_due(fresh):
            return scene
        changed, reference = _changes(Reference(self.reference.grey, motion @ self.reference.motion), fresh.grey)
        if _travel(panned := motion @ self.panned, fresh.grey) >= PAN:
            changed, panned = changed | _entered(panned, fresh.grey), STILL
        scene = replace(scene, panned=panned)
        has_stirred = self.has_stirred or bool(changed.any()) or motion is not STILL
        return replace(scene, reference=reference, swept=self.swept, changed=changed, has_stirred=has_stirred)

    def _is_sweep_due(self, fresh: "Scene") -> bool:
        """Sweeps find what only a sharper frame shows. They come sooner after a cut, while focus and light settle."""
        waited = fresh.now.since(self.swept)
        if self.has_stirred:
            return waited >= min(FIRST_SWEEP + 2 * self.swept.since(self.shot_start), MOVING_SWEEP)
        return waited >= STILL_SWEEP and not np.array_equal(fresh.grey, self.reference.grey)


def _camera_motion(before: np.ndarray, now: np.ndarray) -> np.ndarray | None:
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


def _travel(motion: np.ndarray, grey: np.ndarray) -> float:
    """The farthest that it moves a corner of the frame, along either axis."""
    corners = quad_of_xyxy(0, 0, *grey.shape[::-1])
    return cv2.norm(transformed(corners, motion), corners, cv2.NORM_INF)


def _entered(motion: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The detail that a pan has brought into view, with the rest of whatever it may complete."""
    was_in_view = cv2.warpAffine(np.full_like(now, 255), motion[:2], now.shape[::-1], flags=cv2.INTER_NEAREST)
    detail = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, NEIGHBOURS) & ~was_in_view
    return cv2.dilate(detail, np.ones((2 * BEHIND + 1,) * 2, np.uint8)) > 3 * NOTICEABLE


def _changes(reference: Reference, now: np.ndarray) -> tuple[np.ndarray, Reference]:
    """A mask of what is new, and the reference for the next frame, in which that is new no more."""
    warp, size = on_pixel_centres(reference.motion)[:2], now.shape[::-1]
    expected = cv2.warpAffine(reference.grey, warp, size, borderMode=cv2.BORDER_REPLICATE)
    changed = _differing(expected, now, slack=min(1, 2 * _travel(reference.motion, now)))
    if not changed.any():
        return changed, reference
    # Elsewhere the difference is carried over, so that a slow fade adds up until it is noticed. Only its
    # smooth part is, since the rest comes of warping.
    carried = cv2.blur(cv2.subtract(now, expected, dtype=cv2.CV_16S), (3, 3))
    carried[cv2.dilate(changed.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)] = 0
    # What stands still in the frame is not new either: the motion may be that of a large thing, not the camera's.
    return changed & (cv2.absdiff(reference.grey, now) > NOTICEABLE), Reference(
        cv2.subtract(now, carried, dtype=cv2.CV_8U)
    )


def _differing(expected: np.ndarray, now: np.ndarray, slack: float) -> np.ndarray:
    contrast = cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, NEIGHBOURS)
    differing = cv2.absdiff(expected, now) > cv2.convertScaleAbs(
        contrast, None, slack * SLACK_SHARE, NOTICEABLE + slack * SLACK
    )
    if slack == 1:  # specks are too small to be read, and so is what a pan has only begun to bring into view
        differing &= cv2.boxFilter(differing.view(np.uint8), -1, (5, 5), normalize=False) >= SPECK
        differing[:RIM] = differing[-RIM:] = differing[:, :RIM] = differing[:, -RIM:] = False
    return differing
