"""The settings that `Pipeline` and the commands share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from vision_text.core.stage import Stage


@dataclass(frozen=True)
class Settings:
    only: str | None = None  # "text" or "code"
    track: bool = True
    preset: str = "default"  # or "classic"
    readers: Sequence[Any] = ()  # names, functions, classes or instances, tried in this order within a kind
    reader_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by reader name
    roi: Sequence[float] | None = None  # x, y, width, height, in pixels
    allow: str | None = None
    match: str | None = None
    lang: str | Sequence[str] | None = None  # ISO 639-1 codes
    formats: str | Sequence[str] | None = None
    min_confidence: float | None = None
    model: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None
    threads: int | None = None
    debug: str | PathLike[str] | None = None
    stages: Sequence[Stage] = ()
