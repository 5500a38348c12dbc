import base64
import contextlib
import csv
import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import cv2
import pytest
import zxingcpp
from helpers import (
    CODES,
    COMMAND,
    SCENE_TEXTS,
    cli,
    code,
    descendants,
    ffmpeg,
    line_count,
    placed,
    records,
    require,
    require_program,
    started,
    wait_for,
    write_video,
)
from imageio_ffmpeg import get_ffmpeg_exe

from vision_text import InputError, LiveSource, Pipeline
from vision_text.sinks.window import has_window
from vision_text.sources.addresses import without_secrets
from vision_text.sources.video import VideoFile

PASSWORD = "hunter2"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_file_plays_at_its_own_pace_and_its_tracks_are_closed(clip):
    done = cli("live", "--camera", clip, "--no-preview", "--jsonl", "-")
    *frames, closing = records(done)
    assert {found["text"] for found in frames[0]["detections"]} == SCENE_TEXTS
    assert all(record["age"] > 0 for record in frames)
    assert len(frames) + frames[-1]["dropped"] == 45
    assert [event["type"] for event in closing["events"]] == ["left"] * 4
    assert f"{len(frames)} frames read and {frames[-1]['dropped']} dropped" in done.stderr


def test_the_newest_frame_wins(clip):
    source, captured = LiveSource(clip), []
    source.on_capture = lambda frame: captured.append(frame.index)
    frames = iter(source)
    next(frames)
    wait_for(lambda: len(captured) == 45)
    (frame,) = frames
    assert (frame.index, frame.dropped) == (44, 43)


def test_a_missing_camera_is_named():
    (line,) = cli("live", "--camera", 97, "--no-preview", "--size", "640x480", "--mjpg", status=1).stderr.splitlines()
    assert line.startswith("vision-text: camera 97: it is missing")


@pytest.mark.parametrize(
    "url", ["rtsp://admin:{}@127.0.0.1/a", "rtsp://admin:a@/{}@127.0.0.1/a", "http://127.0.0.1/v?user=a&pwd={}&x=1"]
)
def test_secrets_are_taken_out_of_urls(url):
    assert PASSWORD not in without_secrets(url.format(PASSWORD))
    assert "127.0.0.1/" in without_secrets(url.format(PASSWORD))


@pytest.mark.parametrize("start", ["rtsp:/", "rtsp//", " rtsp://"])
def test_a_mistyped_url_keeps_its_secret(start):
    assert PASSWORD not in LiveSource(f"{start}admin:{PASSWORD}@127.0.0.1/a").name


def test_a_server_that_never_answers_times_out(capfd):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match="no video came") as error:
        next(Pipeline(only="code").run(f"rtsp://admin:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/a"))
    assert PASSWORD not in str(error.value) + capfd.readouterr().err


