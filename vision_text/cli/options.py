"""The options that several commands share."""

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from vision_text.core.errors import UsageError

Jsonl = Annotated[Path | None, Option(metavar="PATH", help="Write a JSON record for each frame; - is standard output.")]
Csv = Annotated[
    Path | None, Option(metavar="PATH", help="Write a table of the readings or rows; - is standard output.")
]
Snapshots = Annotated[Path | None, Option(metavar="DIR", help="Keep the best crop of each reading or row.")]
Resume = Annotated[bool, Option("--resume", help="Go on with an interrupted run, from what its --jsonl holds.")]
Jobs = Annotated[int, Option(min=1, metavar="N", help="Read this many files at once, each in its own process.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Read the files on the workers of a Dask scheduler.")]
NoTrack = Annotated[bool, Option("--no-track", help="Read each frame afresh.")]


def _settings(
    field: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=PATTERN[@X,Y,W,H]",
            help="A column of the rows: a regular expression or number, and perhaps its place. Repeat it for more.",
        ),
    ] = None,
    only: Annotated[str | None, Option(metavar="KIND", help="Look only for text, or only for code.")] = None,
    reader: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="A reader's name, module:object, file.py:object, or none. Repeat it for fallbacks."
        ),
    ] = None,
    reader_option: Annotated[list[str] | None, Option(metavar="NAME.KEY=VALUE", help="A setting of a reader.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="default, or classic: no neural locator.")] = None,
    roi: Annotated[str | None, Option(metavar="X,Y,W,H", help="Look only in this rectangle, in pixels.")] = None,
    allow: Annotated[str | None, Option(metavar="CHARS", help="Read only words of these characters.")] = None,
    match: Annotated[str | None, Option(metavar="REGEX", help="Keep only readings that contain a match.")] = None,
    lang: Annotated[str | None, Option(metavar="CODES", help="The text's languages, such as en,de.")] = None,
    formats: Annotated[
        str | None, Option(metavar="NAMES", help="Only these codes: qr, datamatrix, aztec, pdf417, 1d, ean13 ...")
    ] = None,
    min_confidence: Annotated[
        float | None,
        Option(metavar="0..1", help="Drop readings below it, and not only those that are likely to be wrong."),
    ] = None,
    model: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your own cascade, line network or confidence.")
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="Threads for locating and reading.")] = None,
    debug: Annotated[Path | None, Option(metavar="DIR", help="Write what each stage saw and passed on.")] = None,
) -> dict[str, Any]:
    """The keywords for `Pipeline`."""
    settings = dict(locals())
    if field := settings.pop("field"):
        from vision_text.fields.patterns import parsed

        settings["fields"] = parsed(field)
    settings["readers"], settings["reader_options"] = settings.pop("reader"), {}
    for option in settings.pop("reader_option") or ():
        if not (parts := re.fullmatch(r"([^.=]+)\.([^=]+)=(.*)", option)):
            raise UsageError(f"--reader-option takes NAME.KEY=VALUE, not {option!r}")
        name, key, value = parts.groups()
        with suppress(ValueError):
            value = json.loads(value)
        settings["reader_options"].setdefault(name, {})[key] = value
    return settings


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the pipeline's options. They arrive together, as its first argument."""
    shared, own = inspect.signature(_settings).parameters, list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def run(**given: Any) -> None:
        command(_settings(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared.values())}
    return run
