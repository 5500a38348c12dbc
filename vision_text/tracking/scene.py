"""The frame as a whole: how the camera moved, and which areas differ from when they were last searched."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import on_pixel_centres
from vision_text.core.frame import Frame
from vision_text.core.geometry import grown, quad_of_xyxy, sides, transformed
from vision_text.core.pyramid import Pyramid
from vision_text.tracking.background import NOTICEABLE, Background
from vision_text.tracking.clock import Moment

FIRST_SWEEP, MOVING_SWEEP, STILL_SWEEP = 0.4, 1.6, 3.2  # seconds between searches of the whole frame
WORKING_SIDE = 240  # the least long side of the level on which the scene is watched
# In motion, which is never known exactly: more grey levels, a share of the local contrast, and pixels along the edge.
SLACK, SLACK_SHARE, RIM = 4, 0.5, 2
SPECK = 5  # pixels
PAN, BEHIND = 6, 12  # pixels of a pan after which what it brought is searched, and how far around
CUT = 0.3  # the share of the frame that differs at a cut
GRID, QUORUM, FAINTEST = 6, 5, 1e-5  # cells a side that give a corner, how many must agree, and their least strength
NEIGHBOURS = np.ones((3, 3), np.uint8)
STILL = np.eye(3)


class Reference(NamedTuple):
    """The picture that the searches so far have dealt with."""

    grey: np.ndarray
    motion: np.ndarray = STILL  # of the camera, since
    pan: np.ndarray = STILL  # and since the frame's edges were last searched

    def moved(self, motion: np.ndarray) -> "Reference":
        return self if motion is STILL else Reference(self.grey, motion @ self.motion, motion @ self.pan)


@dataclass(frozen=True, eq=False)
class Scene:
    now: Moment
    size: tuple[int, int]
    grey: np.ndarray  # on the working level, like the fields below but for `camera` and `pose`
    before: np.ndarray  # the last frame's
    scale: float  # from there to the frame
    reference: Reference
    shot_start: Moment
    swept: Moment  # when the whole frame was last searched
    camera: np.ndarray  # the homography from the frame before, in the frame's pixels
    pose: np.ndarray  # and from the shot's first frame
    background: Background | None = None  # None from when the camera moves until after the next sweep
    changed: np.ndarray | None = None  # a mask, or None where the whole frame is to be searched
    has_stirred: bool = False  # since the last sweep

    @property
    def is_cut(self) -> bool:
        """Whether it has nothing in common with the frame before, or is the first."""
        return self.shot_start == self.now

    @property
    def is_moving(self) -> bool:
        return not np.array_equal(self.camera, STILL)

    @classmethod
    def first(cls, now: Moment, pyramid: Pyramid) -> "Scene":
        level = pyramid.level_for(max(pyramid.size) / WORKING_SIDE)
        grey = cv2.GaussianBlur(pyramid.grey[level], (3, 3), 0)  # aliasing would pass for change
        scale = pyramid.scale(level)
        return cls(now, pyramid.size, grey, grey, scale, Reference(grey), now, now, STILL, STILL)

    def next(self, frame: Frame, pyramid: Pyramid) -> "Scene":
        fresh = Scene.first(self.now.next(frame), pyramid)
        if fresh.size != self.size:
            return fresh
        motion = _camera_motion(self.grey, fresh.grey)
        if motion is None and (cv2.absdiff(self.grey, fresh.grey) > NOTICEABLE).mean() > CUT:
            return fresh
        motion = STILL if motion is None else motion
        camera = np.diag([self.scale, self.scale, 1]) @ motion @ np.diag([1 / self.scale, 1 / self.scale, 1])
        scene = replace(fresh, before=self.grey, shot_start=self.shot_start, camera=camera, pose=camera @ self.pose)
        background = self._background() if motion is STILL else None
        if self._is_sweep_due(fresh):
            return replace(scene, background=background and background.renewed(fresh.grey))
        changed, reference = _changes(self.reference.moved(motion), fresh.grey)
        has_stirred = self.has_stirred or bool(changed.any()) or motion is not STILL
        if background and changed.any():
            changed &= background.foreground(fresh.grey)
        scene = replace(scene, reference=reference, swept=self.swept, background=background)
        return replace(scene, changed=changed, has_stirred=has_stirred)

    def holding(self, quads: list[np.ndarray]) -> "Scene":
        """With things that rest in these places, and are no background."""
        background = self._background()
        return replace(self, background=background.without(self.mask_of(quads))) if background and quads else self

    def _background(self) -> Background | None:
        return self.background or (Background.of(self.grey) if self.changed is None else None)

    def is_background(self, quad: np.ndarray) -> bool:
        """Whether it shows only what has been searched. Something may be passing at its rim."""
        if self.background is None:
            return False
        inside = grown(quad, *(-min(RIM * self.scale, side / 3) for side in sides(quad)))
        return not self.background.foreground(self.grey)[self.mask_of([inside])].any()

    def mask_of(self, quads: list[np.ndarray]) -> np.ndarray:
        mask = np.zeros_like(self.grey)
        for quad in quads:
            cv2.fillConvexPoly(mask, np.rint(quad / self.scale).astype(np.int32), (1,))
        return mask.view(bool)

    def carried(self, shift: complex) -> np.ndarray:
        """A mask of what the last frame showed too, if it has been shifted by so many of the frame's pixels."""
        motion = np.array([[1, 0, shift.real / self.scale], [0, 1, shift.imag / self.scale], [0, 0, 1]])
        explained = _explained(Reference(self.before, motion), self.grey, SLACK_SHARE)
        return (cv2.absdiff(explained, self.grey) <= NOTICEABLE + SLACK) & ~_entered(motion, self.grey)

    def _is_sweep_due(self, fresh: "Scene") -> bool:
        """Sweeps find what only a sharper frame shows. One comes soon after a cut, once focus and light settle."""
        waited = fresh.now.since(self.swept)
        if self.has_stirred:
            return waited >= (FIRST_SWEEP if self.swept == self.shot_start else MOVING_SWEEP)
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


