"""Which pixels are new since they were searched, after allowing for motion."""

from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.crops import on_pixel_centres
from vision_text.core.geometry import quad_of_xyxy, transformed
from vision_text.tracking.camera import NOTICEABLE, STILL

# In motion, which is never known exactly: more grey levels, a share of the local contrast, and pixels along the edge.
SLACK, SLACK_SHARE, RIM = 4, 0.5, 2
SPECK = 5  # pixels
PAN, BEHIND = 6, 12  # pixels of a pan after which what it brought is searched, and how far around
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Reference(NamedTuple):
    """The picture that the searches so far have dealt with."""

    grey: np.ndarray
    motion: np.ndarray = STILL  # of the camera, since
    pan: np.ndarray = STILL  # and since the frame's edges were last searched

    def moved(self, motion: np.ndarray) -> "Reference":
        return self if motion is STILL else Reference(self.grey, motion @ self.motion, motion @ self.pan)


def _travel(motion: np.ndarray, grey: np.ndarray) -> float:
    """The farthest that it moves a corner of the frame, along either axis."""
    corners = quad_of_xyxy(0, 0, *grey.shape[::-1])
    return cv2.norm(transformed(corners, motion), corners, cv2.NORM_INF)


def changes(reference: Reference, now: np.ndarray) -> tuple[np.ndarray, Reference]:
    """A mask of what is new, and the reference for the next frame, in which that is new no more."""
    slack, pan = min(1, 2 * _travel(reference.motion, now)), reference.pan
    explained = _explained(reference, now, slack * SLACK_SHARE)
    changed = cv2.absdiff(explained, now) > round(NOTICEABLE + slack * SLACK)
    if slack == 1:
        changed = _despeckled(changed)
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


def not_carried(changed: np.ndarray, before: np.ndarray, now: np.ndarray, shift: complex) -> np.ndarray:
    """The changes that a shift of the last frame does not explain."""
    motion = np.array([[1, 0, shift.real], [0, 1, shift.imag], [0, 0, 1]])
    is_other = cv2.absdiff(_explained(Reference(before, motion), now, SLACK_SHARE), now) > NOTICEABLE + SLACK
    return _despeckled(changed & (is_other | _entered(motion, now)))


def _despeckled(mask: np.ndarray) -> np.ndarray:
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