@contextlib.contextmanager
def server(ports, folder, password=PASSWORD):
    """A real RTSP and HLS server on loopback, which asks viewers for a password."""
    digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
    viewer = {"user": "admin", "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]}
    users = [viewer, {"user": "any", "permissions": [{"action": "publish"}]}]
    config = {"rtspAddress": f"127.0.0.1:{ports['rtsp']}", "hlsAddress": f"127.0.0.1:{ports['http']}"}
    config |= {"rtspTransports": ["tcp"], "hlsVariant": "mpegts", "hlsAlwaysRemux": True, "authInternalUsers": users}
    config |= {"rtmp": False, "webrtc": False, "srt": False, "paths": {"camera": {}}}
    (folder / "server.yml").write_text(json.dumps(config))
    with running(require_program("mediamtx"), folder / "server.yml"):
        wait_for(lambda: listens(ports["rtsp"]))
        yield "-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{ports['rtsp']}/camera"


@contextlib.contextmanager
def camera_server(ports, clip, folder, password=PASSWORD):
    """With the clip looping on it."""
    source = get_ffmpeg_exe(), "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy"
    with server(ports, folder, password) as target, running(*source, *target):
        time.sleep(2)
        yield


def code_clip(payload, name=None, frames=30):
    pictures = [placed(code(payload), (40, 40), (320, 240))] * frames
    return write_video(name or f"{payload}.mp4", pictures, "-g", 10, "-bf", 0, "-pix_fmt", "yuv420p")


@pytest.mark.parametrize(("scheme", "path"), [("rtsp", "camera"), ("http", "camera/index.m3u8")])
def test_a_stream_reconnects_and_its_password_stays_secret(scheme, path, here):
    ports, out = {"rtsp": free_port(), "http": free_port()}, here / "out.jsonl"
    clips = [code_clip("before"), code_clip("after")]
    url = f"{scheme}://admin:{PASSWORD}@127.0.0.1:{ports[scheme]}/{path}"
    with contextlib.ExitStack() as stack:
        with camera_server(ports, clips[0], here):
            run = stack.enter_context(started("live", "--camera", url, "--no-preview", "--jsonl", out, "-o", "out.mp4"))
            stack.callback(run.kill)
            wait_for(lambda: line_count(out) > 3 or run.poll() is not None)
        wait_for(lambda: '"left"' in out.read_text())  # at once, and not only when the camera is back
        with camera_server(ports, clips[1], here):
            wait_for(lambda: "after" in out.read_text() or run.poll() is not None)
        run.send_signal(signal.SIGTERM)
        listed, log = run.communicate(timeout=20)
    assert run.returncode == 0, log
    assert [line.split()[-1] for line in listed.splitlines()] == ["before", "after"]
    told = [(event["type"], record) for record in records(out) for event in record["events"]]
    assert [kind for kind, _ in told] == ["appeared", "left"] * 2
    lost, back = told[1][1], told[2][1]
    assert lost["events"][0]["since"] < min(lost["time"] + 0.2, back["time"])  # at the loss, not at the reconnection
    assert "320x240" in log
    assert PASSWORD not in listed + log + out.read_text()
    assert len(list(VideoFile(here / "out.mp4"))) == sum("age" in record for record in records(out))


def test_a_stream_is_not_late_by_the_senders_clock(here):
    """Each frame is a code of the time at which it was sent. They are so far apart that one frame's lag shows."""
    ports, interval, delays = {"rtsp": free_port(), "http": free_port()}, 0.4, []
    raw = f"-v error -probesize 32 -f rawvideo -pix_fmt bgr24 -s 320x240 -r {1 / interval} -i -"
    h264 = "-pix_fmt yuv420p -c:v libx264 -preset ultrafast -tune zerolatency -threads 1 -g 1"
    source = LiveSource(f"rtsp://admin:{PASSWORD}@127.0.0.1:{ports['rtsp']}/camera")

    def send(pipe):
        while not finished.wait(interval):
            pipe.write(placed(code(f"{time.time():.3f}"), (40, 40), (320, 240)).tobytes())
            pipe.flush()

    with server(ports, here) as target:
        command = [get_ffmpeg_exe(), *raw.split(), *h264.split(), *target]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as sender:
            finished, sending = threading.Event(), threading.Thread(target=send, args=(sender.stdin,))
            sending.start()
            try:
                time.sleep(3)
                for frame in source:
                    delays.append(time.time() - float(zxingcpp.read_barcode(frame.image).text))
                    if frame.time > 8 * interval:  # well past the frames that queued while the stream was probed
                        break
            finally:
                finished.set()
                sending.join()
    # H.264 over RTSP comes one frame late. A second thread in the decoder would make that two.
    assert median(delays[-5:]) < 1.5 * interval, delays


@pytest.mark.parametrize(("speed", "load", "is_slow"), [(1, 0.99, False), (0.6, 0.99, True), (0.4, 0.1, False)])
def test_only_a_decoder_that_cannot_keep_up_gets_more_threads(speed, load, is_slow):
    from vision_text.sources.relay import Pace

    pace = Pace(threads=1)
    assert any(pace.is_too_slow(speed * step / 25, step / 25, load * step / 25) for step in range(500)) == is_slow


@pytest.mark.parametrize("password", ["Pass#word1", "a@!?c/d e%", "100%\u00e9"])
def test_passwords_work_as_typed_and_stay_out_of_the_list_of_processes(password, here):
    ports, out = {"rtsp": free_port(), "http": free_port()}, here / "out.jsonl"
    environment = os.environ | {"VISION_TEXT_CAMERA": f"rtsp://admin:{password}@127.0.0.1:{ports['rtsp']}/camera"}
    command = "live", "--no-preview", *CODES, "--jsonl", out
    with camera_server(ports, code_clip("open"), here, password), started(*command, env=environment) as run:
        wait_for(lambda: line_count(out) or run.poll() is not None)
        assert run.poll() is None, run.stderr.read()
        processes = "".join(Path(f"/proc/{each}/cmdline").read_text() for each in [run.pid, *descendants(run.pid)])
        run.terminate()
        listed, log = run.communicate(timeout=30)
    assert listed.split()[-1] == "open"
    assert "admin" not in processes + log + out.read_text()


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("rtsp://admin:p@ss@10.0.0.1:554/a", "rtsp://admin:p%40ss@10.0.0.1:554/a"),
        ("rtsp://admin:12#4@[::1]:554/a?b=c", "rtsp://admin:12%234@[::1]:554/a?b=c"),
        ("rtsp://admin:/x?@cam", "rtsp://admin:%2Fx%3F@cam"),
        ("rtsp://admin:a%23b@cam/a", None),
        ("http://cam:8080/video?user=me@example.org", None),
        ("http://me:pw@cam/video?user=me@example.org", None),
        ("udp://@239.0.0.1:1234", None),
    ],
)
def test_credentials_are_escaped_and_valid_urls_stay_as_they_are(typed, sent):
    from vision_text.sources.addresses import escaped

    assert escaped(typed) == (sent or typed)


def test_a_password_that_could_be_misread_gets_advice():
    url = f"rtsp://admin:{PASSWORD}%41@127.0.0.1:{free_port()}/a"
    assert "% as %25" in cli("live", "--camera", url, "--no-preview", *CODES, status=1).stderr


