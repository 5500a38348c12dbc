"""CSV for spreadsheets."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from vision_text.core.text import printable
from vision_text.sinks.files import LineFile
from vision_text.sinks.jsonl import Record
from vision_text.sinks.spans import Span, Spans

COLUMNS = ("source", "track", "kind", "first", "last", "text", "confidence")
LIVE_COLUMNS = (*COLUMNS, "clock")  # `first` and `last` begin again with each run
FORMULA_SIGNS = ("=", "+", "-", "@")
NEGATIVE_NUMBER = re.compile(r"-[.,]?[0-9]+([.,][0-9]+)*")


def heading(columns: Sequence[str]) -> bytes:
    """The byte-order mark tells spreadsheets that it is UTF-8."""
    return codecs.BOM_UTF8 + _encoded([columns])


class CsvFile:
    """Whatever its cells hold, none of them acts as a formula."""

    def __init__(self, path: Path, columns: Sequence[str], append: bool = False) -> None:
        self._file = LineFile(
            path, _encoded([columns]) if str(path) == "-" else heading(columns), _ended if append else None
        )

    def write(self, rows: Iterable[Sequence[object]]) -> None:
        self._file.write(_encoded(rows))

    def close(self) -> None:
        self._file.close()


class Table:
    """A row for each reading: at once in a picture, and in a stream when the reading ends."""

    def __init__(self, path: Path, is_live: bool = False) -> None:
        self._file, self._is_live = CsvFile(path, LIVE_COLUMNS if is_live else COLUMNS, is_live), is_live
        self._spans: dict[str, Spans] = {}  # each source numbers its own tracks

    def write(self, record: Record) -> None:
        source, time = record["source"], record["time"]
        spans = self._spans.setdefault(source, Spans()).ended_by(record)
        spans += [
            Span(source, found["track"], found["kind"], found["text"], time, time, found["confidence"])
            for found in record["detections"]
            if found["track"] is None and found["text"] is not None
        ]
        self._file.write(self._row(span, record) for span in spans)
        if record.get("last"):
            del self._spans[source]

    def _row(self, span: Span, record: Record) -> Sequence[object]:
        row = [span.source, span.track, span.kind, f"{span.start:.3f}", f"{span.end:.3f}", span.text, span.confidence]
        if self._is_live:
            first_seen = datetime.fromisoformat(record["clock"]) - timedelta(seconds=record["time"] - span.start)
            row.append(first_seen.isoformat(timespec="milliseconds"))
        return row

    def close(self) -> None:
        self._file.close()


def _encoded(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_harmless(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def _harmless(text: str) -> str:
    """Where semicolons separate cells, as in much of Europe, a formula can start after one too."""
    if NEGATIVE_NUMBER.fullmatch(text):
        return text
    parts = printable(text).split(";")
    return ";".join("'" + part if part.lstrip(' "').startswith(FORMULA_SIGNS) else part for part in parts)


def _ended(torn: bytes) -> bytes:
    """An open quote would swallow the rows that follow."""
    return torn.rstrip(b"\r\0") + b'"' * (torn.count(b'"') % 2) + b"\r\n"
