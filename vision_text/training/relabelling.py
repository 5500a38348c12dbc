"""Completes a labelled folder with RapidOCR's help.

Public labels often leave out lone characters and punctuation, and some are in capitals or loosely boxed. What the
detector finds outside the labels becomes `ignore`, and a text that the recogniser confirms takes its spelling.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from vision_text_plugins.rapidocr import HEIGHT, RapidOcr, bundled_model

from vision_text.core.geometry import grown, quad_of_xyxy, sides, turned, xyxy_of
from vision_text.core.onnx import onnx_session
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.reading.binarize import styled
from vision_text.reading.text.crops import line_crop
from vision_text.sources.images import load_image
from vision_text.training.labels import Label, read_truth

HELD_OUT = 4  # every fourth picture
DETECTOR_SIDE, DETECTOR_GRAIN = 960, 32
ON_TEXT, UNCLIP = 0.2, 1.5  # as in DBNet (Liao et al., 2020), whose map shows each line shrunk


def relabel(folder: Path, out: Path, held_out: Path | None) -> None:
    """Writes a `truth.jsonl` in `out` that refers to the folder's pictures. `held_out` takes a share of them."""
    detector, recogniser = onnx_session(bundled_model("det")), RapidOcr()

    def spelt(text: str, crop: np.ndarray) -> str | None:
        reading = recogniser(crop)
        return reading.text if reading and _letters(reading.text) == _letters(text) else None

    def completed(label: Label, pyramid: Pyramid) -> Label:
        label = _tightened(label, pyramid.grey[0]) if label.is_line else label
        if label.kind != "text" or label.ignore or not label.text:
            return label
        text = spelt(label.text, line_crop(pyramid, Region("text", label.quad), HEIGHT))
        return replace(label, text=text, is_exact=True) if text else label

    rows: dict[Path, list[str]] = {}
    for number, (path, truth) in enumerate(read_truth(folder)):
        image, row = load_image(path), dict[str, Any]()
        if isinstance(truth, str):
            row["text"] = spelt(truth, image) or truth
        else:
            pyramid = Pyramid(image)
            labels = [completed(label, pyramid) for label in truth]
            labels += _unlabelled(_detected(detector, image), truth) if truth else []
            row["detections"] = [label.to_dict() for label in labels]
        home = held_out if held_out and number % HELD_OUT == 0 else out
        rows.setdefault(home, []).append(json.dumps({"source": os.path.relpath(path, home)} | row) + "\n")
    for home, lines in rows.items():
        home.mkdir(parents=True, exist_ok=True)
        (home / "truth.jsonl").write_text("".join(lines))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _tightened(line: Label, grey: np.ndarray) -> Label:
    """An upright box on a scan, cut down to the rows of ink that run through its middle."""
    left, top, right, bottom = xyxy_of(line.quad).clip(0).astype(int)
    if not np.allclose(line.quad, quad_of_xyxy(left, top, right, bottom)) or not grey[top:bottom, left:right].size:
        return line
    ink = styled(grey[top:bottom, left:right], "otsu") == 0
    rows, middle = ink.sum(axis=1), len(ink) // 2
    blank = np.flatnonzero(rows < 0.08 * rows.max())
    first, last = max(blank[blank < middle], default=-1) + 1, min(blank[blank > middle], default=len(ink))
    columns = np.flatnonzero(ink[first:last].any(axis=0))
    if last - first < 0.4 * len(ink) or not len(columns):
        return line
    return replace(line, quad=quad_of_xyxy(left + columns[0], top + first, left + columns[-1] + 1, top + last))


def _detected(detector: Any, image: np.ndarray) -> Iterator[np.ndarray]:
    """The shrunk quad of each line."""
    size = np.array(image.shape[1::-1])
    scaled = (size * min(1.5, DETECTOR_SIDE / size.max()) / DETECTOR_GRAIN).round().clip(1).astype(int) * DETECTOR_GRAIN
    pixels = cv2.dnn.blobFromImage(cv2.resize(image, scaled.tolist()), 1 / 127.5, mean=(127.5,) * 3)
    chances = detector.run(None, {detector.get_inputs()[0].name: pixels})[0][0, 0]
    for contour in cv2.findContours((chances > ON_TEXT).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        quad = cv2.boxPoints(cv2.minAreaRect(np.float32(contour * size / scaled)))
        if min(sides(quad)) > 1:
            yield quad if np.greater(*sides(quad)) else turned(quad, 1)


def _unlabelled(shrunk: Iterator[np.ndarray], labels: list[Label]) -> Iterator[Label]:
    """The stretches of the detected lines that no label covers."""
    for quad in shrunk:
        length, height = sides(quad)
        shares = np.linspace(0, 1, 2 + int(2 * length / height))[:, None]
        tops, bottoms = quad[0] + shares * (quad[1] - quad[0]), quad[3] + shares * (quad[2] - quad[3])
        is_free = [
            all(cv2.pointPolygonTest(label.outline, point, False) < 0 for label in labels)
            for point in ((tops + bottoms) / 2).tolist()
        ]
        room = UNCLIP * length * height / (2 * (length + height))
        for free, run in groupby(range(len(shares)), is_free.__getitem__):
            if free:
                first, last = (steps := list(run))[0], steps[-1]
                ends = tops[first] - (quad[1] - quad[0]) / length, tops[last], bottoms[last], bottoms[first]
                yield Label("text", grown(np.array(ends, np.float32), room, room), ignore=True)
