from copy import deepcopy
from dataclasses import replace
from itertools import count, pairwise

import cv2
import numpy as np
import pytest
from helpers import SCENE_TEXTS, code, placed, sign, system_font, texts
from PIL import Image, ImageDraw, ImageFont
from scenes import WALL, code_label, counted, each_once, label, on_wall, pasted, shaken, watch

from vision_text import Frame, Pipeline, read, stage
from vision_text.sample import sample_frames


def qr(payload):
    image = WALL.copy()
    image[100:232, 250:382] = code(payload, version=2)[..., None]
    return image


@pytest.mark.parametrize("camera", [list, shaken])
@pytest.mark.parametrize("at", [9, 10, 11])
@pytest.mark.parametrize(
    ("draw", "old", "new"),
    [
        (on_wall, "17", "18"),
        (on_wall, "Next stop 9", "Next stop 8"),
        (on_wall, "Total 108", "Total 100"),
        (lambda text: on_wall(text, (20, 260), 26, 600), "We must leave tonight", "We must leave tonight, Sam"),
        (lambda text: on_wall(text, (20, 260), 26, 600), "She saw the cat there", "She saw the car there"),
        (qr, "shelf-17", "shelf-18"),
    ],
)
def test_a_change_in_place_is_never_stale(draw, old, new, at, camera):
    results, events = watch(camera([draw(old)] * at + [draw(new)] * 10))
    assert all(texts(result) == [old] for result in results[:at])
    assert all(old not in texts(result) for result in results[at + 2 :])
    assert all(texts(result) == [new] for result in results[at + 4 :])
    assert events == [("appeared", 1, old, 0), ("changed", 1, new, at), ("left", 1, new, at + 10)]


@pytest.mark.parametrize("shares", [(0.5,), (0.3, 0.65), (0.2, 0.45, 0.7)])
def test_a_display_that_changes_slowly_gives_each_value_and_no_blend_of_two(shares):
    values, font = "39.5 40.2 40.4 41.1 41.2 41.3 41.4 42.1".split(), system_font("DSEG7Classic-Bold.ttf", 44)
    views = [pasted(WALL, sign(value, canvas=(220, 90), font=font), 320 + 180j) for value in values]
    frames = [
        cv2.addWeighted(before, 1 - share, after, share, 0)
        for before, after in pairwise([*views, views[-1]])
        for share in (*[0] * 7, *shares)
    ]
    assert [text for kind, _, text, _ in watch(frames, only="text")[1] if kind != "left"] == values


def test_a_character_that_fades_slowly_is_not_kept():
    before = on_wall("Level 170")
    after, (found,) = before.copy(), read(before).detections
    after[135:215, int(found.quad[1, 0]) - 28 : 465] = 255
    fading = [cv2.addWeighted(before, 1 - share, after, share, 0) for share in np.linspace(0, 1, 40)]
    assert texts(watch(fading + [after] * 12)[0][-1]) == ["Level 17"]


def test_a_line_that_slides_out_of_the_frame_does_not_change():
    wide = np.hstack([on_wall("Harbour Street"), WALL[:, ::-1]])
    _, events = watch(wide[:, left : left + 640] for left in range(120, 440, 4))
    assert [(kind, text) for kind, track, text, _ in events if track == 1] == [
        ("appeared", "Harbour Street"),
        ("left", "Harbour Street"),
    ]


def test_a_cut_ends_the_old_tracks():
    results, events = watch([on_wall("NORTH")] * 8 + [sign("Harbour", ink="white", ground="black", at=(200, 60))] * 8)
    assert [texts(result) for result in results[8:]] == [["Harbour"]] * 8
    assert sorted(events, key=lambda event: event[1]) == [
        ("appeared", 1, "NORTH", 0),
        ("left", 1, "NORTH", 8),
        ("appeared", 2, "Harbour", 8),
        ("left", 2, "Harbour", 16),
    ]


