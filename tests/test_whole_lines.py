"""A line is read from its first mark to its last, wherever it stands, and is sure only when it is right."""

import cv2
import numpy as np
import pytest
from helpers import require_reader, sign, system_font, texts
from PIL import Image, ImageDraw

from vision_text import Pipeline, UsageError, read
from vision_text.core.geometry import cover, quad_of_xyxy, xyxy_of
from vision_text.locating.text.overlaps import rejoined, spliced
from vision_text.locating.text.strips import Line

FACES = "DejaVuSans.ttf", "DejaVuSansMono.ttf", "DejaVuSerif-Bold.ttf"
CJK = "NotoSansCJK-Regular.ttc"
SURE = 0.9


def tight(image):
    x, y, width, height = cv2.boundingRect(np.uint8(image[..., 0] != image[0, 0, 0]))
    return image[y : y + height, x : x + width].copy()


def table(rows, font, is_ruled):
    pitch = 4 * font.size, 2 * font.size
    picture = Image.new("L", (pitch[0] * (len(rows[0]) + 1), pitch[1] * (len(rows) + 2)), 255)
    draw = ImageDraw.Draw(picture)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            x, y = (column + 0.5) * pitch[0], (row + 1) * pitch[1]
            draw.text((x + pitch[0] / 2, y + pitch[1] / 2), cell, 0, font, "mm")
            if is_ruled:
                draw.rectangle((x, y, x + pitch[0], y + pitch[1]), outline=90)
    return np.asarray(picture)


def arc(line, degrees):
    """The line of a picture bent around a circle: over the top of it for a positive angle."""
    line = cv2.copyMakeBorder(tight(line), 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255,) * 3)
    radius, side = line.shape[1] / np.radians(abs(degrees)), -np.sign(degrees)
    y, x = np.indices((500, 640), np.float32)
    x, y = x - 320, y - 250 + side * (radius - 80)
    along, down = radius * np.arctan2(x, side * y) + line.shape[1] / 2, len(line) / 2 + side * (np.hypot(x, y) - radius)
    return cv2.remap(line, np.float32(along), np.float32(down), cv2.INTER_LINEAR, borderValue=(255,) * 3)


@pytest.mark.parametrize("face", FACES)
@pytest.mark.parametrize("text", ["-3", ".45 mg", "-0.7", "(12.50)", "+18%", "-$6.20", "_draft_", "[ok]", "66.00"])
def test_signs_points_and_brackets_are_part_of_the_line(text, face, pipeline):
    assert texts(pipeline.read(sign(text, font=system_font(face, 36)))) == [text]


@pytest.mark.parametrize("size", [17, 26, 44])
@pytest.mark.parametrize("text", ["< 15 mg", "Level : 72", "64 - 38", "- Who is there", "if count == 4:", "Door 1"])
def test_a_line_of_fixed_width_type_goes_on_over_its_spaces(text, size, pipeline):
    assert texts(pipeline.read(sign(text, font=system_font("DejaVuSansMono.ttf", size)))) == [text]


@pytest.mark.parametrize(("text", "face", "size"), [("7 + 5", FACES[0], 24), ("1 / 2", FACES[2], 36)])
def test_a_short_line_is_not_lost_for_a_doubt_about_its_spaces(text, face, size, pipeline):
    found = texts(pipeline.read(sign(text, font=system_font(face, size))))
    assert [each.replace(" ", "") for each in found] == [text.replace(" ", "")]


@pytest.mark.parametrize("size", [30, 45, 60])
@pytest.mark.parametrize("text", ["-1.4", "83.1", "-15"])
def test_a_seven_segment_1_does_not_part_a_value_from_its_sign_or_its_tenths(text, size, pipeline):
    assert texts(pipeline.read(sign(text, font=system_font("DSEG7Classic-Bold.ttf", size)))) == [text]


@pytest.mark.parametrize("is_ruled", [False, True])
@pytest.mark.parametrize("size", [18, 30])
def test_every_lone_digit_of_a_table_is_read(size, is_ruled, pipeline):
    rows = [
        ["Part", "Left", "Shelf"],
        ["Hinge", "1", "5"],
        ["Screw", "7", "1"],
        ["Cable", "2", "-4"],
        ["Plug", "9", "3"],
    ]
    image = table(rows, system_font("DejaVuSans.ttf", size), is_ruled)
    assert texts(pipeline.read(image)) == [cell for row in rows for cell in row]


