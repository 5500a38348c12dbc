"""Where a thing will be in the next frame.

There are two models of constant velocity. A sign or a parcel keeps its velocity in the scene, on top of the
camera's motion. A subtitle keeps it in the frame, and so does anything when a passer-by is taken for the scene.
The one that has lately been nearer the truth is used.
"""

from dataclasses import dataclass

import numpy as np

from vision_text.core.geometry import transformed

REACH = 72  # pixels that a thing may be from where it is expected
TOP_SPEED = 1800  # pixels a second, of a thing whose velocity is not known yet
FARTHEST = 400  # pixels that it may come in one frame
REST = 40  # pixels a second
SMOOTHING = 0.7  # the weight of the newest measurement


@dataclass(frozen=True)
class Motion:
    """Velocities are complex numbers, in pixels a second."""

    in_scene: complex = 0j
    in_frame: complex = 0j
    frame_lead: float = 0.0  # pixels by which the second model has been the better
    is_known: bool = False

    @property
    def is_at_rest(self) -> bool:
        return abs(self.in_scene) < REST

    def predicted(self, quad: np.ndarray, camera: np.ndarray, step: float) -> np.ndarray:
        if self.frame_lead > 0:
            return shifted(quad, self.in_frame * step)
        return shifted(transformed(quad, camera), self.in_scene * step)

    def reach(self, step: float) -> float:
        return REACH if self.is_known else min(max(REACH, TOP_SPEED * step), FARTHEST)

    def measured(self, before: np.ndarray, now: np.ndarray, camera: np.ndarray, step: float) -> "Motion":
        """After the thing was found in two frames in a row."""
        in_frame, in_scene = ((centre(now) - centre(quad)) / step for quad in (before, transformed(before, camera)))
        if not self.is_known:
            return Motion(in_scene, in_frame, is_known=True)
        lead = (abs(in_scene - self.in_scene) - abs(in_frame - self.in_frame)) * step
        return Motion(
            self.in_scene + SMOOTHING * (in_scene - self.in_scene),
            self.in_frame + SMOOTHING * (in_frame - self.in_frame),
            self.frame_lead + (1 - SMOOTHING) * (lead - self.frame_lead),
            is_known=True,
        )


def centre(quad: np.ndarray) -> complex:
    return complex(*map(sum, quad.T.tolist())) / 4


def shifted(quad: np.ndarray, by: complex) -> np.ndarray:
    return quad + np.array((by.real, by.imag), np.float32)