def test_clutter_after_a_cut_is_not_taken_for_what_remains_of_a_line():
    stripes = np.repeat(np.random.default_rng(0).integers(0, 256, (1, 160, 1), np.uint8), 4, axis=1)
    clutter = np.broadcast_to(stripes, (360, 640, 3))
    results, events = watch([sign("Illinois Hill Mill little lilies fill it", 30)] * 3 + [clutter] * 20, only="text")
    assert not any(result.detections for result in results[3:])
    assert [(event.type, event.since) for result in results for event in result.events][1:] == [("left", 0.1)]
    assert len(events) == 2


@pytest.mark.parametrize("at", [4, 5, 6])
def test_coming_and_going_are_dated_to_the_frame(at):
    blank = on_wall("")
    results, events = watch(
        [blank] * at + [on_wall("First")] * 9 + [blank] * 4 + [on_wall("Second")] * 8 + [blank] * 20
    )
    assert texts(results[at + 4]) == ["First"]
    assert texts(results[at + 9]) == []
    assert events == [
        ("appeared", 1, "First", at),
        ("left", 1, "First", at + 9),
        ("appeared", 2, "Second", at + 13),
        ("left", 2, "Second", at + 21),
    ]


def test_a_moving_object_is_followed_on_every_frame():
    results, events = watch(on_wall("PARCEL 51", (10 + 9 * index, 40 + 4 * index)) for index in range(34))
    assert [event[0] for event in events] == ["appeared", "left"]
    centres = np.array([result.detections[0].quad.mean(axis=0) for result in results])
    assert np.allclose(centres, np.add((160, 85), np.outer(range(34), (9, 4))), atol=6)


@pytest.mark.parametrize("hidden", [np.s_[:, 150:500], np.s_[:, 345:500]])
def test_brief_occlusion_keeps_the_track_and_says_nothing(hidden):
    covered = on_wall("GATE 12")
    covered[hidden] = 90
    results, events = watch([on_wall("GATE 12")] * 6 + [covered] * 3 + [on_wall("GATE 12")] * 6)
    assert [event[0] for event in events] == ["appeared", "left"]
    assert [(found.track, found.text) for found in results[-1].detections] == [(1, "GATE 12")]


def work_on(scene):
    """The regions that are read in each of 60 frames, and whether it is searched."""
    work = []
    tap = stage("pending search")(lambda pending, search: work.append((len(pending), search is None or search.any())))
    results, _ = watch([scene] * 60, stages=[tap], only="text")
    assert texts(results[-1]) == ["GATE 12"]
    return work


def test_a_still_scene_is_read_once_and_seldom_searched():
    assert np.array_equal(np.sum(work_on(sign("GATE 12")), axis=0), (1, 1))


def test_still_clutter_is_not_read_again():
    assert not np.any(work_on(on_wall("GATE 12"))[1:])


def test_a_dense_scene_is_read_at_once():
    page = sign("\n".join(f"Entry number {index}" for index in range(12)), 20)
    results, _ = watch([np.zeros_like(page), page])
    assert (len(results[1].detections), results[1].unread) == (12, 0)


def test_no_track_reads_each_frame_afresh():
    results, events = watch([on_wall("17"), on_wall("18")], track=False)
    assert ([texts(result) for result in results], events) == ([["17"], ["18"]], [])


def test_results_do_not_depend_on_the_number_of_threads():
    runs = [[result.to_dict() for result in watch(sample_frames(40), threads=count)[0]] for count in (1, 3, 3)]
    assert runs[0] == runs[1] == runs[2]
    assert {found["text"] for found in runs[0][0]["detections"]} == SCENE_TEXTS


@pytest.mark.parametrize("seed", range(3))
def test_events_come_in_order_whatever_happens(seed):
    rng = np.random.default_rng(seed)
    views = [WALL, WALL[::-1], on_wall("ONE"), on_wall("TWO"), on_wall("TWO", (30, 20)), qr("a"), placed(code("b"))]
    frames = [views[choice] for choice in rng.integers(len(views), size=14) for _ in range(rng.integers(1, 7))]
    results, events = watch(frames)
    for track in {event[1] for event in events}:
        types, _, said, times = zip(*(event for event in events if event[1] == track), strict=True)
        assert types == ("appeared", *["changed"] * (len(types) - 2), "left")
        assert list(times) == sorted(times)
        assert all(a != b for a, b in pairwise(said[:-1]))
    assert {found.track for result in results for found in result.detections} == {event[1] for event in events} != set()