@pytest.mark.parametrize("size", [24, 120])
@pytest.mark.parametrize("text", "1247KR")
def test_a_lone_character_is_read(text, size, pipeline):
    assert texts(pipeline.read(sign(text, font=system_font("DejaVuSans.ttf", size)))) == [text]


@pytest.mark.parametrize("text", ["3", "12", "G"])
def test_a_character_on_a_badge_is_read_without_its_ring(text, pipeline):
    image = cv2.circle(sign(text, 60), (320, 180), 52, (30, 30, 200), 9, cv2.LINE_AA)
    assert texts(pipeline.read(image)) == [text]


@pytest.mark.parametrize("text", "不好是谁")
def test_a_lone_chinese_character_is_read_as_a_subtitle(text, pipeline):
    image = sign(text, ink="white", ground="#304050", font=system_font(CJK, 36), at=(320, 320))
    assert texts(pipeline.read(image)) == [text]


@pytest.mark.parametrize("size", [22, 60, 200])
@pytest.mark.parametrize("text", ["SALE", "40917", "-2.5"])
def test_a_picture_of_nothing_but_a_word_is_read_whole_and_may_be_partial(text, size, pipeline):
    image = tight(sign(text, canvas=(900, 400), font=system_font("DejaVuSans.ttf", size)))
    assert [(found.text, found.partial) for found in pipeline.read(image).detections] == [(text, True)]


def test_a_tight_region_of_interest_loses_no_digit():
    image = sign("73046", 40)
    assert texts(read(image, roi=cv2.boundingRect(255 - image[..., 0]))) == ["73046"]


def test_only_a_line_at_the_edge_is_partial(pipeline):
    (clear,), (cut,) = (pipeline.read(sign("Harbour Road", at=(x, 180))).to_dict()["detections"] for x in (320, 530))
    assert "partial" not in clear
    assert cut["partial"] is True


def test_a_picture_of_one_very_long_line(pipeline):
    text = " ".join(["Trains to the coast leave from the far platform, and those to the hills from the near one"] * 3)
    assert texts(pipeline.read(sign(text, canvas=(3000, 36), font=system_font("DejaVuSans.ttf", 20)))) == [text]


