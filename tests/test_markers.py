"""Markers, and the poses of markers and of mirrored codes."""

import cv2
import numpy as np
import pytest
from helpers import code, placed, rotated, sign, texts

from vision_text import Camera, Pipeline, read
from vision_text.core.formats import MARKERS, parse_formats
from vision_text.core.geometry import quad_of_xyxy

CAMERA = Camera(np.array([[900, 0, 479.5], [0, 900, 359.5], [0, 0, 1]], float))


def marker(family, number, cell=20):
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{family}"))
    image = cv2.aruco.generateImageMarker(dictionary, number, cell * (dictionary.markerSize + 2))
    return np.pad(image, 2 * cell, constant_values=255)


def seen(symbol, margin, turn, shift):
    """By CAMERA, of a code with a side of 1."""
    corners = np.column_stack([quad_of_xyxy(-0.5, -0.5, 0.5, 0.5), np.zeros(4)])
    pixels = cv2.projectPoints(corners, np.array(turn, float), np.array(shift, float), CAMERA.matrix, None)[0]
    inner = quad_of_xyxy(margin, margin, len(symbol) - margin, len(symbol) - margin) - 0.5
    homography = cv2.getPerspectiveTransform(inner, pixels.astype(np.float32))
    return cv2.warpPerspective(symbol, homography, (960, 720), borderValue=200)


@pytest.mark.parametrize(
    ("formats", "family", "number"),
    [
        ("aruco-4x4", "4X4_1000", 731),
        ("aruco-5x5-100", "5X5_100", 0),
        ("aruco-original", "ARUCO_ORIGINAL", 77),
        ("default,apriltag-36h11", "APRILTAG_36h11", 12),
    ],
)
def test_markers_are_read_on_request(formats, family, number):
    image = rotated(placed(marker(family, number), (350, 250)), 37)
    (found,) = read(image, only="code", formats=formats).detections
    assert (found.text, found.reader) == (str(number), "markers")
    assert parse_formats([found.format]) == parse_formats(formats.split(",")[-1:])
    assert str(number) not in texts(read(image, only="code"))


def test_no_family_finds_markers_in_text():
    assert read(sign("No markers, B8 D0 OQ\nnor here"), only="code", formats=MARKERS).detections == []


def test_a_marker_that_comes_into_view_is_tracked():
    pipeline, tag = Pipeline(only="code", formats="apriltag-36h11"), marker("APRILTAG_36h11", 5)
    frames = [placed(tag[:1, :1])] * 4 + [placed(tag, (200 + 5 * step, 80)) for step in range(16)]
    results = [pipeline.process(frame) for frame in frames]
    assert [(event.type, event.text) for result in results for event in result.events] == [("appeared", "5")]
    assert np.allclose(results[-1].detections[0].quad, quad_of_xyxy(315, 120, 475, 280), atol=1)


@pytest.mark.parametrize("name", ["apriltag-36h11", "QRCode", "MicroQRCode", "DataMatrix", "Aztec"])
@pytest.mark.parametrize("turn", [(0.3, -0.4, 1.0), (0.2, 2.7, 0.3)], ids=["from the front", "from behind"])
def test_poses(name, turn):
    """From behind, as through a window, a code is mirrored. A marker is then no marker."""
    is_marker = name.startswith("april")
    symbol = marker("APRILTAG_36h11", 5) if is_marker else code("PN 40417", name, 10, force_square=True)
    found = read(seen(symbol, 40, turn, (0.3, -0.2, 4)), only="code", formats=name).detections
    if is_marker and turn[1] > 2:
        assert not [each for each in found if each.text]
        return
    pose = CAMERA.pose(found[0], 1)
    assert np.allclose(pose.translation, (0.3, -0.2, 4), atol=0.05)
    assert np.allclose(pose.rotation, cv2.Rodrigues(np.array(turn))[0], atol=0.05)


@pytest.mark.parametrize(("name", "versions"), [("QRCode", 40), ("MicroQRCode", 4), ("DataMatrix", 24)])
def test_a_mirror_is_noticed_at_every_size(name, versions):
    from vision_text_plugins.zxing import Zxing

    for version in range(1, versions + 1):
        symbol = code("123", name, 3, version=version)
        (plain,), (mirrored,) = (Zxing()(np.ascontiguousarray(image)) for image in (symbol, symbol[:, ::-1]))
        assert np.allclose([(symbol.shape[1] - x, y) for x, y in plain.quad], mirrored.quad, atol=2), version
