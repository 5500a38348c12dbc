"""The stages that every preset has: before and after locating and reading, and for the user's own kinds."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from vision_text.core.errors import InputError
from vision_text.core.frame import Frame
from vision_text.core.geometry import reaches_edge
from vision_text.core.outlines import extent, framed, widened
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, Readings, Region
from vision_text.core.stage import Stage, stage
from vision_text.locating.clusters import object_clusters
from vision_text.locating.integrals import integrals
from vision_text.presets.parts import Parts
from vision_text.reading.codes.captions import without_false_captions
from vision_text.reading.outcome import gathered, in_reading_order, located
from vision_text.reading.text.confidence import LOCATED
from vision_text.reading.text.crops import Crop, line_crop
from vision_text.reading.text.recognition import TextReading
from vision_text.tracking import schedule, tracker
from vision_text.tracking.memory import Memory
from vision_text.tracking.track import Track

MOST_REGIONS = 5000  # that are read in one picture

Read = Callable[..., Readings]
Placed = TypeVar("Placed", Detection, Event)


def wired(name: str, takes: str, gives: str, run: Callable[..., Any], *first: Any) -> Stage:
    """`first` are the arguments that come before the values that it takes."""
    return stage(takes, gives, name)(partial(run, *first))


def pyramid_stage(parts: Parts, per_octave: int = 1) -> Stage:
    levels = max(per_octave, *(parts.cascades[kind].per_octave for kind in parts.kinds))
    return wired("pyramid", "frame", "pyramid", lambda frame: Pyramid(_within(frame, parts.settings.roi), levels))


def integrals_stage(parts: Parts, search: str = "search") -> Stage:
    reach = max(side for kind in parts.kinds for side in parts.cascades[kind].window) // 2
    return wired("integrals", f"pyramid {search}", "integrals", partial(integrals, reach=reach))


def reading_stage(parts: Parts, kind: str, read: Read, also: str = "") -> Stage:
    """`also` names further values for `read`. Without a reader, the regions are only reported."""
    read = (
        read if parts.readers_of(kind) else partial(located, parts.settings.least_confidence, parts.confidence[LOCATED])
    )

    def read_own(pyramid: Pyramid, pending: list[Region], *more: Any) -> Readings:
        own = [region for region in pending if region.kind == kind]
        readings = read(pyramid, own, *more) if own or more else {}
        if kind != "text":
            return readings
        return {
            region: [replace(line, partial=reaches_edge(line.quad, pyramid.size)) for line in lines]
            for region, lines in readings.items()
        }

    return wired(f"read_{kind}", f"pyramid pending {also}", f"{kind}_readings", read_own)


def text_reading(parts: Parts, crop: Crop = line_crop) -> TextReading:
    settings, readers = parts.settings, parts.readers_of("text")
    return TextReading(
        readers, parts.workers, settings.min_confidence, settings.allow, crop, parts.glance_network, parts.confidence
    )


def object_stages(parts: Parts) -> list[Stage]:
    """For each kind of the user's own."""
    settings, stages = parts.settings, []
    for kind in (kind for kind in parts.kinds if kind not in ("text", "code")):
        cascade, windows = parts.cascades[kind], f"{kind}_windows"
        read = TextReading(parts.readers_of(kind), parts.workers, settings.min_confidence, settings.allow)
        stages += [
            wired(f"{kind}_cascade", "pyramid integrals search", windows, cascade.scan, parts.workers),
            wired(f"{kind}_clusters", windows, f"{kind}_regions", object_clusters, cascade),
            reading_stage(parts, kind, read),
        ]
    return stages


def tracking_stages(is_tracked: bool) -> list[Stage]:
    """A stream's `past` is the `present` of the frame before. Untracked, every frame is searched and read in full."""
    follow, select, vote = (tracker.follow, schedule.to_read, tracker.vote) if is_tracked else (_afresh, _all, _as_read)
    return [
        wired("follow", "frame pyramid past", "tracks search scene_state", follow),
        wired("match", "regions tracks pyramid scene_state past", "pending unread", _within_limit, select),
        wired("vote", "readings tracks pyramid scene_state past", "found events present", vote),
    ]


def joining_stages(parts: Parts, line_margin: float) -> list[Stage]:
    """`line_margin` is added around a reported line, as a share of its height."""
    pattern = re.compile(parts.settings.match) if parts.settings.match else None
    return [
        wired("regions", " ".join(f"{kind}_regions" for kind in parts.kinds), "regions", _chained),
        wired("gather", " ".join(f"{kind}_readings" for kind in parts.kinds), "readings", gathered, pattern),
        wired("captions", "readings tracks", "readings", _beside_tracks),
        wired("order", "found", "detections", _reported, parts.settings.roi, line_margin),
        wired("place", "events", "events", placed, parts.settings.roi, line_margin),
    ]


def _beside_tracks(readings: Readings, tracks: list[Track]) -> Readings:
    """In a stream, a barcode's caption may be read on other frames than its bars."""
    return without_false_captions(readings, (replace(t.reading, quad=t.quad) for t in tracks)) if readings else {}


def _chained(*found: list[Region]) -> list[Region]:
    return [region for regions in found for region in regions]


def _within(frame: Frame, roi: Any) -> np.ndarray:
    if roi is None:
        return frame.image
    x, y, width, height = roi
    if x >= frame.size[0] or y >= frame.size[1]:
        size = "x".join(map(str, frame.size))
        raise InputError(f"{frame.source or 'the frame'}: the region of interest lies outside its {size} pixels")
    return np.ascontiguousarray(frame.image[y : y + height, x : x + width])


def _reported(roi: Any, margin: float, found: list[Detection]) -> list[Detection]:
    return placed(roi, margin, in_reading_order(found))


def placed(roi: Any, margin: float, found: list[Placed]) -> list[Placed]:
    """In the frame's pixels. A line's outline gets room for its tallest letters."""

    def moved(each: Placed) -> Placed:
        room = margin * extent(each.outline)[1]
        outline = widened(each.outline, room, room) if each.kind == "text" else each.outline
        return replace(each, **framed(outline + np.float32(roi[:2]) if roi else outline))

    return [moved(each) for each in found]


def _within_limit(select: Callable[..., list[Region]], *values: Any) -> tuple[list[Region], int]:
    surest_first = sorted(select(*values), key=lambda region: -region.score)
    return surest_first[:MOST_REGIONS], len(surest_first[MOST_REGIONS:])


def _afresh(*_: Any) -> tuple[list[Any], None, None]:
    return [], None, None


def _all(regions: list[Region], *_: Any) -> list[Region]:
    return regions


def _as_read(readings: Readings, *_: Any) -> tuple[list[Detection], list[Event], Memory]:
    return [detection for found in readings.values() for detection in found], [], Memory()
