"""The time for which each reading was in view, and subtitles that are made from it."""

import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vision_text.core.geometry import axes, sides
from vision_text.core.result import Detection
from vision_text.core.text import printable
from vision_text.reading.outcome import in_reading_order
from vision_text.sinks.files import replacing
from vision_text.sinks.jsonl import Record

INERT_IN_SRT = str.maketrans("<>{}\\", "＜＞｛｝＼")  # SRT has markup but no escapes, so these become their wide forms
TOGETHER = 0.15  # seconds within which the lines of one cue come, and within which they go
HALVES_GAP = 4  # line heights between pieces of text that are one row of a cue


@dataclass
class Span:
    source: str
    track: int | None
    kind: str
    text: str
    start: float
    end: float = 0.0
    confidence: float = 0.0
    quad: Sequence[Sequence[float]] = ((0, 0),) * 4  # where it was last seen
    snapshot: str | None = None


class Spans:
    def __init__(self) -> None:
        self._open: dict[int, Span] = {}

    def ended_by(self, record: Record) -> list[Span]:
        ended = []
        for event in record["events"]:
            if span := self._open.pop(event["track"], None):
                span.end = event["since"]
                is_corrected = event["type"] == "changed" and span.end <= span.start
                ended += [] if is_corrected else [span]
            if event["type"] != "left" and event["text"] is not None:
                span = Span(record["source"], *(event[key] for key in ("track", "kind", "text", "since")))
                span.confidence, span.quad = event.get("confidence", 0), event.get("quad", span.quad)
                span.snapshot = event.get("snapshot")
                self._open[event["track"]] = span
        for found in record["detections"]:
            if (span := self._open.get(found["track"])) and span.text == found["text"]:
                span.confidence, span.quad = max(span.confidence, found["confidence"]), found["quad"]
        return ended


class Subtitles:
    """A file for each source, written when it ends. Lines that come and go together form one cue."""

    def __init__(self, paths: Mapping[Path, Path], is_vtt: bool) -> None:
        self._paths, self._is_vtt = paths, is_vtt
        self._spans, self._source = Spans(), None
        self._ended: list[Span] = []

    def write(self, record: Record) -> None:
        if record["source"] != self._source:
            self.close()
        if Path(record["source"]) not in self._paths:  # a resumed run holds the records of other inputs too
            return
        self._source = record["source"]
        self._ended += self._spans.ended_by(record)
        if record.get("last"):
            self.close()

    def close(self) -> None:
        if self._source is not None:
            path = self._paths[Path(self._source)]
            blocks = [self._cue(number, *cue) for number, cue in enumerate(_cues(self._ended), 1)]
            self._source, self._ended = None, []
            with replacing(path) as file:
                file.write("".join(["WEBVTT\n\n"] * self._is_vtt + blocks).encode())

    def _cue(self, number: int, start: float, end: float, lines: list[str]) -> str:
        lines = [html.escape(line, quote=False) if self._is_vtt else line.translate(INERT_IN_SRT) for line in lines]
        times = " --> ".join(_clock(time, "." if self._is_vtt else ",") for time in (start, end))
        return "\n".join([str(number), times, *lines, "\n"])


def _cues(spans: list[Span]) -> Iterator[tuple[float, float, list[str]]]:
    """Cues may overlap, so that other text that comes and goes does not cut a line's cue."""
    shown = [span for span in spans if span.text.strip()]
    cues = [cue for starting in _together(shown, "start") for cue in _together(starting, "end")]
    for cue in sorted(cues, key=lambda cue: min(span.start for span in cue)):
        yield min(span.start for span in cue), max(span.end for span in cue), _rows(cue)


def _together(spans: list[Span], time: str) -> list[list[Span]]:
    """A span that is over before another begins is not with it, however brief."""
    groups: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: getattr(span, time)):
        first = groups[-1][0] if groups else None
        is_near = first is not None and getattr(span, time) - getattr(first, time) <= TOGETHER
        if is_near and all(span.start == other.start or _overlap(span, other) for other in groups[-1]):
            groups[-1].append(span)
        else:
            groups.append([span])
    return groups


def _overlap(one: Span, other: Span) -> bool:
    return max(one.start, other.start) < min(one.end, other.end)


def _rows(cue: list[Span]) -> list[str]:
    lines = in_reading_order([Detection(span.kind, span.text, 1, np.array(span.quad, np.float32)) for span in cue])
    rows: list[str] = []
    for before, line in zip([None, *lines], lines, strict=False):
        text = printable(line.text or "")
        rows.append(f"{rows.pop()} {text}" if before and _goes_on(before, line) else text)
    return rows


def _goes_on(before: Detection, line: Detection) -> bool:
    """Whether a line is the other half of the one before."""
    (length, height), along = sides(before.quad), axes(before.quad)[0]
    gap = (
        complex(*(line.quad[[0, 3]] - before.quad[[1, 2]]).mean(axis=0)) * complex(*along).conjugate() / max(length, 1)
    )
    is_level = abs(gap.imag) < height / 2 and -height < gap.real < HALVES_GAP * height
    return before.kind == line.kind == "text" and is_level


def _clock(time: float, point: str) -> str:
    seconds, milliseconds = divmod(max(0, round(1000 * time)), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{point}{milliseconds:03}"
