"""Lines of text as masks of ink."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from vision_text.training.synthesis.fonts import pick_font
from vision_text.training.synthesis.paint import log_uniform, pick

SPACINGS = (0, 0, 0, 0, 0, 0, 0, -0.03, 0.05, 0.12, 0.3)  # between letters, in sizes of the font
JUSTIFIED_SHARE, JUSTIFIED_SPACES = 0.12, (0.35, 0.8)  # of the plain patches, and the sizes between their words


class Inked(NamedTuple):
    text: str
    mask: np.ndarray  # cut to the ink


def lettered(texts: Sequence[str], size: int, rng: Generator, style: str = "any", plain: bool = False) -> list[Inked]:
    """The texts in one font, or nothing if no font can show them. `plain` ones keep the shape of its words."""
    font = pick_font("".join(texts), size, rng, style) or pick_font("".join(texts), size, rng)
    if font is None:
        return []
    if font.getbbox("p")[3] < font.getbbox("x")[3] + size / 16:  # it has only capitals
        texts = [text.upper() if text.isascii() else text for text in texts]
    spacing, stretch = (0, 1) if plain else (pick(SPACINGS, rng), pick((1, log_uniform(rng, 0.6, 1.3)), rng))
    space = font.getlength(" ") * (1 if plain or spacing else rng.uniform(0.7, 1.3))
    if plain and rng.random() < JUSTIFIED_SHARE:
        space = max(space, size * rng.uniform(*JUSTIFIED_SPACES))
    masks = (_mask(text, font, spacing, space) for text in texts)
    return [
        Inked(text, cv2.resize(mask, (max(1, round(mask.shape[1] * stretch)), len(mask)), interpolation=cv2.INTER_AREA))
        for text, mask in zip(texts, masks, strict=True)
    ]


def _mask(text: str, font: ImageFont.FreeTypeFont, spacing: float, space: float) -> np.ndarray:
    size = int(font.size)
    canvas = Image.new(
        "L", (int(font.getlength(text) + space * text.count(" ") + (spacing * len(text) + 6) * size), 3 * size)
    )
    draw, x = ImageDraw.Draw(canvas), float(size)
    for piece in text if spacing else re.split("( )", text):
        draw.text((x, 2 * size), piece, 255, font, anchor="ls")
        x += (space if piece == " " else font.getlength(piece)) + spacing * size
    mask = np.array(canvas.crop(canvas.getbbox()))
    lacking = max(0, int(0.4 * size) - len(mask))  # a flat character, such as 一, is as high as its neighbours would be
    return cv2.copyMakeBorder(mask, lacking, lacking, 0, 0, cv2.BORDER_CONSTANT)
