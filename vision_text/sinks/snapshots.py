"""The best crop of each reading or row, for a person to check it by."""

import re
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from vision_text.core.crops import cut, pixel_size
from vision_text.core.geometry import grown, sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Event, Result
from vision_text.sinks.files import writing
from vision_text.sinks.images import save_image
from vision_text.sinks.jsonl import Record

LONGEST = 1600  # pixels of a crop
STALE = 2  # frames for which a detection may outlast what it says
REMEMBERED = 500  # readings that are out of view; a row may come after its parts have left
GAP = 8  # pixels between the parts of a row

Key = tuple[int, str | None]  # a track, and what it says


@dataclass
class Crops:
    """Of one reading. The first is from the frame in which it was read, and a later one must prove not to be stale."""

    best: tuple[bool, float, np.ndarray]  # whether it is whole, its detail, and its pixels
    waiting: deque[tuple[bool, float, np.ndarray]] = field(default_factory=deque)

    def add(self, crop: tuple[bool, float, np.ndarray]) -> None:
        self.waiting.append(crop)
        if len(self.waiting) > STALE:
            self.best = max(self.best, self.waiting.popleft(), key=lambda each: each[:2])


class Snapshots:
    """For one source. A file is written as soon as it is named, and again from better frames when its reading ends.

    Records name `folder` as it is given, from `home`. No name comes from scanned text, and no file is replaced.
    """

    def __init__(self, folder: Path, home: Path = Path()) -> None:
        self._folder, self._shown_as = home / folder, folder
        self._crops: OrderedDict[Key, Crops] = OrderedDict()
        self._open: dict[Path, dict[Key, Crops]] = {}

    def record_of(self, result: Result) -> Record:
        """Its record, with the names of the snapshots."""
        record, pyramid = result.to_dict(), Pyramid(result.frame.image)
        seen = {_key(found): found for found in result.detections if found.text is not None}
        for key, found in seen.items():
            crop = _crop(pyramid, found)
            self._crops.setdefault(key, Crops(crop)).add(crop)
            self._crops.move_to_end(key)
        for key in self._crops.keys() - seen.keys():
            self._crops[key].waiting.clear()
        ended = {event.track for event in result.events}
        for path in [path for path, parts in self._open.items() if any(track in ended for track, _ in parts)]:
            _save(path, self._open.pop(path))
        if result.rows_in_view is not None:
            record["snapshots"] = [self._named(result, pyramid, [*row.parts.values()]) for row in result.rows]
        else:
            news: list[Detection | Event] = [*result.detections, *result.events]
            for each, told in zip(news, [*record["detections"], *record["events"]], strict=True):
                if each.text is not None and (each.type != "left" if isinstance(each, Event) else each.track is None):
                    told["snapshot"] = self._named(result, pyramid, [each])
        for key in [_key(found) for found in seen.values() if found.track is None]:
            del self._crops[key]
        while len(self._crops) > len(seen) + REMEMBERED:
            self._crops.popitem(last=False)
        return record

    def _named(self, result: Result, pyramid: Pyramid, readings: Sequence[Detection | Event]) -> str:
        parts = {_key(each): self._crops.get(_key(each)) or Crops(_crop(pyramid, each)) for each in readings}
        frame = result.frame
        source = re.sub(r"[^\w.-]+", "-", Path(frame.source or "frame").stem).strip("-.")[-40:] or "frame"
        path = self._reserved(f"{source}-{frame.clock:%Y%m%d-%H%M%S}" if frame.clock else f"{source}-{frame.index:06}")
        _save(path, parts)
        left = {event.track for event in result.events if event.type == "left"}
        if any(each.track not in (None, *left) for each in readings):
            self._open[path] = parts
        return str(self._shown_as / path.name)

    def _reserved(self, stem: str) -> Path:
        """Other processes may be naming files in the same folder."""
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            for path in (self._folder / f"{stem}-{number}.png" for number in count(1)):
                try:
                    path.touch(exist_ok=False)
                    break
                except FileExistsError:
                    continue
        return path


def _key(found: Detection | Event) -> Key:
    return -id(found) if found.track is None else found.track, found.text


def _crop(pyramid: Pyramid, found: Detection | Event) -> tuple[bool, float, np.ndarray]:
    """Upright, and with enough around it to show a sign that was missed."""
    height = min(sides(found.quad))
    quad = grown(found.quad, *((0.7 * height, 0.3 * height) if found.kind == "text" else (0.15 * height,) * 2))
    image = cut(pyramid, quad, pixel_size(quad, min(1, LONGEST / max(*sides(quad), 1)), 1, LONGEST), smooth=True)
    edges = cv2.Laplacian(cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (3, 3), 0), cv2.CV_16S)
    return not found.partial, cv2.norm(edges), image


def _save(path: Path, parts: dict[Key, Crops]) -> None:
    images = [crops.best[2] for crops in parts.values()]
    width = max(image.shape[1] for image in images)
    padded = [np.pad(image, ((0, GAP), (0, width - image.shape[1]), (0, 0)), constant_values=128) for image in images]
    save_image(path, np.vstack(padded)[:-GAP])
