"""How matches become rows, and the rows' way into records, tables and snapshots."""

import csv
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import CODES, cli, code, placed, records, sign, write_video
from scenes import belt, code_label, on_wall

from vision_text import Detection, Event, Field, Pipeline, read
from vision_text.core.geometry import quad_of_xyxy
from vision_text.fields.rows import Rows

FIELDS = {"lot": Field(r"LOT \d+"), "id": Field(r"#\d+")}
OPTIONS = "--field", r"lot=LOT \d{4}", "--field", r"id=item-(?P<value>\d+)"


def line(text, x, track=None, **more):
    return Detection("text", text, 0.99, quad_of_xyxy(x, 400, x + 80, 420), track, **more)


def rows_by_frame(*frames, fields=FIELDS):
    """Each frame's lines are announced at once. The last list has the rows at the end of the stream."""
    rows, before, given = Rows(fields, 0.5), {}, []
    for time, lines in enumerate(frames):
        now = {each.track: each for each in lines}
        events = [Event.of("left", each, time) for track, each in before.items() if track not in now]
        for each in (each for each in lines if each.track not in before or before[each.track].text != each.text):
            events.append(Event.of("changed" if each.track in before else "appeared", each, time))
        given.append(rows.after(lines, events, (0, 0, 1000, 1000), time))
        before = now
    given.append(rows.at_the_end([], [Event.of("left", each, len(frames)) for each in before.values()]))
    return [[tuple(row.values()) for row in each] for each in given]


def all_rows(*frames):
    return [row for rows in rows_by_frame(*frames) for row in rows]


def test_each_anchor_takes_the_nearest_match_that_is_free():
    lines = [line("LOT 1", 100), line("LOT 2", 300), line("LOT 3", 800), line("#2", 250), line("#1", 20)]
    rows = Rows(FIELDS, 0.5).at_the_end(lines, [])
    assert [tuple(row.values()) for row in rows] == [("LOT 1", "#1"), ("LOT 2", "#2"), ("LOT 3", None)]


def test_a_row_comes_when_it_is_whole_and_again_when_it_changes():
    lot, one, two = line("LOT 1", 400, 1), line("#1", 500, 2), line("#2", 500, 2)
    expected = [[], [("LOT 1", "#1")], [], [("LOT 1", "#2")], [], []]
    assert rows_by_frame([lot], [lot, one], [lot, one], [lot, two], []) == expected


def test_what_leaves_with_a_field_missing_gets_its_row_then():
    assert rows_by_frame([line("LOT 1", 400, 1)], [line("LOT 2", 400, 2)]) == [[], [("LOT 1", None)], [("LOT 2", None)]]


def test_a_match_is_in_one_row_only():
    first, second, match = line("LOT 1", 400, 1), line("LOT 2", 450, 3), line("#1", 500, 2)
    assert all_rows([first, match], [match, second]) == [("LOT 1", "#1"), ("LOT 2", None)]


def test_fields_that_change_together_make_one_row():
    frames = ([line(f"LOT {n}", 400, 1), line(f"#{n}", 500, 2)] for n in (1, 2))
    assert all_rows(*frames) == [("LOT 1", "#1"), ("LOT 2", "#2")]


def test_a_partial_reading_never_counts():
    frame = [line("LOT 1", 400, 1), line("#1", 500, 2, partial=True), line("LOT 2", 0, 3, partial=True)]
    assert all_rows(frame) == [("LOT 1", None)]


def test_a_code_and_its_caption_are_one_match():
    def both(x, track):
        return line("#1", x, track), Detection("code", "#1", 1.0, quad_of_xyxy(x, 340, x + 80, 395), track + 1)

    (caption, symbol), twin = both(400, 1), both(500, 3)
    frames = [caption], [caption, symbol], [symbol, *twin], twin
    assert rows_by_frame(*frames, fields={"id": FIELDS["id"]}) == [[("#1",)], [], [("#1",)], [], []]
    lots = line("LOT 1", 400, 5), line("LOT 2", 700, 6)
    assert all_rows([*lots, caption, symbol]) == [("LOT 1", "#1"), ("LOT 2", None)]


def test_every_row_has_the_value_of_a_place():
    fields = {"lot": FIELDS["lot"], "kg": Field("number", (0, 0, 9, 9))}
    frame = [line("LOT 1", 400, 1), line("LOT 2", 600, 2), line("7.5", 100, 3, place="kg"), line("9", 450, 4)]
    assert rows_by_frame(frame, fields=fields) == [[("LOT 1", 7.5), ("LOT 2", 7.5)], []]


