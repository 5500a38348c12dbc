"""JSON Lines: one record for each frame."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vision_text.core.errors import InputError
from vision_text.sinks.files import writing

Record = dict[str, Any]


class JsonLines:
    """Each record is flushed whole. Escapes keep the file ASCII, so no payload can act on a terminal."""

    def __init__(self, path: Path, append: bool = False) -> None:
        self._path = path
        with writing(path):
            self._file = sys.stdout.buffer if str(path) == "-" else path.open("ab" if append else "wb")

    def write(self, record: Record) -> None:
        with writing(self._path):
            self._file.write(json.dumps(record).encode() + b"\n")
            self._file.flush()

    def close(self) -> None:
        if str(self._path) != "-":
            with writing(self._path):
                self._file.close()


def finished_records(path: Path) -> Iterator[Record]:
    """For resuming: the records of the sources that were read to their end. What follows is cut off the file."""
    unfinished: list[Record] = []
    with writing(path), path.open("r+b") as file:
        whole = 0
        for number, line in enumerate(iter(file.readline, b""), 1):
            if not line.endswith(b"\n") and b'{"source"'.startswith(line[:9]):
                break
            if line.strip():
                unfinished.append(_parsed(line, f"{path}, line {number}"))
                if unfinished[-1].get("last"):
                    yield from unfinished
                    unfinished, whole = [], file.tell()
        if len({record["source"] for record in unfinished}) > 1:
            raise InputError(f"{path}: several sources are unfinished, so this is not an interrupted run")
        file.truncate(whole)


def _parsed(line: bytes, place: str) -> Record:
    try:
        record = json.loads(line)
        if {"source", "frame", "time", "detections", "events"} <= record.keys():
            return record
    except (ValueError, AttributeError):
        pass
    raise InputError(f"{place}: not a result record")
