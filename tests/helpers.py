"""Generated inputs, and ways to run the product."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
import zxingcpp
from imageio_ffmpeg import get_ffmpeg_exe
from PIL import Image, ImageDraw, ImageFont

from vision_text import ReaderUnavailable, UsageError
from vision_text.reading.registry import load_reader
from vision_text.sample import URL

ROOT = Path(__file__).parents[1]
SCENE_TEXTS = {"GATE 12", "Boarding in 9 min", "Keep your ticket ready", URL}
CODES = "--only", "code", "--formats", "qr"  # for tests that are not about reading
COMMAND = [sys.executable, "-m", "vision_text"]


def require(present, what):
    """Skips on a machine that lacks something. In CI that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require_program(name):
    require(shutil.which(name), f"the program {name}")
    return shutil.which(name)


def require_reader(name, **settings):
    try:
        load_reader(name, {}, settings)
    except (ReaderUnavailable, UsageError) as error:
        require(False, error)


def system_font(name, size):
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        require(False, f"the font {name}")


def sign(text, size=48, canvas=(640, 360), ink="black", ground="white", font=None, at=None, spacing=1 / 3):
    picture = Image.new("RGB", canvas, ground)
    place = at or (canvas[0] / 2, canvas[1] / 2)
    font = font or ImageFont.load_default(size)
    ImageDraw.Draw(picture).text(place, text, ink, font, "mm", spacing=font.size * spacing, align="center")
    return cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2BGR)


def code(payload, name="QRCode", module=4, quiet=4, **options):
    """A grey picture of a code."""
    symbol = zxingcpp.create_barcode(payload, getattr(zxingcpp.BarcodeFormat, name), **options)
    modules = np.pad(
        np.array(zxingcpp.write_barcode_to_image(symbol, add_quiet_zones=False)), quiet, constant_values=255
    )
    return cv2.resize(modules, None, fx=module, fy=module, interpolation=cv2.INTER_NEAREST)


def placed(grey, at=(200, 80), canvas=(960, 720)):
    image = np.full((canvas[1], canvas[0], 3), 170, np.uint8)
    image[at[1] : at[1] + grey.shape[0], at[0] : at[0] + grey.shape[1]] = grey[..., None]
    return image


def rotated(image, degrees, scale=1):
    height, width = image.shape[:2]
    view = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    return cv2.warpAffine(image, view, (width, height), borderMode=cv2.BORDER_REPLICATE)


def texts(result):
    return [found.text for found in result.detections]


def ffmpeg(*arguments, data=None):
    command = [get_ffmpeg_exe(), "-v", "error", "-y", *map(str, arguments)]
    subprocess.run(command, input=data, check=True)


def write_video(path, frames, *options):
    frames = list(frames)
    raw = f"-f rawvideo -pix_fmt bgr24 -r 30 -s {frames[0].shape[1]}x{frames[0].shape[0]} -i -".split()
    options = options or ("-preset", "ultrafast", "-crf", 20, "-pix_fmt", "yuv420p", "-movflags", "+faststart")
    ffmpeg(*raw, *options, path, data=b"".join(frame.tobytes() for frame in frames))
    return path


def described(path):
    """What FFmpeg says of a file."""
    return subprocess.run([get_ffmpeg_exe(), "-i", path], capture_output=True, text=True).stderr


def cli(*arguments, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options)
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def started(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | options)


def records(source):
    text = source.read_text() if isinstance(source, Path) else source.stdout
    return [json.loads(line) for line in text.splitlines()]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def line_count(path):
    # Asking first whether it exists would race with the command, which tries the path out and removes it again.
    with suppress(FileNotFoundError):
        return path.read_bytes().count(b"\n")
    return 0


def descendants(process):
    """Their numbers, on Linux."""
    lists = Path(f"/proc/{process}/task").glob("*/children")
    children = [int(child) for listed in lists for child in listed.read_text().split()]
    return [*children, *(later for child in children for later in descendants(child))]
