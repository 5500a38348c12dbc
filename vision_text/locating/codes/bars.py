"""From the cascade for bars to regions: the angle of each barcode, its two ends, and its top and bottom."""

from itertools import compress

import cv2
import numpy as np

from vision_text.core.crops import crop_to_frame, cut
from vision_text.core.geometry import area, quad_of_xyxy, transformed, unhidden
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.locating.cascade import Cascade, Windows
from vision_text.locating.codes.seeds import Seed, seed_at

NEAR_MISS = 0.15  # the share of the trees from which a window counts: the later ones lose faint bars
EVEN_EVIDENCE = 6.0  # for a score of a half, from which a window is likely
LEAST_EVIDENCE = (1e5, 1e6), (0.5, 3.0)  # by the pixels of the frame, as chance gives more in a larger one
MISSES = 6, 24  # windows that may show no bars before the search ends: for the doubtful, and for the likely
OUTLINE_COST = 6  # the misses that an outline in vain counts for
LEAST_COHERENCE = 0.8, 0.45  # likewise
LEAST_LIKENESS, FEWEST_RUNS, VARIETY, MOST_PERIODICITY = 0.88, 10, (0.2, 0.75), 0.62
PITCH = 2  # samples a module across the bars; along them there is one
GAP = 11  # modules without an edge that end a code
SMALLEST = (28, 4)  # modules in the length and the height of a code
MOST_TAPER = 0.35  # by which the heights of its ends differ, as a share
TALLEST = 1.3  # its height over its length
LARGEST = (900, 150)  # modules of a crop, from which it grows no more


def with_bars(cascade: Cascade, pyramid: Pyramid, windows: Windows, matrices: list[Region]) -> list[Region]:
    return sorted([*matrices, *find_bars(cascade, pyramid, windows)], key=lambda region: -region.score)


def find_bars(cascade: Cascade, pyramid: Pyramid, windows: Windows) -> list[Region]:
    """Grows a region from the best window that none holds yet. A quad runs across the bars, either way."""
    evidence = _evidence(cascade, windows)
    least = np.interp(np.prod(pyramid.size), *LEAST_EVIDENCE)
    waiting = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence >= least)]
    centres, scales = (windows.xyxy[:, :2] + windows.xyxy[:, 2:]) / 2, 2 ** (windows.levels / pyramid.per_octave)
    regions: list[Region] = []
    misses = 0
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        score = float(evidence[best] / (evidence[best] + EVEN_EVIDENCE))
        if misses >= MISSES[score >= 0.5] + 2 * len(regions):
            break
        seed = seed_at(pyramid, centres[best], int(windows.levels[best]))
        shows_bars = _shows_bars(seed, score >= 0.5)
        if shows_bars and (quad := _outline(pyramid, seed)) is not None:
            regions.append(Region("code", quad, score, abs(seed.across), bars=True))
            waiting = waiting[~_near(quad, centres[waiting], 8 * scales[waiting, None])]
        else:
            misses += OUTLINE_COST if shows_bars else 1
            waiting = waiting[abs(centres[waiting] - centres[best]).max(axis=1) > cascade.window[0] / 2 * scales[best]]
    largest = sorted(regions, key=lambda region: (region.score < 0.5, -area(region.quad)))
    return list(compress(largest, unhidden([region.quad for region in largest], 0.8)))


