import csv
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import (
    COMMAND,
    SCENE_TEXTS,
    cli,
    code,
    ffmpeg,
    line_count,
    placed,
    records,
    require,
    sign,
    started,
    system_font,
    wait_for,
    write_video,
)

from vision_text import Detection, InputError
from vision_text.core.drawing import annotated
from vision_text.core.geometry import quad_of_xyxy
from vision_text.sources.video import VideoFile

HOSTILE = "=1+1;@x \x1b[2J[red]<b>{\\an8}\n\n9 --> \u202e"


def test_the_demo(here):
    done = cli("demo", "-o", "made")
    assert all(done.stdout.count(text) == 1 for text in SCENE_TEXTS)
    assert str(Path("made/demo-annotated.mp4")) in done.stderr
    assert len(list(VideoFile(here / "made" / "demo-annotated.mp4"))) == 120


def test_help_has_examples_and_loads_nothing_heavy():
    for command in ("image", "video", "live", "train", "evaluate"):
        assert f"  vision-text {command} " in cli(command, "--help").stdout
    probe = "import sys, vision_text.cli; assert not {'numpy', 'cv2', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", probe], check=True)


def test_image_lists_writes_and_shows_its_work(photo, scene, here):
    done = cli("image", photo, "--jsonl", "out.jsonl", "-o", "out.jpg", "--debug", "seen")
    assert {line.removeprefix("[QRCode] ") for line in done.stdout.splitlines()} == SCENE_TEXTS
    assert {found["text"] for found in records(here / "out.jsonl")[0]["detections"]} == SCENE_TEXTS
    assert cv2.imread("out.jpg").shape == scene.shape
    shown = {path.stem for path in (here / "seen").glob("*/*")}
    assert shown >= {"search", "text_windows", "text_tiles", "text_regions", "code_regions", "readings", "found"}
    assert any(name.startswith("crop") for name in shown)


def test_finding_nothing_is_success(here):
    cv2.imwrite("blank.png", sign(""))
    assert cli("image", "blank.png").stdout == ""


@pytest.mark.parametrize("command", ["image", "video", "live --no-preview --camera"])
@pytest.mark.parametrize(
    ("name", "cause"), [("gone.mp4", "No such file"), ("junk.mp4", "not a"), ("empty.jpg", "not a")]
)
def test_a_bad_input_gets_one_line(command, name, cause, here):
    (here / "junk.mp4").write_text("hello" * 99)
    (here / "empty.jpg").touch()
    (line,) = cli(*command.split(), name, status=1).stderr.splitlines()
    assert line.startswith(f"vision-text: {name}: {cause}")


def test_one_bad_file_does_not_stop_the_rest(photo, here):
    (here / "a.png").write_bytes(photo.read_bytes()[:9000])
    shutil.copy(photo, "b.png")
    (here / "none").mkdir()
    done = cli("image", "a.png", "none", "b.png", "--jsonl", "-", status=1)
    assert [record["source"] for record in records(done)] == ["b.png"]
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == ["a.png", "none"]


@pytest.mark.parametrize(
    "arguments",
    [
        "image",
        "image a.png --only cats",
        "image a.png --reader-option x",
        "image a.png --resume",
        "image a.png -o a.xyz",
        "video a.mp4 --start 2 --end 1",
        "video a.mp4 --no-track --srt a.srt",
        "video rtsp://u:hunter2@127.0.0.1/a",
        "image rtsp://u:hunter2@127.0.0.1/a",
        "live rtsp://u:hunter2@127.0.0.1/a",
        "live --camera a.mp4 --camera a.mp4",
        "image a.png --jsonl - --csv -",
    ],
)
def test_usage_errors(arguments, here):
    assert "hunter2" not in cli(*arguments.split(), status=2).stderr


def test_equal_names_get_their_own_outputs_and_those_are_not_read_back(photo, here):
    for name in ("one/a.png", "one/a.jpg", "one/a.avif", "two/a.png"):
        (here / name).parent.mkdir(exist_ok=True)
        shutil.copy(photo, name)
    for _ in range(2):
        assert len(records(cli("image", ".", "-o", "out", "--only", "code", "--jsonl", "-"))) == 4
    written = {path.relative_to(here / "out").as_posix() for path in (here / "out").rglob("*.*")}
    assert written == {"one/a.png", "one/a.jpg", "one/a.avif.png", "two/a.png"}


@pytest.mark.parametrize("outputs", ["-o a.png", "-o .", "-o link.png", "--jsonl a.png", "-o b.png --jsonl b.png"])
def test_nothing_is_overwritten(outputs, photo, here):
    shutil.copy(photo, "a.png")
    os.link("a.png", "link.png")
    assert "would overwrite" in cli("image", "a.png", *outputs.split(), status=2).stderr
    assert (here / "a.png").read_bytes() == photo.read_bytes()


def test_an_unwritable_path_is_refused_before_the_work(photo, here):
    (here / "file").touch()
    done = cli("image", photo, "-o", "file/a.png", status=1)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


