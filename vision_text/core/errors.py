"""Faults that the user can mend. Each message is one line that names the cause."""


class VisionTextError(Exception):
    """The base of all our errors."""


class InputError(VisionTextError):
    """A picture, video, camera, model or label file cannot be read."""


class OutputError(VisionTextError):
    """A result cannot be written."""


class UsageError(VisionTextError, ValueError):
    """A setting, an argument or the wiring of the stages is wrong."""


class ReaderUnavailable(VisionTextError):
    """A reader's engine is missing. The message gives the install command."""
