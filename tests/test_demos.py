"""Runs the demos, and the examples in the README and the docs."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, cli, require_reader
from test_robots import ROS_FILE


def demo(name, *arguments):
    done = subprocess.run([sys.executable, ROOT / "demos" / name, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_opencv_loop(clip):
    assert {"appeared 'GATE 12'", "changed 'Boarding in 8 min'", "left 'GATE 12'"} <= set(
        demo("opencv_loop.py", clip).splitlines()
    )


def test_push_loop(clip):
    assert "appeared 'GATE 12'" in demo("push_loop.py", clip)


def test_custom_reader(photo):
    assert {"gate 'gate-012'", "rapidocr 'Boarding in 9 min'"} <= set(demo("custom_reader.py", photo).splitlines())


def test_custom_stage(photo):
    shown = demo("custom_stage.py", photo)
    assert re.match(r"brightness 1\d\d: \['GATE 12'", shown)
    assert "ticket" not in shown


def test_subtitles(clip):
    assert "1.00 to 1.50 s: 'Boarding in 8 min'" in demo("subtitles.py", clip)


def test_approach_code(clip, tmp_path):
    (tmp_path / "camera.yaml").write_text(ROS_FILE)
    moves = re.findall(
        r"turn (\S+) degrees, drive (\S+) m", demo("approach_code.py", tmp_path / "camera.yaml", 0.2, clip)
    )
    assert len(moves) == 45
    assert np.allclose(np.array(moves, float)[0], (23, 0.35), rtol=0.25)


def test_own_cascade(tmp_path):
    drawn, record = map(json.loads, demo("own_cascade.py", tmp_path).splitlines())
    (found,) = record["detections"]
    assert (found["kind"], found["text"]) == ("warning", None)
    assert np.allclose(found["quad"], drawn["drawn"], atol=10)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_the_examples_in_the_manual(page, photo, clip, here):
    """Every Python block runs, and so does every `image` and `video` command. Links lead somewhere."""
    text = page.read_text(encoding="utf-8")
    (here / "photos").mkdir()
    for source, name in ((photo, "sign.jpg"), (photo, "photos/a.png"), (clip, "clip.mp4")):
        shutil.copy(source, name)
    (here / "camera.yaml").write_text(ROS_FILE)
    if "tesseract" in text:
        require_reader("tesseract")
    if script := "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)):
        (here / "example.py").write_text(script)
        done = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
    commands = re.findall(r"^vision-text ((?:image|video) .*)", text, re.MULTILINE)
    for command in commands if page.name != "recipes.md" else ():  # those have clips of their own, in test_recipes.py
        cli(*shlex.split(command, comments=True))
    links = re.findall(r"\]\((?!http)([^)# ]+)[)#]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