def _evidence(cascade: Cascade, windows: Windows) -> np.ndarray:
    """The sum over each window and its eight neighbours: 1 or more for one that passed, less for a near miss."""
    if not len(windows.levels):
        return np.zeros(0)
    steps = np.multiply(cascade.stride, (windows.xyxy[:, 2:3] - windows.xyxy[:, :1]) / cascade.window[0])
    x, y = ((windows.xyxy[:, 2:] + 1e-3) // steps).astype(np.int64).T
    keys = windows.levels * 2**40 + y * 2**20 + x
    order = keys.argsort()
    margins = windows.margins[order]
    sums = np.append(0, np.cumsum(np.where(margins < 0, 0.6 * (1 + margins), 1 + margins / 4)))
    rows = keys + np.array([[-(2**20)], [0], [2**20]])
    return (sums[keys[order].searchsorted(rows + 2)] - sums[keys[order].searchsorted(rows - 1)]).sum(axis=0)


def _near(quad: np.ndarray, points: np.ndarray, reach: np.ndarray) -> np.ndarray:
    edges = np.roll(quad, -1, axis=0) - quad
    inwards = edges[:, ::-1] * (-1, 1) / np.hypot(*edges.T)[:, None]
    return (points @ inwards.T > (quad * inwards).sum(axis=1) - reach).all(axis=1)


def _shows_bars(seed: Seed, is_likely: bool) -> bool:
    """Fences and the moiré of screens are regular. A likely window may lie on a stacked code, whose rows differ."""
    is_straight = seed.coherence > LEAST_COHERENCE[is_likely] and (is_likely or seed.likeness > LEAST_LIKENESS)
    is_irregular = VARIETY[0] < seed.variety < VARIETY[1] and seed.periodicity < MOST_PERIODICITY
    return is_straight and is_irregular and seed.runs >= FEWEST_RUNS


def _outline(pyramid: Pyramid, seed: Seed) -> np.ndarray | None:
    """The connected area of straight edges around the seed, in a crop that grows until it holds all of it."""
    box = np.array([-90, -44, 90, 44])
    while True:
        outline, size = seed.to_frame(quad_of_xyxy(*box)), (PITCH * int(box[2] - box[0]), int(box[3] - box[1]))
        mask, slopes = _bars_in(_crop(pyramid, outline, size), (-PITCH * int(box[0]), -int(box[1])))
        left, top, width, height = cv2.boundingRect(mask)
        is_cut = np.array([left < 2, top < 2, left + width > size[0] - 2, top + height > size[1] - 2])
        if not is_cut[::2].any() and height > TALLEST * width / PITCH:  # a pillar, or a rail
            return None
        is_cut &= np.tile(box[2:] - box[:2] < LARGEST, 2)
        if not is_cut.any():
            break
        box = box * (2 + 3 * is_cut) // 2
    if width < PITCH * SMALLEST[0] or height < SMALLEST[1] - 2:
        return None
    inside = np.s_[top : top + height, left : left + width]
    quad = transformed(
        _fitted(mask[inside], slopes[inside]) + np.array([left, top], np.float32), crop_to_frame(outline, size)
    )
    return quad if cv2.isContourConvex(quad) else None


def _crop(pyramid: Pyramid, quad: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Beyond the frame it is NaN, since a repeated border would look like bars."""
    crop = cut(pyramid, quad, size, grey=True).astype(np.float32)
    if quad.min() < 0 or (quad > pyramid.size).any():
        frame = transformed(quad_of_xyxy(0, 0, *pyramid.size), np.linalg.inv(crop_to_frame(quad, size)))
        inside = cv2.fillConvexPoly(np.zeros(crop.shape, np.uint8), np.rint(frame - 0.5).astype(np.int32), (1,))
        crop[inside == 0] = np.nan
    return crop


def _bars_in(crop: np.ndarray, seed: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The mask of the bars that are connected to the seed, and their slopes in samples a row."""
    gx, gy = (cv2.patchNaNs(cv2.Sobel(crop, -1, *order), 0) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (cv2.blur(product, (PITCH * GAP + 1, 3)) for product in (gx * gx, gx * gy, gy * gy))
    xx += 1
    slopes = -xy / xx
    crooked = (yy / xx - slopes * slopes) / PITCH**2  # the share of the gradients that no one slope explains
    around = np.s_[seed[1] - 3 : seed[1] + 4, seed[0] - 20 : seed[0] + 21]
    most_crooked = min(0.06 + 3 * np.median(crooked[around]), 0.55)
    mask = ((xx > 0.03 * xx[around].mean()) & (crooked < most_crooked) & (abs(slopes) < 0.6 * PITCH)).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 9), np.uint8))
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((1, 9), np.uint8))
    labels = cv2.connectedComponents(mask, connectivity=4)[1]
    votes = np.bincount(labels[around].ravel())
    votes[0] = 0
    return (labels == votes.argmax()).view(np.uint8) * votes.any(), slopes


def _fitted(mask: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The quad of a mask. Its ends lie along the bars, which converge under perspective."""
    heights = mask.sum(axis=0)
    columns = np.flatnonzero(heights >= 0.3 * np.median(heights))
    tops, bottoms = mask.argmax(axis=0) - 1, len(mask) + 1 - mask[::-1].argmax(axis=0)
    values = np.array([tops, bottoms, (slopes * mask).sum(axis=0) / np.maximum(heights, 1)])[:, columns]
    half = len(columns) // 2
    rises = np.median((values[:, -half:] - values[:, :half]) / (columns[-half:] - columns[:half]), axis=1)  # Theil
    if abs(rises[0] - rises[1]) * np.ptp(columns) > MOST_TAPER * np.median(heights):  # one edge is hidden, or frayed
        rises[:2] = rises[(values - rises[:, None] * columns)[:2].std(axis=1).argmin()]
    x = np.array([columns[0] + 0.3 * PITCH * GAP, columns[-1] + 1 - 0.3 * PITCH * GAP])
    top, bottom, lean = np.median(values - rises[:, None] * columns, axis=1)[:, None] + rises[:, None] * x
    shift = lean * (bottom - top) / 2
    return np.array([[*(x - shift), *(x + shift)[::-1]], [*top, *bottom[::-1]]], np.float32).T
