"""The time for which each reading was in view, and subtitles that are made from it."""

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from vision_text.core.text import printable
from vision_text.sinks.files import replacing
from vision_text.sinks.jsonl import Record

INERT_IN_SRT = str.maketrans("<>{}\\", "＜＞｛｝＼")  # SRT has markup but no escapes, so these become their wide forms


@dataclass
class Span:
    source: str
    track: int | None
    kind: str
    text: str
    start: float
    end: float = 0.0
    confidence: float = 0.0
    place: tuple[float, float] = (0, 0)  # y and x, when it was first seen


class Spans:
    def __init__(self) -> None:
        self._open: dict[int, Span] = {}

    def ended_by(self, record: Record) -> list[Span]:
        ended = []
        for event in record["events"]:
            if span := self._open.pop(event["track"], None):
                span.end = event["since"]
                ended.append(span)
            if event["type"] != "left" and event["text"] is not None:
                self._open[event["track"]] = Span(
                    record["source"], *(event[key] for key in ("track", "kind", "text", "since"))
                )
        for found in record["detections"]:
            if span := self._open.get(found["track"]):
                span.place = span.place if span.confidence else tuple(found["quad"][0][::-1])
                span.confidence = max(span.confidence, found["confidence"])
        return ended


class Subtitles:
    """A file for each source, written when it ends. Lines that are shown together form one cue."""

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
    waiting = sorted((span for span in spans if span.text.strip()), key=lambda span: -span.start)
    shown: list[Span] = []
    for start, end in pairwise(sorted({time for span in waiting for time in (span.start, span.end)})):
        while waiting and waiting[-1].start <= start:
            shown.append(waiting.pop())
        if shown := [span for span in shown if span.end > start]:
            yield start, end, [printable(span.text) for span in sorted(shown, key=lambda span: span.place)]


def _clock(time: float, point: str) -> str:
    seconds, milliseconds = divmod(max(0, round(1000 * time)), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{point}{milliseconds:03}"
