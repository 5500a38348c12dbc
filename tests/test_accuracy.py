"""The gate: each labelled set must keep the figures in `floors.toml`."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from helpers import ROOT, cli, records, texts
from imageio_ffmpeg import get_ffmpeg_exe

from vision_text import Pipeline

FLOORS = pytest.importorskip("tomllib").loads(Path(__file__).with_name("floors.toml").read_text())


@pytest.fixture(scope="module")
def scorer(data):
    return runpy.run_path(data.parent / "bench" / "score.py")


def misses(figures, limits):
    low = {name: figures[name] for name, least in limits.get("least", {}).items() if figures[name] < least}
    return low | {name: figures[name] for name, most in limits.get("most", {}).items() if figures[name] > most}


def test_every_labelled_set_has_floors(data):
    assert {folder.name for folder in (data / "dev").iterdir()} - {"words"} <= FLOORS.keys()


@pytest.mark.parametrize("name", [name for name in FLOORS if "settings" in FLOORS[name]])
def test_a_labelled_set_keeps_its_figures(name, data, scorer, tmp_path):
    folder = data / "dev" / name
    if name == "turned":
        subprocess.run(
            [sys.executable, data.parent / "bench" / "derive.py", name, data / "dev" / "signs", tmp_path], check=True
        )
        folder = tmp_path
    with Pipeline(**FLOORS[name]["settings"]) as pipeline:
        results = [result.to_dict() for result in pipeline.run(folder)]
    figures = scorer["score"](scorer["load"](folder / "truth.jsonl"), results)
    assert not misses(figures, FLOORS[name]), json.dumps(figures)

    quoted = runpy.run_path(ROOT / "benchmarks" / "measures.py")["measures"](records(folder / "truth.jsonl"), results)
    shared = (FLOORS[name]["least"].keys() | quoted.keys()) & figures.keys()
    assert {key: quoted[key] for key in shared} == pytest.approx({key: figures[key] for key in shared}, abs=0.0015)


def test_all_that_passes_the_camera_is_counted_once(data, tmp_path, monkeypatch):
    (tmp_path / "ffmpeg").symlink_to(get_ffmpeg_exe())
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    streams, limits = runpy.run_path(data.parent / "bench" / "streams.py"), FLOORS["streams"]
    streams["make"](tmp_path, str(limits["seed"]))
    figures = {}
    with Pipeline() as pipeline:
        for name, truth in json.loads((tmp_path / "truth.json").read_text()).items():
            written = [result.to_dict() for result in pipeline.run(tmp_path / f"{name}.mp4")]
            figures[name] = streams["judged"](written, **truth)
    assert not any(misses(limits["least"] | limits["most"] | each, limits) for each in figures.values()), figures


def test_a_video_without_text_gives_none(data):
    assert not [text for result in Pipeline(only="text").run(data / "video" / "no-text.mp4") for text in texts(result)]


def test_the_reported_cases_are_right(data):
    folder, wrong = data.parent / "cases", {}
    for case in records(folder / "expected.jsonl"):
        is_video = case["file"].endswith(".mp4")
        done = records(cli("video" if is_video else "image", folder / case["file"], *case["args"], "--jsonl", "-"))
        told = [each for record in done for each in record["events" if is_video else "detections"]]
        if (found := [each["text"] for each in told if each.get("type") != "left"]) != case["expected"]:
            wrong[case["file"]] = found
    assert not wrong


def test_tracking_loses_no_code_that_a_pan_brings_into_view(data):
    capture = cv2.VideoCapture(str(data / "video" / "qr-handheld.mp4"))
    frames = [capture.read()[1] for _ in range(200)][150:]
    tracked, untracked = (Pipeline(only="code", track=track).run(frames) for track in (True, False))
    assert not [
        each.frame for each, other in zip(tracked, untracked, strict=True) if {*texts(other)} - {*texts(each), None}
    ]
