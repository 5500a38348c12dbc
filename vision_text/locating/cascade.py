"""A boosted attentional cascade, its file, and the scan of a pyramid with it."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vision_text.core.errors import InputError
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
from vision_text.locating.integrals import BORDER, CELL, CHANNELS, Band, Integral, Integrals, Search, on_level

FORMAT = {"format": "vision-text cascade", "version": 1}
ARRAYS = {"features": np.int32, "splits": np.float32, "leaves": np.float32, "floors": np.float32}
LARGEST_WINDOW = 128  # pixels; sums of squares over a larger one could overflow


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
        return _grid(integral.sums.shape[1:], self.window, self.stride)

    def classify(self, integral: Integral, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many trees each window passed, and its margin, which is negative for a rejected one."""
        passed, margins = np.zeros(len(origins), np.int32), np.full(len(origins), -1, np.float32)
        trees = self.features, self.splits, self.leaves, self.floors
        scratch = np.empty((3, CHUNK), np.float32), np.empty((3, CHUNK), np.uint32)
        run_trees(*integral, self.block, *trees, origins, passed, margins, *scratch)
        return passed, margins

    def scan_level(self, pyramid: Pyramid, integrals: Integrals, level: int, search: Search) -> Windows:
        if search is not None and not search.any():
            return joined([])
        found = [self._scan_band(pyramid, band, level, search) for band in integrals.bands(level, self.stride[1])]
        return found[0] if len(found) == 1 else joined(found)

    def _scan_band(self, pyramid: Pyramid, band: Band, level: int, search: Search) -> Windows:
        scale = pyramid.scale(level)
        origins, centres = self.grid(band.integral)
        if band.top or band.stop < np.inf:
            own = slice(*np.searchsorted(centres[:, 1] + band.top, (band.first, band.stop)))
            origins, centres = origins[own], centres[own] + np.array([0, band.top], np.float32)
        if search is not None:
            columns = np.searchsorted(centres[:, 1], centres[:1, 1], "right").sum()
            x, y = centres[:columns, 0] / pyramid.size[0], centres[:: max(columns, 1), 1] / pyramid.size[1]
            rows = search.take((y * scale * search.shape[0]).astype(int), axis=0, mode="clip")
            wanted = np.flatnonzero(rows.take((x * scale * search.shape[1]).astype(int), axis=1, mode="clip"))
            origins, centres = origins[wanted], centres[wanted]
        passed, margins = self.classify(band.integral, origins)
        found = np.flatnonzero(passed >= self.reported * len(self.floors))
        margins = np.where(margins[found] >= 0, margins[found], np.float32(passed[found] / len(self.floors) - 1))
        half = np.divide(self.window, 2)
        xyxy = np.hstack([centres[found] - half, centres[found] + half]) * scale
        return Windows(xyxy, np.full(len(found), level), margins)

    def levels(self, pyramid: Pyramid) -> range:
        return range(0, pyramid.depth, max(1, pyramid.per_octave // self.per_octave))

    def scan(
        self, workers: Workers, pyramid: Pyramid, integrals: Integrals, search: Search | Levels[Search] = None
    ) -> Windows:
        def scan_levels(levels: range) -> Windows:
            return joined([self.scan_level(pyramid, integrals, level, on_level(search, level)) for level in levels])

        levels = self.levels(pyramid)
        if (coarsest := on_level(search, levels[-1])) is not None and not coarsest.any():
            return joined([])
        shares = [levels[:1], levels[1:]] if self.per_octave == 1 else [levels[::2], levels[1::2]]
        return joined(workers.map(scan_levels, shares))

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


def joined(parts: list[Windows]) -> Windows:
    empty = Windows(np.empty((0, 4)), np.empty(0, int), np.empty(0, np.float32))
    return Windows(*(np.concatenate(column) for column in zip(empty, *parts, strict=True)))


@lru_cache(128)
def _grid(shape: tuple[int, int], window: tuple[int, int], stride: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Windows are centred on the tiles of one stride that cover the level, as far as cells and the border allow."""
    starts = []
    for corners, size, step in zip(shape[::-1], window, stride, strict=True):
        first = max(0, BORDER + (step - size) // 2) // CELL
        starts.append(np.arange(first, corners - first - size // CELL, step // CELL))
    x, y = (axis.ravel() for axis in np.meshgrid(*starts))
    centres = np.column_stack([x, y]) * CELL - BORDER + np.divide(window, 2)
    return (y * shape[1] + x).astype(np.uint32), centres.astype(np.float32)
