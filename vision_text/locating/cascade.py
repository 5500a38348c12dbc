"""A boosted attentional cascade, its file, and the scan of a pyramid with it."""

import json
import math
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vision_text.core.errors import InputError
from vision_text.core.kernels import allocating
from vision_text.core.pyramid import Levels, Pyramid
from vision_text.core.workers import Workers
from vision_text.locating.features import (
    CHUNK,
    FIELDS,
    LONGEST_RUN,
    PATTERN,
    PATTERN_STEPS,
    SHORTEST_RUN,
    TYPES,
    run_trees,
)
from vision_text.locating.integrals import BORDER, CELL, CHANNELS, Integral, Integrals, Search, on_level

FORMAT = {"format": "vision-text cascade", "version": 1}
ARRAYS = {"features": np.int32, "splits": np.float32, "leaves": np.float32, "floors": np.float32}
LARGEST_WINDOW = 128  # pixels; sums of squares over a larger one could overflow
SHARED = 150_000  # pixels of a frame, from which a second thread gains more than it costs to wake
JOB = 4 * CHUNK  # windows that a thread takes at a time
EVERYWHERE, ALONE = np.ones((1, 1), bool), Workers()


class Windows(NamedTuple):
    """The windows that a cascade accepted, and on request its near misses."""

    xyxy: np.ndarray  # in the frame's pixels
    levels: np.ndarray
    margins: np.ndarray  # how far each ended above the threshold; for a near miss, minus the share of trees it lacked


