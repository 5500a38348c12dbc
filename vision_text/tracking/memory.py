"""What one frame hands to the next."""

from typing import Any, NamedTuple

from vision_text.tracking.blanks import Blank
from vision_text.tracking.scene import Scene
from vision_text.tracking.track import Track


class Memory(NamedTuple):
    scene: Scene | None = None
    tracks: tuple[Track, ...] = ()
    blanks: tuple[Blank, ...] = ()
    last_id: int = 0
    places: tuple[Any, ...] = ()  # what each field's place hands on, since it has a tracker of its own
