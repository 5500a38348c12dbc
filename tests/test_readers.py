import os
import shlex
import subprocess
import threading
import time
from itertools import groupby

import cv2
import numpy as np
import pytest
from helpers import SCENE_TEXTS, cli, code, placed, records, require, require_reader, rotated, sign, system_font, texts
from vision_text_plugins import tesseract

from vision_text import Pipeline, ReaderUnavailable, Reading, UsageError, read, reader
from vision_text.reading.registry import find_reader, reader_names
from vision_text.sample import URL


@pytest.mark.parametrize("name", ["rapidocr", "tesseract"])
def test_text_readers(name):
    require_reader(name)
    (found,) = read(sign("Room 007"), readers=[name]).detections
    assert (found.text, found.reader) == ("Room 007", name)


def test_tesseract_works_without_tesserocr(monkeypatch):
    require_reader("tesseract")
    monkeypatch.setattr(tesseract, "find_spec", lambda _: None)
    assert texts(read(sign("Room 007"), readers=["tesseract"])) == ["Room 007"]


def test_tesseract_is_given_the_allowed_characters_exactly_on_windows_too(monkeypatch):
    require_reader("tesseract")
    monkeypatch.setattr(tesseract, "find_spec", lambda _: None)
    split = shlex.split
    monkeypatch.setattr(shlex, "split", lambda line, **_: split(line, posix=False))  # as there: it leaves quotes in
    commands, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **more: commands.append(command) or start(command, **more))
    assert texts(read(sign("Room 2071"), only="text", readers=["tesseract"], allow="0123456789'")) == ["2071"]
    assert any("tessedit_char_whitelist=0123456789' " in command for command in commands)


def test_tesseract_names_the_package_of_a_missing_language():
    require_reader("tesseract")
    with pytest.raises(UsageError, match="apt install tesseract-ocr-tha"):
        Pipeline(readers=["tesseract"], lang="th")


def test_a_missing_engine_gives_one_line_with_the_install_command(photo):
    bare = os.environ | {"PATH": ""}
    (line,) = cli("image", photo, "--reader", "tesseract", status=1, env=bare).stderr.splitlines()
    assert "apt install tesseract-ocr" in line
    listed = cli("readers", env=bare).stdout
    assert "unavailable: reader tesseract needs its engine" in listed
    assert {"rapidocr", "tesseract", "zbar", "zxing"} <= {line.split()[0] for line in listed.splitlines()}


@pytest.mark.parametrize("image", ["colour", "grey", "otsu", "niblack", "sauvola"])
def test_a_function_gets_the_crop_that_it_asks_for(image):
    crops = []

    @reader(kind="text", image=image, height=64)
    def meter(crop):
        crops.append(crop)
        return Reading("0042.7", confidence=0.9)

    (found,) = read(sign("Meter", ink="white", ground="navy"), readers=[meter]).detections
    assert (found.text, found.confidence, found.reader) == ("0042.7", 0.9, "meter")
    assert (len(crops[0]), crops[0].ndim) == (64, 3 if image == "colour" else 2)
    assert image == "colour" or crops[0].mean() > 127
    assert image in ("colour", "grey") or set(np.unique(crops[0])) == {0, 255}


def test_a_reader_replaces_the_default_of_its_own_kind_only(scene):
    any_code = reader(kind="code")(lambda crop: [Reading("mine")])
    assert set(texts(read(scene, readers=[any_code]))) == SCENE_TEXTS - {URL} | {"mine"}


def test_readers_fall_back_in_order_and_blank_readings_are_dropped():
    def doubtful(crop):
        return Reading("maybe", 0.3)

    def blank(crop):
        return Reading("  ")

    assert texts(read(sign("EXIT"), readers=[doubtful, blank, "rapidocr"])) == ["EXIT"]
    assert texts(read(sign("EXIT"), readers=[doubtful, "rapidocr"], min_confidence=0.2)) == ["maybe"]


