"""Read text and 2D codes from images, video and live cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vision_text.core.errors import InputError, ReaderUnavailable, UsageError, VisionTextError
    from vision_text.core.frame import Frame
    from vision_text.core.onnx import onnx_session
    from vision_text.core.reader import Reader, Reading, reader
    from vision_text.core.result import Detection, Event, Region, Result
    from vision_text.core.stage import Stage, stage
    from vision_text.pipeline import Pipeline, read

__all__ = [
    "Detection",
    "Event",
    "Frame",
    "InputError",
    "Pipeline",
    "Reader",
    "ReaderUnavailable",
    "Reading",
    "Region",
    "Result",
    "Stage",
    "UsageError",
    "VisionTextError",
    "onnx_session",
    "read",
    "reader",
    "stage",
]

# Searched in this order on first use, so that `--help` and plugins do not wait for Numba.
_HOMES = ("core.errors", "core.stage", "core.onnx", "core.reader", "core.frame", "core.result", "pipeline")


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
