"""Readings for a person, each once, or the rows of their fields."""

import sys
from collections import OrderedDict
from collections.abc import Iterator

from vision_text.core.text import printable
from vision_text.sinks.files import writing
from vision_text.sinks.jsonl import Record

REMEMBERED = 10_000  # readings; bounds the memory of a stream that never ends


class Listing:
    def __init__(self, timed: bool, headed: bool, label: str = "") -> None:
        self._timed, self._headed, self._label = timed, headed, printable(label)
        self._source: str | None = None
        self._seen: OrderedDict[tuple[str, str | None], None] = OrderedDict()

    def write(self, record: Record) -> None:
        lines = []
        if record["source"] != self._source:
            self._source = record["source"]
            self._seen.clear()
            lines += [f"{printable(str(self._source))}:"] if self._headed else []
        lines += [self._line(record["time"], _cells(row)) for row in record.get("rows", ())]
        lines += [] if "rows" in record else self._news(record)
        if lines:
            with writing("standard output"):
                sys.stdout.write("".join(self._label + line + "\n" for line in lines))
                sys.stdout.flush()

    def _news(self, record: Record) -> Iterator[str]:
        # Of a track only what is announced, which leaves out the fragments of a line on its way into view.
        announced = [event for event in record["events"] if event["type"] != "left"]
        for found in [found for found in record["detections"] if found["track"] is None] + announced:
            if (key := (found["kind"], found["text"])) not in self._seen or not self._timed:
                yield self._line(found.get("since", record["time"]), _reading(found))
            self._seen[key] = None
            self._seen.move_to_end(key)
            if len(self._seen) > REMEMBERED:
                self._seen.popitem(last=False)

    def _line(self, time: float, text: str) -> str:
        return ("  " if self._headed else "") + (f"{time:7.2f} s  " if self._timed else "") + text

    def close(self) -> None:
        pass


def _reading(found: Record) -> str:
    text = "(not read)" if found["text"] is None else printable(found["text"])
    text = f"base64:{found['bytes']}" if "bytes" in found else text
    return text if found["kind"] == "text" else f"[{printable(found.get('format') or found['kind'])}] {text}"


def _cells(row: Record) -> str:
    return printable("  ".join(f"{name}={'' if value is None else value}" for name, value in row.items()))
