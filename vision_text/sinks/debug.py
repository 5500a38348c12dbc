"""A tap that writes what each stage saw and passed on, as pictures in a folder for each frame."""

from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vision_text.core.crops import cut, pixel_size
from vision_text.core.drawing import annotated
from vision_text.core.geometry import grown, quad_of_xyxy, sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection
from vision_text.core.stage import Stage, stage
from vision_text.sinks.files import writing
from vision_text.sinks.images import save_image


def debug_stage(folder: Path, given: Collection[str]) -> Stage:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    located = sorted(name for name in given if name.endswith(("_windows", "_tiles", "_regions")))
    names = ["frame", "pyramid", *(["search", *located, "readings", "found"] if "found" in given else ["detections"])]

    def debug(*values: Any) -> None:
        named = dict(zip(names, values, strict=True))
        frame, pyramid = named.pop("frame"), named.pop("pyramid")
        place = _fresh(folder, f"{Path(frame.source or 'frame').name}-{frame.index:06}")
        for name, value in named.items():
            save_image(place / f"{name}.jpg", _picture(name, value, pyramid))
        for number, region in enumerate(region for region in named.get("readings", ()) if region.score):
            quad = grown(region.quad, *[min(sides(region.quad)) / 4] * 2)
            zoom = (64 if region.kind == "text" else 256) / max(sides(quad)[1], 1)
            save_image(
                place / f"crop-{number:03}-{region.kind}.png", cut(pyramid, quad, pixel_size(quad, zoom, 1, 4000))
            )

    return stage(names)(debug)


def _fresh(folder: Path, name: str) -> Path:
    places = (folder / (f"{name}-{copy}" if copy else name) for copy in count())
    place = next(place for place in places if not place.exists())
    with writing(place):
        place.mkdir(exist_ok=True)
    return place


def _picture(name: str, value: Any, pyramid: Pyramid) -> np.ndarray:
    image = pyramid.colour[0]
    if name == "search":  # what was not searched is dimmed
        searched = True if value is None else cv2.resize(value.view(np.uint8), pyramid.size)[..., None] > 0
        return np.where(searched, image, image // 4)
    if name.endswith("_windows"):
        canvas = image.copy()
        cv2.polylines(
            canvas,
            [quad_of_xyxy(*xyxy).astype(np.int32) for xyxy in value.xyxy[value.margins >= 0]],
            True,
            (255, 120, 0),
        )
        return canvas
    if name.endswith("_tiles"):
        value = [
            Detection("text", f"level {t.level}", 1, quad_of_xyxy(*t.xyxy * pyramid.scale(t.level))) for t in value
        ]
    elif name.endswith("_regions"):
        value = [Detection(region.kind, f"{region.score:.2f}", 1, region.quad) for region in value]
    elif name == "readings":
        value = [each for r, found in value.items() for each in found or [Detection(r.kind, None, 0, r.quad)]]
    return annotated(image, value)
