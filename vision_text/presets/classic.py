"""The thesis's system: cascades, its clustering, Niblack, Tesseract and zbar."""

from dataclasses import replace

from vision_text.core.errors import UsageError
from vision_text.core.stage import Stage
from vision_text.locating import clusters
from vision_text.presets import common
from vision_text.presets.common import wired
from vision_text.presets.parts import Defaults, Parts
from vision_text.reading.codes.reading import CodeReading
from vision_text.reading.text.crops import cluster_crop
from vision_text.settings import Settings

CASCADES = "classic.npz", "code.npz"
LINE_MARGIN = 0  # its boxes are loose already
CODE_LEVELS = 3  # for each octave, which is near the thesis's scale step of 1.25


def readers(_settings: Settings) -> Defaults:
    return {"text": {"tesseract": {"image": "niblack"}}, "code": {"zbar": {}}}


def stages(parts: Parts, is_tracked: bool) -> list[Stage]:
    if parts.networks:
        raise UsageError(f"{parts.networks[0]}: the classic preset has no line network")
    settings, workers = parts.settings, parts.workers
    text, code = parts.cascades["text"], replace(parts.cascades["code"], per_octave=CODE_LEVELS)
    read_code = CodeReading(parts.readers_of("code"), workers, settings.least_confidence, settings.formats)
    return [
        common.pyramid_stage(parts, CODE_LEVELS),
        common.integrals_stage(parts),
        wired("text_cascade", "pyramid integrals search", "text_windows", text.scan, workers),
        wired("text_clusters", "text_windows", "text_regions", clusters.text_clusters, text),
        common.reading_stage(parts, "text", common.text_reading(parts, cluster_crop)),
        wired("code_cascade", "pyramid integrals search", "code_windows", code.scan, workers),
        wired("code_clusters", "code_windows", "code_regions", clusters.code_clusters, code),
        common.reading_stage(parts, "code", read_code),
        *common.object_stages(parts),
        *common.tracking_stages(is_tracked),
        *common.joining_stages(parts, LINE_MARGIN),
    ]
