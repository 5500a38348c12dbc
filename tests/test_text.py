import cv2
import numpy as np
import pytest
from helpers import code, placed, require_reader, rotated, sign, system_font, texts

from vision_text import Pipeline, read
from vision_text.core.geometry import axes


@pytest.mark.parametrize("degrees", [0, 15, -30, 45, 90, -90, 135, 180])
def test_any_angle_is_read_and_the_quad_starts_at_the_top_left(degrees, pipeline):
    (found,) = pipeline.read(rotated(sign("Emergency exit", canvas=(600, 600)), degrees)).detections
    x, y = axes(found.quad)[0]
    assert found.text == "Emergency exit"
    assert abs((np.degrees(np.arctan2(-y, x)) - degrees + 180) % 360 - 180) < 5


@pytest.mark.parametrize(("size", "canvas"), [(11, (640, 360)), (20, (640, 360)), (90, (640, 360)), (400, (1280, 330))])
def test_from_eight_pixels_to_the_height_of_the_frame(size, canvas, pipeline):
    assert texts(pipeline.read(sign("OPEN", size, canvas))) == ["OPEN"]


@pytest.mark.parametrize(("ink", "ground"), [("white", "black"), ("#909090", "#b0b0b0"), ("#ff3030", "#00be00")])
def test_polarity_low_contrast_and_colour_alone(ink, ground, pipeline):
    assert texts(pipeline.read(sign("Platform 4", ink=ink, ground=ground))) == ["Platform 4"]


@pytest.mark.parametrize("text", ["7", "B", "12", "98", "86", "69", "A4"])
def test_short_labels_are_read_upright(text, pipeline):
    assert texts(pipeline.read(sign(text, 80))) == [text]


def test_stacked_letters(pipeline):
    assert texts(pipeline.read(sign("\n".join("HOTEL"), 44, (400, 500), spacing=0))) == ["HOTEL"]


def test_a_curved_line(pipeline):
    y, x = np.indices((360, 640), np.float32)
    arc = cv2.remap(
        sign("Old Town Brewery", 52), x, y - (x - 320) ** 2 / 900, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    assert texts(pipeline.read(arc)) == ["Old Town Brewery"]


def test_a_page_comes_out_in_reading_order_also_when_tilted(pipeline):
    lines = [f"Line {number} of the page tells a short story" for number in range(1, 21)]
    page = sign("\n".join(lines), 22, (760, 760))
    assert texts(pipeline.read(page)) == lines
    assert texts(pipeline.read(rotated(page, 7))) == lines


def test_a_receipt_is_read_by_rows_and_prose_by_columns(pipeline):
    def side_by_side(left, right):
        return texts(pipeline.read(np.hstack([sign("\n".join(lines), 24, (440, 260)) for lines in (left, right)])))

    goods, prices = ["Bread", "Cheese", "Apples", "Total"], ["2.40", "5.15", "3.00", "10.55"]
    assert side_by_side(goods, prices) == [text for row in zip(goods, prices, strict=True) for text in row]
    left, right = (
        [f"Line {number} of the {side} column here" for number in range(1, 5)] for side in ("first", "other")
    )
    assert side_by_side(left, right) == left + right


@pytest.mark.parametrize("text", ["欢迎光临北京", "東京駅はこちら"])
def test_chinese_and_japanese(text, pipeline):
    assert texts(pipeline.read(sign(text, font=system_font("NotoSansCJK-Regular.ttc", 48)))) == [text]


def test_displays_are_located():
    segments = sign("20.58", font=system_font("DSEG7Classic-Bold.ttf", 70), ink="red", ground="black")
    coarse = sign("NEXT BUS", 12, (128, 72), "white", "black")[..., 0] > 100
    dots = np.kron(coarse, np.pad(np.full((4, 4), 255, np.uint8), (0, 1)))
    for image in (segments, dots):
        (found,) = read(image, only="text", readers="none").detections
        assert np.ptp(found.quad[:, 0]) > 200


@pytest.mark.parametrize("reader", ["rapidocr", "tesseract"])
def test_allow_invents_nothing(reader):
    require_reader(reader)
    digits = Pipeline(allow="0123456789", readers=[reader], only="text")
    for word in ("BOSS", "OIL", "LOOSE"):  # the last two are numbers when upside down
        assert texts(digits.read(sign(word))) == []
    assert texts(digits.read(sign("GATE 1205"))) == ["1205"]


def test_allow_settles_a_character_that_could_be_either():
    image = sign("0", 90)
    assert [texts(read(image, allow=allow)) for allow in ("0123456789", "ABCO")] == [["0"], ["O"]]


def test_a_code_is_not_text_and_text_is_not_a_code(pipeline):
    assert [found.kind for found in pipeline.read(placed(code("x" * 200, module=3))).detections] == ["code"]
    assert read(sign("HEMB 8E0H\nBEH8 0MEB", 30), only="code").detections == []
