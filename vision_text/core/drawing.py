"""Outlines and labels on a frame."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vision_text.core.result import Detection
from vision_text.core.text import printable

COLOURS = {"text": (110, 225, 70), "code": (255, 190, 60)}  # BGR
UNREAD_COLOUR = (60, 180, 255)
LONGEST_LABEL = 60  # characters
# Pillow looks for these in the system's font folders: Linux, macOS, Windows.
FONTS = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "FreeSerif.ttf"),
    *("Arial Unicode.ttf", "Hiragino Sans GB.ttc"),
    *("segoeui.ttf", "msyh.ttc", "malgun.ttf", "Nirmala.ttf"),
)

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def annotated(image: np.ndarray, detections: Sequence[Detection]) -> np.ndarray:
    canvas = image.copy()
    size = max(13, round(max(image.shape[:2]) / 60))
    colours = [UNREAD_COLOUR if found.text is None else COLOURS.get(found.kind, UNREAD_COLOUR) for found in detections]
    for found, colour in zip(detections, colours, strict=True):
        corners = np.rint((found.outline - 0.5) * 16).astype(np.int32)
        cv2.polylines(canvas, [corners], True, colour, max(1, size // 8), cv2.LINE_AA, shift=4)
    for found, colour in zip(detections, colours, strict=True):
        text = printable(found.text or found.kind)
        label = _label(text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "...", size, colour)
        left, top = found.outline.min(axis=0).astype(int)
        left = max(0, min(left, canvas.shape[1] - label.shape[1]))
        top = max(0, min(top, len(canvas)) - len(label))
        place = canvas[top : top + len(label), left : left + label.shape[1]]
        place[:] = label[: place.shape[0], : place.shape[1]]
    return canvas


@lru_cache(256)
def _label(text: str, size: int, colour: tuple[int, int, int]) -> np.ndarray:
    font = min(_fonts(size), key=lambda font: sum(_lacks(font, character) for character in set(text)))
    label = Image.new("RGB", (int(font.getlength(text)) + size // 2, round(1.3 * size)), colour)
    ImageDraw.Draw(label).text((size // 4, size), text, (20, 20, 20), font, anchor="ls")
    return np.asarray(label)


@cache
def _font_files() -> list[str]:
    files = []
    for name in FONTS:
        with suppress(OSError):
            files.append(str(ImageFont.truetype(name).path))
    return files


@lru_cache(8)
def _fonts(size: int) -> list[Font]:
    return [*(ImageFont.truetype(file, size) for file in _font_files()), ImageFont.load_default(size)]


@lru_cache(4096)
def _lacks(font: Font, character: str) -> bool:
    """A font draws what it lacks as it draws a code point that no font has."""
    return bytes(font.getmask(character)) == bytes(font.getmask("\U0010ffff")) and not character.isspace()
