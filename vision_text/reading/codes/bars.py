"""The views of a located barcode, and the tests that a reading of it is whole."""

from functools import cached_property, partial

import cv2
import numpy as np

from vision_text.core.crops import bilinear, crop_to_frame, cut, rows_of
from vision_text.core.formats import RETAIL
from vision_text.core.geometry import axes, grown, in_frame, quad_of_xyxy, sides, transformed, xyxy_of
from vision_text.core.pyramid import Pyramid
from vision_text.core.reader import Effort, Reading
from vision_text.core.result import Region
from vision_text.reading.codes.views import View

PITCH = 3.0  # pixels a module
QUIET = 14  # modules shown beyond each end
CUT = 2  # modules between an end and the frame's edge, within which the code may go on
LINES = 18  # scan lines; each is the mean of a band of its own, so that those which agree are independent
LONGEST, LARGEST = 6000, 1500  # pixels in a scan line, and in the side of another view
STACKED = 170  # modules shown to each side at least, as a region may be only the start pattern of a PDF417
SHORT, MARGIN = 45, 0.08  # modules in such a region; a share of the length, for ends that were not found
STRAIGHT, UNLIKE = 0.88, 0.68  # the correlation of two lines through bars, and through the rows of a stacked code
LINEAR_KURTOSIS, STACKED_KURTOSIS = 3.5, 2.1
LIKELY, SURE = 0.5, 0.65  # a region's score from which it gets every attempt, and from which each is thorough
# Modules in a code of so many characters, for the formats of which a part, or a part of another, can pass as whole.
LENGTHS = {
    "ITF": lambda count: 8 * count + 8,
    "Code128": lambda count: 11 * count + 35,
    "EAN8": lambda _: 67,
    "UPCE": lambda _: 51,
}


