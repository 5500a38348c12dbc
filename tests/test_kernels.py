"""Kernels against plain NumPy, on seeded random inputs."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from vision_text_models import FOLDER

from vision_text.core.crops import crop_to_frame, cut
from vision_text.core.geometry import quad_of_xyxy, transformed
from vision_text.core.pyramid import Pyramid
from vision_text.core.workers import Workers
from vision_text.locating import features as f
from vision_text.locating.cascade import Cascade
from vision_text.locating.clusters import overlapping
from vision_text.locating.integrals import CELL, SQUARE, integrals
from vision_text.reading.binarize import binarized, styled
from vision_text.training.pool import FAMILIES, feature_pool

WINDOW = np.array([0, 0, 0, 10, 10], np.int32)
SEEDS = pytest.mark.parametrize("seed", range(4))


def noise(seed):
    rng = np.random.default_rng(seed)
    return cv2.GaussianBlur(rng.integers(256, size=(*rng.integers(60, 130, 2), 3), dtype=np.uint8), (3, 3), 0)


def planes(grey):
    """Per pixel, the channels that come from the grey image."""
    gx, gy = (cv2.Sobel(grey, cv2.CV_64F, *axis)[1:-1, 1:-1] for axis in ((1, 0), (0, 1)))
    value = grey[1:-1, 1:-1].astype(float)
    return np.array([value, value**2, abs(gx), abs(gy), abs(gx) + abs(gy), abs(gx + gy), abs(gx - gy)])


def all_values(image, pool):
    integral = integrals(Pyramid(image))[0]
    origins = np.array([y * integral.sums.shape[2] + x for y in (4, 6) for x in (3, 5, 8)], np.uint32)
    return integral, origins, f.feature_values(*integral, WINDOW, pool, origins)


@SEEDS
def test_integrals_match_numpy(seed):
    sums, grey = integrals(Pyramid(noise(seed)))[0]
    expected = planes(grey).cumsum(axis=1).cumsum(axis=2)[:, CELL - 1 :: CELL, CELL - 1 :: CELL]
    assert np.array_equal(sums[:7, 1:, 1:], expected.astype(np.int64).astype(np.int32))


def test_sums_survive_overflow_on_a_huge_white_frame():
    integral = integrals(Pyramid(np.full((3000, 4000, 3), 255, np.uint8)))[0]
    assert integral.sums[SQUARE].min() < 0
    origins = np.arange(0, 700, 7, dtype=np.uint32) * (integral.sums.shape[2] + 1)
    mean_square = np.array([[f.MEAN, SQUARE, 0, 0, 10, 10, 0, 0, 0, 0, 0, 0]], np.int32)
    assert np.allclose(f.feature_values(*integral, WINDOW, mean_square, origins), 255**2)


def plain_feature(feature, channels):
    def block(channel, x, y, width, height):
        return channels[channel, CELL * y : CELL * (y + height), CELL * x : CELL * (x + width)]

    kind, deviation = feature[0], channels[0].std() + 1
    if kind in (f.SHORTEST_RUN, f.LONGEST_RUN):
        x, y, width, height = CELL * feature[2:6]
        steps = np.arange(max(width, abs(height)))
        line = channels[0][y - (height < 0) + np.sign(height) * steps, x + np.sign(width) * steps] - channels[0].mean()
        decided = np.flatnonzero(abs(line) > feature[11] / 20 * deviation)
        changes = decided[1:][np.diff(np.sign(line[decided])) != 0]
        if kind == f.SHORTEST_RUN:
            return np.diff(changes).min(initial=len(line))
        return np.diff([0, *changes, len(line)]).max()
    if kind == f.PATTERN:
        (dx, dy), (x, y, width, height) = f.PATTERN_STEPS[feature[1]], CELL * feature[2:6]
        value = channels[0]
        across = 2 * value - np.roll(value, (dy, dx), (0, 1)) - np.roll(value, (-dy, -dx), (0, 1))
        response = abs(across + np.roll(across, (-dx, dy), (0, 1)))[
            y + 1 : y + height - 1 : 2, x + 1 : x + width - 1 : 2
        ]
        low = 0.25 * 2 ** feature[11] * deviation
        return 4 * ((low <= response) & (response < 2 * low)).sum() / (width * height)
    a, b, own = block(*feature[1:6]), block(*feature[6:11]), block(0, *feature[2:6])
    return {
        f.MEAN: lambda: a.mean(),
        f.DEVIATION: lambda: deviation,
        f.SPREAD: lambda: (a.std() + 1) / deviation,
        f.CONTRAST: lambda: abs(a.mean() - b.mean()) / deviation,
        f.EDGES: lambda: a.sum() / deviation,
        f.LOCAL_EDGES: lambda: a.sum() / (own.std() + 1),
        f.RATIO: lambda: a.sum() / (b.sum() + 2 * b.size),
    }[kind]()


@SEEDS
def test_every_type_of_feature_matches_numpy(seed):
    pool = feature_pool((40, 40), [name for name in FAMILIES if name != "colour"], np.random.default_rng(seed))
    # NumPy's version of a pattern wraps around at the window's rim.
    pool = pool[(pool[:, 0] != f.PATTERN) | ((pool[:, 2:4] > 0) & (pool[:, 2:4] + pool[:, 4:6] < 10)).all(axis=1)]
    assert set(pool[:, 0]) == set(range(f.TYPES))
    integral, origins, values = all_values(noise(seed), pool)
    y, x = CELL * np.array(divmod(origins[0], integral.sums.shape[2]))
    window = planes(integral.grey)[:, y : y + 40, x : x + 40]
    assert np.allclose(values[:, 0], [plain_feature(feature, window) for feature in pool], rtol=2e-3, atol=1e-3)


def test_features_are_blind_to_polarity():
    grey = cv2.cvtColor(noise(0)[..., 0], cv2.COLOR_GRAY2BGR)
    pool = feature_pool((40, 40), list(FAMILIES), np.random.default_rng(0))
    assert np.allclose(all_values(grey, pool)[2], all_values(255 - grey, pool)[2], rtol=5e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["text", "code", "classic"])
def test_cascade_matches_a_plain_walk_of_its_trees(name, scene):
    cascade, integral = Cascade.load(FOLDER / f"{name}.npz"), integrals(Pyramid(scene))[1]
    origins = cascade.grid(integral)[0]
    trees, depth = cascade.splits.shape
    values = f.feature_values(*integral, cascade.block, cascade.features.reshape(trees * depth, -1), origins)
    leaves = 2 ** np.arange(depth)[::-1] @ (values.reshape(trees, depth, -1) > cascade.splits[..., None])
    scores = np.take_along_axis(cascade.leaves, leaves, axis=1).cumsum(axis=0)
    expected = np.logical_and.accumulate(scores >= cascade.floors[:, None]).sum(axis=0)
    passed, margins = cascade.classify(integral, origins)
    assert 0 < (passed == trees).sum() < len(origins)
    assert np.array_equal(passed, expected)
    assert np.allclose(margins[passed == trees], scores[-1, passed == trees] - cascade.floors[-1], atol=1e-4)


@SEEDS
def test_clusters_are_the_connected_sets_of_overlapping_boxes(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 150, (120, 2))
    boxes = np.hstack([corners, corners + rng.uniform(20, 40, (120, 2))])
    shared = (
        (np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])).clip(0).prod(2)
    )
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    linked = shared / (areas[:, None] + areas - shared) > 0.4
    for _ in range(7):
        linked = linked @ linked
    assert {frozenset(members) for members in overlapping(boxes)} == {frozenset(np.flatnonzero(row)) for row in linked}


@SEEDS
def test_a_point_in_a_crop_maps_back_to_its_place(seed):
    rng, image = np.random.default_rng(seed), np.zeros((900, 1200, 3), np.uint8)
    cv2.circle(image, (600, 450), 30, (255, 255, 255), -1)
    quad = quad_of_xyxy(400, 300, 800, 600) + rng.uniform(-15, 15, (4, 2)).astype(np.float32)
    size = 800 >> seed, 600 >> seed
    moments = cv2.moments(cut(Pyramid(image), quad, size, grey=True))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert np.allclose(transformed(centre, crop_to_frame(quad, size)), (600.5, 450.5), atol=0.6)


@pytest.mark.parametrize("method", ["otsu", "niblack", "sauvola"])
@pytest.mark.parametrize("inverted", [False, True])
def test_binarization_gives_black_ink_on_white(method, inverted):
    ink = np.zeros((48, 200), bool)
    ink[10:38, 10:190] = np.arange(180) % 12 < 4
    grey = np.where(ink, 70, 180).astype(np.uint8)
    assert np.array_equal(styled(255 - grey if inverted else grey, method) == 0, ink)


def test_sauvola_follows_a_shadow_that_defeats_otsu():
    ink = np.tile(np.arange(400) % 12 < 3, (48, 1))
    grey = (np.linspace(60, 255, 400) * np.where(ink, 0.4, 1)).astype(np.uint8)
    assert np.array_equal(binarized(grey, "sauvola") == 0, ink)
    assert not np.array_equal(binarized(grey, "otsu") == 0, ink)


@SEEDS
def test_integrals_under_a_mask_give_the_same_windows_there(seed, scene):
    rng, cascade = np.random.default_rng(seed), replace(Cascade.load(FOLDER / "text.npz"), reported=0)
    pyramid = Pyramid(np.ascontiguousarray(scene[seed:, 3 * seed :]))
    search = rng.random(rng.integers(8, 60, 2)) < 0.04
    masked, whole = (
        cascade.scan(Workers(), pyramid, sums, search) for sums in (integrals(pyramid, search, 20), integrals(pyramid))
    )
    assert len(whole.margins) > 50
    assert np.array_equal(masked.margins, whole.margins)
