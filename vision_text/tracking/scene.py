"""The frame as a whole: how the camera moved, and which areas differ from when they were last searched."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from vision_text.core.frame import Frame
from vision_text.core.geometry import grown, sides
from vision_text.core.pyramid import Pyramid
from vision_text.tracking.background import Background
from vision_text.tracking.camera import NO_POINTS, NOTICEABLE, STILL, camera_motion
from vision_text.tracking.changes import RIM, Reference, changes
from vision_text.tracking.clock import Moment

FIRST_SWEEP, MOVING_SWEEP, STILL_SWEEP = 0.4, 1.6, 3.2  # seconds between searches of the whole frame
WORKING_SIDE = 240  # the least long side of the level on which the scene is watched
CUT = 0.3  # the share of the frame that differs at a cut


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
    passing: np.ndarray  # corners that move otherwise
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
        return cls(now, pyramid.size, grey, grey, scale, Reference(grey), now, now, STILL, STILL, NO_POINTS)

    def next(self, frame: Frame, pyramid: Pyramid) -> "Scene":
        fresh = Scene.first(self.now.next(frame), pyramid)
        if fresh.size != self.size:
            return fresh
        motion, passing = camera_motion(self.grey, fresh.grey, self.passing)
        if motion is None and (cv2.absdiff(self.grey, fresh.grey) > NOTICEABLE).mean() > CUT:
            return fresh
        motion = STILL if motion is None else motion
        camera = np.diag([self.scale, self.scale, 1]) @ motion @ np.diag([1 / self.scale, 1 / self.scale, 1])
        scene = replace(fresh, before=self.grey, shot_start=self.shot_start, passing=passing)
        scene = replace(scene, camera=camera, pose=camera @ self.pose)
        background = self._background() if motion is STILL else None
        if self._is_sweep_due(fresh):
            return replace(scene, background=background and background.renewed(fresh.grey))
        changed, reference = changes(self.reference.moved(motion), fresh.grey)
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
        if self._foreground is None:
            return False
        inside = grown(quad, *(-min(RIM * self.scale, side / 3) for side in sides(quad)))
        return not self._foreground[self.mask_of([inside])].any()

    @cached_property
    def _foreground(self) -> np.ndarray | None:
        return self.background.foreground(self.grey) if self.background else None

    def mask_of(self, quads: list[np.ndarray]) -> np.ndarray:
        mask = np.zeros_like(self.grey)
        for quad in quads:
            cv2.fillConvexPoly(mask, np.rint(quad / self.scale).astype(np.int32), (1,))
        return mask.view(bool)

    def _is_sweep_due(self, fresh: "Scene") -> bool:
        """Sweeps find what only a sharper frame shows. One comes soon after a cut, once focus and light settle."""
        waited = fresh.now.since(self.swept)
        if self.has_stirred:
            return waited >= (FIRST_SWEEP if self.swept == self.shot_start else MOVING_SWEEP)
        return waited >= STILL_SWEEP and not np.array_equal(fresh.grey, self.reference.grey)
