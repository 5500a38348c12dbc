"""Labelled folders: images with a `truth.jsonl` in the result format."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vision_text.core.errors import InputError
from vision_text.core.geometry import axes, quad_of_xyxy, sides, transformed, turned
from vision_text.core.outlines import between, enclosing, extent, rails, segments
from vision_text.core.pyramid import Pyramid
from vision_text.sources.images import load_image

WORD_GAP = 1.0  # in heights: words that are further apart are separate lines
CURVED = 1.3  # a line whose box is this much higher than its words is not straight
SYNTHETIC_SHARE = 0.45


@dataclass(frozen=True, eq=False)
class Label:
    kind: str
    quad: np.ndarray
    text: str | None = None
    ignore: bool = False  # neither a positive nor a negative
    curve: np.ndarray | None = None  # the outline of a curved line
    modules: float | None = None  # codes: how many lie between the top and the bottom
    is_line: bool = False  # a whole line, as against a word
    is_exact: bool = False  # its text has the right case and punctuation
    is_stacked: bool = False  # its letters stand one below the other

    @property
    def outline(self) -> np.ndarray:
        return self.quad if self.curve is None else self.curve

    def moved(self, homography: np.ndarray) -> "Label":
        curve = None if self.curve is None else transformed(self.curve, homography)
        return replace(self, quad=transformed(self.quad, homography), curve=curve)

    @cached_property
    def length(self) -> float:
        return extent(self.outline)[0]

    @cached_property
    def height(self) -> float:
        """Measured at a right angle to the line, so that a shear does not add to it."""
        return cv2.contourArea(self.outline) / max(self.length, 1e-6)

    def point_at(self, along: float, across: float = 0.5) -> np.ndarray:
        """Both are shares, from the start to the end and from the top to the bottom."""
        top, bottom = rails(self.outline)
        middle = top + across * (bottom - top)
        return np.array([np.interp(along, np.linspace(0, 1, len(middle)), axis) for axis in middle.T])

    def to_dict(self) -> dict[str, Any]:
        points = {"quad": self.quad} | ({} if self.curve is None else {"outline": self.curve})
        flags = {"ignore": self.ignore, "line": self.is_line, "exact": self.is_exact}
        rounded = {name: each.astype(float).round(1).tolist() for name, each in points.items()}
        return {"kind": self.kind, "text": self.text} | rounded | {name: True for name in flags if flags[name]}


class Scene:
    """A picture and its labels, loaded or drawn on first use."""

    def __init__(self, make: Callable[[], tuple[np.ndarray, list[Label]]]) -> None:
        self.make = make

    @cached_property
    def _made(self) -> tuple[Pyramid, list[Label]]:
        image, labels = self.make()
        return Pyramid(image), labels

    @property
    def pyramid(self) -> Pyramid:
        return self._made[0]

    @property
    def labels(self) -> list[Label]:
        return self._made[1]

    @cached_property
    def lines(self) -> list[Label]:
        """The labels, with neighbouring words joined."""
        return joined_words(self.labels)


def read_truth(folder: Path) -> list[tuple[Path, list[Label] | str]]:
    """Each image with its labels. A row without `detections` is a cropped word, and has its text."""
    path = folder / "truth.jsonl"
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or 'not UTF-8 text'}") from None
    rows = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                row = json.loads(line)
                cropped = "text" in row and "detections" not in row
                rows.append((folder / row["source"], str(row["text"]) if cropped else _labels(row["detections"])))
            except KeyError as error:
                raise InputError(f"{path}, line {number}: the field {error} is missing") from None
            except (ValueError, TypeError) as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    if not rows:
        raise InputError(f"{path}: there are no rows")
    return rows


def _labels(detections: list[dict[str, Any]]) -> list[Label]:
    labels = []
    for found in detections:
        quad = np.array(found["quad"], np.float32)
        if quad.shape != (4, 2) or not np.isfinite(quad).all():
            raise ValueError("a quad must be four [x, y] corners")
        text, ignore = found.get("text"), found.get("ignore") or False
        if not isinstance(text, str | None) or ignore not in (True, False):
            raise ValueError("text must be a string or null, and ignore true or false")
        curve = np.array(found.get("outline") or quad, np.float32)
        if curve.shape[1:] != (2,) or not np.isfinite(curve).all():
            raise ValueError("an outline must be a list of [x, y] points")
        label = Label(str(found["kind"]).strip().lower(), quad, text, ignore, curve if len(curve) > 4 else None)
        labels.append(replace(label, is_line=bool(found.get("line")), is_exact=bool(found.get("exact"))))
    return labels


def load_folders(folders: Sequence[Path]) -> tuple[list[list[Scene]], dict[Path, str]]:
    """The scenes of each folder that has some, and the cropped words of all with their texts."""
    truths = [read_truth(folder) for folder in folders]
    scenes = [[Scene(partial(_photo, path, own)) for path, own in rows if isinstance(own, list)] for rows in truths]
    words = {path: text for rows in truths for path, text in rows if isinstance(text, str)}
    return [group for group in scenes if group], words


def _photo(path: Path, labels: list[Label]) -> tuple[np.ndarray, list[Label]]:
    return load_image(path), [_along_its_length(label) for label in labels]


def _along_its_length(label: Label) -> Label:
    """Public sets give a vertical line as an upright box; ours runs along it, from the top down."""
    if label.curve is not None:  # one with no top and bottom in pairs cannot be followed
        is_sound = len(label.curve) % 2 == 0 and all(cv2.contourArea(s, True) > 0 for s in segments(label.curve))
        return replace(label, quad=enclosing(label.curve)) if is_sound else replace(label, curve=None, ignore=True)
    width, height = sides(label.quad)
    is_vertical = label.kind == "text" and height > 1.6 * width and len(label.text or "...") > 2
    return replace(label, quad=turned(label.quad, 1)) if is_vertical else label


def joined_words(labels: list[Label]) -> list[Label]:
    """Words that follow each other become one line."""
    words = [label for label in labels if label.kind == "text" and label.text and not (label.ignore or label.is_line)]
    lines = [[word] for word in words]
    for word in words:
        for other in (other for other in words if other is not word and _follows(other, word)):
            first, second = (next(line for line in lines if member in line) for member in (word, other))
            if first is not second and first[-1] is word and second[0] is other:
                first += second
                lines.remove(second)
    return [label for label in labels if label not in words] + [_joined(line) for line in lines]


def _follows(word: Label, before: Label) -> bool:
    end, start = segments(before.outline)[-1], segments(word.outline)[0]
    ways = [axes(quad)[0] / max(sides(quad)[0], 1e-6) for quad in (end, start)]
    along = (ways[0] + ways[1]) / 2
    step = (start[0] + start[3] - end[1] - end[2]) / 2
    low, high = sorted((word.height, before.height))
    gap, offset = step @ along, abs(step @ [-along[1], along[0]])
    return bool(
        -0.6 * low < gap < WORD_GAP * high and offset < 0.33 * high and high < 1.9 * low and along @ along > 0.8
    )


def _joined(words: list[Label]) -> Label:
    if len(words) == 1:
        return words[0]
    along = np.sum([axes(word.quad)[0] for word in words], axis=0)
    corners = np.concatenate([word.outline for word in words])
    # The labelled boxes of a slightly tilted line are often upright, so the tightest box gives its angle.
    box = cv2.boxPoints(cv2.minAreaRect(corners))
    x = max(box - np.roll(box, 1, axis=0), key=lambda side: side @ along / max(np.hypot(*side), 1e-6))
    basis = np.array([x, [-x[1], x[0]]]) / max(np.hypot(*x), 1e-6)
    inside = corners @ basis.T
    quad = quad_of_xyxy(*inside.min(axis=0), *inside.max(axis=0)) @ basis
    text, is_exact = " ".join(word.text or "" for word in words), all(word.is_exact for word in words)
    line = Label("text", quad.astype(np.float32), text, is_line=True, is_exact=is_exact)
    if line.height < CURVED * max(word.height for word in words):
        return line
    curve = between(*map(np.concatenate, zip(*(rails(word.outline) for word in words), strict=True)))
    return replace(line, quad=enclosing(curve), curve=curve)


def mixed(photos: list[list[Scene]], synthetic: list[Scene]) -> tuple[list[list[Scene]], np.ndarray]:
    """Groups of scenes, and how often to draw from each. The root keeps one large folder from drowning the others."""
    weights = np.sqrt(
        [sum(0.5 + sum(not label.ignore for label in scene.labels) for scene in group) for group in photos]
    )
    if not synthetic:
        return photos, weights / weights.sum()
    shares = np.append((1 - SYNTHETIC_SHARE) * weights / max(weights.sum(), 1), SYNTHETIC_SHARE)
    return [*photos, synthetic], shares / shares.sum()
