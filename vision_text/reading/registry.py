"""Finds readers by name, by `module:object` or by `file.py:object`, and gives them their settings."""

import inspect
import pkgutil
import runpy
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from vision_text.core.errors import ReaderUnavailable, UsageError, VisionTextError
from vision_text.core.reader import NAMED
from vision_text.reading.guard import GuardedReader, name_of

GROUP = "vision_text.readers"


def reader_names() -> list[str]:
    return sorted({*entry_points(group=GROUP).names, *NAMED})


def find_reader(name: str) -> Any:
    """The function or class that a name stands for."""
    if name in NAMED:
        return NAMED[name]
    installed, (home, _, attribute) = entry_points(group=GROUP), name.rpartition(":")
    if name not in installed.names and not home:
        raise UsageError(f"there is no reader {name!r}; there are: {', '.join(reader_names())}, none")
    try:
        if not home:
            return installed[name].load()
        return runpy.run_path(home)[attribute] if home.endswith(".py") else pkgutil.resolve_name(name)
    except Exception as error:
        raise ReaderUnavailable(f"reader {name} cannot be loaded: {type(error).__name__}: {error}") from error


def load_reader(spec: Any, options: Mapping[str, Mapping[str, Any]], shared: Mapping[str, Any]) -> GuardedReader:
    """A class is built with its own `options`, and with those of the `shared` settings that it names."""
    found = find_reader(spec) if isinstance(spec, str) else spec
    name = name_of(found)
    own = options.get(name, {})
    parameters = inspect.signature(found).parameters if inspect.isclass(found) else {}
    if unknown := own.keys() - parameters.keys():
        raise UsageError(f"reader {name} has no option {min(unknown)!r}; it has: {', '.join(parameters) or 'none'}")
    if not inspect.isclass(found):
        return GuardedReader(found)
    settings = {key: value for key, value in shared.items() if key in parameters and value is not None}
    try:
        return GuardedReader(found(**settings | dict(own)))
    except VisionTextError:
        raise
    except Exception as error:
        raise ReaderUnavailable(f"reader {name} cannot start: {type(error).__name__}: {error}") from error
