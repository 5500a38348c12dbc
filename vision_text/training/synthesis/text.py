"""Patches of text: signs, lists, pages, tables, plates, subtitles, columns and arcs. Their labels are exact."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.geometry import quad_of_xyxy, turned
from vision_text.core.outlines import between, enclosing
from vision_text.sources.images import load_image
from vision_text.training.labels import Label
from vision_text.training.synthesis import phrases
from vision_text.training.synthesis.clutter import pictogram
from vision_text.training.synthesis.displays import display_patch
from vision_text.training.synthesis.lettering import Inked, lettered
from vision_text.training.synthesis.paint import (
    Patch,
    blend,
    colour,
    embossed,
    ink_on,
    log_uniform,
    mottled,
    pick,
    printed,
)

LONGEST = 380  # pixels


class Sheet:
    """Ink and labels that are laid out freely, and then cut to size."""

    def __init__(self) -> None:
        self._masks: list[tuple[np.ndarray, int, int]] = []
        self.labels: list[Label] = []

    def draw(self, mask: np.ndarray, x: float, y: float) -> np.ndarray:
        """Gives its quad."""
        self._masks.append((mask, int(x), int(y)))
        return quad_of_xyxy(0, 0, *mask.shape[::-1]) + np.array((int(x), int(y)), np.float32)

    def rule(self, x: float, y: float, width: float, height: float, shade: float) -> None:
        self.draw(np.full((int(height), int(width)), shade, np.uint8), x, y)

    def label(self, text: str, outline: np.ndarray, is_stacked: bool = False) -> None:
        curve = outline if len(outline) > 4 else None
        self.labels.append(
            Label("text", enclosing(outline), text, curve=curve, is_line=True, is_exact=True, is_stacked=is_stacked)
        )

    def write(self, line: Inked, x: float, y: float) -> None:
        self.label(line.text, self.draw(line.mask, x, y))

    def cut(self, rng: Generator, margins: tuple[float, float] = (0.1, 1.2)) -> tuple[np.ndarray, list[Label]]:
        boxes = np.array([(x, y, x + mask.shape[1], y + len(mask)) for mask, x, y in self._masks])
        room = 3 + np.array([self.labels[0].height * log_uniform(rng, *margins) for _ in range(2)], int)
        origin = boxes[:, :2].min(axis=0) - room
        return self.placed(origin, boxes[:, 2:].max(axis=0) + room - origin)

    def placed(self, origin: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, list[Label]]:
        ink = np.zeros(size[::-1], np.uint8)
        for mask, x, y in self._masks:
            ink[y - origin[1] :, x - origin[0] :][: len(mask), : mask.shape[1]] |= mask
        shift = np.array([[1, 0, -origin[0]], [0, 1, -origin[1]], [0, 0, 1]], float)
        return ink, [label.moved(shift) for label in self.labels]


def text_patch(rng: Generator) -> Patch:
    while True:  # some need a font that may not be installed
        style = rng.choice(len(STYLES), p=np.divide([*STYLES.values()], sum(STYLES.values())))
        if patch := [*STYLES][style](rng):
            return patch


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


def _speaker(rng: Generator) -> Callable[[int], str]:
    """Gives phrases of about a length, all in one script."""
    kind = rng.random()
    if kind < 0.1:
        return lambda length: phrases.han(length * 6 // 10, rng)
    if kind < 0.19:
        return lambda length: phrases.foreign(length, rng)
    if kind < 0.37:
        return lambda length: phrases.accented(phrases.phrase(length, rng), rng)
    return lambda length: phrases.phrase(length, rng)


def _room(size: int) -> float:
    """How many characters fit on a line."""
    return max(4, LONGEST / (0.7 * size))


def in_rows(lines: list[Inked], leading: float, rng: Generator) -> Sheet:
    sheet, align, y, is_ruled = Sheet(), pick((0, 0, 0.5, 0.5, 1), rng), 0, rng.random() < 0.08
    width = max((line.mask.shape[1] for line in lines), default=0)
    for line in lines:
        sheet.write(line, align * (width - line.mask.shape[1]), y)
        y += len(line.mask)
        if is_ruled:
            sheet.rule(0, y + 1, width, 1, 255)
        y += 1 + int(leading * len(lines[0].mask))
    return sheet


def painted(sheet: Sheet, rng: Generator, panel: float = 0.65) -> Patch | None:
    if not sheet.labels:
        return None
    ink, labels = sheet.cut(rng)
    finish, height = rng.random(), labels[0].height
    if height > 24 and finish < 0.1:
        return embossed(ink, labels, height, rng)
    if height > 24 and finish < 0.16:  # hollow
        ink = cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, np.ones((pick((2, 3), rng),) * 2, np.uint8))
    elif height > 20 and finish < 0.28:  # bolder
        ink = cv2.dilate(ink, np.ones(rng.integers(1, 4, 2), np.uint8))
    return printed(ink, labels, rng, on_panel=rng.random() < panel)


def _sign(rng: Generator) -> Patch | None:
    say, lines = _speaker(rng), []
    for _ in range(pick((1, 1, 2), rng)):
        size = int(log_uniform(rng, 18, 70))
        lines += lettered([say(int(log_uniform(rng, 3, _room(size)))) for _ in range(rng.integers(1, 4))], size, rng)
    return painted(in_rows(lines, log_uniform(rng, 0.08, 0.8), rng), rng)


def _page(rng: Generator) -> Patch | None:
    say, size = _speaker(rng), int(log_uniform(rng, 14, 26))
    texts = [say(int(_room(size) * rng.uniform(0.3, 1))) for _ in range(rng.integers(3, 9))]
    lines = lettered(texts, size, rng, pick(("any", "any", "fixed"), rng), plain=True)
    return painted(in_rows(lines, log_uniform(rng, 0.08, 0.8), rng), rng)


def prose_patch(rng: Generator) -> Patch | None:
    """A paragraph of a book, a screen or a subtitle. Its narrow letters and its commas are the smallest marks."""
    texts = [phrases.sentence(int(rng.integers(18, 38)), rng) for _ in range(4)]
    texts = [phrases.accented(text, rng) if rng.random() < 0.12 else text for text in texts]
    lines = lettered(texts, int(log_uniform(rng, 14, 36)), rng, plain=True)
    return painted(in_rows(lines, log_uniform(rng, 0.12, 0.8), rng), rng, panel=0.9)


def accented_patch(rng: Generator) -> Patch | None:
    """There are dozens of accented letters, and each must be told from its plain one and from the others."""
    case = pick(phrases.CASES[2:], rng)
    texts = [" ".join(case(phrases.word(rng)) for _ in range(pick((1, 1, 2), rng))) for _ in range(4)]
    texts = [phrases.accented(phrases.accented(text, rng) if rng.random() < 0.3 else text, rng) for text in texts]
    if rng.random() < 0.25:  # or the glance takes Vietnamese vowels for letters that RapidOCR has
        texts = [phrases.foreign(len(text), rng) for text in texts]
    lines = lettered(texts, int(log_uniform(rng, 16, 48)), rng, plain=rng.random() < 0.7)
    return painted(in_rows(lines, log_uniform(rng, 0.2, 0.8), rng), rng, panel=0.9)


def _list(rng: Generator) -> Patch | None:
    say = pick((phrases.serial, phrases.numbers, *2 * (phrases.number, phrases.command)), rng)
    style = "fixed" if rng.random() < (0.7 if say is phrases.command else 0.25) else "any"
    texts = [say(rng) for _ in range(rng.integers(1, 6))]
    lines = lettered(texts, int(log_uniform(rng, 16, 44)), rng, style, plain=rng.random() < 0.7)
    return painted(in_rows(lines, log_uniform(rng, 0.35, 1.6), rng), rng)


def _listing(rng: Generator) -> Patch | None:
    """In fixed-width type a space is as wide as a letter, and an operator between two has hardly any ink."""
    size = int(log_uniform(rng, 15, 34))
    texts = [phrases.expression(int(_room(size) * rng.uniform(0.2, 1)), rng) for _ in range(rng.integers(1, 7))]
    lines = lettered(texts, size, rng, pick(("any", "fixed", "fixed"), rng), plain=True)
    return painted(in_rows(lines, log_uniform(rng, 0.15, 1.2), rng), rng, panel=0.85)


def _lone(rng: Generator) -> Patch | None:
    first = phrases.character(rng)
    text = pick((first, first, first, first + phrases.character(rng), phrases.han(1, rng), phrases.number(rng)), rng)
    return painted(in_rows(lettered([text], int(log_uniform(rng, 20, 80)), rng), 0, rng), rng, panel=0.5)


def _short(rng: Generator) -> str:
    first = phrases.character(rng)
    return pick((first, first, phrases.filled(pick(("##", "##", "AA", "aa", "A#"), rng), rng)), rng)


def _badge(rng: Generator) -> Patch | None:
    """A character or two in a close disc, ring or square, as on a key or a speed limit."""
    (line,) = lettered([_short(rng)], int(log_uniform(rng, 22, 64)), rng)
    (height, width), is_round = line.mask.shape, rng.random() < 0.7
    reach = int((np.hypot(height, width) if is_round else 1.15 * max(height, width)) / 2 * rng.uniform(1.02, 1.5)) + 1
    y, x = np.abs(np.indices((2 * reach + 2 * height,) * 2) - (reach + height - 0.5))
    beyond = (np.hypot(x, y) if is_round else np.maximum(x, y)) - reach
    rim = height * pick((0, log_uniform(rng, 0.05, 0.35)), rng)
    sheet = Sheet()
    sheet.write(line, -width / 2, -height / 2)
    ink, labels = sheet.placed(np.array([-len(x) // 2] * 2), np.array(x.shape))
    face = printed(ink, labels, rng, on_panel=True)
    paint = blend(face.paint, ink_on(face.paint[0, 0].astype(float), rng), 255 * (beyond + 1).clip(0, 1) * bool(rim))
    return Patch(paint, (255 * (rim + 1 - beyond).clip(0, 1)).astype(np.uint8), labels)


def _beside_an_emblem(rng: Generator) -> Patch | None:
    """A button, a logo or a pictogram stands next to the line, and is no part of it."""
    text = pick((_short(rng), _short(rng), phrases.phrase(int(rng.integers(3, 14)), rng)), rng)
    (line,) = lettered([text], int(log_uniform(rng, 20, 48)), rng)
    (height, width), sheet = line.mask.shape, Sheet()
    side, gap = int(height * rng.uniform(1.3, 2.6)), height * log_uniform(rng, 0.15, 0.9)
    sheet.write(line, 0, 0)
    emblem, at = np.zeros((side, side), np.uint8), (pick((-gap - side, width + gap), rng), (height - side) / 2)
    is_inked = rng.random() < 0.3
    quad = sheet.draw(pictogram(emblem, rng) if is_inked else emblem, *at)
    ink, labels = sheet.cut(rng)
    patch = printed(ink, labels, rng, on_panel=True)
    centre = quad.mean(axis=0) + labels[0].quad[0]
    for radius in () if is_inked else (0.5, *np.sort(rng.uniform(0.1, 0.48, rng.integers(1, 5)))[::-1]):
        shape, middle = np.zeros_like(ink), centre + rng.uniform(-1, 1, 2) * pick((0, 0.5 - radius), rng) * side
        axes = np.int64(side * radius * np.array([1, pick((1, 1, rng.uniform(0.3, 1)), rng)]))
        cv2.ellipse(shape, np.int64(middle).tolist(), axes.tolist(), rng.uniform(0, 180), 0, 360, (255,), -1)
        shading = cv2.resize(rng.normal(0, pick((0, 50), rng), (4, 4)), ink.shape[::-1])[..., None]
        patch.paint = blend(patch.paint, np.uint8((colour(rng) + shading).clip(0, 255)), shape)
    return patch


def _table(rng: Generator) -> Patch | None:
    def digit(rng: Generator) -> str:
        return phrases.filled(pick(("#", "#", "#", "##", "-#"), rng), rng)

    def name(rng: Generator) -> str:
        return case(phrases.word(rng)[:7])

    case, size, rows = pick(phrases.CASES, rng), int(log_uniform(rng, 15, 28)), int(rng.integers(2, 7))
    kinds = [pick((digit, digit, phrases.number, phrases.number, name), rng) for _ in range(rng.integers(2, 5))]
    texts = [name(rng) if not row and rng.random() < 0.4 else kind(rng) for kind in kinds for row in range(rows)]
    if not (cells := lettered(texts, size, rng, pick(("any", "any", "fixed"), rng), plain=True)):
        return None
    ruling = pick(("", "", "rows", "rows columns", "rows columns"), rng)
    padding = size * log_uniform(rng, 0.25 if "columns" in ruling else 0.8, 1.6)
    pitch, shade, stroke = size * rng.uniform(1.25, 2.4), rng.uniform(90, 255), pick((1, 1, 2), rng)
    sheet, edges = Sheet(), [0.0]
    for column in (cells[start : start + rows] for start in range(0, len(cells), rows)):
        width, align = max(cell.mask.shape[1] for cell in column) + size * rng.random(), pick((0, 0.5, 1), rng)
        for row, cell in enumerate(column):
            x = edges[-1] + padding + align * (width - cell.mask.shape[1])
            sheet.write(cell, x, (row + 0.5) * pitch - len(cell.mask) / 2)
        edges.append(edges[-1] + width + 2 * padding)
    for row in range(rows + 1) if "rows" in ruling else ():
        sheet.rule(0, row * pitch, edges[-1], stroke, shade)
    for edge in edges if "columns" in ruling else ():
        sheet.rule(edge, 0, stroke, rows * pitch, shade)
    return printed(*sheet.cut(rng), rng, on_panel=rng.random() < 0.8)


def _plate(rng: Generator) -> Patch | None:
    """Narrow, raised letters in a frame, between bolts and beside a coloured band."""
    ((text, mask),) = lettered([phrases.plate(rng)], int(log_uniform(rng, 30, 60)), rng)
    height = len(mask)
    width = min(mask.shape[1], int(height * len(text) * rng.uniform(0.42, 0.75)))
    sheet = Sheet()
    sheet.write(Inked(text, cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA)), 0, 0)
    for heading in lettered([phrases.word(rng).upper()[:7]], max(12, height // 2), rng)[: rng.integers(2)]:
        sheet.write(heading, (width - heading.mask.shape[1]) / 2, -1.3 * len(heading.mask))
    ink, labels = sheet.cut(rng, (0.12, 0.5))
    ground = np.multiply(rng.uniform(150, 255), pick(((1, 1, 1), (1, 1, 1), (0.2, 0.85, 1)), rng))
    ground, letters = rng.permutation([ground, rng.uniform(0, 70, 3)]) if rng.random() < 0.3 else (ground, (30,) * 3)
    paint = blend(mottled(ink.shape, ground, rng), (120,) * 3, np.roll(ink, rng.integers(-2, 3, 2), (0, 1)))
    paint = blend(paint, letters, ink)
    for x in rng.uniform(0.1, 0.9, rng.integers(3)) * ink.shape[1]:
        cv2.circle(paint, (int(x), len(ink) // 8), max(1, height // 14), (rng.uniform(40, 160),) * 3, -1)
    band = int(height * rng.uniform(0.4, 0.7)) * int(rng.integers(2))
    paint = cv2.copyMakeBorder(paint, 0, 0, band, 0, cv2.BORDER_CONSTANT, value=(150, 60, 10))
    cv2.rectangle(paint, (1, 1), (paint.shape[1] - 2, len(paint) - 2), (rng.uniform(0, 90),) * 3, 2)
    labels = [replace(label, quad=label.quad + np.array((band, 0), np.float32)) for label in labels]
    return Patch(paint, np.full(paint.shape[:2], 255, np.uint8), labels)


def _subtitle(rng: Generator) -> Patch | None:
    """Light letters with a dark rim, straight on the picture."""
    size = int(log_uniform(rng, 20, 48))
    text = pick((phrases.han(pick((1, 1, 2, 5), rng), rng), _speaker(rng)(int(log_uniform(rng, 2, _room(size))))), rng)
    if not (lines := lettered([text], size, rng, plain=True)):
        return None
    ink, labels = in_rows(lines, 0, rng).cut(rng)
    paint = blend(np.zeros((*ink.shape, 3), np.uint8), (pick((255, 255, 40), rng), 255, 255), ink)
    return Patch(paint, cv2.dilate(ink, np.ones((pick((3, 3, 5), rng),) * 2, np.uint8)), labels)


def _columns(rng: Generator) -> Patch | None:
    """Letters one below the other: a word of capitals, or columns of Chinese or Japanese."""
    size, is_han = int(log_uniform(rng, 20, 44)), rng.random() < 0.55
    count, length = pick((1, 1, 2, 3, 5), rng) if is_han else 1, int(rng.integers(3, 9))
    text = phrases.han(count * length, rng) if is_han else phrases.word(rng).upper().ljust(3, "E")[:length]
    if not (letters := lettered(text, size, rng, plain=True)):
        return None
    step = size * rng.uniform(1, 1.2) if is_han else len(letters[0].mask) * rng.uniform(1.1, 1.6)
    sheet, pitch, is_ruled = Sheet(), step * rng.uniform(1.2, 1.8), is_han and rng.random() < 0.4
    for column, start in enumerate(range(0, len(text), length)):
        corners = np.concatenate(
            [
                sheet.draw(mask, -column * pitch - mask.shape[1] / 2, row * step - len(mask) / 2)
                for row, (_, mask) in enumerate(letters[start : start + length])
            ]
        )
        sheet.label(
            text[start : start + length],
            turned(quad_of_xyxy(*corners.min(axis=0), *corners.max(axis=0)), 1),
            is_stacked=True,
        )
        for side in (-0.5, 0.5) if is_ruled else ():
            sheet.rule((side - column) * pitch, -step, 1, (length + 1) * step, 255)
    return painted(sheet, rng, panel=0.8)


def _arcs(rng: Generator) -> Patch | None:
    """A line on a circle; or one above and one below, as on a seal."""
    texts = [phrases.phrase(int(rng.integers(6, 20)), rng) for _ in range(pick((1, 1, 2), rng))]
    lines, sheet = lettered(texts, int(log_uniform(rng, 18, 40)), rng), Sheet()
    length, height = max(line.mask.shape[1] for line in lines), max(len(line.mask) for line in lines)
    radius = max(length / rng.uniform(0.5, 3.3 if len(lines) == 1 else 2.7), 2 * height)
    lines = lines if radius < 170 else lines[:1]
    for (text, mask), side in zip(lines, rng.permutation([-1, 1]), strict=False):  # 1 is below the centre
        half_angle, rows = mask.shape[1] / radius / 2, len(mask)
        angles = np.linspace(-half_angle, half_angle, 9)
        rays = np.column_stack([np.sin(angles), side * np.cos(angles)])
        outline = between(rays * (radius - side * rows / 2), rays * (radius + side * rows / 2))
        (left, top), (right, bottom) = np.floor(outline.min(axis=0)) - 3, outline.max(axis=0) + 3
        x, y = np.meshgrid(np.arange(left, right, dtype=np.float32), np.arange(top, bottom, dtype=np.float32))
        along, down = radius * (np.arctan2(x, side * y) + half_angle), rows / 2 + side * (np.hypot(x, y) - radius)
        sheet.draw(cv2.remap(mask, np.float32(along), np.float32(down), cv2.INTER_LINEAR), left, top)
        sheet.label(text, outline + np.float32(0.5))
    for ring in (radius + side * height * rng.uniform(0.65, 1) for side in (-1, 1)) if len(lines) > 1 else ():
        reach = int(ring) + 3
        sheet.draw(cv2.circle(np.zeros((2 * reach,) * 2, np.uint8), (reach,) * 2, int(ring), 255, 2), -reach, -reach)
    return painted(sheet, rng)


STYLES: dict[Callable[[Generator], Patch | None], float] = {
    _sign: 24,
    _page: 6,
    _list: 16,
    _listing: 14,
    _lone: 13,
    _badge: 7,
    _beside_an_emblem: 9,
    _table: 7,
    display_patch: 14,
    _plate: 4,
    _subtitle: 4,
    _columns: 5,
    _arcs: 12,
}