@dataclass(frozen=True, eq=False)
class Cascade:
    kind: str
    window: tuple[int, int]  # width and height in pixels, multiples of the cell
    stride: tuple[int, int]
    per_octave: int  # the pyramid levels that it was trained for
    unit: float  # the size in pixels of what it finds: a line's height, a code's module, an object's height
    features: np.ndarray  # (trees, depth, FIELDS)
    splits: np.ndarray  # (trees, depth)
    leaves: np.ndarray  # (trees, 2 ** depth)
    floors: np.ndarray  # (trees,): a window whose score falls below is rejected
    reported: float = 1.0  # the share of the trees that a window must pass for a scan to list it

    @cached_property
    def block(self) -> np.ndarray:
        return np.array([0, 0, 0, self.window[0] // CELL, self.window[1] // CELL], np.int32)

    def grid(self, integral: Integral) -> tuple[np.ndarray, np.ndarray]:
        """The origin of every window of a level, and its centre in the level's pixels."""
        x, y = (axis.ravel() for axis in np.meshgrid(*_starts(integral.sums.shape[1:], self.window, self.stride)))
        centres = np.column_stack([x, y]) * CELL - BORDER + np.divide(self.window, 2)
        return (y * integral.sums.shape[2] + x).astype(np.uint32), centres.astype(np.float32)

    def classify(
        self, integral: Integral, origins: np.ndarray, workers: Workers = ALONE
    ) -> tuple[np.ndarray, np.ndarray]:
        """How many trees each window passed, and its margin, which is negative for a rejected one."""
        passed, margins = np.empty(len(origins), np.int32), np.empty(len(origins), np.float32)
        trees = self.features, self.splits, self.leaves, self.floors

        def run(start: int) -> None:
            own = (column[start : start + JOB] for column in (origins, passed, margins))
            scratch = np.empty((3, CHUNK), np.float32), np.empty((3, CHUNK), np.uint32)
            run_trees(*integral, self.block, *trees, *own, *scratch)

        workers.map(run, range(0, len(origins), JOB))
        return passed, margins

    def scan_level(
        self, workers: Workers, pyramid: Pyramid, integrals: Integrals, level: int, search: Search
    ) -> list[Windows]:
        if search is not None and not np.count_nonzero(search):
            return []
        found, scale, mask = [], pyramid.scale(level), EVERYWHERE if search is None else np.ascontiguousarray(search)
        to_mask = scale * mask.shape[1] / pyramid.size[0], scale * mask.shape[0] / pyramid.size[1]
        for band in integrals.bands(level, self.stride[1]):
            columns = band.integral.sums.shape[2]
            xs, ys = _starts(band.integral.sums.shape[1:], self.window, self.stride)
            corner = self.window[0] / 2 - BORDER, self.window[1] / 2 - BORDER + band.top  # the centre for the origin 0
            origins = _wanted(xs, ys, columns, corner, (float(band.first), float(band.stop)), mask, to_mask)
            passed, margins = self.classify(band.integral, origins, workers)
            trees = len(self.floors)
            xyxy, margins = _listed(origins, passed, margins, trees, self.reported, columns, band.top, self.window)
            if len(margins):
                found.append(Windows(xyxy * scale, np.full(len(margins), level), margins))
        return found

    def levels(self, pyramid: Pyramid) -> range:
        return range(0, pyramid.depth, max(1, pyramid.per_octave // self.per_octave))

    def scan(
        self, workers: Workers, pyramid: Pyramid, integrals: Integrals, search: Search | Levels[Search] = None
    ) -> Windows:
        def scan_levels(levels: range) -> list[Windows]:
            return [
                part for at in levels for part in self.scan_level(workers, pyramid, integrals, at, on_level(search, at))
            ]

        levels = self.levels(pyramid)
        coarsest = on_level(search, levels[-1])
        is_nowhere = coarsest is not None and coarsest is on_level(search, 0) and not coarsest.any()
        if is_nowhere or math.prod(pyramid.size) < SHARED:
            return joined(scan_levels(levels))
        shares = [levels[:1], levels[1:]] if self.per_octave == 1 else [levels[::2], levels[1::2]]
        return joined([part for parts in workers.map(scan_levels, shares) for part in parts])

    def save(self, path: Path, card: dict[str, object]) -> None:
        """`card` records how it was trained."""
        header = {name: getattr(self, name) for name in ("kind", "window", "stride", "per_octave", "unit")}
        partial = path.with_suffix(".part")
        with partial.open("wb") as file:
            arrays = {name: getattr(self, name) for name in ARRAYS}
            np.savez_compressed(file, header=json.dumps(FORMAT | header | {"card": card}), **arrays)
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Cascade":
        try:
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
                header = json.loads(str(file["header"]))
                arrays: dict[str, Any] = {
                    name: np.ascontiguousarray(file[name], dtype) for name, dtype in ARRAYS.items()
                }
            if any(header[name] != value for name, value in FORMAT.items()):
                raise InputError(f"{path}: this release cannot read {header['format']} version {header['version']}")
            shape = tuple(header["window"]), tuple(header["stride"]), int(header["per_octave"]), float(header["unit"])
            cascade = cls(str(header["kind"]), *shape, **arrays)
            if cascade._is_sound():
                return cascade
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            pass
        raise InputError(f"{path}: not a vision-text cascade, or a damaged one")

    def _is_sound(self) -> bool:
        """The kernels check no bounds, so every index that a file can supply is checked here."""
        trees, depth = self.splits.shape
        steps = np.array([self.window, self.stride])
        if not (
            steps.shape == (2, 2)
            and steps.dtype.kind == "i"
            and ((steps % CELL == 0) & (steps > 0) & (steps <= LARGEST_WINDOW)).all()
            and 1 <= self.per_octave <= 16
            and self.unit > 0
            and trees > 0
            and 1 <= depth <= 8
            and self.features.shape == (trees, depth, FIELDS)
            and self.leaves.shape == (trees, 2**depth)
            and self.floors.shape == (trees,)
            and all(np.isfinite(array).all() for array in (self.splits, self.leaves, self.floors))
        ):
            return False
        rows = self.features.reshape(-1, FIELDS).astype(np.int64)
        kinds, (channel, x, y, width, height) = np.tile(rows[:, 0], 2), np.vstack([rows[:, 1:6], rows[:, 6:11]]).T
        is_line = np.isin(kinds, (SHORTEST_RUN, LONGEST_RUN))
        straight = (width == 0) | (height == 0) | (width == abs(height))
        checks = (
            (kinds >= 0) & (kinds < TYPES),
            (channel >= 0) & (channel < np.where(kinds == PATTERN, len(PATTERN_STEPS), CHANNELS)),
            (x >= 0) & (width >= 0) & (x + np.maximum(width, 1) <= self.block[3]),
            (np.minimum(y, y + height) >= 0) & (y + np.where(height < 0, 0, np.maximum(height, 1)) <= self.block[4]),
            np.where(is_line, straight, height >= 0),
        )
        return bool(np.all(checks))


NO_WINDOWS = Windows(np.empty((0, 4)), np.empty(0, int), np.empty(0, np.float32))


def joined(parts: list[Windows]) -> Windows:
    if len(parts) < 2:
        return parts[0] if parts else NO_WINDOWS
    return Windows(*(np.concatenate(column) for column in zip(*parts, strict=True)))


@lru_cache(128)
def _starts(shape: tuple[int, int], window: tuple[int, int], stride: tuple[int, int]) -> list[np.ndarray]:
    """In cells, across and down. Windows are centred on tiles of one stride, as far as cells and the border allow."""
    starts = []
    for corners, size, step in zip(shape[::-1], window, stride, strict=True):
        first = max(0, BORDER + (step - size) // 2) // CELL
        starts.append(np.arange(first, corners - first - size // CELL, step // CELL))
    return starts


@allocating
def _wanted(
    xs: np.ndarray, ys: np.ndarray, columns: int, corner: tuple, rows: tuple, mask: np.ndarray, to_mask: tuple
) -> np.ndarray:
    """The origins of the windows that are centred between the two `rows` of pixels, and on the mask."""
    origins, count = np.empty(len(xs) * len(ys), np.uint32), 0
    for y in ys:
        middle = CELL * y + corner[1]
        if rows[0] <= middle < rows[1]:
            row = min(max(int(middle * to_mask[1]), 0), mask.shape[0] - 1)
            for i in range(len(xs)):
                origins[count] = y * columns + xs[i]
                count += mask[row, min(max(int((CELL * xs[i] + corner[0]) * to_mask[0]), 0), mask.shape[1] - 1)]
    return origins[:count]


@allocating
def _listed(
    origins: np.ndarray,
    passed: np.ndarray,
    margins: np.ndarray,
    trees: int,
    reported: float,
    columns: int,
    top: int,
    window: tuple[int, int],
) -> tuple[np.ndarray, np.ndarray]:
    """The boxes in the level's pixels, and the margins, of the windows that passed enough of the trees."""
    count = 0
    for i in range(len(passed)):
        count += passed[i] >= reported * trees
    xyxy, listed, count = np.empty((count, 4)), np.empty(count, np.float32), 0
    for i in range(len(passed)):
        if passed[i] >= reported * trees:
            x, y = origins[i] % columns * CELL - BORDER, origins[i] // columns * CELL - BORDER + top
            xyxy[count, 0], xyxy[count, 1], xyxy[count, 2], xyxy[count, 3] = x, y, x + window[0], y + window[1]
            listed[count], count = margins[i] if passed[i] == trees else passed[i] / trees - 1, count + 1
    return xyxy, listed
