"""Patterns, the reading that they guide, and fields with a place."""

import json

import cv2
import numpy as np
import pytest
from helpers import code, placed, sign, system_font
from scenes import WALL, on_wall, shaken

from vision_text import Field, Pipeline, Reading, UsageError, read, reader, stage
from vision_text.fields.choices import slots_of, text_of
from vision_text.fields.patterns import parsed
from vision_text.fields.search import runs_in

PLATE = r"[A-Z]{2}\d\d [A-Z]{3}"
PANEL = 170, 130, 300, 90  # where `on_wall` puts its sign


def rows_of(frames, **settings):
    with Pipeline(threads=1, **settings) as pipeline:
        return [row for result in pipeline.run(frames) for row in result.rows]


@pytest.mark.parametrize(
    ("pattern", "line", "values"),
    [
        ("number", "T -0.31 and +12, or 3,5 kg .5", [-0.31, 12.0, 3.5, 0.5]),
        ("number", "- 7", [-7]),
        ("number", "12kg 1.2.3 4-5", []),
        (r"LOT \d{4}", "Old LOT 4711 LOT 47111 PLOT 1234", ["LOT 4711"]),
        (r"(?P<value>\d+) ?kg", "net 012kg", ["012"]),
        (r"\w+( \w+)?", "one two three", ["one two", "three"]),
        (r"\d*", "none", []),
    ],
)
def test_a_pattern_matches_whole_words(pattern, line, values):
    found = [match.value for match in Field(pattern).in_line(line)]
    assert (found, [*map(type, found)]) == (values, [*map(type, values)])


def test_only_a_final_rectangle_is_a_place():
    assert parsed([r"mail=\w+@\w+", "a=x=y@1,2,30,40"]) == {
        "mail": Field(r"\w+@\w+"),
        "a": Field("x=y", (1, 2, 30, 40)),
    }


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"lot": "LOT ("}, "pattern of the field 'lot' is not a regular expression"),
        ({"lot": ""}, "'lot' needs a pattern"),
        ({"lot": 4}, "'lot' needs a pattern"),
        ({"time": "number"}, "cannot be named 'time'"),
        ({"volts": Field("number", (1, 2, 0, 4))}, "place of the field 'volts'"),
        ({"volts": Field("number", (1, 2, 3))}, "place of the field 'volts'"),
        ({"volts": "number@1,2,3"}, "place of the field 'volts'"),
        (["number"], "must be a mapping"),
    ],
)
def test_a_bad_field_is_refused_by_name(fields, message):
    with pytest.raises(UsageError, match=message):
        Pipeline(fields=fields)


def guided(pattern, *steps):
    """The plain text and the likely fits, for a recogniser's chances at each step."""
    alphabet = ["", *sorted({sign for step in steps for sign in step} - {""})]
    apart = [each for step in steps for each in ({step: 1} if isinstance(step, str) else step, {"": 1})]
    slots = slots_of(alphabet, np.array([[step.get(sign, 0) for sign in alphabet] for step in apart], float))
    fits = [fit for run in runs_in(slots, [Field(pattern)]) for fit, chance in run.fits.items() if chance > 0.5]
    return text_of(slots), fits


def test_the_pattern_chooses_among_likely_readings_and_invents_none():
    assert guided(r"[A-Z]{2}\d\d", "A", "0", "7", "I") == ("A07I", ["AO71"])
    assert guided(r"\d\.\d", "4", {"": 0.8, ".": 0.2}, "2") == ("42", ["4.2"])
    assert guided(r"\d\.\d", "4", {"": 0.9999, ".": 0.0001}, "2") == ("42", [])
    assert guided(r"\d{4}", *"BOSS") == ("BOSS", [])
    assert guided(r"\d{3}", *"1234") == ("1234", [])
    assert guided("number", "I") == ("I", [])


def test_a_pattern_tells_letters_from_digits_of_the_same_shape():
    font = system_font("DejaVuSans.ttf", 44)
    with Pipeline(fields={"plate": PLATE}) as pipeline:
        for drawn, rows in ("0KO1 I0X", [{"plate": "OK01 IOX"}]), ("OK47 4KX", []), ("AB123 CDE", []):
            assert pipeline.read(sign(drawn, font=font)).rows == rows


