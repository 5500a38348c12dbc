"""What the stages find: regions, then detections, then events."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

from vision_text.core.frame import Frame
from vision_text.core.outlines import unframed


@dataclass(frozen=True, eq=False)
class Region:
    """A place that is worth reading, in the frame's pixels."""

    kind: str
    quad: np.ndarray
    score: float = 1.0  # from 0 to 1
    module: float | None = None  # codes: the estimated side of one module, in pixels
    oriented: bool = False  # text: the quad's top is known to be the text's top
    curve: np.ndarray | None = None  # text: the outline of a curved line, in shares of its quad
    bars: bool = False  # codes: a barcode or a stacked code, whose quad runs across the bars

    @property
    def outline(self) -> np.ndarray:
        return unframed(self.quad, self.curve)


@dataclass(frozen=True, eq=False)
class Detection:
    """A line of text, a code or another object. `text` is None where it was only located."""

    kind: str
    text: str | None
    confidence: float
    quad: np.ndarray
    track: int | None = None
    reader: str | None = None
    format: str | None = None
    bytes: "Payload | None" = None  # set where the payload is not the text in UTF-8
    partial: bool = False  # the frame's edge, or something in front, may hide a part of the line
    gs1: dict[str, str] | None = None  # of a GS1 code: its values by application identifier
    curve: np.ndarray | None = field(default=None, repr=False)  # as in Region
    place: str | None = None  # the name of the field at whose place it was read

    @property
    def outline(self) -> np.ndarray:
        """Points along the top as one reads, then back along the bottom. Unless the line is curved, the quad."""
        return unframed(self.quad, self.curve)

    def to_dict(self) -> dict[str, Any]:
        optional: dict[str, Any] = {
            "format": self.format,
            "bytes": b64encode(self.bytes).decode() if self.bytes else None,
            "gs1": self.gs1,
        }
        optional |= {"partial": self.partial, "place": self.place}
        return {
            "kind": self.kind,
            "text": self.text,
            **{name: value for name, value in optional.items() if value},
            "confidence": round(float(self.confidence), 3),
            "track": self.track,
            "reader": self.reader,
            "quad": self.quad.astype(float).round(2).tolist(),
            **({} if self.curve is None else {"outline": self.outline.astype(float).round(2).tolist()}),
        }


Payload = bytes  # inside Detection, the field hides the built-in name
Value = str | int | float  # of a field
EventType = Literal["appeared", "changed", "left"]
Readings = dict[Region, list[Detection]]  # each region that was read, and what it held, if anything


@dataclass(frozen=True)
class Event:
    type: EventType
    track: int
    kind: str
    text: str | None
    since: float  # when it really happened, which may be a few frames back
    confidence: float = 0.0  # this and the rest are as in the detection
    quad: np.ndarray = field(default_factory=lambda: np.zeros((4, 2), np.float32), compare=False, repr=False)
    format: str | None = None
    bytes: Payload | None = None
    partial: bool = False
    gs1: dict[str, str] | None = field(default=None, compare=False)
    curve: np.ndarray | None = field(default=None, compare=False, repr=False)
    place: str | None = None

    @property
    def outline(self) -> np.ndarray:
        return unframed(self.quad, self.curve)

    @classmethod
    def of(cls, what: EventType, found: Detection, since: float) -> "Event":
        return cls(what, since=since, **{name: getattr(found, name) for name in _TOLD})

    def to_dict(self) -> dict[str, Any]:
        record = Detection(**{name: getattr(self, name) for name in _TOLD}).to_dict()
        del record["reader"]
        return {"type": self.type, "track": self.track, **record, "since": round(self.since, 6)}


_TOLD = [each.name for each in fields(Event) if each.name not in ("type", "since")]


class Row(dict[str, Value | None]):
    """The value of each field, or None. `parts` has the reading behind each value."""

    def __init__(self, values: Mapping[str, Value | None], parts: Mapping[str, Detection | Event]) -> None:
        super().__init__(values)
        self.parts = parts


@dataclass(eq=False)
class Result:
    """All that is known about one frame."""

    frame: Frame = field(repr=False)
    detections: list[Detection]
    events: list[Event] = field(default_factory=list)
    unread: int = 0  # regions that a work budget left for later frames, or left out
    age: float | None = None  # live: seconds from the frame's arrival to this result
    timings: dict[str, float] = field(default_factory=dict, repr=False)  # seconds in each stage
    extras: dict[str, Any] = field(default_factory=dict, repr=False)  # what the user's own stages gave
    rows: list[Row] = field(default_factory=list)  # that this frame completes
    rows_in_view: list[Row] | None = field(default=None, repr=False)  # complete or not; None without fields

    def to_dict(self) -> dict[str, Any]:
        """The record that `--jsonl` writes."""
        width, height = self.frame.size
        return {
            "source": self.frame.source,
            "frame": self.frame.index,
            "time": round(self.frame.time, 6),
            "width": width,
            "height": height,
            "detections": [detection.to_dict() for detection in self.detections],
            "events": [event.to_dict() for event in self.events],
            "unread": self.unread,
            **({} if self.rows_in_view is None else {"rows": [dict(row) for row in self.rows]}),
            **({} if self.age is None else {"age": round(self.age, 4), "dropped": self.frame.dropped}),
            **({} if self.frame.clock is None else {"clock": self.frame.clock.isoformat(timespec="milliseconds")}),
            **({"last": True} if self.frame.last else {}),
        }

    def draw(self) -> np.ndarray:
        """A copy of the frame with outlines and labels."""
        from vision_text.core.drawing import annotated  # Pillow and fonts load only for those who draw

        return annotated(self.frame.image, self.detections)
