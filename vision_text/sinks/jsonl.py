"""JSON Lines: one record for each frame."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from vision_text.sinks.files import LineFile

Record = dict[str, Any]


class JsonLines:
    """Each record is flushed whole. Escapes keep the file ASCII, so no payload can act on a terminal."""

    def __init__(self, path: Path, append: bool = False) -> None:
        self._file = LineFile(path, mend=_whole_or_nothing if append else None)

    def write(self, record: Record) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")

    def close(self) -> None:
        self._file.close()


def parsed(line: bytes) -> Record | None:
    with suppress(ValueError, AttributeError):
        if {"source", "frame", "time", "detections", "events"} <= (record := json.loads(line)).keys():
            return record
    return None


def _whole_or_nothing(torn: bytes) -> bytes:
    return torn + b"\n" if parsed(torn) else b""
