"""The ready-made stages for given settings."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from vision_text_models import FOLDER

from vision_text.core.errors import InputError, UsageError
from vision_text.core.formats import has_bars
from vision_text.core.frame import Frame
from vision_text.core.geometry import grown, sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Readings, Region
from vision_text.core.stage import Stage, stage
from vision_text.core.workers import Workers
from vision_text.locating import clusters, codes, lines, tiles
from vision_text.locating.cascade import Cascade
from vision_text.locating.integrals import integrals
from vision_text.locating.network import LineNetwork
from vision_text.reading.codes import CodeReading
from vision_text.reading.glance import Glance, knows
from vision_text.reading.glancing import Glancing
from vision_text.reading.guard import GuardedReader
from vision_text.reading.lines import cluster_crop, line_crop
from vision_text.reading.outcome import gathered, in_reading_order, located
from vision_text.reading.registry import load_reader
from vision_text.reading.text import TextReading
from vision_text.settings import Settings
from vision_text.tracking.tracker import Tracker

DEFAULT_READERS = {"default": {"text": "rapidocr", "code": "zxing"}, "classic": {"text": "tesseract", "code": "zbar"}}
CLASSIC_OPTIONS = {"tesseract": {"image": "niblack"}}
CLASSIC_CODE_LEVELS = 3  # for each octave, which is near the thesis's scale step of 1.25
OUTLINE_MARGIN = 0.1  # of a line's height; the classic preset's boxes are loose already
MOST_REGIONS = 5000  # that are read in one picture


def _stage(name: str, takes: str, gives: str, run: Callable[..., Any]) -> Stage:
    return stage(takes, gives, name)(run)


class Wiring:
    def __init__(self, settings: Settings, workers: Workers) -> None:
        self._settings, self._workers, self._classic = settings, workers, settings.preset == "classic"
        self.cascades, self._network = self._models()
        self.readers = self._readers()

    def stages(self, tracker: Tracker | None) -> list[Stage]:
        """Without a tracker, every frame is searched and read in full."""
        settings, kinds = self._settings, list(self.cascades)
        per_octave = max(cascade.per_octave for cascade in self.cascades.values())
        reach = max(side for cascade in self.cascades.values() for side in cascade.window) // 2
        pattern = re.compile(settings.match) if settings.match else None
        follow, match, vote = (
            (tracker.follow, tracker.match, tracker.vote) if tracker else (_afresh, _read_all, _as_read)
        )
        return [
            _stage("pyramid", "frame", "pyramid", lambda frame: Pyramid(_within(frame, settings.roi), per_octave)),
            _stage("follow", "frame pyramid", "tracks search", follow),
            _stage("narrow", "pyramid search", "code_search", codes.narrowed),
            _stage("integrals", f"pyramid {self._search(*kinds)}", "integrals", partial(integrals, reach=reach)),
            *(each for kind in kinds for each in self._locating(kind)),
            _stage("regions", " ".join(f"{kind}_regions" for kind in kinds), "regions", _chained),
            _stage("match", "regions tracks", "pending unread", match),
            *(_stage(f"read_{kind}", "pyramid pending", f"{kind}_readings", self._reading(kind)) for kind in kinds),
            _stage("gather", " ".join(f"{kind}_readings" for kind in kinds), "readings", partial(gathered, pattern)),
            _stage("vote", "readings", "found events", vote),
            _stage(
                "order", "found", "detections", partial(_reported, settings.roi, 0 if self._classic else OUTLINE_MARGIN)
            ),
        ]

    def _search(self, *kinds: str) -> str:
        """The name of the mask that covers these kinds."""
        return "code_search" if kinds == ("code",) and not self._classic else "search"

    def _locating(self, kind: str) -> list[Stage]:
        cascade, windows, regions = self.cascades[kind], f"{kind}_windows", f"{kind}_regions"
        cascade = replace(cascade, reported=tiles.NEAR_MISS) if kind == "text" and self._network else cascade
        scan = partial(cascade.scan, self._workers)
        stages = [_stage(f"{kind}_cascade", f"pyramid integrals {self._search(kind)}", windows, scan)]
        if kind == "text" and self._network:
            find_lines = partial(lines.find_lines, self._network, self._workers)
            stages.append(
                _stage("text_tiles", f"pyramid {windows} search", "text_tiles", partial(tiles.text_tiles, cascade))
            )
            return [*stages, _stage("lines", "pyramid text_tiles search", regions, find_lines)]
        if kind == "code" and not self._classic:
            find_codes = partial(codes.find_codes, cascade, has_bars(self._settings.formats))
            return [*stages, _stage("code_clusters", f"pyramid {windows} search", regions, find_codes)]
        cluster = {"text": clusters.text_clusters, "code": clusters.code_clusters}.get(kind, clusters.object_clusters)
        return [*stages, _stage(f"{kind}_clusters", windows, regions, partial(cluster, cascade))]

    def _reading(self, kind: str) -> Callable[[Pyramid, list[Region]], Readings]:
        settings, readers = self._settings, [reader for reader in self.readers if reader.kind == kind]
        read: Callable[[Pyramid, list[Region]], Readings]
        if not readers:
            read = partial(located, settings.min_confidence)
        elif kind == "code":
            read = CodeReading(readers, self._workers, settings.min_confidence, has_bars(settings.formats))
        else:
            crop = cluster_crop if kind == "text" and self._classic else line_crop
            leads = len(readers) > 1 and isinstance(readers[0].reader, Glance)
            read = TextReading(readers[leads:], self._workers, settings.min_confidence, settings.allow, crop)
            read = Glancing(readers[0].reader, read) if leads else read
        return lambda pyramid, pending: read(pyramid, [region for region in pending if region.kind == kind])

    def _models(self) -> tuple[dict[str, Cascade], LineNetwork | None]:
        """A model of the user's replaces ours of the same kind, or adds its own kind."""
        text = Cascade.load(FOLDER / ("classic.npz" if self._classic else "text.npz"))
        code = Cascade.load(FOLDER / "code.npz")
        cascades = {"text": text, "code": replace(code, per_octave=CLASSIC_CODE_LEVELS) if self._classic else code}
        network = None
        for path in map(Path, self._settings.model):
            if path.suffix.lower() == ".npz" or zipfile.is_zipfile(path):
                cascade = Cascade.load(path)
                cascades[cascade.kind] = cascade
            elif self._classic:
                raise UsageError(f"{path}: the classic preset has no line network")
            else:
                network = LineNetwork(path)
        if (only := self._settings.only) is not None:
            if only not in cascades:
                raise UsageError(f"there is no kind {only!r}; there are: {', '.join(cascades)}")
            cascades = {only: cascades[only]}
        if "text" in cascades and not self._classic:
            network = network or LineNetwork(FOLDER / "lines.onnx")
        return cascades, network

    def _readers(self) -> list[GuardedReader]:
        """A reader of the user's replaces the default of its own kind. "none" removes the other defaults."""
        settings = self._settings
        shared = {"allow": settings.allow, "lang": settings.lang or None, "formats": settings.formats}
        options = {name: dict(own) for name, own in settings.reader_options.items()}
        for name, preset in CLASSIC_OPTIONS.items() if self._classic else ():
            options[name] = preset | options.get(name, {})
        readers = [load_reader(spec, options, shared) for spec in settings.readers if spec != "none"]
        if strays := [reader for reader in readers if reader.kind not in {"text", "code", *self.cascades}]:
            raise UsageError(f"reader {strays[0].name} reads the kind {strays[0].kind!r}, which no model locates")
        for kind, name in DEFAULT_READERS[settings.preset].items():
            if kind in self.cascades and "none" not in settings.readers and all(r.kind != kind for r in readers):
                is_plain = name == "rapidocr" and name not in options and knows(settings.lang)
                readers += [load_reader(each, options, shared) for each in (["glance", name] if is_plain else [name])]
        if unused := settings.reader_options.keys() - {reader.name for reader in readers}:
            raise UsageError(f"there are options for the reader {min(unused)!r}, which is not in use")
        return [reader for reader in readers if reader.kind in self.cascades]


