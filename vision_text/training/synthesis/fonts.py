"""The installed fonts, and what each can show."""

from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.ft2font import FaceFlags, FT2Font
from numpy.random import Generator
from PIL import ImageFont

from vision_text.training.synthesis.paint import pick

NOT_LETTERS = ("cm", "STIX", "DSEG", "D050", "Standard Sym", "Last Resort")  # their letters are other shapes


class Face(NamedTuple):
    path: str
    characters: frozenset[str]


@cache
def families() -> dict[str, list[list[Face]]]:
    """The families of "any" style, and those that are "fixed" in width or made of "segments"."""
    found: dict[str, dict[str, list[Face]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted({*findSystemFonts(), *(font.fname for font in fontManager.ttflist)}):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        name, face = font.family_name, Face(path, frozenset(map(chr, font.get_charmap())))
        if name.startswith(("DSEG7", "DSEG14")):
            found["segments"][name].append(face)
        elif font.scalable and not name.startswith(NOT_LETTERS) and face.characters >= set("Aaz09&"):
            found["any"][name.split()[0]].append(face)
            if FaceFlags.FIXED_WIDTH in font.face_flags:
                found["fixed"][name.split()[0]].append(face)
    return {style: list(by_family.values()) for style, by_family in found.items()}


def pick_font(text: str, size: int, rng: Generator, style: str = "any") -> ImageFont.FreeTypeFont | None:
    """One that can show the text. Each family is as likely as any other, however many weights it has."""
    installed, needed = families().get(style, []), set(text)
    faces = (pick(installed[index], rng) for index in rng.permutation(len(installed)))
    return next((_font(face.path, size) for face in faces if face.characters >= needed), None)


@lru_cache(1024)
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