def test_ffmpeg_cannot_print_a_password_in_a_program_of_the_users():
    class Playlist(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path.endswith("m3u8") else 404)
            self.end_headers()
            self.wfile.write(b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ngone.ts\n#EXT-X-ENDLIST\n")

    program = "import sys, vision_text; list(vision_text.LiveSource(sys.stdin.read()))"
    with ThreadingHTTPServer(("127.0.0.1", 0), Playlist) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        url = f"http://admin:{PASSWORD}@127.0.0.1:{site.server_port}/index.m3u8"
        done = subprocess.run([sys.executable, "-c", program], input=url, capture_output=True, text=True)
        site.shutdown()
    assert "no video came" in done.stderr
    assert PASSWORD not in done.stdout + done.stderr


def test_a_device_is_first_opened_on_the_callers_thread(clip, monkeypatch):
    """Where macOS can ask for permission. A file stands in for the camera."""
    openers, opened = [], cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: openers.append(threading.current_thread()) or opened(str(clip)))
    assert next(Pipeline(only="code").run(0)).frame.source == "camera 0"
    assert openers[0] is threading.current_thread()


def test_each_of_several_cameras_has_its_own_tracks_and_recording(here):
    cameras = "--camera", code_clip("left"), "--camera", code_clip("right", frames=45)
    done = cli("live", *cameras, "--no-preview", *CODES, "--jsonl", "out.jsonl", "--csv", "out.csv", "-o", "out.mp4")
    assert sorted((line.split()[0], line.split()[-1]) for line in done.stdout.splitlines()) == [
        ("left.mp4:", "left"),
        ("right.mp4:", "right"),
    ]
    rows = csv.DictReader((here / "out.csv").read_text("utf-8-sig").splitlines())
    assert sorted((row["source"], row["track"], row["text"]) for row in rows) == [
        ("left.mp4", "1", "left"),
        ("right.mp4", "1", "right"),
    ]
    for number, name in enumerate(("left", "right"), 1):
        own = [record for record in records(here / "out.jsonl") if record["source"] == f"{name}.mp4"]
        assert [event["type"] for record in own for event in record["events"]] == ["appeared", "left"]
        assert len(list(VideoFile(here / f"out-camera{number}.mp4"))) == sum("age" in record for record in own)


def test_several_cameras_share_one_engine(here):
    Path("counted.py").write_text(
        "class Reader:\n"
        "    kind = 'code'\n"
        "    def __init__(self):\n"
        "        print('loaded')\n"
        "    def __call__(self, crop):\n"
        "        return None\n"
    )
    cameras = "--camera", code_clip("a", frames=3), "--camera", code_clip("b", frames=3)
    assert cli("live", *cameras, "--no-preview", *CODES, "--reader", "counted.py:Reader").stdout.count("loaded") == 1


def test_a_camera_that_stalls_or_is_missing_holds_up_no_other(here):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        stalled = f"rtsp://admin:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/a"
        cameras = "--camera", stalled, "--camera", "gone.mp4", "--camera", code_clip("works")
        with started("live", *cameras, "--no-preview", *CODES, stderr=subprocess.STDOUT) as run:
            lines = run.communicate(timeout=100)[0].splitlines()
    news = [next(at for at, line in enumerate(lines) if words in line) for words in ("] works", "no video came")]
    assert news == sorted(news)
    assert "vision-text: gone.mp4: No such file or directory" in lines
    assert run.returncode == 1


def test_one_of_several_cameras_may_come_up_late(here):
    ports, out = {"rtsp": free_port(), "http": free_port()}, here / "out.jsonl"
    ffmpeg("-stream_loop", 200, "-i", code_clip("early"), "-c", "copy", "long.mp4")
    cameras = "--camera", "long.mp4", "--camera", f"rtsp://admin:{PASSWORD}@127.0.0.1:{ports['rtsp']}/camera"
    with started("live", *cameras, "--no-preview", *CODES, "--jsonl", out) as run:
        try:
            assert "no video came" in next(line for line in run.stderr if "trying again" in line)
            with camera_server(ports, code_clip("late"), here):
                wait_for(lambda: '"late"' in out.read_text())
        finally:
            run.terminate()
    assert run.returncode == 0


def test_annotated_video_plays_in_a_browser(clip, here):
    from playwright.sync_api import sync_playwright

    chromium = require_program("chromium")
    cli("video", clip, "-o", "out.mp4", "--only", "code")
    (here / "page.html").write_text("<video src=out.mp4 autoplay muted></video>")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto((here / "page.html").as_uri())
        page.wait_for_function("document.querySelector('video').ended")
        assert page.evaluate("document.querySelector('video').duration") == pytest.approx(1.5, abs=0.05)


@pytest.mark.window
def test_the_preview_window(clip, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    require(has_window(), f"an OpenCV with windows, which {cv2.__version__} here is not")
    done = subprocess.run(
        [require_program("xvfb-run"), "-a", *COMMAND, "live", "--camera", clip], capture_output=True, text=True
    )
    assert (done.returncode, "Preview:" in done.stderr) == (0, False), done.stderr
    assert "Boarding in 8 min" in done.stdout