def _chained(*found: list[Region]) -> list[Region]:
    return [region for regions in found for region in regions]


def _within(frame: Frame, roi: Any) -> np.ndarray:
    if roi is None:
        return frame.image
    x, y, width, height = roi
    if x >= frame.size[0] or y >= frame.size[1]:
        size = "x".join(map(str, frame.size))
        raise InputError(f"{frame.source or 'the frame'}: the region of interest lies outside its {size} pixels")
    return np.ascontiguousarray(frame.image[y : y + height, x : x + width])


def _reported(roi: Any, margin: float, found: list[Detection]) -> list[Detection]:
    """In the frame's pixels and in reading order. A line's outline gets room for its tallest letters."""

    def placed(each: Detection) -> Detection:
        room = margin * sides(each.quad)[1]
        quad = grown(each.quad, room, room) if each.kind == "text" else each.quad
        return replace(each, quad=quad + np.float32(roi[:2]) if roi else quad)

    return [placed(each) for each in in_reading_order(found)]


def _afresh(_frame: Frame, _pyramid: Pyramid) -> tuple[list[Any], None]:
    return [], None


def _read_all(regions: list[Region], _tracks: list[Any]) -> tuple[list[Region], int]:
    surest_first = sorted(regions, key=lambda region: -region.score)
    return surest_first[:MOST_REGIONS], len(surest_first[MOST_REGIONS:])


def _as_read(readings: Readings) -> tuple[list[Detection], list[Any]]:
    return [detection for found in readings.values() for detection in found], []