def test_a_match_waits_for_a_nearer_anchor_that_is_not_whole_yet():
    rows, bounds = Rows(FIELDS, 0.5), (0, 0, 1000, 1000)
    first, own, second = line("LOT 1", 300, 1), line("#2", 640, 2), line("LOT 2", 600, 3)
    events = [Event.of("appeared", each, 0) for each in (first, own, second)]
    assert rows.after([first, own, line("LOT 2", 600, 3, partial=True)], events[:2], bounds, 0) == []
    assert [*map(dict, rows.after([first, own, second], events[2:], bounds, 1))] == [{"lot": "LOT 2", "id": "#2"}]


def parcel(number, has_code=True):
    patch = np.full((170, 190, 3), 255, np.uint8)
    patch[:56] = sign(f"LOT  {number}", 30, (190, 56))
    if has_code:
        symbol = code_label(f"item-{number}")
        patch[60 : 60 + len(symbol), 45 : 45 + len(symbol)] = symbol
    return patch


@pytest.mark.parametrize("step", [22, -30, 16j])
def test_parcels_on_a_belt_keep_their_own_codes(step):
    frames = belt([parcel(2468), parcel(3579, has_code=False), parcel(2468), parcel(8642)], step, [30, 40, 20, 0])
    with Pipeline(fields={"lot": r"LOT \d{4}", "id": r"item-\d+"}, threads=1) as pipeline:
        rows = [(row["lot"][4:], row["id"]) for result in pipeline.run(frames) for row in result.rows]
    assert sorted(rows, key=str) == [("2468", "item-2468")] * 2 + [("3579", None), ("8642", "item-8642")]


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [*csv.reader(file)]


def test_a_folder_becomes_a_table_with_snapshots_also_when_resumed_on_workers(here):
    Path("in").mkdir()
    for number in (2468, 3579, 8642):
        cv2.imwrite(f"in/{number}.png", np.pad(parcel(number, number != 3579), ((60, 60), (60, 60), (0, 0)), "edge"))
    outputs = *OPTIONS, "--jsonl", "all.jsonl", "--csv", "all.csv", "--snapshots", "crops"
    assert cli("image", "in/2468.png", *outputs).stdout == "lot=LOT 2468  id=2468\n"
    cli("image", "in", *outputs, "--resume", "--jobs", 2)
    head, *rows = table("all.csv")
    assert head == ["source", "time", "lot", "id", "snapshot"]
    assert [row[2:4] for row in rows] == [["LOT 2468", "2468"], ["LOT 3579", ""], ["LOT 8642", "8642"]]
    assert records(Path("all.jsonl"))[1]["rows"] == [{"lot": "LOT 3579", "id": None}]
    assert sorted(map(str, Path("crops").iterdir())) == [row[4] for row in rows]
    assert "item-8642" in [found.text for found in read(rows[2][4]).detections]
    assert "fields" in cli("image", "in", *outputs[2:], "--resume", status=2).stderr


def test_without_fields_each_reading_has_a_snapshot_and_the_columns_stay(here):
    write_video("a.mp4", [placed(code(payload), (40, 40), (320, 240)) for payload in ["../one"] * 6 + ["two"] * 6])
    cli("video", "a.mp4", *CODES, "--csv", "a.csv", "--snapshots", "crops")
    head, *rows = table("a.csv")
    assert head == ["source", "track", "kind", "first", "last", "text", "confidence", "snapshot"]
    assert [(row[5], read(row[7], only="code").detections[0].text) for row in rows] == [("../one",) * 2, ("two",) * 2]


def test_a_live_log_has_numbers_and_grows_with_each_run(here):
    write_video("meter.mp4", [on_wall("-0.31", size=52)] * 20)
    command = "live", "--camera", "meter.mp4", "--no-preview", "--csv", "log.csv", "--field"
    for _ in range(2):
        assert cli(*command, "volts=number@170,130,300,90").stdout.split()[-1] == "volts=-0.31"
    head, *rows = table("log.csv")
    assert (head, [row[2] for row in rows]) == (["source", "time", "volts", "clock"], ["-0.31"] * 2)
    assert "log.csv" in cli(*command, "amps=number", status=2).stderr


def test_a_formula_in_a_field_stays_text(here):
    cv2.imwrite("a.png", placed(code("=1+1\x1b[2J")))
    shown = cli("image", "a.png", *CODES, "--field", "x=.+", "--csv", "a.csv").stdout
    assert (shown, table("a.csv")[1][2]) == ("x==1+1\\x1b[2J\n", "'=1+1\\x1b[2J")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["a=x", "--field", "a=y"], "the field 'a' is given twice"),
        ([r"\d+"], "--field takes NAME=PATTERN"),
        (["a=number@5000,0,10,10"], "field 'a' reaches outside"),
    ],
)
def test_a_bad_field_leaves_an_earlier_table_alone(options, message, photo, here):
    shutil.copy(photo, "a.png")
    Path("a.csv").write_text("source,time,a\r\nkept,0,1\r\n")
    assert message in cli("image", "a.png", "--csv", "a.csv", "--field", *options, status=2).stderr
    assert table("a.csv")[1] == ["kept", "0", "1"]
