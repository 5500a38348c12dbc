"""No slip of the hand, restart or signal costs the user a file or a result."""

import csv
import os
import pty
import shutil
import signal
import subprocess
from datetime import datetime, timedelta
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
import pytest
from helpers import (
    CODES,
    COMMAND,
    cli,
    code,
    descendants,
    ffmpeg,
    line_count,
    placed,
    records,
    started,
    wait_for,
    write_video,
)

from vision_text import Pipeline
from vision_text.sources.video import VideoFile


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def picture():
    return placed(code("-0.31"), (40, 40), (320, 240))


@pytest.fixture
def short(picture, here):
    return write_video(Path("short.mp4"), [picture] * 10)


@pytest.fixture
def endless(short):
    ffmpeg("-stream_loop", 999, "-i", short, "-c", "copy", "endless.mp4")
    return Path("endless.mp4")


@pytest.mark.parametrize(
    "command",
    [
        "video --jsonl mine.mp4 short.mp4",  # as the shell expands `--jsonl *.mp4`
        "video --csv mine.mp4 short.mp4",
        "video -o mine.mp4 short.mp4",
        "video short.mp4 --csv mine.csv",
        "video short.mp4 --srt mine.srt",
        "image -o mine.png other.png",
        "image --jsonl truth.jsonl other.png",
        "live --no-preview --camera short.mp4 --jsonl mine.mp4",
        "live --no-preview --camera short.mp4 --csv mine.csv",
        "train bolt . -o mine.npz",
    ],
)
def test_an_output_replaces_no_file_of_another_kind(command, short, picture, here):
    shutil.copy(short, "mine.mp4")
    for name in ("mine.png", "other.png"):
        cv2.imwrite(name, picture)
    Path("mine.csv").write_text("source,amount\nbank,12\n")
    Path("mine.srt").write_text("notes")
    Path("truth.jsonl").write_text('{"source": "other.png", "detections": []}\n')
    np.savez("mine.npz", weights=[1])
    before = contents(here)
    assert "so it is left alone" in cli(*command.split(), status=2).stderr
    assert contents(here) == before


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_earlier_outputs_and_empty_files_are_replaced(suffix, short):
    Path("out.jsonl").touch()
    outputs = f"--jsonl out.jsonl --csv out.csv --srt out.srt --vtt out.vtt -o out.{suffix}".split()
    cli("video", short, *CODES, *outputs)
    cli("video", short, *CODES, *outputs, "--end", 0.19)
    assert len(records(Path("out.jsonl"))) == len(list(VideoFile(Path(f"out.{suffix}")))) == 6
    assert len(rows("out.csv")) == 1


def test_earlier_annotated_pictures_are_replaced(picture, here):
    from PIL import Image

    from vision_text.sinks.images import SUFFIXES

    Path("in").mkdir()
    for suffix in SUFFIXES:
        cv2.imwrite(f"in/a{suffix}", picture)
    for _ in range(2):
        cli("image", "in", "-o", "out", *CODES)
    for suffix in SUFFIXES:
        with Image.open(f"out/a{suffix}") as drawn:
            assert np.asarray(drawn).shape == cv2.imread(f"out/a{suffix}").shape == picture.shape


@pytest.mark.parametrize(
    "command",
    [
        "video typo.mp4 --csv out.csv --srt out.srt -o out.mp4",
        "video typo.mp4 --csv out.csv --resume",
        "image typo.png",
        "live --no-preview --camera typo.mp4",
    ],
)
def test_a_mistyped_input_leaves_the_earlier_outputs(command, short, here):
    cli("video", short, *CODES, *"--jsonl out.jsonl --csv out.csv --srt out.srt -o out.mp4".split())
    with Path("out.jsonl").open("a") as file:
        file.write('{"source": "torn')
    before = contents(here)
    assert "No such file" in cli(*command.split(), *CODES, "--jsonl", "out.jsonl", status=1).stderr
    assert contents(here) == before


def test_live_adds_to_its_logs_and_keeps_its_recording(short):
    command = "live", "--camera", short, "--no-preview", *CODES, "--jsonl", "log.jsonl", "-o", "out.mp4"
    cli(*command, "--csv", "log.csv")
    first, recording = records(Path("log.jsonl")), Path("out.mp4").read_bytes()
    for name, torn in (("log.jsonl", '{"source": "short.mp4", "fra'), ("log.csv", 'short.mp4,1,code,0,1,"a,')):
        with Path(name).open("a") as file:
            file.write(torn)
    assert "this recording is out-2.mp4" in cli(*command, "--csv", "log.csv").stderr
    both = records(Path("log.jsonl"))
    assert both[: len(first)] == first != both
    assert Path("out.mp4").read_bytes() == recording
    assert list(VideoFile(Path("out-2.mp4")))
    assert [row["text"] for row in rows("log.csv")] == ["-0.31", "a,", "-0.31"]
    earlier, later = (datetime.fromisoformat(row["clock"]) for row in rows("log.csv")[::2])
    assert timedelta(0) < datetime.now().astimezone() - later < datetime.now().astimezone() - earlier


def test_pictures_give_a_table_in_which_numbers_stay_numbers(here):
    cells = {"-0.31": "-0.31", "-1,204.9": "-1,204.9", "-1+2": "'-1+2", "-2;=A1": "'-2;'=A1", "+A1": "'+A1"}
    for number, payload in enumerate(cells):
        cv2.imwrite(f"{number}.png", placed(code(payload), (40, 40), (320, 240)))
    Path("out.csv").write_text(cli("image", ".", *CODES, "--csv", "-").stdout)
    assert [(row["source"], row["text"]) for row in rows("out.csv")] == [
        (f"{number}.png", cell) for number, cell in enumerate(cells.values())
    ]


