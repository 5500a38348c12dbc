"""What a fixed camera sees where nothing is passing. It has been searched, so it is not new when it is uncovered."""

from typing import NamedTuple

import cv2
import numpy as np

from vision_text.tracking.camera import NOTICEABLE

UNKNOWN = -256  # like no grey level


class Background(NamedTuple):
    grey: np.ndarray  # int16
    swept: np.ndarray  # the picture of the last sweep

    @classmethod
    def of(cls, grey: np.ndarray) -> "Background":
        return cls(grey.astype(np.int16), grey)

    def renewed(self, now: np.ndarray) -> "Background":
        """With what has stayed from one sweep to the next."""
        return Background(np.where(cv2.absdiff(self.swept, now) <= NOTICEABLE, now, self.grey), now)

    def without(self, mask: np.ndarray) -> "Background":
        """For what has been read, which is news each time that it comes back."""
        return self._replace(grey=np.where(mask, UNKNOWN, self.grey))

    def foreground(self, now: np.ndarray) -> np.ndarray:
        return abs(self.grey - now) > NOTICEABLE
