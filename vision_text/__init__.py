"""Read text and 2D codes from images, video and live cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vision_text.core.errors import InputError, OutputError, ReaderUnavailable, UsageError, VisionTextError
    from vision_text.core.frame import Frame
    from vision_text.core.onnx import onnx_session, quantised_session
    from vision_text.core.reader import Reader, Reading, reader
    from vision_text.core.result import Detection, Event, Region, Result
    from vision_text.core.stage import Stage, stage
    from vision_text.fields.patterns import Field
    from vision_text.pipeline import Pipeline, read
    from vision_text.pose import Camera, Pose
    from vision_text.sources.live import LiveSource
    from vision_text.sources.ros import frame_from_message

__all__ = [
    "Camera",
    "Detection",
    "Event",
    "Field",
    "Frame",
    "InputError",
    "LiveSource",
    "OutputError",
    "Pipeline",
    "Pose",
    "Reader",
    "ReaderUnavailable",
    "Reading",
    "Region",
    "Result",
    "Stage",
    "UsageError",
    "VisionTextError",
    "frame_from_message",
    "onnx_session",
    "quantised_session",
    "read",
    "reader",
    "stage",
]

# Searched in this order on first use, so that `--help` and plugins do not wait for Numba.
_HOMES = (
    *("core.errors", "core.stage", "core.onnx", "core.reader", "core.frame", "core.result"),
    *("fields.patterns", "pose", "sources.live", "sources.ros", "pipeline"),
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
