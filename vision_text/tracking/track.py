"""One line or code over time."""

from dataclasses import dataclass, field

import numpy as np

from vision_text.core.result import Detection, Region
from vision_text.tracking.clock import Moment
from vision_text.tracking.motion import Motion
from vision_text.tracking.occlusion import Ground
from vision_text.tracking.states import State
from vision_text.tracking.template import CHANGED, DRIFTED, SAME_VIEW, Fit, Template
from vision_text.tracking.votes import SURE, Votes

FIRST_UNREST, FADING = 0.015, 8  # of a new track, and the multiple of it from which a slow rise of the change is a fade
ALTERED = 0.3  # the change that one other character makes at least


@dataclass(frozen=True, eq=False)
class Track:
    """A value: each stage gives new ones, so a stage of the user's may copy, keep or drop them."""

    id: int
    region: Region  # its quad is the current one, of the whole even where a part is hidden
    template: Template
    fit: Fit  # of the template, in this frame
    reading: Detection  # what it is held to say
    votes: Votes
    read_at: Moment
    anchored: Moment  # when the template was made
    held_since: Moment  # when this much of it was first read
    steady: Moment  # when its ground was taken
    state: State = State.TENTATIVE

    motion: Motion = field(default_factory=Motion)
    origin: np.ndarray | None = None  # its quad when it was last seen before this frame
    unseen: Moment | None = None  # the first frame of its absence

    doubted: Moment | None = None  # since when its pixels have not shown what was read
    calm: float = SAME_VIEW  # the fit's change in the last frame without doubt
    unrest: float = FIRST_UNREST  # and how much that varies from frame to frame
    noise: float = 0.0  # the change in the first frame after the template was made
    is_blended: bool = False  # of two texts, as in a cross-fade or on a slow display
    ground: Ground | None = None  # of a line, in a clear view

    rival: Votes | None = None  # for what has been read since the pixels changed
    told: Detection | None = None  # in its last event
    told_since: float = 0.0
    shown: Detection | None = None  # in this frame's detections

    @property
    def quad(self) -> np.ndarray:
        return self.region.quad

    @property
    def kind(self) -> str:
        return self.region.kind

    @property
    def text(self) -> str:
        return self.reading.text or ""

    @property
    def has_drifted(self) -> bool:
        """Whether its template is worn out, or in a steady view something is fading."""
        return self.fit.change > min(self.noise + 2 * SAME_VIEW + FADING * self.unrest, self.noise / 2 + DRIFTED)

    @property
    def is_altered(self) -> bool:
        """Whether its pixels have changed far more than they do by themselves."""
        least = 0 if self.reading.confidence >= SURE else CHANGED  # what is hard to read is restless too
        return not self.fit.is_alike or self.fit.change > max(ALTERED + 2 * (self.calm + self.unrest), least)
