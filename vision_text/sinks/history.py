"""What the preview page lists: the readings in view, and those that have left."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import count
from time import time

from vision_text.core.result import Detection, Result
from vision_text.core.text import printable

MOST_LEFT = 200  # rows of readings that have left


@dataclass
class Row:
    id: int
    source: str
    kind: str
    text: str | None  # None where it was located but not read
    label: str | None
    track: int | None
    first: float  # seconds since 1970
    last: float
    in_view: int = 0  # how many times over
    partial: bool = False


class History:
    """Each text has one row for each source, however often it comes back. Each unread thing has its own."""

    def __init__(self) -> None:
        self._rows: dict[tuple[object, ...], Row] = {}  # in the order in which they came into view
        self._ids = count(1)
        self.forgotten = 0

    def add(self, result: Result) -> None:
        source, now = str(result.frame.source), result.frame.clock.timestamp() if result.frame.clock else time()
        seen: dict[tuple[object, ...], list[Detection]] = {}
        for found in reversed(result.detections):
            seen.setdefault((source, found.kind, found.track if found.text is None else found.text), []).append(found)
        for key, (found, *copies) in seen.items():
            label = None if found.text is None else printable(found.text)
            row = self._rows.get(key)
            row = row or Row(next(self._ids), source, found.format or found.kind, found.text, label, None, now, now)
            if not row.in_view:
                self._rows.pop(key, None)
                self._rows[key] = row
            row.partial = all(each.partial for each in (found, *copies)) and (row.partial or row.first == now)
            row.track, row.last, row.in_view = found.track, now, 1 + len(copies)
        read = {found.track for found in result.detections if found.text is not None}
        for key, row in list(self._rows.items()):
            if row.source == source and key not in seen:
                row.in_view = 0
                if row.partial or (row.text is None and row.track in read):  # it was only a step towards a reading
                    del self._rows[key]
        left = sorted((key for key, row in self._rows.items() if not row.in_view), key=lambda key: self._rows[key].last)
        for key in left[:-MOST_LEFT]:
            del self._rows[key]
            self.forgotten += 1

    def rows(self, seeing: Collection[str]) -> list[Row]:
        """What is in view comes first, and the newest first. Only the sources in `seeing` have anything in view."""
        rows = [replace(row, in_view=row.in_view * (row.source in seeing)) for row in reversed(self._rows.values())]
        return sorted(rows, key=lambda row: (0, 0) if row.in_view else (1, -row.last))
