"""Faults that the user can mend. Each message is one line that names the cause."""

import errno
import re

NO_MEMORY = "there is not enough memory to read it"


def is_out_of_memory(error: BaseException) -> bool:
    """Python, the system, Pillow, OpenCV and ONNX Runtime each say it in their own way."""
    said = re.search(r"out of memory|Failed to allocate|bad_alloc|bad allocation|can't start new thread", str(error))
    return isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM or bool(said)


class VisionTextError(Exception):
    """The base of all our errors."""


class InputError(VisionTextError):
    """A picture, video, camera, model or label file cannot be read."""


class OutputError(VisionTextError):
    """A result cannot be written."""


class UsageError(VisionTextError, ValueError):
    """A setting, an argument or the wiring of the stages is wrong."""


class PlaceError(UsageError, InputError):
    """A field's place is not in the frame: a wrong setting, or among many pictures, one that is too small."""


class ReaderUnavailable(VisionTextError):
    """A reader's engine is missing. The message gives the install command."""