def test_a_reader_that_gives_only_text_is_filtered():
    for text, rows in ("LOT 4711", [{"lot": "LOT 4711"}]), ("L0T 4711", []):
        own = reader("text")(lambda _crop, text=text: Reading(text, 0.99))
        assert read(sign("LOT 4711"), readers=[own], fields={"lot": r"LOT \d{4}"}).rows == rows


def test_a_payload_must_match_in_full():
    picture = placed(code("id 4711"))
    assert read(picture, fields={"id": r"id (?P<value>\d+)"}).rows == [{"id": "4711"}]
    assert read(picture, fields={"id": r"\d+"}).rows == []


def test_near_the_edge_a_line_counts_only_if_its_pattern_cannot_go_on():
    picture = sign("4726", 80)
    columns = np.nonzero(picture[..., 0] < 128)[1]
    near, touching = (picture[:, : columns.max() + gap] for gap in (32, 2))
    assert read(near, fields={"n": r"\d{4}"}).rows == [{"n": "4726"}]
    assert read(near, fields={"n": "number"}).rows == []
    assert read(touching, fields={"n": r"\d{4}"}).rows == []


def test_a_place_is_read_through_shake_and_only_when_it_changes():
    values, reads = ["2.5", "-0.3", "2.5", "17"], []
    frames = [on_wall(value, size=52) for value in values for _ in range(12)]
    for frame in frames:
        frame[20:80, 40:240] = sign("88.8", 40, (200, 60))
    with Pipeline(fields={"volts": Field("number", PANEL)}, threads=1) as pipeline:
        assert [*pipeline.stages] == ["start", "places"]
        results = [*pipeline.run(shaken(frames))]
    assert [row["volts"] for result in results for row in result.rows] == [2.5, -0.3, 2.5, 17]
    assert {found.place for result in results for found in result.detections} == {"volts"}

    own = reader("text")(lambda crop: reads.append(crop) or Reading("42", 0.99))
    assert rows_of([on_wall("42")] * 60, fields={"n": Field("number", PANEL)}, readers=[own]) == [{"n": 42}]
    assert len(reads) == 1


@pytest.mark.parametrize("ink", ["#000000", "#343434"], ids=["clear", "dim"])
def test_a_steady_place_notices_a_point_at_once(ink):
    def shown(has_point):
        frame = WALL.copy()
        frame[130:220, 170:470] = sign("47.26", 60, (300, 90), ink, "#505050")
        if not has_point:
            frame[130:220, 170:470][:, 142:158] = 0x50
        return cv2.GaussianBlur(frame, (3, 3), 0)

    with Pipeline(fields={"n": Field("number", PANEL)}, threads=1) as pipeline:
        results = [*pipeline.run([shown(False)] * 40 + [shown(True)] * 10)]
    assert [found.text for found in results[42].detections] == ["47.26"]
    assert [row for result in results for row in result.rows][-1] == {"n": 47.26}


def test_an_empty_place_gives_nothing_and_one_outside_the_frame_is_refused():
    assert rows_of([WALL] * 5 + [on_wall("")] * 5, fields={"n": Field("number", PANEL)}) == []
    with pytest.raises(UsageError, match="600,10,100,50 of the field 'n' reaches outside its 640x360 pixels"):
        read(WALL, fields={"n": Field("number", (600, 10, 100, 50))})


def test_a_stage_of_ones_own_works_beside_places():
    sized = stage("pyramid detections", "count")(lambda _pyramid, detections: len(detections))
    assert read(on_wall("42"), fields={"n": Field("number", PANEL)}, stages=[sized]).extras == {"count": 1}


def test_dim_displays_are_read_by_their_pattern(data):

    folder, right, wrong = data / "dev" / "displays", 0, 0
    truth = [json.loads(line) for line in (folder / "truth.jsonl").read_text().splitlines()]
    with Pipeline(only="text", fields={"litres": r"\d{1,3}\.\d\d"}) as pipeline:
        for each in truth:
            rounded = float(each["detections"][0]["text"])
            is_right = [abs(float(row["litres"]) - rounded) < 1 for row in pipeline.read(folder / each["source"]).rows]
            right, wrong = right + any(is_right), wrong + (not all(is_right))
    assert right >= 0.85 * len(truth)
    assert wrong <= 1
