import runpy
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ROOT, cli, code, placed, require, require_reader, rotated, sign, texts

from vision_text import Detection, Pipeline, Reading, Region, UsageError, read, reader
from vision_text.core.crops import bilinear
from vision_text.core.formats import parse_formats
from vision_text.core.geometry import cover, quad_of_xyxy, sides
from vision_text.core.pyramid import Pyramid
from vision_text.locating.codes.seeds import MEAN_RUN, seed_at
from vision_text.reading.codes import symbologies as s
from vision_text.reading.codes.extent import band_of, spanned
from vision_text.reading.codes.payloads import gs1_values
from vision_text.reading.outcome import gathered

EAN = "4006381333931"
PAYLOADS = {
    "EAN13": EAN,
    "EAN8": "96385074",
    "UPCA": "036000291452",
    "UPCE": "01234565",
    "Code128": "Parcel-0042",
    "Code39": "ABC+D/E",
    "Code93": "CODE 93",
    "Codabar": "A40156B",
    "ITF": "00123456789012",
}
GS1 = "(01)09506000134352(17)271231(10)AB-12(3103)000750"
GS1_VALUES = {"01": "09506000134352", "17": "271231", "10": "AB-12", "3103": "000750"}


@pytest.fixture(scope="module")
def codes():
    return Pipeline(only="code", track=False)


def barcode(payload, name="EAN13", module=3, **options):
    return code(payload, name, module, quiet=12, **options)


def defocused(image, radius):
    disc = np.clip(radius + 0.5 - np.hypot(*np.mgrid[-9:10, -9:10]), 0, 1)
    return cv2.filter2D(image, -1, disc / disc.sum())


@pytest.mark.parametrize(("name", "payload"), [*PAYLOADS.items(), ("PDF417", "A stacked code, of several rows")])
@pytest.mark.parametrize("degrees", [0, 40, 90, 205])
def test_every_format_is_read_by_default_at_any_angle(name, payload, degrees, codes):
    (found,) = codes.read(rotated(placed(barcode(payload, name), (230, 240)), degrees)).detections
    assert (found.kind, found.text, found.format) == ("code", payload, name)


@pytest.mark.parametrize("engine", ["zxing", "zbar"])
@pytest.mark.parametrize("name", PAYLOADS)
def test_payloads_are_as_printed_and_the_format_can_be_asked_for(engine, name):
    require_reader(engine)
    image = placed(barcode(PAYLOADS[name], name))
    for formats in ("all", name):
        (found,) = read(image, only="code", readers=[engine], formats=formats).detections
        assert (found.text, found.format) == (PAYLOADS[name], name)


@pytest.mark.parametrize("engine", ["zxing", "zbar", "scanline"])
def test_a_upc_a_is_an_ean_13_for_those_who_ask_only_for_that(engine):
    require_reader(engine)
    ean = Pipeline(only="code", readers=[engine], formats="ean13")
    assert texts(ean.read(placed(barcode(PAYLOADS["UPCA"], "UPCA")))) == ["0" + PAYLOADS["UPCA"]]
    assert texts(ean.read(placed(barcode(PAYLOADS["UPCE"], "UPCE")))) == []


@pytest.mark.parametrize("name", ["DataBar", "DataBarLtd", "DataBarStk", "DataBarExp"])
def test_each_kind_of_databar_has_a_name_that_formats_takes(name, codes):
    (found,) = codes.read(placed(barcode("(01)09506000134352", name))).detections
    assert found.gs1 == {"01": "09506000134352"}
    assert found.format in parse_formats([found.format])


@pytest.mark.parametrize("turns", range(4))
def test_the_quad_encloses_the_bars_in_their_own_order(turns, codes):
    symbol = np.pad(np.tile(code(EAN, "EAN13", 3, quiet=0)[10], (120, 1)), 40, constant_values=255)
    height, width = np.rot90(symbol, -turns).shape
    (found,) = codes.read(placed(np.rot90(symbol, -turns))).detections
    assert np.allclose(found.quad, np.roll(quad_of_xyxy(240, 120, 160 + width, 40 + height), -turns, axis=0), atol=5)


