"""What an earlier run's records say is done, and under which settings."""

import hashlib
import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from vision_text.cli.jobs import Job
from vision_text.core.errors import InputError, UsageError
from vision_text.settings import Settings
from vision_text.sinks.files import has_content, replacing, writing
from vision_text.sinks.group import Sink
from vision_text.sinks.jsonl import Record, parsed

log = logging.getLogger(__name__)

WITHOUT_EFFECT = ("threads", "debug")  # on the results
PART = ("start", "end")


def recorded(settings: Settings) -> dict[str, Any]:
    """Those that are not the default. Readers' options may hold keys, so they stand as digests, as models do."""
    default, names = Settings(), (field.name for field in fields(settings) if field.name not in WITHOUT_EFFECT)
    given = {name: value for name in names if (value := getattr(settings, name)) != getattr(default, name)}
    given = {name: value for name, value in given.items() if value not in ([], ())}
    if "formats" in given:
        given["formats"] = sorted(settings.formats)
    if "fields" in given:  # a list, since their order matters
        given["fields"] = [f"{name}={each}" for name, each in settings.fields.items()]
    if "model" in given:
        with writing("--model"):
            given["model"] = [_digest(Path(path).read_bytes()) for path in settings.model]
    if "reader_options" in given:
        given["reader_options"] = _digest(json.dumps(settings.reader_options, sort_keys=True).encode())
    return json.loads(json.dumps(given, default=str))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


@dataclass
class Entry:
    """The records of one reading of one file, by their place in the result file."""

    start: int
    end: int
    first: Record
    final: Record


class EarlierRun:
    """Opening it only reads. The file changes in `carry_over`."""

    def __init__(self, path: Path, jobs: Sequence[Job], settings: dict[str, Any]) -> None:
        self._path, self._settings = path, settings
        self._jobs = {job.path.absolute(): job for job in jobs}
        with writing(path):
            entries = list(self._entries()) if has_content(path) else []
        finished: dict[Job, Entry] = {}
        for entry in entries:
            self._check_settings(entry)
            if (job := self._job(entry.final)) and self._finishes(entry, job):
                finished.setdefault(job, entry)
        self.left_to_do = [job for job in jobs if job not in finished]
        self._kept = [
            entry
            for entry in entries
            if not (job := self._job(entry.final)) or finished.get(job) is entry or not job.path.exists()
        ]
        if any("settings" not in entry.final for entry in finished.values()):
            log.info("%s does not say with which settings it was begun; they are taken to be these", path)

    def _entries(self) -> Iterator[Entry]:
        entry, place = None, 0
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                start, place = place, place + len(line)
                if not line.strip():
                    continue
                if not (record := parsed(line)):
                    if line.endswith(b"\n") or not b'{"source"'.startswith(line.rstrip(b"\0")[:9]):
                        raise InputError(f"{self._path}, line {number}: not a result record")
                    break  # the run was cut off in the middle of this one
                brief = record | {"detections": None, "events": None}
                if entry and (entry.final.get("last") or entry.final["source"] != record["source"]):
                    yield entry
                    entry = None
                entry = Entry(entry.start, place, entry.first, brief) if entry else Entry(start, place, brief, brief)
        if entry:
            yield entry

    def _job(self, record: Record) -> Job | None:
        return self._jobs.get(Path(record["source"] or "").absolute())

    def _check_settings(self, entry: Entry) -> None:
        if (then := entry.final.get("settings")) is None:
            return
        now, job = self._settings, self._job(entry.final)
        names = (then.keys() | now.keys()) - {*PART}
        if job and then.get("start", 0) < job.start:  # a part never takes the place of more
            names.add("start")
        if job and job.end is not None and job.end < then.get("end", job.end + 1):
            names.add("end")
        if changed := sorted(name for name in names if then.get(name) != now.get(name)):
            changes = "; ".join(f"{name} was {_shown(then, name)} and is {_shown(now, name)}" for name in changed)
            raise UsageError(f"{self._path} was made with other settings ({changes}): use those, or another file")

    def _finishes(self, entry: Entry, job: Job) -> bool:
        if not entry.final.get("last") or entry.final.get("failed"):
            return False
        if "settings" in entry.final:
            return entry.final["settings"] == self._settings
        return job.runs_between(entry.first, entry.final)  # the first release marked parts and failures `last` too

    def carry_over(self, summaries: Sequence[Sink]) -> None:
        """Gives them the records that are kept, and takes the others out of the file."""
        ended = [entry for entry in self._kept if entry.final.get("last") and entry.final["source"]]
        for record in filter(None, map(parsed, self._lines(ended if summaries else []))):
            job = self._job(record)
            for sink in summaries:
                sink.write(record | {"source": str(job.path)} if job else record)
        if has_content(self._path):
            self._drop_the_rest()

    def _lines(self, entries: Sequence[Entry]) -> Iterator[bytes]:
        for entry in entries:
            with writing(self._path), self._path.open("rb") as file:
                file.seek(entry.start)
                while file.tell() < entry.end and (line := file.readline()):
                    yield line

    def _drop_the_rest(self) -> None:
        ends = [0, *(entry.end for entry in self._kept)]
        if all(entry.start == end for entry, end in zip(self._kept, ends, strict=False)):
            with writing(self._path), self._path.open("r+b") as file:
                file.truncate(ends[-1])
        else:
            with replacing(self._path) as rewritten:
                rewritten.writelines(self._lines(self._kept))


def _shown(settings: dict[str, Any], name: str) -> str:
    return re.sub(r'[]["]', "", json.dumps(settings[name])) if name in settings else "not given"
