"""The installed fonts, sorted by what they can show."""

from collections import defaultdict
from functools import cache, lru_cache

from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font
from numpy.random import Generator
from PIL import ImageFont

from vision_text.training.synthesis.paint import pick

SAMPLES = {"latin": "Aaz09&", "european": "Aaz09&éőłğț€→Жλ", "han": "中说語の", "symbols": "←☎✈★"}


@cache
def families() -> dict[str, list[list[str]]]:
    """For each script, and for "segments", the families that have it, each as a list of files."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted({*findSystemFonts(), *(font.fname for font in fontManager.ttflist)}):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        name = font.family_name
        if name.startswith(("DSEG7", "DSEG14")):
            found["segments"][name].append(path)
        elif font.scalable and not name.startswith(("cm", "STIX", "DSEG", "D050", "Standard Sym", "Last Resort")):
            for script, sample in SAMPLES.items():
                if all(font.get_char_index(ord(character)) for character in sample):
                    found[script][name.split()[0]].append(path)
    return {script: list(by_family.values()) for script, by_family in found.items()}


def pick_font(script: str, size: int, rng: Generator) -> ImageFont.FreeTypeFont:
    """Each family is as likely as any other, however many weights it has."""
    family = pick(families()[script], rng)
    return _font(pick(family, rng), size)


@lru_cache(1024)
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