def _changes(reference: Reference, now: np.ndarray) -> tuple[np.ndarray, Reference]:
    """A mask of what is new, and the reference for the next frame, in which that is new no more."""
    slack, pan = min(1, 2 * _travel(reference.motion, now)), reference.pan
    explained = _explained(reference, now, slack * SLACK_SHARE)
    changed = cv2.absdiff(explained, now) > round(NOTICEABLE + slack * SLACK)
    if slack == 1:
        changed = despeckled(changed)
    entered, brought = _entered(pan, now), np.zeros_like(changed)
    if _travel(pan, now) >= PAN:  # its detail, with the rest of whatever that may complete
        detail = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, NEIGHBOURS) * entered
        brought, pan = cv2.dilate(detail, np.ones((2 * BEHIND + 1,) * 2, np.uint8)) > 3 * NOTICEABLE, STILL
    elif not (changed & ~entered).any():
        return brought, reference
    # Elsewhere what is unexplained stays so, and a slow fade adds up until it is noticed.
    grey = cv2.copyTo(now, cv2.dilate((changed | entered).view(np.uint8), np.ones((7, 7), np.uint8)), explained)
    # What stands still in the frame is not new either: the motion may be that of a large thing, not the camera's.
    changed &= ~entered & (cv2.absdiff(reference.grey, now) > NOTICEABLE)
    return changed | brought, Reference(grey, STILL, pan)


def despeckled(mask: np.ndarray) -> np.ndarray:
    """Motion leaves specks, which are too small to be read."""
    return mask & (cv2.boxFilter(mask.view(np.uint8), -1, (5, 5), normalize=False) >= SPECK)


def _explained(reference: Reference, now: np.ndarray, share: float) -> np.ndarray:
    """How near the moved reference comes to `now`, if each pixel may be off by a share of the local contrast."""
    if not share:
        return reference.grey.copy()
    warp = on_pixel_centres(reference.motion)[:2]
    moved = cv2.warpAffine(reference.grey, warp, now.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    leeway = cv2.convertScaleAbs(cv2.morphologyEx(moved, cv2.MORPH_GRADIENT, NEIGHBOURS), None, share)
    return cv2.min(cv2.max(now, cv2.subtract(moved, leeway)), cv2.add(moved, leeway))


def _entered(pan: np.ndarray, now: np.ndarray) -> np.ndarray:
    """A mask of what the pan has brought into view, or all but."""
    if _travel(pan, now) < 0.5:
        return np.zeros(now.shape, bool)
    width, height = now.shape[::-1]
    inside = transformed(quad_of_xyxy(RIM, RIM, width - 1 - RIM, height - 1 - RIM), pan)
    return cv2.fillConvexPoly(np.ones_like(now), np.rint(inside).astype(np.int32), (0,)).view(bool)
