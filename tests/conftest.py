import os
from pathlib import Path

import cv2
import pytest
from helpers import require, write_video

from vision_text import Pipeline
from vision_text.sample import sample_frames


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Otherwise whichever command comes first is slow, and says that it compiles."""
    with Pipeline() as pipeline:
        pipeline.prepare()


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("VISION_TEXT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    require(folder.is_dir(), "the labelled data (set VISION_TEXT_DATA to its folder)")
    return folder


@pytest.fixture(scope="session")
def pipeline():
    with Pipeline(track=False) as pipeline:
        yield pipeline


@pytest.fixture(scope="session")
def scene():
    """The demo's first frame: three lines and a QR code."""
    image = next(sample_frames(1))
    image.flags.writeable = False
    return image


@pytest.fixture(scope="session")
def photo(scene, tmp_path_factory):
    path = tmp_path_factory.mktemp("photo") / "scene.png"
    cv2.imwrite(str(path), scene)
    return path


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A second and a half of the demo, in which the counter changes once."""
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", sample_frames(45))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
