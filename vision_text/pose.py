"""Where a code is, and how it is turned, as seen from a calibrated camera."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vision_text.core.errors import InputError, UsageError
from vision_text.core.result import Detection

FISHEYE_MODELS = ("equidistant", "fisheye")
DISTORTION_LENGTHS = (4, 5, 8, 12, 14)


@dataclass(frozen=True)
class Pose:
    """In the optical frame: x right, y down, z forward. A code's own x is to its right, y down it, z into it."""

    translation: np.ndarray  # of the code's centre, in the unit of its size
    rotation: np.ndarray  # 3 by 3, from the code's frame to the camera's
    error: float  # of the reprojected corners, in pixels

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.translation))


@dataclass(frozen=True)
class Camera:
    """Intrinsics in OpenCV's convention. `size` is the width and height at which they were calibrated."""

    matrix: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))
    size: tuple[int, int] | None = None
    fisheye: bool = False

    def __post_init__(self) -> None:
        """The numbers may come in any sequence, and flat, as they do in ROS's `CameraInfo`."""
        matrix, distortion = (np.array(numbers, float).ravel() for numbers in (self.matrix, self.distortion))
        if not (len(matrix) == 9 and matrix[0] > 0 and matrix[4] > 0 and len(distortion) in (0, *DISTORTION_LENGTHS)):
            raise UsageError(
                "a calibrated camera has a 3 by 3 matrix with positive focal lengths, "
                "and 4, 5, 8, 12 or 14 distortion terms"
            )
        object.__setattr__(self, "matrix", matrix.reshape(3, 3))
        object.__setattr__(self, "distortion", distortion if len(distortion) else np.zeros(4 if self.fisheye else 5))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Camera":
        """From the YAML, XML or JSON of OpenCV's calibration, or the YAML of ROS's."""
        try:
            fields = _fields(Path(path).read_text(encoding="utf-8-sig").strip(), path)
            matrix = _numbers(fields, "camera_matrix", "cameraMatrix", "K", "k").reshape(3, 3)
            distortion = _numbers(fields, "distortion_coefficients", "dist_coeffs", "distCoeffs", "D", "d")
            size = (int(fields["image_width"]), int(fields["image_height"])) if "image_width" in fields else None
            fisheye = fields.get("distortion_model") in FISHEYE_MODELS or bool(fields.get("fisheye_model"))
            return cls(matrix, distortion, size, fisheye)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except KeyError as error:
            raise InputError(f"{path}: {error.args[0]} is missing") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: not a camera calibration ({error})") from None

    def pose(
        self, code: Detection, size: float | tuple[float, float], frame_size: tuple[int, int] | None = None
    ) -> Pose:
        """`size` is the code's side, or its width and height, without the margin. `frame_size` allows for scaling."""
        half = np.broadcast_to(size, 2) / 2
        if code.kind != "code" or code.text is None or not (half > 0).all():
            raise UsageError("a pose needs a decoded code, whose corners are exact, and a positive size")
        zoom = np.divide(self.size, frame_size) if self.size and frame_size else np.ones(2)
        if abs(zoom[0] / zoom[1] - 1) > 0.01:
            raise UsageError(f"the frame is {frame_size}, which is not the calibration's {self.size} scaled")
        pixels = (code.quad * zoom - 0.5).reshape(4, 1, 2)
        undistort: Any = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        ideal = undistort(pixels, self.matrix, self.distortion, P=self.matrix)
        corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * np.append(half, 0)
        known: tuple[Any, ...] = corners, ideal, self.matrix, None
        _, turn, shift = cv2.solvePnP(*known, flags=cv2.SOLVEPNP_SQPNP)
        turn, shift = cv2.solvePnPRefineLM(*known, turn, shift)
        misses = cv2.projectPoints(corners, turn, shift, *known[2:])[0] - ideal
        return Pose(shift.ravel(), cv2.Rodrigues(turn)[0], float(np.sqrt((misses**2).sum() / 4) / zoom[0]))


def _fields(text: str, path: object) -> dict[str, Any]:
    import yaml

    if text.startswith(("%YAML", "<")):  # OpenCV's own dialects
        try:
            storage = cv2.FileStorage(text + "\n", cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
            nodes = {name: storage.getNode(name) for name in storage.root().keys()}  # noqa: SIM118
            return {
                name: n.mat() if n.isMap() else n.string() if n.isString() else n.real() for name, n in nodes.items()
            }
        except (cv2.error, SystemError) as error:
            raise InputError(
                f"{path}: {' '.join(str(error.__cause__ or error).split()).partition('error: ')[2]}"
            ) from None
    try:
        return dict(yaml.safe_load(text))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {' '.join(str(error).replace('<unicode string>', str(path)).split())}") from None


def _numbers(fields: dict[str, Any], *names: str) -> np.ndarray:
    value = fields[next((name for name in names if name in fields), names[0])]
    numbers = np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
    if not np.isfinite(numbers).all():
        raise ValueError(f"{names[0]} is not all numbers")
    return numbers
