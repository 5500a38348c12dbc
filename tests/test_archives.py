import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from helpers import CODES, cli, code, descendants, line_count, placed, records, started, wait_for, write_video

COUNT = 60


@pytest.fixture
def archive(here):
    (here / "in").mkdir()
    for number in range(COUNT):
        cv2.imwrite(f"in/{number:02}.png", placed(code(f"item {number}")))


def check(path):
    found = [(record["source"], record["detections"][0]["text"]) for record in records(path)]
    assert found == [(f"in/{number:02}.png", f"item {number}") for number in range(COUNT)]


def test_resume_loses_and_doubles_nothing(archive, here):
    with started("image", "in", "--jsonl", "out.jsonl") as run:
        wait_for(lambda: line_count(here / "out.jsonl") > 3)
        run.kill()
    with (here / "out.jsonl").open("a") as file:
        file.write('{"source": "in/torn')
    assert "in/00.png" not in cli("image", "in", "--jsonl", "out.jsonl", "--resume").stdout
    check(here / "out.jsonl")
    assert cli("image", "in", "--jsonl", "out.jsonl", "--resume").stdout == ""
    check(here / "out.jsonl")


def test_resume_redoes_an_unfinished_video_and_keeps_the_table_whole(clip, here):
    for name in ("a.mp4", "b.mp4"):
        (here / name).write_bytes(clip.read_bytes())
    command = "video a.mp4 b.mp4 --only code --jsonl out.jsonl --csv out.csv --srt subtitles".split()
    cli(*command)
    whole = {path: path.read_text() for path in (here / "out.jsonl", here / "out.csv", *here.glob("subtitles/*"))}
    (here / "out.jsonl").write_text("".join(whole[here / "out.jsonl"].splitlines(keepends=True)[:60]))
    cli(*command, "--resume")
    assert len(whole) == 4
    assert {path: path.read_text() for path in whole} == whole


def test_resume_leaves_a_foreign_file_alone(photo, here):
    (here / "notes.jsonl").write_text("my notes")
    assert "notes.jsonl, line 1" in cli("image", photo, "--jsonl", "notes.jsonl", "--resume", status=1).stderr
    assert (here / "notes.jsonl").read_text() == "my notes"


def test_processes_give_the_same_results(archive, here):
    (here / "in" / "zz.png").touch()
    alone, shared = (cli("image", "in", "--jsonl", "-", "-o", f"out{n}", "--jobs", n, status=1) for n in (1, 2))
    assert (alone.stdout, alone.stderr) == (shared.stdout, shared.stderr)
    assert len(list((here / "out2").iterdir())) == COUNT


def test_a_reader_that_fails_on_a_worker_fails_the_run(photo, here):
    (here / "faulty.py").write_text("def read(crop):\n    raise KeyError('no glyphs')\n")
    done = cli("image", photo, "--reader", "faulty.py:read", "--jobs", 2, status=1)
    assert done.stderr.count("no glyphs") == 1
    assert "example.org" in done.stdout


@contextlib.contextmanager
def cluster(size):
    """Gives its address, its scheduler and its workers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    with contextlib.ExitStack() as stack:

        def dask(*arguments):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *local], cwd="/", stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = dask("scheduler", "--port", str(port))
        workers = [dask("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(size)]
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(size, timeout=60)
        yield address, scheduler, workers


def test_a_cluster_that_loses_a_worker_gives_the_same_results(archive, here):
    command = "image", "in", "--jsonl", "out.jsonl", "--cluster"
    with cluster(2) as (address, _, workers), started(*command, address) as run:
        wait_for(lambda: line_count(here / "out.jsonl") > 3)
        workers[0].kill()
        assert line_count(here / "out.jsonl") < COUNT
        assert (run.communicate(timeout=120)[1], run.returncode) == ("", 0)
    check(here / "out.jsonl")
    assert records(here / "out.jsonl") == [
        json.loads(line) for line in cli("image", "in", "--jsonl", "-").stdout.splitlines()
    ]


def test_workers_end_with_a_run_that_is_killed(archive, here):
    def is_running(process):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"

    with started("image", "in", "--jsonl", "out.jsonl", "--jobs", 2, stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: line_count(here / "out.jsonl") > 3)
        workers = descendants(run.pid)
        run.kill()
    try:
        assert len(workers) >= 2
        wait_for(lambda: not any(map(is_running, workers)), 20)
    finally:
        for process in filter(is_running, workers):
            os.kill(process, signal.SIGKILL)


CLOSING = """
import os, signal, time
from pathlib import Path
from vision_text import Reading, reader

@reader(kind="code")
def read(crop):
    if not Path("{folder}/closed").exists():
        Path("{folder}/closed").touch()
        {action}
    return Reading("read", 1.0)
"""


@pytest.mark.parametrize("closed", ["worker", "scheduler"])
def test_closing_a_part_of_a_cluster_in_the_middle_of_a_video(closed, here):
    write_video("in.mp4", [placed(code("x"), (9, 9), (200, 200))] * 30)
    with cluster(2) as (address, scheduler, _):
        command = "video", "in.mp4", *CODES, "--no-track", "--jsonl", "out.jsonl", "--cluster", address
        process = "os.getpid()" if closed == "worker" else scheduler.pid
        pause = 5 if closed == "worker" else 60
        action = f"os.kill({process}, signal.SIGTERM); time.sleep({pause})"
        (here / "closing.py").write_text(CLOSING.format(folder=here, action=action))
        done = cli(*command, "--reader", f"{here}/closing.py:read", status=int(closed == "scheduler"))
    if closed == "worker":
        assert (done.stderr, line_count(here / "out.jsonl")) == ("", 30)
    else:
        assert (done.stderr.count("\n"), "--resume goes on" in done.stderr) == (1, True), done.stderr
