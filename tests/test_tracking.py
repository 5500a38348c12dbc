from itertools import pairwise

import cv2
import numpy as np
import pytest
from helpers import SCENE_TEXTS, code, placed, sign, texts
from scenes import WALL, on_wall, shaken, watch

from vision_text import read, stage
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


def test_a_still_scene_is_read_once_and_seldom_searched():
    work = []
    tap = stage("pending search")(lambda pending, search: work.append((len(pending), search is None or search.any())))
    results, _ = watch([on_wall("GATE 12")] * 60, stages=[tap], only="text")
    assert texts(results[-1]) == ["GATE 12"]
    assert np.array_equal(np.sum(work, axis=0), (1, 1))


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