def test_a_class_takes_options_and_batches_and_is_found_by_name(scene):
    @reader(name="labeller")
    class Labeller:
        def __init__(self, prefix="", allow=None):
            self.prefix = prefix

        def read_batch(self, crops):
            return [Reading(f"{self.prefix}{len(crops)}") for _ in crops]

    result = read(scene, only="text", readers="labeller", reader_options={"labeller": {"prefix": "one of "}})
    (text,) = set(texts(result))
    assert int(text.removeprefix("one of ")) >= len(result.detections) >= 3


def fails(crop):
    raise RuntimeError("no licence")


@pytest.mark.parametrize(
    "faulty", [fails, lambda _: "EXIT", lambda _: Reading(7), lambda _: Reading("a", float("nan"))]
)
def test_a_faulty_reader_is_named_once_and_the_next_one_reads(faulty, scene, caplog):
    assert set(texts(read(scene, readers=[faulty, "rapidocr"]))) == SCENE_TEXTS
    (message,) = caplog.messages
    assert f"reader {faulty.__name__} failed" in message


def test_a_reader_that_is_not_thread_safe_stays_on_one_thread(scene):
    threads = set()

    def slow(crop):
        threads.add(threading.get_ident())
        time.sleep(0.01)

    read(scene, readers=[slow, reader(kind="code")(lambda crop: slow(crop))], threads=4)
    assert threads == {threading.get_ident()}


def test_the_command_line_takes_files_and_modules(photo, here):
    (here / "mine.py").write_text(
        "from vision_text import Reading\n"
        "class Fixed:\n"
        "    def __init__(self, times=1): self.times = times\n"
        "    def __call__(self, crop): return Reading('ab' * self.times)\n"
    )
    for spec in ("mine.py:Fixed", "mine:Fixed"):
        done = cli(
            "image", photo, "--only", "text", "--reader", spec, "--reader-option", "Fixed.times=2", "--jsonl", "-"
        )
        assert {found["text"] for found in records(done)[0]["detections"]} == {"abab"}


def test_a_plugin_that_does_not_import_is_named_and_harms_no_other(photo, here):
    (here / "broken-1.dist-info").mkdir()
    (here / "broken-1.dist-info" / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (here / "broken-1.dist-info" / "entry_points.txt").write_text("[vision_text.readers]\nbroken = not_there:Reader\n")
    assert "reader broken cannot be loaded: ModuleNotFoundError" in cli("readers").stdout
    assert "GATE 12" in cli("image", photo).stdout
    with pytest.raises(ReaderUnavailable, match=r"missing\.py:x cannot be loaded"):
        Pipeline(readers=["missing.py:x"])


def test_zbar_reads_inverted_codes_and_barcodes():
    require_reader("zbar")
    assert texts(read(placed(~code("dark")), readers="zbar", only="code")) == ["dark"]
    assert texts(read(placed(code("A-1", "Code128", 3, 12)), readers="zbar", only="code", formats="1d")) == ["A-1"]


@pytest.mark.parametrize("face", ["DSEG7Classic-Bold.ttf", "DSEG7Classic-Italic.ttf"])
@pytest.mark.parametrize("shown", ["0123456789", "42.7", "12:45"])
def test_the_example_plugin_reads_displays_and_passes_on_print(face, shown):
    require("seven-segment" in reader_names(), "pip install plugins/examples/seven-segment")
    pipeline = Pipeline(only="text", readers=["seven-segment", "rapidocr"])
    display = rotated(sign(shown, font=system_font(face, 64), ink="#ff4020", ground="#181010"), 3)
    found = [*pipeline.read(display).detections, *pipeline.read(sign("Voltage")).detections]
    assert [(each.text, each.reader) for each in found] == [(shown, "seven-segment"), ("Voltage", "rapidocr")]


@pytest.mark.parametrize("name", ["glance", "rapidocr"])
def test_a_recogniser_gives_the_chance_of_each_sign_at_each_step(name):
    crop = np.full((48, 220, 3), 255, np.uint8)
    cv2.putText(crop, "GATE45", (15, 38), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (0, 0, 0), 3)
    alphabet, chances = find_reader(name)().emissions(crop)
    assert np.allclose(chances.sum(axis=1), 1, atol=1e-2)
    assert "".join(alphabet[index] for index, _ in groupby(chances.argmax(axis=1))).replace(" ", "") == "GATE45"
