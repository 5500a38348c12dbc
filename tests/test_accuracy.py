"""The gate: each labelled set must keep the figures in `floors.toml`."""

import json
import os
import runpy
from pathlib import Path

import pytest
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
def test_a_labelled_set_keeps_its_figures(name, data, scorer):
    folder = data / "dev" / name
    with Pipeline(**FLOORS[name]["settings"]) as pipeline:
        results = [result.to_dict() for result in pipeline.run(folder)]
    figures = scorer["score"](scorer["load"](folder / "truth.jsonl"), results)
    assert not misses(figures, FLOORS[name]), json.dumps(figures)


def test_all_that_passes_the_camera_is_counted_once(data, tmp_path, monkeypatch):
    (tmp_path / "ffmpeg").symlink_to(get_ffmpeg_exe())
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    streams, limits = runpy.run_path(data.parent / "bench" / "streams.py"), FLOORS["streams"]
    streams["make"](tmp_path, str(limits["seed"]))
    figures = {}
    with Pipeline() as pipeline:
        for name, truth in json.loads((tmp_path / "truth.json").read_text()).items():
            records = [result.to_dict() for result in pipeline.run(tmp_path / f"{name}.mp4")]
            figures[name] = streams["judged"](records, **truth)
    assert not any(misses(limits["least"] | limits["most"] | each, limits) for each in figures.values()), figures