@pytest.mark.parametrize("camera", [list, shaken])
@pytest.mark.parametrize("level", "LM")
def test_one_digit_of_a_dense_code_is_noticed(camera, level):
    filler = "".join(np.random.default_rng(0).choice(list("abcdefgh2345"), 1200))
    old, new = (f"{filler} amount={amount}" for amount in (17, 18))
    views = [pasted(cv2.resize(WALL, (640, 520)), code_label(each, ec_level=level), 320 + 240j) for each in (old, new)]
    results, events = watch(camera([views[0]] * 8 + [views[1]] * 4), only="code")
    assert [texts(result) for result in results] == [[old]] * 8 + [[new]] * 4
    assert events == [("appeared", 1, old, 0), ("changed", 1, new, 8), ("left", 1, new, 12)]


@pytest.mark.parametrize("camera", [list, shaken])
@pytest.mark.parametrize("hold", [1, 5])
def test_every_value_of_a_meter_is_announced(camera, hold):
    values = ["12.5", "12.6", "13.0", "9.8", "-0.4", "-1.4", "27.1"]
    _, events = watch(camera(on_wall(value) for value in values for _ in range(hold)), only="text")
    assert [(text, since) for kind, _, text, since in events if kind != "left"] == [
        (value, hold * index) for index, value in enumerate(values)
    ]


@pytest.mark.parametrize(("old", "new"), [("-0.5", "0.5"), ("Level 170", "Level 17"), ("Are you going or not", "not")])
def test_a_line_that_loses_characters_has_changed(old, new):
    before = on_wall(old, size=28)
    lost = ImageFont.load_default(28).getlength(old.replace(new, "")) * (-1 if old.startswith(new) else 1)
    after = before.copy()
    after[130:220, 170:470] = sign(new, 28, (300, 90), at=(150 + lost / 2, 45))
    results, events = watch([before] * 6 + [after] * 8, only="text")
    assert all(texts(result) == [new] for result in results[8:])
    assert events == [("appeared", 1, old, 0), ("changed", 1, new, 6), ("left", 1, new, 14)]


