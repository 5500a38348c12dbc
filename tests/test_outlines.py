import cv2
import numpy as np
import pytest

from vision_text.core.crops import straightened, window
from vision_text.core.geometry import area, cover, quad_of_xyxy, unhidden
from vision_text.core.outlines import between, extent, framed, unframed, widened
from vision_text.core.pyramid import Pyramid
from vision_text.locating.text.network import STRIP_SHARE, UNIT_HEIGHT
from vision_text.locating.text.strips import lines_in


def arc(degrees, radius=60.0, height=14.0, centre=(96, 110)):
    angles = np.radians(np.linspace(-degrees / 2, degrees / 2, 33))
    rays = np.column_stack([np.sin(angles), -np.cos(angles)])
    return between(centre + rays * (radius + height / 2), centre + rays * (radius - height / 2))


def test_the_extent_of_an_arc_is_along_its_middle():
    assert extent(arc(180)) == pytest.approx((60 * np.pi, 14), rel=0.01)
    assert extent(widened(arc(180), 5, 3)) == pytest.approx((60 * np.pi + 10, 20), rel=0.01)


def test_a_curve_moves_with_its_quad():
    place = framed(arc(150))
    assert cover(arc(150), place["quad"]) == pytest.approx(1, abs=1e-3)
    assert unframed(2 * place["quad"] + 7, place["curve"]) == pytest.approx(2 * arc(150) + 7, abs=0.01)


def test_a_line_inside_an_arc_does_not_overlap_it():
    inside, on = quad_of_xyxy(70, 85, 122, 100), quad_of_xyxy(80, 44, 112, 58)
    assert unhidden([arc(180), inside, on], 0.4).tolist() == [True, True, False]
    assert unhidden([on, arc(180)], 0.4).tolist() == [True, True]


def test_an_arc_is_cut_out_straight():
    image = np.zeros((128, 192, 3), np.uint8)
    cv2.circle(image, (96, 110), 60, (255,) * 3, 3)
    rows = straightened(Pyramid(image), arc(180), (188, 14))[..., 0].mean(axis=1)
    assert rows[6:8].min() > 200
    assert rows[[0, 1, -2, -1]].max() < 20


@pytest.mark.parametrize("degrees", [50, 120, 180])
def test_a_strip_gives_the_outline_that_it_was_drawn_from(degrees):
    strip = np.full((128, 192), -9, np.float32)
    cv2.fillPoly(strip, [np.int32(16 * (arc(degrees, height=STRIP_SHARE * 14 - 1) - 0.5))], 9, shift=4)
    shape = np.zeros((5, 32, 48), np.float32)
    shape[0] = np.log(14 / UNIT_HEIGHT)
    (line,) = lines_in(cv2.resize(strip, (96, 64), interpolation=cv2.INTER_AREA), shape)
    assert cover(arc(degrees), line.outline) > 0.9
    assert area(line.outline) < 1.2 * area(arc(degrees))


@pytest.mark.parametrize("xs", [range(-4, 12), range(2, 6), range(-9, -3), range(20, 23)])
def test_a_window_beyond_the_edge_has_the_colour_of_the_ground(xs):
    image = np.full((8, 8, 3), 200, np.uint8)
    image[3:5] = 0
    part = window(image, xs, range(8))
    assert part.shape == (8, len(xs), 3)
    assert [part[3, at, 0] for at in range(len(xs))] == [0 if 0 <= x < 8 else 200 for x in xs]
