"""The preview page, in a real browser."""

import re
import signal
import socket
import threading
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import count
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
from helpers import CODES, code, ffmpeg, placed, require_program, started, wait_for, write_video
from playwright.sync_api import expect, sync_playwright

from vision_text import Detection, Field, Frame, Result
from vision_text.core.geometry import quad_of_xyxy
from vision_text.core.result import Row
from vision_text.sinks.history import MOST_LEFT
from vision_text.sinks.preview import PreviewPage

LONG_NAME = "rtsp://***@a-camera-with-a-long-name.example.org:554/Streaming/Channels/101?transportmode=unicast"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"], locale="en-GB") as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


def found(text, track=None, **more):
    return Detection("code", text, 1.0, quad_of_xyxy(200, 100, 400, 300), track, format=text and "QRCode", **more)


@pytest.fixture
def camera():
    """The real page and server, fed ten times a second with whatever the test puts in `view`. None stalls it."""
    camera = SimpleNamespace(name=LONG_NAME, trouble=None, view=[], shade=90)
    finished, numbers = threading.Event(), count()

    def show(view):
        image = np.full((360, 640, 3), camera.shade, np.uint8)
        frame = Frame(image, time.monotonic(), next(numbers), camera.name, captured=time.monotonic())
        camera.on_capture(frame)
        preview.write(Result(frame, view, age=0.01))

    def feed():
        while not finished.wait(0.1):
            if (view := camera.view) is not None:
                show(view)

    with PreviewPage([camera]) as preview:
        camera.url, camera.show = preview.url, show
        threading.Thread(target=feed, daemon=True).start()
        yield camera
        finished.set()


def expect_rows(page, *rows):
    expect(page.locator("li span")).to_have_text([text for text, _ in rows])
    expect(page.locator("li b")).to_have_text([state for _, state in rows])


def expect_shade(page, shade):
    page.wait_for_function(
        """(shade) => {
            const picture = document.querySelector("main img");
            if (!picture?.naturalWidth) return false;
            const canvas = new OffscreenCanvas(1, 1).getContext("2d");
            canvas.drawImage(picture, 0, 0);
            return Math.abs(canvas.getImageData(0, 0, 1, 1).data[0] - shade) < 5;
        }""",
        arg=shade,
    )


