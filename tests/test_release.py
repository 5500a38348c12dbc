"""The model and result files of the first release open whole."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from helpers import CODES, ROOT, SCENE_TEXTS, cli, code, placed, records, require, require_program, texts, write_video

from vision_text import read

RELEASE = "2af85ac"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    command = [require_program("git"), "-C", ROOT, "archive", RELEASE, "vision_text", "models", "plugins"]
    archive = subprocess.run(command, capture_output=True)
    require(archive.returncode == 0, f"a clone that has commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def test_its_cascades_and_networks_read(release, scene):
    models = release / "models" / "vision_text_models"
    result = read(
        scene,
        model=[models / name for name in ("text.npz", "code.npz", "lines.onnx")],
        reader_options={"glance": {"model": str(models / "glance.onnx")}},
    )
    assert set(texts(result)) == SCENE_TEXTS
    alone = read(
        scene, only="text", readers="glance", reader_options={"glance": {"model": str(models / "glance.onnx")}}
    )
    assert "GATE 12" in texts(alone)


def test_its_classic_cascade_locates(release, scene):
    model = release / "models" / "vision_text_models" / "classic.npz"
    result = read(scene, preset="classic", only="text", readers="none", model=model)
    assert any(np.linalg.norm(found.quad.mean(axis=0) - (335, 150)) < 60 for found in result.detections)


def test_its_results_are_resumed(release, here):
    def released(*arguments):
        paths = os.pathsep.join(str(release / name) for name in ("", "models", "plugins"))
        command = [sys.executable, "-m", "vision_text", "video", *arguments, *CODES, "--jsonl", "out.jsonl", "--resume"]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True)

    names = ["whole.mp4", "failed.mp4", "part.mp4", "new.mp4"]
    for name in names:
        write_video(name, [placed(code(name), (40 + step, 40), (320, 240)) for step in range(30)])
    mended = Path("failed.mp4").read_bytes()
    Path("failed.mp4").write_bytes(mended[: len(mended) * 7 // 10])
    released("whole.mp4", "failed.mp4")
    released("part.mp4", "--end", "0.3")
    Path("failed.mp4").write_bytes(mended)
    earlier = records(here / "out.jsonl")
    assert [(record["source"], "settings" in record) for record in earlier if record.get("last")] == [
        (name, False) for name in names[:3]
    ]

    done = cli("video", *names, *CODES, "--jsonl", "out.jsonl", "--csv", "out.csv", "--srt", "subtitles", "--resume")
    resumed = records(here / "out.jsonl")
    assert "whole.mp4" not in done.stdout
    assert resumed[:30] == earlier[:30]
    assert [(record["source"], record["frame"]) for record in resumed] == [(n, f) for n in names for f in range(30)]
    assert [line.split(",")[5] for line in Path("out.csv").read_text().splitlines()[1:]] == names
    assert "00:00:00,000 --> 00:00:01,000\nwhole.mp4" in Path("subtitles/whole.mp4.srt").read_text()
