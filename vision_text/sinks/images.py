"""Annotated pictures."""

from pathlib import Path

import cv2
import numpy as np

from vision_text.core.errors import OutputError
from vision_text.core.result import Result
from vision_text.sinks.files import SIGNATURE, replacing

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")


def save_image(path: Path, image: np.ndarray) -> None:
    done, encoded = cv2.imencode(path.suffix.lower(), image)
    if not done:
        raise OutputError(f"{path}: this format cannot hold the picture")
    with replacing(path) as file:
        file.writelines([encoded.data, SIGNATURE.encode()])  # in each of these formats, a picture says where it ends


class AnnotatedPages:
    """The second and later pages of a picture get a file each."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def write(self, result: Result) -> None:
        page = result.frame.index + 1
        save_image(self._path.with_name(f"{self._path.name}.page{page}.png") if page > 1 else self._path, result.draw())

    def close(self) -> None:
        pass
