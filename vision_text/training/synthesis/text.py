"""Patches of text: signs, pages, numbers, displays, stacked letters and arcs."""

import re
import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from vision_text.core.geometry import quad_of_xyxy, turned
from vision_text.sources.images import load_image
from vision_text.training.labels import Label
from vision_text.training.synthesis.fonts import families, pick_font
from vision_text.training.synthesis.paint import Patch, log_uniform, pick, printed

LETTERS = list("eeeeeeeeeeettttttttaaaaaaaaooooooiiiiiiinnnnnnssssssrrrrrrhhhhlllldddcccuuummmppffggyywwbbvkxjqz")
COMMON_HANZI = bytes(byte for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF, 3) for byte in (row, cell))
HAN = COMMON_HANZI.decode("gb2312") + 2 * "".join(map(chr, (*range(0x3042, 0x3093), *range(0x30A2, 0x30F3))))
NUMBERS = ("#", "##", "###", "####", "#.##", "##:##", "A#", "A##", "#A", "$#.##", "##%", "A-###", "####-##-##", "A")
STYLES = {"sign": 0.42, "page": 0.1, "short": 0.2, "han": 0.08, "display": 0.07, "stacked": 0.06, "arc": 0.07}
LONGEST = 380  # pixels


def text_patch(rng: Generator) -> Patch:
    style = rng.choice(list(STYLES), p=list(STYLES.values()))
    size = int(log_uniform(rng, 14, 26) if style == "page" else log_uniform(rng, 18, 52))
    script = "han" if style == "han" or (style == "stacked" and rng.random() < 0.4) else "latin"
    script = script if script in families() else "latin"
    if style == "stacked":
        return _stacked(script, size, rng)
    if style == "display":
        return _laid_out([_display(size, rng) for _ in range(rng.integers(1, 3))], rng.uniform(0.3, 0.7), rng)
    font, spacing = pick_font(script, size, rng), rng.choice([0, 0, 0, 0, 0.06, 0.15, 0.35]) * (style != "page")
    if style == "short":
        return _laid_out([ink_of(_number(rng), font, spacing)], 0, rng)
    if style == "arc":
        return _arc(ink_of(_phrase(script, int(rng.integers(6, 16)), rng), font, spacing), rng)
    lines: list[np.ndarray] = []
    for _ in range(rng.integers(4, 12) if style == "page" else rng.integers(1, 5)):
        if style == "sign" and lines and rng.random() < 0.4:
            font = pick_font(script, int(log_uniform(rng, 16, 44)), rng)
        room = LONGEST / (font.size * (spacing + (1 if script == "han" else 0.6)))
        length = room * rng.uniform(0.6, 1) if style == "page" else log_uniform(rng, 3, room)
        lines.append(ink_of(_phrase(script, int(length), rng), font, spacing))
    return _laid_out(lines, log_uniform(rng, 0.08, 0.8), rng)