@pytest.mark.parametrize("degrees", [70, 120, 180, -120, -180])
def test_an_arc_has_an_outline_on_its_letters_and_a_quad_around_that(degrees, pipeline):
    image = arc(sign("MOUNTAIN RAILWAY", font=system_font("DejaVuSans-Bold.ttf", 40)), degrees)
    result = pipeline.read(image)
    (found,), ink = result.detections, image[..., 0] < 128
    inside = (
        cv2.fillPoly(np.zeros(ink.shape, np.uint8), [np.int32(result.to_dict()["detections"][0]["outline"])], 1) > 0
    )
    assert found.text == "MOUNTAIN RAILWAY"
    assert inside[ink].mean() > 0.95
    assert ink[inside].mean() > 0.25
    assert cover(found.outline, found.quad) > 0.99
    x, y = np.int32(found.outline[len(found.outline) * 7 // 8])
    assert (result.draw()[y, x] != image[y, x]).any()


def test_a_straight_line_has_no_outline_in_the_record(pipeline):
    assert "outline" not in pipeline.read(sign("Harbour Road")).to_dict()["detections"][0]


@pytest.mark.parametrize("is_ruled", [False, True])
def test_columns_come_once_each_from_the_right(is_ruled, pipeline):
    columns, font = ["山上有三座古老的房子", "夏天我們去海邊游泳", "老師在教室裡寫字"], system_font(CJK, 32)
    picture = Image.new("L", (260, 420), 255)
    draw = ImageDraw.Draw(picture)
    for column, text in enumerate(columns):
        for row, character in enumerate(text):
            draw.text((180 - 48 * column, 45 + 35 * row), character, 0, font, "mm")
        if is_ruled:
            draw.rectangle((156 - 48 * column, 15, 204 - 48 * column, 400), outline=0)
    assert texts(pipeline.read(np.asarray(picture))) == columns


@pytest.mark.parametrize("shown", ["47.25", "-3.8"])
def test_a_dim_display_behind_a_reflection_is_read(shown, pipeline):
    window = sign(
        shown, canvas=(300, 100), ink="#121410", ground="#20241e", font=system_font("DSEG7Classic-Regular.ttf", 60)
    )
    window = cv2.add(window, np.uint8(np.broadcast_to(np.linspace(0, 24, 300)[:, None], window.shape)))
    image = cv2.copyMakeBorder(window, 130, 130, 170, 170, cv2.BORDER_CONSTANT, value=(175,) * 3)
    assert texts(pipeline.read(image)) == [shown]


@pytest.mark.parametrize("text", ["EXIT", "Platform 25", "STOP", "PRICE 3.50"])
def test_mirrored_text_is_read_right(text, pipeline):
    assert texts(pipeline.read(sign(text, font=system_font("DejaVuSans.ttf", 48))[:, ::-1])) == [text]


@pytest.mark.parametrize("text", ["Việt Nam", "Phở bò tái", "Вход воспрещён", "Έξοδος", "서울역 출구"])
def test_letters_that_the_reader_lacks_give_no_sure_reading(text, pipeline):
    image = sign(text, font=system_font(CJK if text[0] > "\u3000" else "DejaVuSans.ttf", 44))
    assert [each.text for each in pipeline.read(image).detections if each.confidence >= SURE] in ([], [text])


@pytest.mark.parametrize(("lang", "text"), [("el", "Είσοδος πελατών"), ("ru", "Запасный выход")])
def test_a_language_that_rapidocr_lacks_chooses_tesseract(lang, text):
    require_reader("tesseract", lang=[lang])
    (found,) = read(sign(text, font=system_font("DejaVuSans.ttf", 40)), lang=lang).detections
    assert (found.text, found.reader) == (text, "tesseract")


def test_a_language_without_its_data_names_the_package():
    require_reader("tesseract")
    with pytest.raises(UsageError, match="apt install tesseract-ocr-tam"):
        Pipeline(lang="ta")


def test_one_doubtful_character_lowers_the_confidence(pipeline):
    three, eight = (sign(f"Batch 47{digit}256", font=system_font("DejaVuSansMono.ttf", 40)) for digit in "38")
    mixed = [cv2.addWeighted(three, share, eight, 1 - share, 0) for share in np.linspace(0, 1, 21)]
    confidences = [pipeline.read(image).detections[0].confidence for image in mixed]
    assert min(confidences[0], confidences[-1]) > SURE > min(confidences)


def test_a_picture_that_looks_like_a_character_does_not_hide_its_text(pipeline):
    image = sign("8", 420, (640, 360), ink="#909090", ground="#707070")
    image[290:330, 250:390] = sign("Cabin 5", 30, (140, 40))
    assert "Cabin 5" in texts(pipeline.read(image))


def quad_line(left, right, top=100, height=20):
    return Line(quad_of_xyxy(left, top, right, top + height), 0.9, height)


@pytest.mark.parametrize(
    ("piece", "ends"),
    [
        (quad_line(402, 430), [(100, 430)]),
        (quad_line(60, 112), [(60, 400)]),
        (quad_line(416, 440), [(100, 400), (416, 440)]),
        (quad_line(402, 430, top=110), [(100, 400), (402, 430)]),
        (quad_line(402, 430, top=90, height=40), [(100, 400), (402, 430)]),
    ],
    ids=["touching", "overlapping", "the next cell", "a lower row", "an emblem"],
)
def test_lines_that_meet_end_to_end_become_one(piece, ends):
    assert [tuple(xyxy_of(line.outline)[::2]) for line in spliced([quad_line(100, 400), piece])] == ends


def test_a_short_piece_joins_the_lines_on_both_sides_of_it():
    (line,) = spliced([quad_line(100, 400), quad_line(420, 600), quad_line(398, 422)])
    assert tuple(xyxy_of(line.outline)[::2]) == (100, 600)


def test_a_word_that_outranks_its_line_does_not_hide_the_other_words():
    word, line, with_an_edge = quad_line(300, 400), quad_line(200, 400), quad_line(280, 400)
    assert rejoined([word], [word, line])[0] is line
    assert rejoined([word], [word, with_an_edge])[0] is word
