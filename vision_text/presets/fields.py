"""The stages that named fields add to a preset's: guided reading, and a tracker of its own for each place."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from vision_text.core.errors import UsageError
from vision_text.core.frame import Frame
from vision_text.core.geometry import cover
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, Region
from vision_text.core.stage import Stage
from vision_text.fields.edges import with_partial_marked
from vision_text.fields.guidance import Guidance
from vision_text.fields.patterns import Field
from vision_text.presets.common import text_reading, wired
from vision_text.presets.parts import Parts
from vision_text.presets.places import Place, Watch
from vision_text.reading.guard import serving
from vision_text.reading.outcome import in_reading_order
from vision_text.reading.text.looks import looks
from vision_text.reading.text.recognition import TextReading
from vision_text.tracking import tracker
from vision_text.tracking.memory import Memory


def with_fields(
    parts: Parts, stages: Callable[[], list[Stage]], places: Sequence[Place], is_tracked: bool
) -> list[Stage]:
    """Where each field has a place, they stand instead of the preset's `stages`."""
    fields, read = parts.settings.fields, partial(_with_places, places, is_tracked)
    at_places = wired("places", "frame past detections events present", "detections events present", read)
    if places and len(places) == len(fields):
        nothing = wired("start", "past", "detections events unread present", lambda past: ([], [], 0, past))
        return [wired("pyramid", "frame", "pyramid", lambda frame: Pyramid(frame.image)), nothing, at_places]
    ours = stages()
    if "text" in parts.kinds and fields:
        free = [field for field in fields.values() if not field.at]
        guidance = _guidance(parts, text_reading(parts), free)
        ours += [wired("guide", "pyramid text_readings", "text_readings", guidance)] if guidance.readers else []
        ours += [wired("edges", "pyramid text_readings", "text_readings", with_partial_marked, free)]
    if places:
        origin = np.array((parts.settings.roi or (0, 0))[:2], np.float32)
        taken = [place.in_frame - origin for place in places]
        ours += [wired("spare", "text_regions", "text_regions", _outside, taken), at_places]
    return ours


def places_of(parts: Parts) -> list[Place]:
    named = [(name, field, field.at) for name, field in parts.settings.fields.items() if field.at]
    if named and not parts.readers_of("text"):
        raise UsageError(f"the field {named[0][0]!r} has a place, and so needs a reader of text")
    readings = ((name, field, at, text_reading(parts)) for name, field, at in named)
    return [Place(name, at, reading, _guidance(parts, reading, [field])) for name, field, at, reading in readings]


def closing_events(places: Sequence[Place], memory: Memory) -> list[Event]:
    watched = zip(places, memory.places, strict=False)
    return [event for place, own in watched for event in place.reported(tracker.closing_events(own.memory))]


def _guidance(parts: Parts, reading: TextReading, fields: Sequence[Field]) -> Guidance:
    able, settings = [reader for reader in reading.readers if reader.has_emissions], parts.settings
    names, workers = [reader.name for reader in able], serving(able, parts.workers)
    return Guidance(fields, partial(looks, reading), names, workers, settings.least_confidence, settings.allow)


def _outside(places: list[np.ndarray], regions: list[Region]) -> list[Region]:
    """The line in a place is that field's alone."""
    return [region for region in regions if all(cover(region.quad, place) < 0.5 for place in places)]


def _with_places(
    places: Sequence[Place],
    is_tracked: bool,
    frame: Frame,
    past: Memory,
    detections: list[Detection],
    events: list[Event],
    present: Memory,
) -> tuple[list[Detection], list[Event], Memory]:
    """All tracks of a stream are numbered together."""
    if not is_tracked:
        found = [each for place in places for each in place.still(frame)]
        return in_reading_order([*detections, *found]), events, present
    watches, last_id = [], present.last_id
    for place, watch in zip(places, past.places or [Watch()] * len(places), strict=True):
        told, watch = place.followed(frame, watch, last_id)
        detections, events, last_id = [*detections, *watch.shown], [*events, *told], watch.memory.last_id
        watches.append(watch)
    return in_reading_order(detections), events, present._replace(places=tuple(watches), last_id=last_id)
