"""Cascades, a line network, and our own readers before RapidOCR and zxing-cpp."""

from collections.abc import Sequence
from dataclasses import replace

from vision_text_plugins.rapidocr import LANGUAGES

from vision_text.core.formats import BARS, DEFAULT, MARKERS, among
from vision_text.core.stage import Stage
from vision_text.core.workers import Workers
from vision_text.locating.cascade import Cascade
from vision_text.locating.codes import bars, matrix
from vision_text.locating.text import lines, tiles
from vision_text.presets import common
from vision_text.presets.common import wired
from vision_text.presets.parts import Defaults, Parts
from vision_text.reading.codes import scanline
from vision_text.reading.codes.reading import CodeReading
from vision_text.reading.text.glance import knows
from vision_text.settings import Settings

CASCADES = "text.npz", "code.npz", "code-bars.npz"
LINE_MARGIN = 0.1


def readers(settings: Settings) -> Defaults:
    return {"text": {name: {} for name in _text_readers(settings)}, "code": _code_readers(settings.formats)}


def _text_readers(settings: Settings) -> list[str]:
    if "rapidocr" in settings.reader_options:
        return ["rapidocr"]
    if knows(settings.lang):
        return ["glance", "rapidocr"]
    return ["rapidocr" if LANGUAGES.issuperset(settings.lang) else "tesseract"]


def _code_readers(formats: Sequence[str]) -> dict[str, dict[str, object]]:
    families = {"zxing": DEFAULT, "scanline": scanline.FORMATS, "markers": MARKERS}
    return {name: {} for name, family in families.items() if among(formats, family)}


def stages(parts: Parts, is_tracked: bool) -> list[Stage]:
    return [
        common.pyramid_stage(parts),
        common.integrals_stage(parts, "code_search" if parts.kinds == ["code"] else "search"),
        *(_text_stages(parts) if "text" in parts.kinds else []),
        *(_code_stages(parts) if "code" in parts.kinds else []),
        *common.object_stages(parts),
        *common.tracking_stages(is_tracked),
        *common.joining_stages(parts, LINE_MARGIN),
    ]


def _text_stages(parts: Parts) -> list[Stage]:
    workers, network = parts.workers, parts.line_network
    cascade = replace(parts.cascades["text"], reported=tiles.NEAR_MISS)
    return [
        wired("text_cascade", "pyramid integrals search", "text_windows", cascade.scan, workers),
        wired("text_tiles", "pyramid text_windows search", "text_tiles", tiles.text_tiles, cascade),
        wired("lines", "pyramid text_tiles search", "text_regions", lines.find_lines, network, workers),
        common.reading_stage(parts, "text", common.text_reading(parts)),
    ]


def _code_stages(parts: Parts) -> list[Stage]:
    settings, workers, cascade = parts.settings, parts.workers, parts.cascades["code"]
    read = CodeReading(parts.readers_of("code"), workers, settings.least_confidence, settings.formats)
    return [
        wired("skim", "pyramid search", "skimmed", read.skim),
        wired("narrow", "pyramid search skimmed", "code_search", matrix.narrowed),
        wired("code_cascade", "pyramid integrals code_search", "code_windows", cascade.scan, workers),
        wired("code_clusters", "pyramid code_windows search skimmed", "code_regions", matrix.find_codes, cascade),
        *(_bar_stages(parts.bars_cascade, workers) if parts.bars_cascade and among(settings.formats, BARS) else []),
        common.reading_stage(parts, "code", read, "skimmed"),
        wired("sweep", "pyramid search code_readings", "code_readings", read.sweep),
    ]


def _bar_stages(cascade: Cascade, workers: Workers) -> list[Stage]:
    cascade = replace(cascade, reported=bars.NEAR_MISS)
    return [
        wired("code_bars_cascade", "pyramid integrals code_search", "code_bars_windows", cascade.scan, workers),
        wired("code_bars", "pyramid code_bars_windows code_regions", "code_regions", bars.with_bars, cascade),
    ]