@pytest.mark.parametrize("option", ["--jsonl full.jsonl", "-o full.mp4", "--srt full.srt", "--csv full.csv"])
def test_a_full_disk_is_an_error(option, clip, here):
    require(Path("/dev/full").exists(), "/dev/full")
    (here / option.split()[1]).symlink_to("/dev/full")
    assert "No space left" in cli("video", clip, "--only", "code", *option.split(), status=1).stderr


@pytest.fixture(scope="module")
def long_clip(clip):
    ffmpeg("-stream_loop", 99, "-i", clip, "-c", "copy", clip.with_name("long.mp4"))
    return clip.with_name("long.mp4")


def test_a_closed_pipe_ends_quietly(long_clip):
    with started("video", long_clip, "--jsonl", "-") as run:
        assert run.stdout.readline().startswith('{"source"')
        run.stdout.close()
        assert run.stderr.read() == ""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_outputs_are_whole_after_an_interruption(how, long_clip, here):
    with started("video", long_clip, "--jsonl", "out.jsonl", "-o", "out.mp4", "--srt", "out.srt") as run:
        wait_for(lambda: line_count(here / "out.jsonl") > 90)
        if how == signal.SIGKILL:
            for child in Path(f"/proc/{run.pid}/task").glob("*/children"):
                [os.kill(int(pid), how) for pid in child.read_text().split()]
        run.send_signal(how)
        assert "Traceback" not in run.communicate()[1]
    written, played = records(here / "out.jsonl"), 0
    try:
        for _ in VideoFile(here / "out.mp4"):
            played += 1
    except InputError:
        assert how == signal.SIGKILL
    assert len(written) - (40 if how == signal.SIGKILL else 1) <= played < 4500
    if how != signal.SIGKILL:
        assert run.returncode == 130
        assert {event["type"] for event in written[-1]["events"]} == {"left"}
        assert "GATE 12" in (here / "out.srt").read_text()


def test_subtitles_and_the_table(here):
    write_video("in.mp4", [sign("First line\nand the second")] * 15 + [sign("")] * 18 + [sign("Third")] * 12)
    cli("video", "in.mp4", "--srt", "out.srt", "--vtt", "out.vtt", "--csv", "out.csv")
    cues = "1\n00:00:00,000 --> 00:00:00,500\nFirst line\nand the second\n\n2\n00:00:01,100 --> 00:00:01,500\nThird\n\n"
    assert (here / "out.srt").read_text() == cues
    assert (here / "out.vtt").read_text() == "WEBVTT\n\n" + cues.replace(",", ".")
    rows = list(csv.DictReader((here / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["track"], row["first"], row["last"], row["text"]) for row in rows][2:] == [
        ("3", "1.100", "1.500", "Third")
    ]
    assert all(float(row["confidence"]) > 0.9 for row in rows)


def test_scanned_text_stays_text_in_every_output(here):
    write_video("in.mp4", [placed(code(HOSTILE))] * 2)
    listed = cli("video", "in.mp4", "--srt", "a.srt", "--vtt", "a.vtt", "--csv", "a.csv", "--jsonl", "a.jsonl").stdout
    written = {suffix: (here / f"a.{suffix}").read_text() for suffix in ("srt", "vtt", "csv", "jsonl")}
    assert records(here / "a.jsonl")[0]["detections"][0]["text"] == HOSTILE
    assert listed.count("\n") == 1
    assert not any(sign in text for text in (listed, *written.values()) for sign in "\x1b\u202e")
    for subtitles in (written["srt"], written["vtt"]):
        assert (subtitles.count("-->"), "<b>" in subtitles) == (1, False)
    assert "{\\" not in written["srt"]
    assert "'=1+1;'@x" in written["csv"]


def test_rich_markup_in_a_payload_or_name_does_nothing_on_a_terminal(here):
    import pty

    cv2.imwrite("[bold]x[blink].png", placed(code("[blink]alert[/blink]")))
    screen = []
    pty.spawn(
        [*COMMAND, "image", "[bold]x[blink].png"],
        lambda fd: screen.append(os.read(fd, 4096)) or screen[-1],
        lambda _: b"",
    )
    shown = b"".join(screen).decode()
    assert "[QRCode] [blink]alert[/blink]" in shown
    assert "\x1b[5m" not in shown


def test_labels_show_accents_and_other_scripts():
    system_font("NotoSansCJK-Regular.ttc", 10)

    def label(text):
        return annotated(
            np.zeros((99, 99, 3), np.uint8), [Detection("text", text, 1, quad_of_xyxy(9, 50, 90, 90))]
        ).tobytes()

    assert len({label(text) for text in ("é", "è", "Ж", "Я", "東", "京", "\U0010fff0")}) == 7


def test_doctor_finds_clashing_wheels(here):
    assert "ok     reader zxing" in cli("doctor").stdout
    clash = here / "opencv_contrib_python-4.dist-info"
    clash.mkdir()
    (clash / "METADATA").write_text("Name: opencv-contrib-python\nVersion: 4\n")
    (clash / "top_level.txt").write_text("cv2\n")
    assert "pip uninstall -y opencv-contrib-python opencv-python" in cli("doctor", status=1).stdout
