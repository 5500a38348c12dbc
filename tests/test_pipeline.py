import gc
import json
import multiprocessing
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from helpers import SCENE_TEXTS, require_reader, sign, texts

from vision_text import InputError, Pipeline, Region, UsageError, read, stage
from vision_text.core.geometry import quad_of_xyxy
from vision_text.locating import integrals
from vision_text.sample import URL, sample_frames


def test_the_record_follows_the_contract(photo):
    record = json.loads(json.dumps(read(photo).to_dict()))
    assert record.items() >= {"source": str(photo), "frame": 0, "time": 0, "width": 960, "height": 540}.items()
    assert {found["text"] for found in record["detections"]} == SCENE_TEXTS
    by_text = {found["text"]: found for found in record["detections"]}
    assert by_text[URL].items() >= {"kind": "code", "format": "QRCode", "reader": "zxing"}.items()
    assert by_text["GATE 12"]["kind"] == "text"
    assert by_text["GATE 12"]["reader"] in ("glance", "rapidocr")
    (left, top), (right, _), (_, bottom), _ = by_text["GATE 12"]["quad"]
    assert 120 < left < 200 < 480 < right < 560
    assert 80 < top < 130 < 170 < bottom < 220


def test_both_cascades_share_one_set_of_integrals(scene, monkeypatch):
    sizes, integrate = [], integrals.integrate
    monkeypatch.setattr(
        integrals, "integrate", lambda image, *rest: sizes.append(image.shape[:2]) or integrate(image, *rest)
    )
    result = Pipeline(threads=2).process(scene)
    assert {found.kind for found in result.detections} == {"text", "code"}
    assert scene.shape[:2] in sizes
    assert len(sizes) == len(set(sizes))


@pytest.mark.parametrize(
    ("only", "expected", "cascades"),
    [("text", SCENE_TEXTS - {URL}, {"text_cascade"}), ("code", {URL}, {"code_cascade", "code_bars_cascade"})],
)
def test_only_runs_one_half(only, expected, cascades, scene):
    result = read(scene, only=only)
    assert set(texts(result)) == expected
    assert {name for name in result.timings if name.endswith("cascade")} == cascades


def test_the_classic_preset_has_no_network(scene):
    require_reader("tesseract")
    require_reader("zbar")
    result = read(scene, preset="classic")
    assert "lines" not in result.timings
    assert {found.reader for found in result.detections} == {"tesseract", "zbar"}
    # Which lines come out exactly varies with the builds of OpenCV and Tesseract.
    assert {URL} < SCENE_TEXTS & set(texts(result))


@pytest.mark.parametrize(
    "change",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None],
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: np.dstack([image, np.zeros(image.shape[:2], np.uint8)]),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(np.uint16) * 4,
        lambda image: image / 255,
        lambda image: np.repeat(image, 2, axis=1)[:, ::2],
        np.asfortranarray,
    ],
)
def test_every_kind_of_array_is_read_and_left_alone(change, scene, pipeline):
    image = change(scene)
    before = image.copy()
    result = pipeline.process(image)
    result.draw()
    assert set(texts(result)) == SCENE_TEXTS
    assert np.array_equal(image, before)


@pytest.mark.parametrize("frame", [None, "a.jpg", np.zeros((0, 5, 3)), np.zeros(9), np.zeros((9, 9, 2))])
def test_what_is_not_a_frame_is_refused(frame, pipeline):
    with pytest.raises(InputError, match="a frame must be"):
        pipeline.process(frame)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"only": "cats"}, "no kind 'cats'"),
        ({"preset": "fast"}, "no preset"),
        ({"readers": ["nope"]}, "no reader 'nope'"),
        ({"roi": "1,2,3"}, "region of interest"),
        ({"match": "("}, "regular expression"),
        ({"formats": "qr,morse"}, "no code format 'morse'"),
        ({"lang": "ru", "readers": "rapidocr"}, "--reader tesseract"),
        ({"reader_options": {"rapidocr": {"speed": 1}}}, "no option 'speed'"),
        ({"reader_options": {"zbar": {"a": 1}}}, "not in use"),
        ({"threads": 0}, "one thread"),
        ({"colour": 1}, "no setting 'colour'"),
        ({"stages": [print]}, "not a stage"),
        ({"stages": [stage("pixels")(print)]}, "takes 'pixels'"),
    ],
)
def test_wrong_settings_are_refused_before_the_first_frame(settings, cause):
    with pytest.raises(UsageError, match=cause):
        Pipeline(**settings)


