"""The `markers` reader: ArUco and AprilTag markers, by OpenCV's detector."""

import re
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from vision_text import ReaderUnavailable, Reading, UsageError, reader


@reader(kind="code", image="grey", name="markers", thread_safe=True)
class Markers:
    """A marker's text is its id. Where two of the `formats` claim a marker, the first has it."""

    def __init__(self, formats: Sequence[str] = ("AprilTag36h11",)) -> None:
        if not hasattr(getattr(cv2, "aruco", None), "ArucoDetector"):
            raise ReaderUnavailable("reader markers needs OpenCV 4.7 or later")
        self._detectors = {name: _detector(name) for name in formats if name.startswith(("ArUco", "AprilTag"))}
        if not self._detectors:
            raise UsageError("reader markers needs a family of markers, as in --formats apriltag-36h11")

    def __call__(self, crop: np.ndarray, formats: Sequence[str] | None = None) -> list[Reading]:
        readings = []
        for name in (name for name in self._detectors if formats is None or name in formats):
            quads, ids, _ = self._detectors[name].detectMarkers(crop)
            for quad, number in zip(quads, np.ravel(ids), strict=False):
                readings.append(Reading(str(number), format=name, quad=quad.reshape(4, 2) + 0.5))
        return readings


def _detector(name: str) -> Any:
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    # OpenCV's own tolerance takes windows and letters for markers.
    settings.maxErroneousBitsInBorderRate, settings.perspectiveRemoveIgnoredMarginPerCell = 0.05, 0.25
    if square := re.fullmatch(r"ArUco(\dx\d)-?(\d*)", name):
        family = f"{square[1]}_{square[2] or 1000}"
    else:
        family = re.sub("ArUco|AprilTag", r"\g<0>_", name)
    return cv2.aruco.ArucoDetector(
        cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{family.upper()}")), settings
    )
