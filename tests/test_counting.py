"""Seeded scenes with random speeds, directions, spacings, rates and passers-by: each thing is counted once."""

import os

import cv2
import numpy as np
import pytest
from helpers import sign
from scenes import SIZE, WALL, belt, code_label, counted, each_once, label, passer_by, pasted, shaken, watch

from vision_text import stage

FIRST, COUNT = map(int, os.environ.get("VISION_TEXT_SEEDS", "0,4").split(","))
seeds = pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))


def text_of(rng):
    return f"{rng.choice(['PART', 'LOT', 'CASE', 'DRUM', 'RACK'])} {rng.integers(2000, 9999)}"


def filmed(rng, frames, **settings):
    """By a still or a shaking camera, at any rate."""
    return watch(shaken(frames) if rng.random() < 0.5 else frames, rng.choice((5, 30, 60)), **settings)


def assert_no_fragments(results, texts):
    assert {found.text for result in results for found in result.detections if not found.partial} - {None} <= set(texts)


@seeds
@pytest.mark.parametrize("kind", ["text", "code"])
def test_things_on_a_belt(kind, seed):
    rng = np.random.default_rng([seed, kind == "text"])
    texts = [text_of(rng)] * 3 if rng.random() < 0.5 else [text_of(rng) for _ in range(3)]
    step = rng.uniform(10, 60) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    patches = list(map(label if kind == "text" else code_label, texts))
    frames = belt(patches, step, rng.uniform(20, 250, 3), rng.uniform(-10, 10))
    dropped = set(rng.integers(0, 100, 12).tolist()) if abs(step) < 25 else ()
    results, events = filmed(rng, frames, dropped=dropped, only=kind)
    assert counted(events) == each_once(texts)
    assert_no_fragments(results, texts)


@seeds
@pytest.mark.parametrize("kind", ["text", "code"])
def test_things_that_pass_behind_a_post(kind, seed):
    rng = np.random.default_rng([seed, kind == "text", 2])
    texts, step = [text_of(rng)] * 2, rng.uniform(10, 40) * rng.choice((-1, 1)) + 0j
    post, at = passer_by(rng, rng.integers(20, 110)), complex(rng.choice((-1, 1)) * rng.uniform(40, 160) + 320, 180)
    patches = list(map(label if kind == "text" else code_label, texts))
    frames = (pasted(frame, post, at) for frame in belt(patches, step, rng.uniform(60, 250, 2)))
    assert counted(filmed(rng, frames, only=kind)[1]) == each_once(texts)


@seeds
@pytest.mark.parametrize("kind", ["text", "code"])
def test_a_sign_behind_a_passer_by(kind, seed):
    rng = np.random.default_rng([seed, kind == "text", 3])
    text, middle = text_of(rng), complex(*SIZE) / 2
    scene = pasted(WALL, label(text, rng.integers(26, 48)) if kind == "text" else code_label(text), middle)
    width, speed, degrees = rng.integers(15, 260), rng.uniform(4, 40), rng.choice((0, 180, 90, 20, 215))
    start = -width / 2 - 170 if rng.random() < 0.6 else rng.uniform(-80, 80)  # or it is in front from the start
    way, person = np.exp(1j * np.radians(degrees)), passer_by(rng, width)
    frames = [pasted(scene, person, middle + way * at, -degrees) for at in np.arange(start, width / 2 + 200, speed)]
    results, events = watch(shaken(frames) if rng.random() < 0.5 else frames, 30, only=kind)
    assert counted(events) == each_once([text])
    assert_no_fragments(results[1:], [text])


@pytest.mark.parametrize(
    ("scene", "kind", "seed"),
    [
        pytest.param(test_things_that_pass_behind_a_post, "code", 122, id="hidden in two frames"),
        pytest.param(test_things_that_pass_behind_a_post, "text", 200, id="leaving before it is steady"),
        pytest.param(test_a_sign_behind_a_passer_by, "text", 109, id="a passer-by taken for the scene"),
        pytest.param(test_a_sign_behind_a_passer_by, "text", 518, id="one that fills most of a shaking frame"),
        pytest.param(test_a_sign_behind_a_passer_by, "text", 521, id="covered lengthways"),
        pytest.param(test_a_sign_behind_a_passer_by, "text", 415, id="covered before it is announced"),
    ],
)
def test_rare_scenes(scene, kind, seed):
    scene(kind, seed)


def test_a_line_that_creeps_into_view_is_announced_once():
    patch = cv2.resize(label("LOT  47"), None, fx=1.3, fy=1.3)
    frames = [pasted(WALL[:120, :400], patch, complex(at, 60)) for at in range(470, 250, -3)]
    assert counted(watch(frames, only="text")[1]) == each_once(["LOT 47"])


@pytest.mark.parametrize("seed", [*range(FIRST, FIRST + COUNT), pytest.param(306, id="in one place")])
def test_whatever_shows_for_one_frame_is_found(seed):
    rng = np.random.default_rng([seed, 4])
    texts, frames = [text_of(rng) for _ in range(6)], []
    for text in texts:
        patch = label(text, rng.integers(16, 34)) if rng.random() < 0.5 else code_label(text)
        shown = pasted(WALL, patch, complex(rng.uniform(170, 470), rng.uniform(90, 270)))
        frames += [WALL] * rng.integers(1, 5) + [shown]
    results, events = filmed(rng, [*frames, WALL])
    assert counted(events) == each_once(texts)
    assert [found.text for result in results for found in result.detections] == texts


@pytest.mark.parametrize("speed", [3, 4, 5, 7])
def test_rolling_credits_are_announced_only_once_they_are_whole(speed):
    texts = ["LOT 2540", "UNIT 4436", "LOT 5705", "DRUM 8010"]
    roll = np.vstack([sign(text, 26, (240, 50)) for text in texts])
    frames = [pasted(WALL[:150], roll, complex(320, at)) for at in range(250, 20, -speed)]
    assert counted(watch(frames, only="text")[1]) == each_once(texts)


def test_a_parcel_that_is_followed_is_not_searched_again_until_its_label_changes():
    searches = []

    @stage(takes="search")
    def tap(search):
        searches.append(search)

    plain = cv2.copyMakeBorder(code_label("4711"), 0, 50, 40, 40, cv2.BORDER_CONSTANT, value=(255,) * 3)
    stamped = pasted(plain, label("PAID"), complex(plain.shape[1] / 2, len(plain) - 30))
    frames = [WALL, *(pasted(WALL, plain if at < 7 else stamped, complex(100 + 50 * at, 180)) for at in range(8))]
    results, _ = watch(frames, stages=[tap])
    assert [search.any() for search in searches[-3:]] == [False, False, True]
    assert {found.text for found in results[-1].detections} == {"4711", "PAID"}


def test_a_barcode_before_a_shaking_camera_is_followed_and_seldom_decoded_again():
    reads = []

    @stage(takes="pending")
    def tap(pending):
        reads.extend(pending)

    view = pasted(WALL, code_label("Parcel-42", "Code128", 2, quiet=12), 320 + 180j)
    assert counted(watch(shaken([view] * 60), only="code", stages=[tap])[1]) == each_once(["Parcel-42"])
    assert len(reads) < 10


def test_a_blinking_sign_is_found_each_time_that_it_comes_back():
    lit = pasted(WALL, label("OPEN 24"), 320 + 180j)
    assert counted(watch(([lit] * 3 + [WALL] * 20) * 3, only="text")[1]) == each_once(["OPEN 24"] * 3)