class Bars:
    def __init__(self, pyramid: Pyramid, region: Region) -> None:
        self._pyramid, self._quad, self._score = pyramid, region.quad, region.score
        self.module = region.module or sides(region.quad)[0] / 95
        self._extra = QUIET * self.module / sides(region.quad)[0] + MARGIN  # beyond each end, as a share of the length
        self.is_likely = region.score >= LIKELY
        self.is_short = sides(region.quad)[0] < SHORT * self.module

    @cached_property
    def is_linear(self) -> bool:
        """Whether some lines that lie apart show the same edges, as those through letters do not."""
        return self._likeness(LINES // 6) > STRAIGHT and (self.is_likely or self._kurtosis < LINEAR_KURTOSIS)

    @property
    def is_probable(self) -> bool:
        """Whether it is worth the views that are large."""
        if self._is_convincing:
            return self.is_likely and (self.is_linear or self._kurtosis < STACKED_KURTOSIS)
        return self.is_likely and self._likeness(LINES // 3) < UNLIKE and self._kurtosis < STACKED_KURTOSIS

    def _likeness(self, apart: int) -> float:
        return float((self._edges[apart:] * self._edges[:-apart]).sum(axis=1).max(initial=0))

    @cached_property
    def _edges(self) -> np.ndarray:
        edges = np.diff(cv2.blur(self._middle, (5, 1))[:, ::2])
        return edges / (np.linalg.norm(edges, axis=1, keepdims=True) + 1)

    @cached_property
    def _is_convincing(self) -> bool:
        """Whether it is worth a thorough look at more than one view, as condensed type is not."""
        return self._score >= SURE or self._likeness(LINES // 3) > STRAIGHT

    @cached_property
    def _is_on_dark(self) -> bool:
        """Whether neither quiet zone is clearly lighter than the bars and spaces are on average."""
        line = self._lines.image.mean(axis=0)
        end, quiet = int(len(line) * self._extra / (1 + 2 * self._extra)), int(5 * PITCH)
        zones = line[max(end - quiet, 0) : end], line[-end:][:quiet]
        return bool(max(zone.mean() for zone in zones) < line[end:-end].mean() + 0.5 * line[end:-end].std())

    @cached_property
    def _middle(self) -> np.ndarray:
        image = self._lines.image
        return image[:, image.shape[1] // 4 : -image.shape[1] // 4].astype(np.float32)

    @cached_property
    def _kurtosis(self) -> float:
        """Of the better lines. Ink and paper alone give 1, blur up to 3, and a scene with a few strong edges more."""
        squares = np.square(self._middle - cv2.blur(self._middle, (int(14 * PITCH) | 1, 1)))
        return float(np.sort(np.square(squares).mean(axis=1) / (squares.mean(axis=1) + 0.1) ** 2)[len(squares) // 4])

    @cached_property
    def _lines(self) -> View:
        """One row for each scan line, with upright bars."""
        (length, height), extra = sides(self._quad), self._extra
        width, count = min(int((1 + 2 * extra) * length * PITCH / self.module), LONGEST), min(LINES, int(height) + 1)
        depth = int(np.clip(2 * height / count / self.module, 1, 4))
        across = np.linspace(-extra, 1 + extra, 2 * width + 1, dtype=np.float32)[1::2]
        down = np.linspace(0, 1, 2 * count * depth + 1, dtype=np.float32)[1::2]
        image = rows_of(self._pyramid, self._quad, across, down, 1.3 * self.module / PITCH, cv2.INTER_CUBIC)

        def to_frame(corners: np.ndarray) -> np.ndarray:
            x, y = corners.T
            return np.column_stack(bilinear(self._quad, x / width * (1 + 2 * extra) - extra, y / count))

        return View(cv2.resize(image, (width, count), interpolation=cv2.INTER_AREA), to_frame, line_spacing=1)

    @cached_property
    def _runs_out(self) -> bool:
        """Whether it is passing the frame's edge, as on a belt. In a tight picture both ends are near an edge."""

        def outside(margin: float) -> np.ndarray:
            quad = grown(self._quad, margin, 0)
            ends = (quad[:2] + quad[:1:-1]) / 2
            return ((ends < 0) | (ends > self._pyramid.size)).any(axis=1)

        return bool((outside(CUT * self.module) & ~outside(sides(self._quad)[0] / 2)[::-1]).any())

    def _effort(self, is_promising: bool) -> Effort:
        return "thorough" if is_promising and not self._runs_out else "quick"

    def lines(self) -> View:
        return self._lines._replace(effort=self._effort(self._is_convincing or not self._is_on_dark))

    def inverted(self) -> View:
        return self._lines._replace(image=~self._lines.image, effort=self._effort(self._is_on_dark))

    def levelled(self) -> View:
        return self._lines._replace(image=levelled(self._lines.image, PITCH).astype(np.uint8), effort="quick")

    def upright(self) -> View:
        """With all its rows, as a stacked code needs."""
        along, down = (axis / np.hypot(*axis) for axis in axes(self._quad))
        along = np.array([down[1], -down[0]]) if self.is_short else along  # its top and bottom say little
        length, height = sides(self._quad)
        half = np.array([max(0.75 * length, STACKED * self.module), height + QUIET * self.module])
        quad = (quad_of_xyxy(*-half, *half) @ [along, down] + self._quad.mean(axis=0)).astype(np.float32)
        width, height = (2 * half * min(2.4 / self.module, LARGEST / 2 / half.max())).astype(int) + 1
        image = cut(self._pyramid, quad, (width, height), grey=True)
        return View(image, partial(transformed, homography=crop_to_frame(quad, (width, height))), 2 * PITCH)

    def as_it_is(self) -> View:
        """The frame's own pixels, which keep the finest bars and the picture's edge."""
        level = self._pyramid.level_for(max(self.module / PITCH / 2, max(sides(self._quad)) / LARGEST * 2))
        extra, scale = QUIET * self.module + 0.25 * max(sides(self._quad)), self._pyramid.scale(level)
        left, top, right, bottom = (xyxy_of(grown(self._quad, extra, extra / 2)).clip(0) / scale).astype(int)
        image = np.ascontiguousarray(self._pyramid.grey[level][top : bottom + 1, left : right + 1])
        view = View(
            image, lambda corners: (corners + np.array([left, top], np.float32)) * scale, 2 * self.module / scale
        )
        return view._replace(effort=self._effort(True))


def levelled(lines: np.ndarray, module: float) -> np.ndarray:
    """With even light and contrast along each scan line."""
    window = int(20 * module) + 1, 1
    detail = lines - cv2.blur(lines.astype(np.float32), window)
    spread = np.sqrt(cv2.blur(detail * detail, window) + 0.1 * detail.var()) + 1
    return (128 + 60 * detail / spread).clip(0, 255)


def is_whole(pyramid: Pyramid, reading: Reading, quad: np.ndarray) -> bool:
    """Whether the quiet zones at both ends are free of bars. Where a code has no fixed length, they must be seen."""
    is_sure_128 = reading.format == "Code128" and reading.confidence == 1  # its stop was matched, not guessed
    if reading.format not in LENGTHS or is_sure_128:
        return True
    modules = LENGTHS[reading.format](len(reading.text))
    module = sides(quad)[0] / modules
    with_zones = grown(quad, 3.5 * module, -0.45 * sides(quad)[1])
    if reading.format not in RETAIL and in_frame(with_zones, pyramid.size) < 0.9999:
        return False
    lines = cut(pyramid, grown(quad, 5 * module, 0), (2 * (modules + 10), 9), grey=True, shrink=module / 2)
    inside = lines[:, 10:-10].std(axis=1)
    return all(np.median(zone.std(axis=1) / (inside + 1)) < 0.45 for zone in (lines[:, :7], lines[:, -7:]))