def test_a_live_row_is_written_when_its_reading_ends(picture, here):
    frames = [picture] * 15 + [np.full_like(picture, 170)]
    write_video("in.mp4", frames, "-vf", "tpad=stop=3000:stop_mode=clone", "-preset", "ultrafast")
    with started("live", "--camera", "in.mp4", "--no-preview", *CODES, "--csv", "out.csv") as run:
        wait_for(lambda: line_count(Path("out.csv")) == 2 or run.poll() is not None)
        assert run.poll() is None
        run.kill()
    assert rows("out.csv")[0]["text"] == "-0.31"


WHOLE = "--jsonl", "out.jsonl", "--csv", "out.csv", "-o", "out.mp4"


def assert_closed_whole():
    *frames, closing = records(Path("out.jsonl"))
    assert [event["type"] for event in closing["events"]] == ["left"]
    assert [row["text"] for row in rows("out.csv")] == ["-0.31"]
    assert len(list(VideoFile(Path("out.mp4")))) >= len(frames)


def test_closing_the_terminal_loses_nothing(endless):
    child, terminal = pty.fork()
    if not child:
        os.execv(COMMAND[0], [*COMMAND, "video", str(endless), *CODES, *WHOLE, "--srt", "out.srt"])
    os.set_blocking(terminal, False)
    with os.fdopen(terminal, "rb", buffering=0) as screen:
        wait_for(lambda: screen.read(1 << 16) != b"" and line_count(Path("out.jsonl")) > 20)
    os.kill(child, signal.SIGHUP)  # as its shell does, after the terminal's own
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 130
    assert_closed_whole()
    assert "-0.31" in Path("out.srt").read_text()


def test_nohup_is_respected(endless):
    with started(
        "video", endless, *CODES, *WHOLE, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    ) as run:
        wait_for(lambda: line_count(Path("out.jsonl")) > 5)
        run.send_signal(signal.SIGHUP)
        seen = line_count(Path("out.jsonl"))
        wait_for(lambda: line_count(Path("out.jsonl")) > seen + 100)
        run.terminate()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_every_process_leaves_a_live_recording_whole(how, endless):
    """A service manager does this, and so does Ctrl-C in a Windows console."""
    with started("live", "--camera", endless, "--no-preview", *CODES, *WHOLE) as run:
        wait_for(lambda: line_count(Path("out.jsonl")) > 15)
        for process in [*descendants(run.pid), run.pid]:
            os.kill(process, how)
        log = run.communicate(timeout=30)[1]
    assert run.returncode == 0, log
    assert_closed_whole()


def test_a_reader_of_the_records_that_goes_away_leaves_the_other_outputs_whole(endless):
    with started("video", endless, *CODES, "--jsonl", "-", "--csv", "out.csv", "--srt", "out.srt") as run:
        run.stdout.readline()
        run.stdout.close()
        assert run.stderr.read() == ""
    assert [row["text"] for row in rows("out.csv")] == ["-0.31"]
    assert "-0.31" in Path("out.srt").read_text()


@pytest.mark.parametrize("blocked", ["stdout", "both", "fifo"])
def test_sigterm_ends_live_though_nobody_reads_its_output(blocked, endless):
    os.mkfifo("pipe")
    ends = [os.open("pipe", mode | os.O_NONBLOCK) for mode in (os.O_RDONLY, os.O_WRONLY)]
    command = "live", "--camera", endless, "--no-preview", *CODES, "--jsonl", "pipe" if blocked == "fifo" else "-"
    with Path("pipe").open("wb") as pipe:
        streams = {"stdout": {"stdout": pipe}, "both": {"stdout": pipe, "stderr": subprocess.STDOUT}, "fifo": {}}
        with started(*command, "--csv", "out.csv", **streams[blocked]) as run:
            try:
                wait_for(lambda: line_count(Path("out.csv")))
                with pytest.raises(BlockingIOError):
                    while True:
                        os.write(ends[1], b"\n")
                run.terminate()
                assert run.wait(30) == 0
            finally:
                run.kill()
                [os.close(end) for end in ends]
    assert [row["text"] for row in rows("out.csv")] == ["-0.31"]


def test_an_iterable_that_raises_gives_its_last_frame_first(picture):
    def camera():
        yield from [picture] * 3
        raise OSError("unplugged")

    results = []
    with pytest.raises(OSError, match="unplugged"):
        results.extend(Pipeline(only="code").run(camera()))
    assert [result.frame.index for result in results] == [0, 1, 2]
    assert [event.type for event in results[-1].events] == ["left"]


def test_a_live_source_that_fails_ends_its_rows(picture, here):
    whole = write_video(Path("cut.mp4"), [np.roll(picture, step, 1) for step in range(40)]).read_bytes()
    Path("cut.mp4").write_bytes(whole[: len(whole) * 8 // 10])
    done = cli("live", "--camera", "cut.mp4", "--no-preview", *CODES, "--jsonl", "-", status=1)
    assert [event["type"] for event in records(done)[-1]["events"]] == ["left"]


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (r"C:\a\x.png c:\A\b\x.png", "x.png b/x.png"),
        (r"C:\a\x.png D:\a\x.png \\nas\photos\x.png", "C/a/x.png D/a/x.png nas/photos/x.png"),
    ],
)
def test_inputs_on_several_drives_get_their_own_outputs(inputs, outputs):
    from vision_text.cli.paths import mirrored

    assert [path.as_posix() for path in mirrored([*map(PureWindowsPath, inputs.split())])] == outputs.split()
