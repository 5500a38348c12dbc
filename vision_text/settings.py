"""The settings that `Pipeline` and the commands share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any

from vision_text.core.errors import UsageError
from vision_text.core.formats import DEFAULT, parse_formats
from vision_text.core.geometry import checked_rectangle
from vision_text.core.stage import Stage
from vision_text.fields.patterns import Field, checked

PRESETS = ("default", "classic")


@dataclass
class Settings:
    only: str | None = None  # "text", "code", or the kind of a cascade in `model`
    track: bool = True
    preset: str = "default"
    readers: Sequence[Any] = ()  # names, functions, classes or instances, tried in this order within a kind
    reader_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by the reader's name
    roi: Sequence[int] | None = None  # x, y, width and height, in pixels
    allow: str | None = None
    match: str | None = None
    lang: Sequence[str] = ()  # ISO 639-1 codes
    formats: Sequence[str] = ()
    min_confidence: float | None = None
    model: Sequence[str | PathLike[str]] = ()
    threads: int | None = None
    debug: str | PathLike[str] | None = None
    stages: Sequence[Stage] = ()
    fields: Mapping[str, Field] = field(default_factory=dict)  # a pattern alone will do for one without a place

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """None stands for the default. A list may be one item, or a string with commas where it is of names."""
        if unknown := given.keys() - (known := [setting.name for setting in fields(cls)]):
            raise UsageError(f"there is no setting {min(unknown)!r}; there are: {', '.join(known)}")
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() & {"lang", "formats", "roi"}:
            given[name] = re.findall(r"[^,+\s]+", given[name]) if isinstance(given[name], str) else given[name]
        for name in given.keys() & {"readers", "model", "stages"}:
            given[name] = given[name] if isinstance(given[name], list | tuple) else [given[name]]
        return cls(**given)

    @property
    def least_confidence(self) -> float:
        """For all but lines of text, which have a default of their own."""
        return 0.5 if self.min_confidence is None else self.min_confidence

    def __post_init__(self) -> None:
        self.formats = parse_formats(self.formats) or DEFAULT
        if self.preset not in PRESETS:
            raise UsageError(f"there is no preset {self.preset!r}; there are: {', '.join(PRESETS)}")
        if not 0 <= self.least_confidence <= 1:
            raise UsageError("the least confidence must be between 0 and 1")
        if self.threads is not None and self.threads < 1:
            raise UsageError("there must be one thread or more")
        if self.allow == "":
            raise UsageError("allow needs one character or more")
        if self.roi is not None:
            self.roi = checked_rectangle(self.roi, "the region of interest")
        self.fields = checked(self.fields)
        try:
            re.compile(self.match or "")
        except re.error as error:
            raise UsageError(f"the pattern {self.match!r} is not a regular expression: {error}") from None