def word_patch(words: Sequence[Path], rng: Generator) -> Patch:
    """A photographed word, for the lettering that fonts do not have. It fades into the scene."""
    word = load_image(pick(words, rng))
    height = int(np.clip(word.shape[0], 14, rng.uniform(20, 44)))
    width, margin = max(4, word.shape[1] * height // word.shape[0]), height // 2
    word = cv2.resize(word, (width, height), interpolation=cv2.INTER_AREA)
    rim = np.median(np.concatenate([word[0], word[-1], word[:, 0], word[:, -1]]), axis=0).tolist()
    paint = cv2.copyMakeBorder(word, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=rim)
    alpha = cv2.blur(np.pad(np.full(np.subtract(paint.shape[:2], 4), 255, np.uint8), 2), (3, 3))
    inset = margin + 0.07 * height
    quad = quad_of_xyxy(inset, inset, paint.shape[1] - inset, paint.shape[0] - inset)
    return Patch(paint, alpha, [Label("text", quad, ignore=width < height)])


def _number(rng: Generator) -> str:
    signs = {"#": list(string.digits), "A": list(string.ascii_uppercase)}
    return "".join(rng.choice(signs.get(sign, [sign])) for sign in rng.choice(NUMBERS))


def han_phrase(length: int, rng: Generator) -> str:
    return "".join(HAN[index] for index in rng.integers(len(HAN), size=length))


def _phrase(script: str, length: int, rng: Generator) -> str:
    if script == "han":
        return han_phrase(max(2, length), rng)
    words: list[str] = []
    while len(" ".join(words)) < length:
        word = _number(rng) if rng.random() < 0.12 else "".join(rng.choice(LETTERS, rng.integers(2, 10)))
        words.append(word + (rng.choice(list(".,:!?'-/&")) if rng.random() < 0.1 else ""))
    case = (str.upper, str.upper, str.title, str.title, str.capitalize, str.lower)[rng.integers(6)]
    return case(" ".join(words)[: max(2, length)].strip())


def ink_of(text: str, font: ImageFont.FreeTypeFont, spacing: float = 0, space: float = 1) -> np.ndarray:
    """The mask of a line, cut to its ink. `spacing` is added between letters, and `space` scales the spaces."""
    size = int(font.size)
    canvas = Image.new("L", (int(font.getlength(text) + (spacing * len(text) + 3) * size), 3 * size))
    draw, x = ImageDraw.Draw(canvas), float(size)
    for piece in text if spacing else re.split("( )", text):
        draw.text((x, 2 * size), piece, 255, font, anchor="ls")
        x += font.getlength(piece) * (space if piece == " " else 1) + spacing * size
    return np.array(canvas.crop(canvas.getbbox()))


def _display(size: int, rng: Generator) -> np.ndarray:
    if "segments" in families() and rng.random() < 0.55:
        digits = f"{rng.uniform(0, 10 ** rng.integers(1, 6)):.{rng.integers(3)}f}"
        return ink_of(digits, pick_font("segments", size, rng))
    coarse = ink_of(_phrase("latin", int(rng.integers(3, 12)), rng).upper(), pick_font("latin", 11, rng), 0.1)
    pitch = int(rng.integers(3, 6))
    dot = np.pad(np.full((pitch - 1, pitch - 1), 255, np.uint8), (0, 1))
    return np.kron(coarse > 0.4 * coarse.max(), dot).astype(np.uint8)


def _canvas(width: int, height: int, line_height: int, rng: Generator) -> tuple[np.ndarray, int, int]:
    left, top = (3 + int(line_height * log_uniform(rng, 0.1, 1)) for _ in range(2))
    return np.zeros((height + 2 * top, width + 2 * left), np.uint8), left, top


def _stack(masks: list[np.ndarray], gap: int, align: float, rng: Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    """Masks one below the other, and the quad of each."""
    width, height = max(mask.shape[1] for mask in masks), sum(len(mask) + gap for mask in masks) - gap
    ink, left, top = _canvas(width, height, len(masks[0]), rng)
    quads = []
    for mask in masks:
        x = left + int(align * (width - mask.shape[1]))
        ink[top : top + len(mask), x : x + mask.shape[1]] = mask
        quads.append(quad_of_xyxy(x, top, x + mask.shape[1], top + len(mask)))
        top += len(mask) + gap
    return ink, quads


def _laid_out(lines: list[np.ndarray], leading: float, rng: Generator) -> Patch:
    stretch = log_uniform(rng, 0.6, 1.3)
    lines = [cv2.resize(line, (max(1, int(line.shape[1] * stretch)), len(line))) for line in lines]
    ink, quads = _stack(lines, 1 + int(leading * len(lines[0])), rng.choice([0, 0, 0.5, 0.5, 1]), rng)
    if rng.random() < 0.1:  # ruled, as a table or an underlined heading is
        for quad in quads:
            ink[int(quad[2, 1]) + 1] = 255
    return printed(ink, [Label("text", quad) for quad in quads], rng, on_panel=rng.random() < 0.65)


def _stacked(script: str, size: int, rng: Generator) -> Patch:
    font = pick_font(script, size, rng)
    text = "".join(rng.choice(LETTERS, 7)).upper() if script == "latin" else _phrase(script, 7, rng)
    ink, quads = _stack([ink_of(letter, font) for letter in text[: rng.integers(3, 8)]], 2 + size // 7, 0.5, rng)
    corners = np.concatenate(quads)
    quad = turned(quad_of_xyxy(*corners.min(axis=0), *corners.max(axis=0)), 1)
    return printed(ink, [Label("text", quad)], rng, on_panel=rng.random() < 0.8)


def _arc(line: np.ndarray, rng: Generator) -> Patch:
    height, width = line.shape
    bend = rng.choice([-1, 1]) * rng.uniform(0.03, 0.13) * width
    ink, left, top = _canvas(width, height + int(abs(bend)) + 1, height, rng)
    top += int(max(0, -bend))
    y, x = np.indices(ink.shape, np.float32)
    across = (x - left) / width * 2 - 1
    below = y - top - bend * (1 - across**2)
    lean = (below - height / 2) * (-4 * bend * across / width)  # letters stand on the curve
    ink = cv2.remap(line, (x - left + lean).astype(np.float32), below.astype(np.float32), cv2.INTER_LINEAR)
    label = Label("text", quad_of_xyxy(left, top, left + width, top + height), bend=bend / height)
    return printed(ink, [label], rng, on_panel=rng.random() < 0.65)
