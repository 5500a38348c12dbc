"""Distillation: RapidOCR spells the lines that our own locator finds in photographs, for the glance to learn."""

import logging
from collections.abc import Iterator, Sequence

from vision_text.core.pyramid import Pyramid
from vision_text.pipeline import Pipeline
from vision_text.training.labels import Label, Scene
from vision_text.training.truth import Truth

log = logging.getLogger(__name__)

SURE = 0.93  # the confidence from which a reading needs no label to confirm it


def taught(photos: Sequence[Scene]) -> Iterator[tuple[Pyramid, Label]]:
    """These lines are framed as in use, and have the case, the punctuation and the small print that labels lack."""
    photos = [photo for photo in photos if photo.labels]
    with Pipeline(only="text", readers="rapidocr", threads=1) as teacher:
        for number, photo in enumerate(photos, 1):
            for line in teacher.compute(photo.pyramid.colour[0], "found"):
                truth, text = Truth(line.outline, photo.labels, is_exact=False), line.text or ""
                if truth.is_read(text) or (line.confidence > SURE and not truth.text):
                    curve = None if line.curve is None else line.outline
                    yield photo.pyramid, Label("text", line.quad, text, curve=curve, is_line=True, is_exact=True)
            if number % 200 == 0:
                log.info("RapidOCR has read %d of %d pictures", number, len(photos))