def test_the_command_shows_each_camera_and_says_why_it_stopped(page, here):
    payloads = "<img src=x onerror=\"document.title='owned'\"> & more", "second"
    for number, payload in enumerate(payloads):
        write_video("short.mp4", [placed(code(payload), (40, 40), (320 + 160 * number, 240))] * 10)
        ffmpeg("-itsscale", 6, "-stream_loop", 99, "-i", "short.mp4", "-c", "copy", f"{number}.mp4")
    with started("live", "--camera", "0.mp4", "--camera", "1.mp4", "--browser", *CODES) as run, ExitStack() as stack:
        stack.callback(run.kill)
        url = next(line for line in run.stderr if line.startswith("Preview: ")).split()[1]
        assert url.startswith("http://127.0.0.1:")
        for path in ("", "state", "picture0", "wrong/state", url.split("/")[3] + "/picture2"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                urllib.request.urlopen(url.rsplit("/", 2)[0] + "/" + path)
        page.goto(url)
        expect(page.locator("#status")).to_have_text("Live")
        page.wait_for_function("() => [...document.images].map((image) => image.naturalWidth).join() === '320,480'")
        expect(page.locator("li", has_text="second")).to_contain_text("camera 2")
        button = page.locator("li", has_text="onerror").locator(".copy")
        button.click()
        expect(button).to_have_text("Copied")
        assert (page.evaluate("navigator.clipboard.readText()"), page.title()) == (payloads[0], "vision-text")
        run.send_signal(signal.SIGINT)
        assert run.wait(20) == 0
        expect(page.locator("#status")).to_have_text("Stopped: the command was ended")
        expect(page.locator("li b")).to_have_text(["Seen"] * 2)


def test_what_is_in_view_comes_first_also_when_a_counter_returns(page, camera):
    before = datetime.now()
    page.goto(camera.url)
    for value in "12":
        camera.view = [found(value, 1)]
        expect(page.locator("li span").first).to_have_text(value)
    camera.view = [found("1", 1), found(None, 2), found("fragment", 3, partial=True)]
    expect(page.locator("li b")).to_have_text(["In view"] * 3 + ["Left"])
    expect(page.locator("li", has_text="fragment")).to_contain_text("partly hidden")
    expect(page.locator("li", has_text="Unread code").locator("button")).to_have_count(0)
    camera.view = [found("1", 1), found("now read", 2)]
    expect_rows(page, ("now read", "In view"), ("1", "In view"), ("2", "Left"))
    times = re.fullmatch(r"first seen ([\d:]+), last ([\d:]+)", page.locator("li .times").last.inner_text())
    assert f"{before:%T}" <= times[1] <= times[2] <= f"{datetime.now():%T}" or before.day != datetime.now().day


def test_a_camera_that_stalls_does_not_look_live(page, camera):
    camera.view = [found("a")]
    page.goto(camera.url)
    expect_rows(page, ("a", "In view"))
    camera.view = None
    expect(page.locator("#status")).to_have_text(re.compile(r"Stalled: no frames have come for \d+ s"))
    expect(page.locator("figure")).to_have_class("dead")
    expect_rows(page, ("a", "Seen"))
    camera.trouble = "lost; trying again"
    expect(page.locator("#status")).to_have_text("Stalled: lost; trying again")
    camera.view, camera.trouble = [found("a")], None
    expect(page.locator("#status")).to_have_text("Live")


@pytest.fixture
def network(camera):
    """A link between the browser and the server, which can reset its connections or swallow what is sent."""
    link = SimpleNamespace(fault=None)

    def carry(source, target):
        with suppress(OSError), source, target:
            while (data := source.recv(1 << 16)) and link.fault != "resets":
                if not link.fault:
                    target.sendall(data)
            source.shutdown(socket.SHUT_RDWR)
            target.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError):
            while True:
                ends = entrance.accept()[0], socket.create_connection(("127.0.0.1", urlsplit(camera.url).port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=carry, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as entrance:
        link.url = f"http://127.0.0.1:{entrance.getsockname()[1]}{urlsplit(camera.url).path}"
        threading.Thread(target=serve, daemon=True).start()
        yield link


@pytest.mark.parametrize("fault", ["resets", "swallows"])
def test_the_page_says_when_the_network_is_cut_and_recovers(fault, page, camera, network):
    camera.view = [found("before")]
    page.goto(network.url)
    expect_shade(page, 90)
    expect_rows(page, ("before", "In view"))
    network.fault = fault
    expect(page.locator("#status")).to_contain_text("No connection to vision-text since")
    expect(page.locator("figure")).to_have_class("dead")
    expect_rows(page, ("before", "Seen"))
    camera.view, camera.shade, network.fault = [found("after")], 200, None
    expect_rows(page, ("after", "In view"), ("before", "Left"))
    expect_shade(page, 200)
    expect(page.locator("#status")).to_have_text("Live")


def test_seven_tabs_work(page, camera):
    tabs = [page, *(page.context.new_page() for _ in range(6))]
    for tab in tabs:
        tab.goto(camera.url)
    camera.view, camera.shade = [found("to all")], 200
    for tab in tabs:
        expect_rows(tab, ("to all", "In view"))
        expect_shade(tab, 200)


def test_every_phone_width_shows_the_picture_and_the_list(page, camera):
    camera.view = [found("https://example.org/" + "x" * 2000), found("short")]
    page.goto(camera.url)
    expect(page.locator("li")).to_have_count(2)
    for width in range(320, 481, 4):
        page.set_viewport_size({"width": width, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        parts = page.locator("figure svg, #status, #all, li, li button")
        for box in parts.evaluate_all("(parts) => parts.map((part) => part.getBoundingClientRect().toJSON())"):
            assert 0 <= box["left"] < box["right"] <= width
            assert 0 <= box["top"] < box["bottom"] <= 640
    folded = page.locator("li").first.bounding_box()["height"]
    page.get_by_text("More").click()
    assert page.locator("li").first.bounding_box()["height"] > 4 * folded


def test_rows_hold_still_under_the_pointer(page, camera):
    camera.view = [found("first")]
    page.goto(camera.url)
    row = page.locator("li", has=page.get_by_text("first", exact=True))
    row.locator(".copy").hover()
    place = row.bounding_box()
    camera.view = [found("second")]
    expect_rows(page, ("first", "Left"), ("second", "In view"))
    assert row.bounding_box() == place
    page.mouse.move(5, 5)
    expect_rows(page, ("second", "In view"), ("first", "Left"))


@pytest.mark.parametrize("is_allowed", [True, False])
def test_copied_is_said_only_when_it_is_true(is_allowed, page, camera):
    """As on a page that is served to another machine, which has no `navigator.clipboard`."""
    camera.view = [found(f"payload {is_allowed}")]
    page.goto(camera.url)
    page.evaluate("window.board = navigator.clipboard; Object.defineProperty(navigator, 'clipboard', {}); 0")
    if not is_allowed:
        page.evaluate("() => { document.execCommand = () => false; }")
    page.locator("li .copy").click()
    expect(page.locator("li .copy")).to_have_text("Copied" if is_allowed else "Not copied")
    assert (page.evaluate("board.readText()") == f"payload {is_allowed}") == is_allowed


def test_dropping_old_rows_is_said_and_leaves_the_times_of_the_others(page, camera):
    camera.view = crowd = [found(f"stays {number}") for number in range(MOST_LEFT + 20)]
    page.goto(camera.url)
    expect(page.locator("li")).to_have_count(len(crowd))
    times = page.locator("li .times").all_inner_texts()
    time.sleep(1.1)
    camera.show([*crowd, *(found(f"passes {number}") for number in range(MOST_LEFT + 5))])
    expect(page.locator("#forgotten")).to_have_text("5 older readings were dropped from this list.")
    expect(page.locator("li")).to_have_count(len(crowd) + MOST_LEFT)
    assert page.locator("li.in-view .times").all_inner_texts() == times


@pytest.mark.parametrize("viewport", [(1280, 900), (900, 300), (360, 640)])
def test_dragging_gives_a_rectangle_in_the_frames_pixels(viewport, page, camera):
    page.set_viewport_size({"width": viewport[0], "height": viewport[1]})
    page.goto(camera.url)
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator("main img")).to_be_visible()
    expect(page.locator("main svg")).to_have_attribute("viewBox", "0 0 640 360")
    box = page.locator("main img").bounding_box()
    zoom = min(box["width"] / 640, box["height"] / 360)

    def move(x, y):
        page.mouse.move(box["x"] + box["width"] / 2 + (x - 320) * zoom, box["y"] + box["height"] / 2 + (y - 180) * zoom)

    move(500, 300)
    page.mouse.down()
    move(100, -20)
    page.mouse.up()
    page.locator("#copy-place").click()
    expect(page.locator("#copy-place")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert np.allclose([*map(int, copied.split(","))], (100, 0, 400, 300), atol=1 / zoom)


def test_the_fields_are_shown_as_text_and_a_dead_page_has_none_in_view(page):
    camera, fields = (
        SimpleNamespace(name="0", trouble=None),
        {"<b>n": Field("number", (10, 20, 30, 40)), "id": Field(".+")},
    )
    row, numbers = Row({"<b>n": 12345678901234567890, "id": "<img src=x>" * 30}, {}), count()

    def feed(rows, rows_in_view, until):
        """Frames keep coming, or a slow machine would make the camera look stalled."""

        def is_shown():
            frame = Frame(np.zeros((360, 640, 3), np.uint8), 0, next(numbers), "0", captured=time.monotonic())
            camera.on_capture(frame)
            preview.write(Result(frame, [], age=0.01, rows=rows, rows_in_view=rows_in_view))
            return (page.locator("#fields td").all_text_contents() or [""])[0].startswith(until)

        wait_for(is_shown)

    with PreviewPage([camera], fields=fields) as preview:
        page.set_viewport_size({"width": 320, "height": 640})
        page.goto(preview.url)
        feed([], [], until="None yet")
        expect(page.locator("#fields th")).to_have_text(["", *fields])
        expect(page.locator("g rect")).to_have_attribute("height", "40")
        feed([row], [row], until="In view")
        assert page.locator("#fields td").all_text_contents()[1:] == [str(value) for value in row.values()]
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        expect(page.locator("#fields td").first).to_contain_text("Last, ")
