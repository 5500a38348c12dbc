import contextlib
import json
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request

import cv2
import pytest
from helpers import (
    COMMAND,
    SCENE_TEXTS,
    cli,
    code,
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
from vision_text.sinks.preview import has_window
from vision_text.sources.live import without_secrets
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


def test_a_server_that_never_answers_times_out(capfd):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match="no video came") as error:
        next(Pipeline(only="code").run(f"rtsp://admin:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/a"))
    assert PASSWORD not in str(error.value) + capfd.readouterr().err


@contextlib.contextmanager
def camera_server(ports, clip, folder):
    """A real RTSP and HLS server on loopback that asks for a password, with the clip looping on it."""
    user = {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
    config = {"rtspAddress": f"127.0.0.1:{ports['rtsp']}", "hlsAddress": f"127.0.0.1:{ports['http']}"}
    config |= {"rtspTransports": ["tcp"], "hlsVariant": "mpegts", "hlsAlwaysRemux": True, "authInternalUsers": [user]}
    config |= {"rtmp": False, "webrtc": False, "srt": False, "paths": {"camera": {}}}
    (folder / "server.yml").write_text(json.dumps(config))
    with running(require_program("mediamtx"), folder / "server.yml"):
        wait_for(lambda: listens(ports["rtsp"]))
        target = f"rtsp://admin:{PASSWORD}@127.0.0.1:{ports['rtsp']}/camera"
        with running(
            get_ffmpeg_exe(),
            *["-re", "-stream_loop", "-1", "-i"],
            clip,
            *["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp"],
            target,
        ):
            time.sleep(2)
            yield


@pytest.mark.parametrize(("scheme", "path"), [("rtsp", "camera"), ("http", "camera/index.m3u8")])
def test_a_stream_reconnects_and_its_password_stays_secret(scheme, path, here):
    ports, out = {"rtsp": free_port(), "http": free_port()}, here / "out.jsonl"
    clips = [
        write_video(f"{name}.mp4", [placed(code(name))] * 30, "-g", 10, "-bf", 0, "-pix_fmt", "yuv420p")
        for name in ("before", "after")
    ]
    url = f"{scheme}://admin:{PASSWORD}@127.0.0.1:{ports[scheme]}/{path}"
    with contextlib.ExitStack() as stack:
        with camera_server(ports, clips[0], here):
            run = stack.enter_context(started("live", "--camera", url, "--no-preview", "--jsonl", out, "-o", "out.mp4"))
            stack.callback(run.kill)
            wait_for(lambda: line_count(out) > 3 or run.poll() is not None)
        time.sleep(1)
        with camera_server(ports, clips[1], here):
            wait_for(lambda: "after" in out.read_text() or run.poll() is not None)
        run.send_signal(signal.SIGTERM)
        listed, log = run.communicate(timeout=20)
    assert run.returncode == 0, log
    assert [line.split()[-1] for line in listed.splitlines()] == ["before", "after"]
    assert "960x720" in log
    assert PASSWORD not in listed + log + out.read_text()
    assert len(list(VideoFile(here / "out.mp4"))) == line_count(out) - 1


def test_the_preview_page(here):
    from playwright.sync_api import expect, sync_playwright

    chromium, payload = require_program("chromium"), "<img src=x onerror=\"document.title='owned'\"> & more"
    write_video(
        "in.mp4", [placed(code(payload))] * 2, "-vf", "loop=-1:1,setpts=N*8", "-frames:v", 400, "-preset", "ultrafast"
    )
    with started("live", "--camera", "in.mp4", "--browser") as run, contextlib.ExitStack() as stack:
        stack.callback(run.kill)
        url = next(line for line in run.stderr if line.startswith("Preview: ")).split()[1]
        assert url.startswith("http://127.0.0.1:")
        for path in ("", "state", "stream", "wrong/state"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                urllib.request.urlopen(url.rsplit("/", 2)[0] + "/" + path)
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=chromium)
        page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        page.goto(url, wait_until="domcontentloaded")
        expect(page.locator("li span")).to_have_text(payload, timeout=30_000)
        expect(page.locator("#status")).to_contain_text("fps")
        page.wait_for_function("document.querySelector('main img').naturalWidth === 960")
        page.locator("li button").click()
        expect(page.locator("li button")).to_have_text("Copied")
        assert (page.evaluate("navigator.clipboard.readText()"), page.title()) == (payload, "vision-text")
        run.send_signal(signal.SIGINT)
        assert run.wait(20) == 0
        expect(page.locator("#status")).to_have_text("Stopped")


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
