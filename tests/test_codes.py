import base64

import cv2
import numpy as np
import pytest
from helpers import code, placed, require_reader, rotated, sign, texts

from vision_text import Pipeline, read, reader

PAYLOAD = "https://example.org/a/1"


@pytest.fixture(scope="module")
def codes():
    return Pipeline(only="code", track=False)


@pytest.mark.parametrize("name", ["QRCode", "DataMatrix", "MicroQRCode", "RMQRCode"])
@pytest.mark.parametrize("degrees", [0, 33, 90, 200])
def test_default_formats_at_any_rotation(name, degrees, codes):
    (found,) = codes.read(rotated(placed(code("ABC-12345678", name, 5), (400, 300)), degrees)).detections
    assert (found.text, found.format) == ("ABC-12345678", name)


@pytest.mark.parametrize("name", ["QRCode", "DataMatrix"])
@pytest.mark.parametrize("turns", range(4))
def test_corners_are_exact_and_in_the_codes_own_order(name, turns, codes):
    symbol = code(PAYLOAD, name, 6, force_square=True) if name == "DataMatrix" else code(PAYLOAD, name, 6)
    low, high = 24, len(symbol) - 24
    corners = np.array([(low, low), (high, low), (high, high), (low, high)]) + np.array([200, 80])
    (found,) = codes.read(placed(np.rot90(symbol, -turns))).detections
    assert np.allclose(found.quad, np.roll(corners, -turns, axis=0), atol=0.7)


@pytest.mark.parametrize("module", [2, 3, 6, 12, 20])
def test_the_module_size_is_estimated(module, codes):
    region = codes.compute(placed(code(PAYLOAD, module=module), (20, 20)), "code_regions")[0]
    assert 0.6 < region.module / module < 1.7


def on_a_cylinder(grey):
    y, x = np.indices(grey.shape, np.float32)
    across = np.clip(x / grey.shape[1] * 2 - 1, -1, 1)
    bent = (np.arcsin(across * 0.8) / np.arcsin(0.8) + 1) / 2 * grey.shape[1]
    return cv2.remap(grey, bent.astype(np.float32), y + 22 * across**2 - 8, cv2.INTER_LINEAR, borderValue=255)


def without_a_finder(grey):
    return cv2.rectangle(grey.copy(), (32, 32), (62, 62), 255, -1)


def dotted(grey):
    y, x = np.indices(grey.shape) % 8 - 3.5
    return np.where(np.hypot(x, y) < 3, grey, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "spoil",
    [
        on_a_cylinder,
        without_a_finder,
        dotted,
        np.invert,
        np.fliplr,
        lambda grey: cv2.GaussianBlur(grey, (0, 0), 4),
        lambda grey: grey // 12 + 10,
        lambda grey: cv2.resize(grey, None, fx=1.6 / 8, fy=1.6 / 8, interpolation=cv2.INTER_AREA),
    ],
)
def test_hard_codes(spoil, codes):
    assert texts(codes.read(placed(spoil(code(PAYLOAD, module=8))))) == [PAYLOAD]


@pytest.mark.parametrize(("radius", "degrees", "is_square"), [(3, 0, True), (3.5, 28, True), (3.5, 115, False)])
@pytest.mark.parametrize("is_light", [False, True])
def test_dotted_data_matrix(radius, degrees, is_square, is_light, codes):
    symbol = code("PN 40417 S22 LOT 7", "DataMatrix", 10, **({"force_square": True} if is_square else {"version": 27}))
    dots = np.where(np.hypot(*np.indices(symbol.shape) % 10 - 4.5) < radius, symbol, 255).astype(np.uint8)
    image = rotated(placed(dots, (330, 240)), degrees)
    assert texts(codes.read(~image if is_light else image)) == ["PN 40417 S22 LOT 7"]


@pytest.mark.parametrize("name", ["QRCode", "DataMatrix"])
@pytest.mark.parametrize("module", [1, 40])
def test_a_bare_code_without_a_margin(name, module, codes):
    assert texts(codes.read(code(PAYLOAD, name, module, quiet=0))) == [PAYLOAD]


def test_a_small_code_in_a_large_photograph(codes):
    assert texts(codes.read(placed(code(PAYLOAD, module=2), (3001, 2003), (4032, 3024)))) == [PAYLOAD]


@pytest.mark.parametrize(("name", "rows", "columns"), [("DataMatrix", 10, 10), ("QRCode", 25, 40)])
def test_a_wall_of_codes_gives_each_once(name, rows, columns, codes):
    names = [[f"item-{row:02}-{column:02}" for column in range(columns)] for row in range(rows)]
    result = codes.read(np.block([[code(payload, name, 3, quiet=2) for payload in row] for row in names]))
    assert (texts(result), result.unread) == ([payload for row in names for payload in row], 0)


