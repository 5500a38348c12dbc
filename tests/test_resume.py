"""`--resume` keeps what is finished, and nothing else."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import CODES, cli, code, placed, records, write_video
from PIL import Image

LOGGED = *CODES, "--jsonl", "out.jsonl"
OUT = Path("out.jsonl")


def picture(payload):
    return placed(code(payload), (40, 40), (320, 240))


@pytest.fixture
def videos(here):
    for name in "abc":
        write_video(f"{name}.mp4", [np.roll(picture(name), step, 1) for step in range(30)])
    return "a.mp4", "b.mp4", "c.mp4"


def frames(source):
    return [record["frame"] for record in records(OUT) if record["source"] == source]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_file_that_failed_part_way_is_read_again(jobs, videos):
    whole, command = Path("b.mp4").read_bytes(), ("video", *videos, *LOGGED, "--csv", "out.csv", "--jobs", jobs)
    Path("b.mp4").write_bytes(whole[: len(whole) * 7 // 10])
    cli(*command, status=1)
    assert 0 < len(frames("b.mp4")) < 30
    assert "b.mp4: damaged" in cli(*command, "--resume", status=1).stderr
    Path("b.mp4").write_bytes(whole)
    assert cli(*command, "--resume").stdout.split()[0] == "b.mp4:"
    assert [frames(name) for name in videos] == [[*range(30)]] * 3
    assert [line[0] for line in Path("out.csv").read_text().splitlines()[1:]] == [*"acb"]


def test_a_tiff_that_failed_at_a_later_page_is_read_again(here):
    first, *others = (Image.fromarray(picture(f"page {number}")) for number in range(3))
    first.save("a.tif", save_all=True, append_images=others)
    cv2.imwrite("b.png", picture("b"))
    whole = Path("a.tif").read_bytes()
    Path("a.tif").write_bytes(whole[:-9000])
    cli("image", "a.tif", "b.png", *LOGGED, status=1)
    assert frames("a.tif") == [0, 1]
    Path("a.tif").write_bytes(whole)
    cli("image", "a.tif", "b.png", *LOGGED, "--resume")
    assert (frames("a.tif"), frames("b.png")) == ([0, 1, 2], [0])


def test_a_file_in_which_a_reader_failed_is_read_again(here):
    cv2.imwrite("a.png", picture("a"))
    Path("remote.py").write_text(
        "from vision_text import Reading, reader\n"
        "@reader(kind='code')\n"
        "def read(crop):\n"
        "    return Reading(open('answer').read(), 1.0)\n"
    )
    cli("image", "a.png", *LOGGED, "--reader", "remote.py:read", status=1)
    Path("answer").write_text("at last")
    assert "at last" in cli("image", "a.png", *LOGGED, "--reader", "remote.py:read", "--resume").stdout
    assert frames("a.png") == [0]


@pytest.mark.parametrize("part", ["--end=0.3", "--start=0.5"])
def test_a_part_is_not_taken_for_the_whole_nor_put_in_its_place(part, videos):
    cli("video", "a.mp4", *LOGGED, part)
    assert cli("video", "a.mp4", *LOGGED, part, "--resume").stdout == ""
    cli("video", "a.mp4", *LOGGED, "--resume")
    assert "other settings" in cli("video", "a.mp4", *LOGGED, part, "--resume", status=2).stderr
    assert frames("a.mp4") == [*range(30)]


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("--match b", "match was not given and is b"),
        ("--every 2", "every was"),
        ("--no-track", "track was"),
        ("--model mine.npz", "model was"),
    ],
)
def test_results_of_other_settings_are_not_mixed_in(option, named, videos):
    from vision_text_models import FOLDER

    shutil.copy(FOLDER / "code.npz", "mine.npz")
    cli("video", "a.mp4", *LOGGED)
    before = OUT.read_bytes()
    assert named in cli("video", *videos, *LOGGED, *option.split(), "--resume", status=2).stderr
    assert OUT.read_bytes() == before


def test_threads_may_differ_and_the_results_of_other_inputs_stay(videos):
    cli("video", "a.mp4", *LOGGED, "--threads", 1, "--csv", "out.csv", "--srt", "a.srt")
    cli("video", "b.mp4", *LOGGED, "--threads", 2, "--csv", "out.csv", "--srt", "b.srt", "--resume")
    assert [len(frames(name)) for name in videos] == [30, 30, 0]
    assert [line[0] for line in Path("out.csv").read_text().splitlines()[1:]] == [*"ab"]
    assert [Path(f"{name}.srt").read_text().split()[-1] for name in "ab"] == [*"ab"]


def test_a_readers_key_stays_out_of_the_records():
    from vision_text.cli.resume import recorded
    from vision_text.settings import Settings

    one, other = (recorded(Settings.of(reader_options={"cloud": {"key": key}})) for key in ("hunter2", "hunter3"))
    assert one != other
    assert "hunter" not in json.dumps(one)
