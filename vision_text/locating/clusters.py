"""From accepted windows to regions."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from vision_text.core.geometry import quad_of_xyxy
from vision_text.core.kernels import inlined, kernel
from vision_text.core.result import Region
from vision_text.locating.cascade import Cascade, Windows

OVERLAP = 0.4  # intersection over union that joins two windows (Renold 4.1)
TEXT_OVERLAP = 0.55  # our cascade fires more widely than the thesis's, and 0.4 would join neighbouring lines


class Blob(NamedTuple):
    """Windows of one level that lie side by side."""

    level: int
    centres: np.ndarray  # in the level's pixels
    margins: np.ndarray


def blobs(cascade: Cascade, windows: Windows, least: Callable[[int], float], reach: int = 1) -> Iterator[Blob]:
    """Those whose margins sum to the `least` of their level. A blob's centres are at most `reach` strides apart."""
    for level in sorted(set(windows.levels.tolist())):
        here = ((windows.levels == level) & (windows.margins >= 0)).nonzero()[0]
        xyxy, margins = windows.xyxy[here], windows.margins[here]
        if margins.sum() < least(level):
            continue
        centres = (xyxy[:, :2] + xyxy[:, 2:]) * (cascade.window[0] / (xyxy[0, 2] - xyxy[0, 0]) / 2)
        x, y = (
            np.rint((axis - axis.min()) / step).astype(int)
            for axis, step in zip(centres.T, cascade.stride, strict=True)
        )
        grid = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
        grid[y, x] = 1
        owners = cv2.connectedComponents(cv2.dilate(grid, np.ones((reach, reach), np.uint8)))[1][y, x]
        strong = (np.bincount(owners, margins) >= least(level))[owners].nonzero()[0]
        for members in grouped(owners[strong]):
            yield Blob(level, centres[strong[members]], margins[strong[members]])


def grouped(owners: np.ndarray) -> list[np.ndarray]:
    """The indices that share each owner."""
    order, counts = owners.argsort(kind="stable"), np.bincount(owners)
    return [order[start:stop] for start, stop in pairwise([0, *counts[counts > 0].cumsum().tolist()])]


def overlapping(xyxy: np.ndarray, overlap: float = OVERLAP) -> list[np.ndarray]:
    """The indices in each set of boxes that is connected by overlap."""
    order = np.argsort(xyxy[:, 1], kind="stable")
    owners = np.arange(len(xyxy))
    _connect(np.ascontiguousarray(xyxy[order], np.float64), overlap, owners)
    return [order[members] for members in grouped(owners)]


@inlined
def _root(owners: np.ndarray, index: int) -> int:
    while owners[index] != index:
        owners[index] = owners[owners[index]]
        index = owners[index]
    return index


@kernel
def _connect(xyxy: np.ndarray, overlap: float, owners: np.ndarray) -> None:
    """Union-find over boxes that are sorted by their tops."""
    for i in range(len(xyxy)):
        left, top, right, bottom = xyxy[i, 0], xyxy[i, 1], xyxy[i, 2], xyxy[i, 3]
        for j in range(i + 1, len(xyxy)):
            if xyxy[j, 1] >= bottom:
                break
            shared = max(0.0, min(right, xyxy[j, 2]) - max(left, xyxy[j, 0])) * (min(bottom, xyxy[j, 3]) - xyxy[j, 1])
            both = (right - left) * (bottom - top) + (xyxy[j, 2] - xyxy[j, 0]) * (xyxy[j, 3] - xyxy[j, 1])
            if shared > overlap * (both - shared):
                owners[_root(owners, j)] = _root(owners, i)
    for i in range(len(xyxy)):
        owners[i] = _root(owners, i)


def _enlarged(xyxy: np.ndarray, factor_x: float, factor_y: float) -> np.ndarray:
    extra = (xyxy[:, 2:] - xyxy[:, :2]) * (factor_x - 1, factor_y - 1) / 2
    return xyxy + np.hstack([-extra, extra])


def _typical_scale(xyxy: np.ndarray, cascade: Cascade, weights: np.ndarray | None = None) -> float:
    """The geometric mean of the windows' sizes (Renold 4.2), as a multiple of the cascade's own."""
    return float(np.exp(np.average(np.log(xyxy[:, 3] - xyxy[:, 1]), weights=weights))) / cascade.window[1]


def certainty(margins: np.ndarray, half: float) -> float:
    """A score from 0 to 1, which is a half where the margins sum to `half`."""
    return float(margins.sum() / (margins.sum() + half))


def text_clusters(cascade: Cascade, windows: Windows) -> list[Region]:
    """Renold 4.1: windows are widened by a third, and those more than a scale step too large are left out.

    The thesis takes the union of the rest. Their mean top and bottom give the reader less of the next line.
    """
    widened, regions = _enlarged(windows.xyxy, 4 / 3, 1), []
    for members in overlapping(widened, TEXT_OVERLAP):
        xyxy, margins = widened[members], windows.margins[members]
        if len(members) >= 3 and (score := certainty(margins, 2)) >= 0.8:
            fitting = xyxy[:, 3] - xyxy[:, 1] <= 1.11 * _typical_scale(xyxy, cascade) * cascade.window[1]
            _, top, _, bottom = np.average(xyxy, axis=0, weights=margins + 1e-3)
            slack = 0.1 * (bottom - top)
            quad = quad_of_xyxy(xyxy[fitting, 0].min(), top - slack, xyxy[fitting, 2].max(), bottom + slack)
            regions.append(Region("text", quad, score, oriented=True))
    return regions


def code_clusters(cascade: Cascade, windows: Windows) -> list[Region]:
    """Renold 5.4: windows are doubled, and their mean size gives the module's."""
    doubled, regions = _enlarged(windows.xyxy, 2, 2), []
    for members in (members for members in overlapping(doubled) if len(members) >= 5):
        quad = quad_of_xyxy(*windows.xyxy[members, :2].min(axis=0), *windows.xyxy[members, 2:].max(axis=0))
        module = cascade.unit * _typical_scale(windows.xyxy[members], cascade)
        regions.append(Region("code", quad, certainty(windows.margins[members], 1000), module=module))
    return regions


def object_clusters(cascade: Cascade, windows: Windows) -> list[Region]:
    """For a user's own kind: each window frames the whole object, so a cluster is their weighted mean."""
    regions, inner = [], np.subtract(cascade.window, cascade.window[1] - cascade.unit) / cascade.window
    for members in (members for members in overlapping(windows.xyxy) if len(members) >= 3):
        xyxy = np.average(_enlarged(windows.xyxy[members], *inner), axis=0, weights=windows.margins[members] + 0.1)
        regions.append(Region(cascade.kind, quad_of_xyxy(*xyxy), certainty(windows.margins[members], 20)))
    return regions