@pytest.mark.parametrize("name", ["EAN13", "EAN8", "UPCA", "UPCE", "Code128"])
@pytest.mark.parametrize("degrees", [10, 190])
def test_out_of_focus(name, degrees, codes):
    image = defocused(rotated(placed(barcode(PAYLOADS[name], name), (230, 240)), degrees), 4)
    (found,) = codes.read(image).detections
    assert (found.text, found.format, found.reader) == (PAYLOADS[name], name, "scanline")
    assert (found.quad[0, 0] < found.quad[1, 0]) == (degrees < 90)


def test_generated_blurred_codes_are_read_right_or_not_at_all(codes):
    picture = runpy.run_path(ROOT / "benchmarks" / "barcodes.py")["picture"]
    pictures = [picture(index, is_blurred=True) for index in range(100)]
    found = [(texts(codes.read(image)), text) for image, _, text in pictures]
    assert not [(read, text) for read, text in found if set(read) - {text, None}]
    assert sum(text in read for read, text in found) >= 35


@pytest.mark.parametrize("spoil", [np.invert, lambda grey: grey // 6 + 20, lambda grey: grey[36:66]])
def test_light_dim_and_low_bars(spoil, codes):
    assert texts(codes.read(rotated(placed(spoil(barcode(EAN)), (300, 260)), 25))) == [EAN]


@pytest.mark.parametrize("turns", [0, 1])
def test_a_small_barcode_in_a_large_photograph(turns, codes):
    symbol = np.rot90(barcode("A-1042", "Code128", module=1), turns)
    assert texts(codes.read(placed(symbol, (1501, 903), (2400, 1600)))) == ["A-1042"]


@pytest.mark.parametrize("name", ["EAN13", "Code128", "PDF417"])
@pytest.mark.parametrize("module", [1, 3])
def test_a_bare_barcode_without_a_margin(name, module, codes):
    assert texts(codes.read(code(EAN, name, module, quiet=0))) == [EAN]


def test_a_sheet_of_fifty_gives_each_once(codes):
    names = [[f"SKU-{row}{column}" for column in range(5)] for row in range(10)]
    sheet = np.block([[barcode(name, "Code128", 2)[16:70] for name in row] for row in names])
    assert texts(codes.read(sheet)) == [name for row in names for name in row]


def test_no_part_of_an_itf_is_reported(codes):
    payload = "1081086408108610801086"
    symbol = barcode(payload, "ITF", 2)
    for cut in range(130, symbol.shape[1] - 50, 5):
        assert not texts(codes.read(placed(symbol)[:, : 200 + cut])), cut
    for degrees in range(4, 40, 4):  # a level line leaves low bars through their top
        assert texts(codes.read(rotated(placed(symbol[24:64], (250, 340)), degrees))) == [payload]


def test_half_of_an_ean_13_is_not_a_upc_e(codes):
    symbol = barcode("9780596008574")
    for cut in range(180, 200, 3):
        assert texts(codes.read(placed(symbol)[:, : 200 + cut])) == []


def test_one_scan_line_is_not_enough():
    def answering(rows):
        return reader(kind="code")(lambda _crop: Reading(EAN, format="EAN13", quad=quad_of_xyxy(60, 0, 340, rows)))

    image = placed(barcode(EAN))
    assert [EAN in texts(read(image, only="code", readers=[answering(rows)])) for rows in (0.5, 9)] == [False, True]


def test_a_reader_that_asks_is_told_what_a_crop_may_hold():
    told = set()

    @reader(kind="code")
    def listening(crop, formats):
        told.add(tuple(formats))

    read(placed(barcode(EAN)), only="code", readers=[listening], formats="qrcode,ean13")
    assert told == {("EAN13",), ("QRCode",)}


def test_fences_and_text_hold_no_code(codes):
    fence = np.tile(np.repeat(np.resize([0, 255], 90), 5).astype(np.uint8), (200, 1))
    for image in (placed(fence), sign("ILLILILLI IIlIl 11111\nlittle illicit Illinois", size=40)):
        assert codes.read(image).detections == []


@pytest.mark.parametrize(
    ("name", "engine"),
    [("Code128", "zxing"), ("Code128", "zbar"), ("Code128", "scanline"), ("DataMatrix", "zxing"), ("QRCode", "zxing")],
)
def test_gs1_values(name, engine):
    require_reader(engine)
    pipeline = Pipeline(only="code", readers=[engine])
    (found,) = pipeline.read(placed(barcode(GS1, name, 2 if name == "Code128" else 4, gs1=True), (60, 80))).detections
    assert found.to_dict()["gs1"] == GS1_VALUES
    (plain,) = pipeline.read(placed(barcode("0109506000134352", name))).detections
    assert "gs1" not in plain.to_dict()


@pytest.mark.parametrize("text", ["0112", "0409506000134352", "17279999", "10" + "A" * 21, "10A\x1d10B"])
def test_a_message_that_breaks_the_rules_of_gs1_has_no_values(text):
    assert gs1_values(text) is None


def drawn(symbols):
    runs = [3 * int(width) for symbol in symbols for width in s.WIDTHS[symbol]]
    return np.tile(np.pad(np.repeat(np.resize([0, 255], len(runs)), runs), 40, constant_values=255), (9, 1))


@pytest.mark.parametrize("start", range(s.START_A, s.STOP))
def test_code_128_is_spelt_as_zxing_spells_it(start):
    import zxingcpp

    spelt = 0
    for value, place in ((value, place) for value in range(s.START_A) for place in range(3)):
        data = [*[33, 65, 70][:place], value, 66, 20]
        values = [start, *data, (start + sum(at * each for at, each in enumerate(data, 1))) % 103, s.STOP]
        symbols = [s.FIRST_128 + each for each in values]
        if ours := s.message(symbols):
            theirs = zxingcpp.read_barcode(drawn(symbols).astype(np.uint8), text_mode=zxingcpp.TextMode.Plain)
            assert ours.text == theirs.text, values
            spelt += 1
        assert s.message([*symbols[:-2], s.FIRST_128 + (values[-2] + 1) % 103, symbols[-1]]) is None
    assert spelt >= 300


@pytest.mark.parametrize(
    ("caption", "stays"),
    [
        ("4 006381 333931", True),
        ("4006381333931 >", True),
        ("006381 333931", False),
        ("4 00638111333931", False),
        ('4"006381"333931', False),
        ("4", False),
        ("EAN 4006381333931", True),
        ("$12.75", True),
    ],
)
def test_a_caption_is_right_or_left_out(caption, stays):
    bars = Detection("code", EAN, 1, quad_of_xyxy(0, 0, 285, 150), format="EAN13")
    line, far = (Detection("text", caption, 1, quad_of_xyxy(0, top, 285, top + 26)) for top in (152, 240))
    readings = gathered(None, {Region(each.kind, each.quad): [each] for each in (bars, line, far)})
    assert [each for found in readings.values() for each in found] == [bars, *[line] * stays, far]


@pytest.mark.parametrize("name", ["EAN13", "UPCA", "EAN8"])
def test_the_digits_under_a_product_code(name, pipeline):
    import zxingcpp

    symbol = zxingcpp.create_barcode(PAYLOADS[name], getattr(zxingcpp.BarcodeFormat, name))
    image = placed(np.pad(np.array(symbol.to_image(scale=4, add_hrt=True)), 20, constant_values=255))
    assert {text.replace(" ", "") for text in texts(pipeline.read(image))} == {PAYLOADS[name]}


def test_a_barcode_keeps_its_track_as_it_moves():
    pipeline = Pipeline(only="code")
    results = [pipeline.process(rotated(placed(barcode(EAN), (200 + 6 * i, 240)), 30 + i)) for i in range(12)]
    assert {(found.text, found.track) for result in results[3:] for found in result.detections} == {(EAN, 1)}
    assert all(cover(quad_of_xyxy(430, 340, 440, 350), result.detections[0].quad) == 1 for result in results[3:6])


def test_readers_refuse_formats_that_they_cannot_read():
    for name, formats in (("scanline", "qr"), ("zxing", "aruco-4x4"), ("markers", "all")):
        with pytest.raises(UsageError, match=f"reader {name}"):
            Pipeline(only="code", readers=[name], formats=formats)


@pytest.mark.parametrize("degrees", [0, 25, 90, 140])
def test_a_seed_has_the_angle_and_the_runs_of_its_bars(degrees):
    """The kernels, against the widths that were drawn."""
    widths = 4 * np.random.default_rng(degrees).integers(1, 4, 80)
    row = np.repeat(np.resize([30, 220], 80), widths).astype(np.uint8)[:480]
    image = cv2.GaussianBlur(rotated(placed(np.tile(row, (480, 1)), (0, 0), (480, 480)), degrees), (0, 0), 1)
    seed = seed_at(Pyramid(image), np.array([240, 240]), level=1)
    edges = np.cumsum(widths)
    runs = np.diff(edges[abs(edges - 240) < 98])
    assert abs(np.sin(np.angle(seed.across) + np.radians(degrees))) < 0.03
    assert min(seed.coherence, seed.likeness) > 0.97
    assert abs(seed.runs - len(runs)) <= 1
    assert abs(seed.across) * MEAN_RUN == pytest.approx(runs.mean(), rel=0.05)
    assert seed.variety == pytest.approx(runs.std() / runs.mean(), abs=0.07)  # blur widens the narrow runs


def test_a_payload_of_one_repeated_digit_is_no_fence(codes):
    for name in ("Code128", "ITF", "Code39"):
        assert texts(codes.read(placed(barcode("0" * 14, name, 2)))) == ["0" * 14]


def test_a_misread_caption_is_left_out_of_a_stream_too():
    symbol = np.pad(barcode(EAN), ((0, 30), (0, 0)), constant_values=255)
    captioned = cv2.putText(symbol.copy(), "006381 333931", (60, 218), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 0, 2)
    pipeline = Pipeline()
    results = [pipeline.process(placed(frame)) for frame in [symbol] * 4 + [captioned] * 6]
    assert {text for result in results for text in texts(result)} == {EAN}
    assert texts(read(placed(captioned), only="text"))


def test_the_models_for_bars_train_and_load(here):
    require(find_spec("torch"), "the train-networks extra")
    cli("train", "scanline", "-o", "scanline.onnx", "--steps", 2)
    Path("walls").mkdir()
    for index in range(2):
        cv2.imwrite(f"walls/{index}.png", sign(f"Wall {index}"))
    Path("walls/truth.jsonl").write_text("".join(f'{{"source": "{i}.png", "detections": []}}\n' for i in range(2)))
    cli("train", "code-bars", "walls", "-o", "bars.npz", "--scenes", 24, "--positives", 600, "--stages", "2,6")
    pipeline = Pipeline(only="code", model="bars.npz", reader_options={"scanline": {"model": "scanline.onnx"}})
    image = rotated(placed(barcode(EAN), (230, 240)), 40)
    assert [(found.kind, found.text) for found in pipeline.read(image).detections] == [("code", EAN)]
    assert EAN not in texts(pipeline.read(defocused(image, 4)))  # two steps teach it nothing
    assert "folder" in cli("train", "code-bars", "-o", "other.npz", status=2).stderr


def test_no_part_of_a_blurred_code_128_is_reported(codes):
    image = defocused(placed(barcode("44129799", "Code128"), (30, 10), (400, 240)), 3)
    assert texts(codes.read(image)) == ["44129799"]
    for cut in range(140, 280, 7):
        assert not texts(codes.read(image[:, :cut])) + texts(codes.read(image[:, cut - 50 :])), cut


def test_a_barcode_is_counted_once_though_at_first_only_its_top_is_in_view():
    scene = rotated(placed(barcode("70158608", "Code128"), (700, 200), (1400, 540)), 5)
    frames = (scene[:, step : step + 800] for step in range(140, 260, 6))
    results = list(Pipeline(only="code").run(frames))
    assert [event.text for result in results for event in result.events if event.type != "left"] == ["70158608"]
    assert min(sides(found.quad)[1] for result in results for found in result.detections) > 130


@pytest.mark.parametrize("index", [29, 183])
def test_a_plain_pdf417_that_neither_cascade_is_sure_of(index, codes):
    image, _, text = runpy.run_path(str(ROOT / "benchmarks/barcodes.py"))["picture"](index, False)
    assert [(found.format, found.text) for found in codes.read(image).detections] == [("PDF417", text)]


def test_overexposed_bars(codes):
    thin = cv2.dilate(barcode(EAN, module=10), np.ones((1, 8)))
    assert texts(codes.read(placed(cv2.resize(thin, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)))) == [EAN]


def test_a_matrix_code_is_left_out_where_only_bars_are_wanted():
    assert not read(placed(code("not wanted")), only="code", formats="1d").detections


@pytest.mark.parametrize("index", [4534, 4847])
def test_levelling_turns_no_blurred_8_into_a_2(index, codes):
    image, _, text = runpy.run_path(str(ROOT / "benchmarks/barcodes.py"))["picture"](index, True)
    assert set(texts(codes.read(image))) <= {text}


@pytest.mark.parametrize("lean", [0, 0.15])
@pytest.mark.parametrize("rows", [(0, 400), (190, 204), None], ids=["with a fence", "a strip", "not located"])
def test_a_barcodes_quad_has_its_height_whatever_was_located(rows, lean):
    bars = code("Parcel-0042", "Code128", 3, quiet=0)[:1].repeat(120, axis=0)
    width = bars.shape[1]
    fence = np.random.default_rng(0).integers(0, 256, (1, width // 4 + 50, 1), np.uint8).repeat(4, axis=1)
    picture = np.array(np.broadcast_to(fence, (400, fence.shape[1], 3)))
    picture[134:266, 60 : width + 140] = 255
    picture[140:260, 100 : width + 100] = bars[..., None]
    located = rows and quad_of_xyxy(80, rows[0], width + 120, rows[1])
    if rows:
        located[:, 0] += lean * (located[:, 1] - 197)
    found = spanned(Pyramid(picture), band_of(quad_of_xyxy(100, 192, width + 100, 202), located))
    assert found == pytest.approx(quad_of_xyxy(100, 140, width + 100, 260), abs=7)


@pytest.mark.parametrize(
    "corners", [[(5, 9)] * 4, [(5, 9), (50, 9), (60, 9), (9, 9)], [(5, 9), (50, 9), (50, 9), (5, 30)]]
)
def test_a_readers_degenerate_quad_is_no_fault(corners):
    assert np.isfinite(spanned(Pyramid(np.zeros((40, 70, 3), np.uint8)), band_of(np.float32(corners), None))).all()


def test_the_band_of_a_tapering_barcode_has_the_ends_that_were_read():
    located = np.float32([(0, 0), (300, 20), (290, 80), (10, 100)])
    ends = np.array([0.1, 0.8, 0.8, 0.1])
    band = band_of(np.column_stack(bilinear(located, ends, np.array([0.2, 0.2, 0.4, 0.4]))).astype(np.float32), located)
    assert band.quad == pytest.approx(np.column_stack(bilinear(located, ends, np.array([0, 0, 1, 1]))), abs=0.2)
    assert band.read == pytest.approx([0.2, 0.4], abs=0.01)