@pytest.mark.parametrize("reader", ["zxing", "zbar"])
def test_payloads_are_exact(reader):
    require_reader(reader)
    pipeline = Pipeline(only="code", readers=[reader])
    for text in ("Grüße, 世界", "Ärger", "line one\nline two"):
        (found,) = pipeline.read(placed(code(text))).detections
        assert (found.text, found.reader) == (text, reader)
    assert texts(pipeline.read(placed(code("こんにちは".encode("shift_jis"), eci=20)))) == ["こんにちは"]
    binary = bytes(range(0, 256, 5))
    (found,) = pipeline.read(placed(code(binary))).to_dict()["detections"]
    assert base64.b64decode(found["bytes"]) == binary


def test_character_sets_and_gs1_separators(codes):
    (found,) = codes.read(placed(code("Привет".encode("iso8859-5"), eci=7))).detections
    assert (found.text, found.bytes) == ("Привет", "Привет".encode("iso8859-5"))
    assert codes.read(placed(code("Привет".encode(), eci=26))).detections[0].bytes is None
    gs1 = code("(10)AB12(21)XYZ", "DataMatrix", gs1=True)
    assert texts(codes.read(placed(gs1))) == ["10AB12\x1d21XYZ"]


@pytest.mark.parametrize(
    ("name", "payload", "formats"),
    [
        ("Aztec", PAYLOAD, "aztec"),
        ("PDF417", PAYLOAD, "pdf417"),
        ("EAN13", "4006381333931", "1d"),
        ("Code128", "A-1", "all"),
    ],
)
def test_formats_choose_what_is_read(name, payload, formats, codes):
    image = placed(code(payload, name, 3, quiet=12))
    assert texts(codes.read(image)) == [payload]
    assert payload not in texts(read(image, only="code", formats="qr"))
    assert texts(read(image, only="code", formats=formats)) == [payload]


def test_in_video_a_barcode_needs_two_frames():
    pipeline, image = Pipeline(only="code", formats="1d"), placed(code("4006381333931", "EAN13", 3, quiet=12))
    assert [[event.text for event in pipeline.process(image).events] for _ in range(3)] == [[], ["4006381333931"], []]


def test_a_barcode_that_comes_into_view_is_soon_read():
    pipeline, image = Pipeline(only="code", formats="1d"), placed(code("4006381333931", "EAN13", 3, quiet=12))
    results = [pipeline.process(frame) for frame in [np.full_like(image, 170)] * 4 + [image] * 5]
    assert texts(results[-1]) == ["4006381333931"]


def test_a_code_that_cannot_be_decoded_is_still_reported(codes):
    symbol = code("x" * 60, module=6)
    symbol[78:-30, 78:-30] = np.rot90(symbol[78:-30, 78:-30]).copy()
    (found,) = codes.read(placed(symbol)).detections
    assert (found.kind, found.text) == ("code", None)
    assert np.allclose(found.quad.mean(axis=0), np.add((200, 80), len(symbol) / 2), atol=20)


def test_the_inside_of_a_code_that_fills_the_frame_is_not_reported(codes):
    assert codes.read(code("x" * 900, module=4)[60:-60, 60:-60]).detections == []


def test_nothing_is_found_in_text(codes):
    assert codes.read(sign("No codes here\nnor here")).detections == []


@pytest.mark.parametrize("at", [(200, 80), (203, 85), (900, 700)])
def test_a_long_thin_code_in_a_large_picture(at, pipeline):
    image = placed(code("a long and thin label, " * 2, "RMQRCode", module=3, version=15), at, canvas=(2600, 2000))
    assert texts(pipeline.read(image)) == ["a long and thin label, " * 2]


@pytest.mark.parametrize("module", [3, 8])
def test_a_hard_code_right_beside_one_that_the_first_look_reads(module, codes):
    easy, hard = code("easy", module=module, quiet=2), ~code("hard", module=module, quiet=2)
    image = np.hstack([easy, hard])
    assert [found.text for held in codes.compute(image, "skimmed").values() for found in held] == ["easy"]
    assert sorted(texts(codes.read(image))) == ["easy", "hard"]


def test_a_reader_that_asks_is_told_how_hard_to_look():
    efforts = []

    @reader(kind="code")
    def failing(_crop, effort):
        efforts.append(effort)

    read(placed(code(PAYLOAD)), only="code", readers=[failing])
    assert efforts[:2] == ["quick", "pure"]
    assert "thorough" in efforts