def test_a_region_of_interest_keeps_the_frames_coordinates(scene, pipeline):
    (inside,) = read(scene, roi=(60, 240, 570, 125)).detections
    whole = next(found for found in pipeline.read(scene).detections if found.text == inside.text)
    assert inside.text == "Boarding in 9 min"
    assert np.allclose(inside.quad, whole.quad, atol=8)
    with pytest.raises(InputError, match="outside"):
        read(scene, roi=(2000, 0, 10, 10))


def test_match_keeps_what_fits(scene):
    assert texts(read(scene, match=r"^GATE \d+$")) == ["GATE 12"]


def test_reader_none_only_locates(scene):
    found = read(scene, readers="none").detections
    assert sorted((each.kind, each.text) for each in found) == [("code", None), *[("text", None)] * 3]


def test_own_stages_replace_ours_and_give_extras(scene):
    fixed = stage("pyramid", "text_regions")(lambda _: [Region("text", quad_of_xyxy(150, 110, 520, 195))])
    counted = stage("detections", "count")(len)
    result = read(scene, only="text", stages=[fixed, counted])
    assert (texts(result), result.extras) == (["GATE 12"], {"count": 1})
    assert "text_cascade" not in result.timings


def test_one_stage_can_be_called_on_an_array(scene, pipeline):
    pyramid, regions = (pipeline.compute(scene, name) for name in ("pyramid", "text_regions"))
    readings = pipeline.stages["read_text"](pyramid, regions)
    assert {found.text for region in regions for found in readings[region]} >= SCENE_TEXTS - {URL}


def test_run_takes_an_iterable_and_closes_its_tracks():
    results = list(Pipeline().run(sample_frames(4)))
    assert [result.frame.index for result in results] == [0, 1, 2, 3]
    assert {(event.type, event.text) for event in results[-1].events} == {("left", text) for text in SCENE_TEXTS}


def test_run_takes_a_picture_a_folder_and_a_video(photo, clip):
    for source, count in ((photo, 1), (photo.parent, 1), (clip, 45)):
        results = list(Pipeline().run(source))
        assert (len(results), set(texts(results[0]))) == (count, SCENE_TEXTS)


def test_frames_may_change_size(scene):
    pipeline = Pipeline()
    pipeline.process(scene)
    result = pipeline.process(sign("EXIT"))
    assert texts(result) == ["EXIT"]
    assert [event.type for event in result.events] == ["left"] * 4 + ["appeared"]


def words_in(image):
    return texts(Pipeline(threads=1).process(image))


def test_pipelines_run_side_by_side_in_threads_and_processes():
    words = ["NORTH", "SOUTH"]
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))):
        with executor:
            assert list(executor.map(words_in, map(sign, words))) == [[word] for word in words]


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_are_bounded_and_end_with_the_pipeline(threads, scene):
    before = set(threading.enumerate())
    with Pipeline(threads=threads) as pipeline:
        pipeline.process(scene)
        assert len(set(threading.enumerate()) - before) <= (threads if threads > 1 else 0)
    assert set(threading.enumerate()) <= before


def test_old_frames_are_freed_without_the_garbage_collector():
    pipeline = Pipeline()
    pipeline.prepare()
    gc.disable()
    try:
        images = [weakref.ref(pipeline.process(image).frame.image) for image in sample_frames(40)]
        assert sum(image() is not None for image in images) <= 8
    finally:
        gc.enable()


GUEST = """
import logging, os, signal, sys, cv2
def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    return handlers, environment, logging.root.handlers[:], logging.root.level, cv2.getNumThreads()
before = state()
import vision_text
assert "numba" not in sys.modules
assert len(vision_text.read(sys.argv[1]).detections) == 4
assert state() == before
assert not {"torch", "matplotlib", "vision_text.training", "rapidocr"} & set(sys.modules)
"""


def test_the_library_is_a_good_guest(photo):
    done = subprocess.run([sys.executable, "-c", GUEST, photo], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
