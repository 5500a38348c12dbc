"""CSV for spreadsheets."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import zip_longest
from pathlib import Path

from vision_text.core.errors import UsageError
from vision_text.core.text import printable
from vision_text.sinks.files import LineFile
from vision_text.sinks.jsonl import Record
from vision_text.sinks.spans import Spans

COLUMNS = ("source", "track", "kind", "first", "last", "text", "confidence")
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


def columns_of(fields: Sequence[str], is_live: bool, has_snapshots: bool) -> tuple[str, ...]:
    """Seconds begin again with each live run, so those rows have the clock's time too."""
    own = ("source", "time", *fields) if fields else COLUMNS
    columns = *own, *["clock"] * is_live, *["snapshot"] * has_snapshots
    if repeated := [name for name in fields if columns.count(name) > 1]:
        raise UsageError(f"a field cannot be named {repeated[0]!r}; the table has such a column already")
    return columns


class Table:
    """With fields, their rows as they come. Or else a row for each reading: in a stream, when the reading ends."""

    def __init__(self, path: Path, columns: Sequence[str], append: bool = False) -> None:
        self._file, self._columns = CsvFile(path, columns, append), columns
        self._spans: dict[str, Spans] = {}  # each source numbers its own tracks

    def write(self, record: Record) -> None:
        rows = _of_fields(record) if "time" in self._columns else self._of_readings(record)
        self._file.write([row.get(column) for column in self._columns] for row in rows)

    def _of_readings(self, record: Record) -> Iterator[Record]:
        source, time = record["source"], record["time"]
        for span in self._spans.setdefault(source, Spans()).ended_by(record):
            yield _timed(vars(span), record, span.start, span.end)
        for found in record["detections"]:
            if found["track"] is None and found["text"] is not None:
                yield _timed(found, record, time, time)
        if record.get("last"):
            del self._spans[source]

    def close(self) -> None:
        self._file.close()


def _of_fields(record: Record) -> Iterator[Record]:
    for row, snapshot in zip_longest(record.get("rows", ()), record.get("snapshots", ())):
        common = {"source": record["source"], "time": f"{record['time']:.3f}", "clock": record.get("clock")}
        yield common | {"snapshot": snapshot} | row


def _timed(reading: Record, record: Record, first: float, last: float) -> Record:
    row = reading | {"source": record["source"], "first": f"{first:.3f}", "last": f"{last:.3f}"}
    if "clock" in record:
        first_seen = datetime.fromisoformat(record["clock"]) - timedelta(seconds=record["time"] - first)
        row["clock"] = first_seen.isoformat(timespec="milliseconds")
    return row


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