def test_subtitles_over_a_moving_picture():
    def subtitled(index, text):
        picture = Image.fromarray(np.roll(WALL, 7 * index, axis=1))
        ImageDraw.Draw(picture).text(
            (320, 310), text, "white", ImageFont.load_default(28), "mm", stroke_width=2, stroke_fill="black"
        )
        return np.asarray(picture)

    lines = ["Where were you last night?", "Where were you last week?", "At home", "At home, I said"]
    _, events = watch((subtitled(index, lines[index // 20]) for index in range(80)), only="text")
    assert [(text, since) for kind, _, text, since in events if kind != "left"] == list(
        zip(lines, range(0, 80, 20), strict=True)
    )


def test_a_sign_half_in_view_is_announced_as_partial():
    frames = [pasted(WALL, label("Harbour Street 12", 40), 590 + 180j)] * 20
    with Pipeline(only="text") as pipeline:
        results = [pipeline.process(frame, time=index / 5) for index, frame in enumerate(frames)]
    assert all([found.partial for found in result.detections] == [True] for result in results)
    assert [(e.type, e.partial, e.since) for result in results for e in result.events] == [("appeared", True, 0)]


def test_a_ticker_is_shown_throughout_and_told_in_pieces():
    news = "Markets rose on Tuesday after the bank held its rate and gave no date for a cut in the coming year"
    strip = sign(news, 28, (1300, 56))
    frames = [np.vstack([WALL[:100, :400], strip[:, left : left + 400]]) for left in range(60, 840, 20)]
    with Pipeline(only="text") as pipeline:
        results = list(pipeline.run(frames))
    events = [event for result in results for event in result.events]
    assert all([(found.track, found.partial) for found in result.detections] == [(1, True)] for result in results)
    assert all(event.partial and event.track == 1 for event in events)
    assert len(events) <= 6
    assert set(news.split()[2:-3]) <= {word for event in events for word in event.text.split()}


def test_a_twin_that_comes_as_the_first_has_left_is_a_new_thing():
    frames = [pasted(WALL, code_label("same"), complex((300 + 25 * index) % 730 - 45, 180)) for index in range(36)]
    assert counted(watch(frames, only="code")[1]) == each_once(["same"] * 2)


@pytest.mark.parametrize(("rate", "every"), [(5, 1), (30, 1), (60, 1), (60, 7)])
def test_waits_are_in_seconds(rate, every):
    """A gap of a fifth of a second keeps the track, and one of a second does not."""
    shown, blank = on_wall("GATE 12"), on_wall("")
    frames = [
        view
        for view, fifths in ((shown, 2), (blank, 1), (shown, 2), (blank, 5), (shown, 2))
        for _ in range(fifths * rate // 5)
    ]
    _, events = watch(frames, rate, [index for index in range(len(frames)) if index % every], only="text")
    assert [(kind, track) for kind, track, *_ in events] == [("appeared", 1), ("left", 1), ("appeared", 2), ("left", 2)]
    assert np.allclose([since / rate for *_, since in events], (0, 1, 2, 2.4), atol=every / rate)


def test_frames_without_times_give_the_same_however_slowly_they_come(monkeypatch):
    frames, runs = [on_wall("GATE 12")] * 2 + [on_wall("")] * 8 + [on_wall("GATE 12")], []
    for pace in (0.001, 10):
        monkeypatch.setattr("vision_text.pipeline.monotonic", count(0, pace).__next__)
        runs.append([[event.type for event in result.events] for result in Pipeline(only="text").run(frames)])
    assert runs[0] == runs[1] == [["appeared"], *[[]] * 9, ["left"]]


def test_tracks_leave_when_their_stream_is_lost():
    before = [Frame(on_wall("GATE 12"), index / 10, index, "camera") for index in range(3)]
    frames = [*before, replace(before[-1], lost=True), replace(before[0], time=60, index=3)]
    results = list(Pipeline(only="text").stream(frames))
    assert [[(e.type, e.track, round(e.since, 1)) for e in result.events] for result in results[3:5]] == [
        [("left", 1, 0.3)],
        [("appeared", 2, 60)],
    ]
    assert results[3].detections == []


def test_an_event_says_all_that_the_detection_does():
    frame = pasted(on_wall("GATE 12", (60, 130)), code_label("shelf-17"), 500 + 180j)
    with Pipeline(roi=(30, 20, 600, 320)) as pipeline:
        record, closing = pipeline.process(frame, time=2).to_dict(), [event.to_dict() for event in pipeline.flush()]
    told = {found["track"]: found | {"since": 2} for found in record["detections"] if found.pop("reader")}
    assert [found.get("format") for found in told.values()] == [None, "QRCode"]
    for kind, events in (("appeared", record["events"]), ("left", closing)):
        assert {event["track"]: event for event in events} == {key: each | {"type": kind} for key, each in told.items()}


@pytest.mark.parametrize("name", ["tracks", "pending", "readings"])
def test_a_stage_may_copy_what_the_tracker_hands_on(name):
    frames = [on_wall("17", (100 + 9 * index, 130)) for index in range(5)] + [on_wall("18", (145, 130))] * 2
    copied = stage(name, name)(deepcopy)
    assert (
        watch(frames, stages=[copied])[1]
        == watch(frames)[1]
        == [("appeared", 1, "17", 0), ("changed", 1, "18", 5), ("left", 1, "18", 7)]
    )


def test_a_stage_may_filter_tracks_and_pending():
    frames = [pasted(on_wall("GATE 12", (60, 130)), code_label("shelf-17"), 500 + 180j)] * 3

    def without_text(name):
        return [stage(name, name)(lambda values: [each for each in values if each.kind != "text"])]

    assert counted(watch(frames, stages=without_text("pending"))[1]) == each_once(["shelf-17"])
    results, events = watch(frames, stages=without_text("tracks"))
    assert texts(results[-1]) == ["shelf-17"]
    assert counted(events) == each_once(["GATE 12", "shelf-17"])
