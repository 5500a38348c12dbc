"""The kernels that find and redraw the modules of a matrix code, against plain OpenCV and known geometry."""

import cv2
import numpy as np
import pytest
from helpers import code

from vision_text.core.geometry import quad_of_xyxy, transformed
from vision_text.reading.codes.lattice import Lattice
from vision_text.reading.codes.redrawing import looks_like_bits, mended, spread_of_shades, thresholded
from vision_text.reading.codes.spectrum import grid_steps, measured_module

SEEDS = pytest.mark.parametrize("seed", range(4))


def bits(seed, side=40):
    return np.random.default_rng(seed).integers(2, size=(side, side), dtype=np.uint8) * np.uint8(255)


def photographed(grid, homography):
    """The homography is from modules to pixels."""
    fine = cv2.resize(grid, None, fx=8, fy=8, interpolation=cv2.INTER_NEAREST)
    centred = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ homography @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 8]]
    return cv2.GaussianBlur(cv2.warpPerspective(fine, centred, (300, 300), borderValue=255), (0, 0), 1)


@pytest.mark.parametrize("degrees", [0, 20, 45, 70])
def test_the_size_and_the_directions_of_the_modules(degrees):
    turn = np.vstack([cv2.getRotationMatrix2D((20, 20), degrees, 5), (0, 0, 1)])
    turn[:2, 2] += 130
    crop, middle = photographed(bits(degrees), turn), np.array([150, 150])
    assert measured_module(crop, middle, 4, 200) == pytest.approx(5, rel=0.15)
    in_modules = np.linalg.solve(turn[:2, :2], grid_steps(crop, middle, 4.5).T)
    assert np.allclose(np.sort(abs(in_modules).ravel()), [0, 0, 1, 1], atol=0.06)


@SEEDS
@pytest.mark.parametrize("is_dense", [False, True])
def test_a_lattice_follows_perspective(seed, is_dense):
    corners = quad_of_xyxy(50, 50, 250, 250) + np.random.default_rng(seed).uniform(-18, 18, (4, 2)).astype(np.float32)
    homography = cv2.getPerspectiveTransform(quad_of_xyxy(0, 0, 40, 40), corners)
    lattice = Lattice(photographed(bits(seed), homography), corners.mean(axis=0), 5.0)
    lattice.grow(100, is_dense)
    found = transformed(lattice.pixels(quad_of_xyxy(-16, -16, 16, 16)), np.linalg.inv(homography))
    assert lattice.coherence > 0.5
    assert np.allclose(found, found.round(), atol=0.2)
    assert np.allclose(np.ptp(found, axis=0), 32, atol=0.3)


@SEEDS
@pytest.mark.parametrize(("sharpening", "window"), [(0.6, 7), (2.4, 5)])
def test_the_threshold_matches_opencv(seed, sharpening, window):
    grid = cv2.GaussianBlur(np.pad(bits(seed, 24), 8, constant_values=255), (3, 3), 0.5)
    values, square = grid.astype(np.float32), np.ones((window - 2, window - 2), np.uint8)
    high, low = (cv2.blur(extreme(values, square), (3, 3)) for extreme in (cv2.dilate, cv2.erode))
    contrast = cv2.dilate(high - low, np.ones((7, 7), np.uint8))
    middle = ((high + low) / 2 + cv2.blur(values, (window, window))) / 2
    if_plain = np.minimum((cv2.dilate(high, square) + cv2.erode(low, square)) / 2, high - 0.2 * contrast)
    sharp = values + sharpening * (values - cv2.blur(values, (3, 3)))
    excess = sharp - np.where(high - low > 0.35 * contrast, middle, if_plain)
    is_decided = abs(excess) > 0.01
    assert np.array_equal(thresholded(grid, sharpening, window)[is_decided], excess[is_decided] > 0)


@SEEDS
def test_the_spread_of_shades_matches_numpy(seed):
    values = np.random.default_rng(seed).gamma(2, 20, (12, 9)).astype(np.uint8)
    scores = (values - values.mean()) / values.std()
    assert spread_of_shades(values) == pytest.approx(np.mean(scores**4) - np.mean(scores**3) ** 2)


def test_stripes_and_a_chequerboard_are_not_bits():
    rows, columns = np.indices((10, 10), np.uint8)
    assert looks_like_bits(bits(0, 10))
    assert not looks_like_bits(rows % 2)
    assert not looks_like_bits((rows + columns) % 2)


@pytest.mark.parametrize("name", ["QRCode", "DataMatrix"])
@pytest.mark.parametrize("turns", range(4))
def test_mending_gives_the_upright_code_with_its_fixed_patterns(name, turns):
    options = {"force_square": True} if name == "DataMatrix" else {}
    upright = np.atleast_3d(code("a payload of some length", name, 1, quiet=0, **options))[..., 0] > 127
    spoilt = upright.copy()
    spoilt[0, 2:4] ^= True
    grid = np.pad(np.rot90(spoilt, turns), 4, constant_values=True)
    assert np.array_equal(mended(np.ascontiguousarray(grid ^ (turns == 3))).light, upright)
