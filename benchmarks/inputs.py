"""Generated inputs for the benchmarks."""

import json
import string
import subprocess
from pathlib import Path

import cv2
import numpy as np
import zxingcpp
from PIL import Image, ImageDraw, ImageFont

from vision_text.core.ffmpeg import start_ffmpeg
from vision_text.core.geometry import quad_of_xyxy

WORDS = "north south gate exit parcel ticket station harbour market bridge floor office open closed garden".split()


def scene(size: tuple[int, int], lines: int, seed: int = 0) -> tuple[np.ndarray, list[dict]]:
    """A mottled wall with lines of text and, beside them, a QR code. Also gives the labels."""
    rng, (width, height) = np.random.default_rng(seed), size
    wall = cv2.resize(rng.integers(170, 250, (9, 16, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    canvas, labels = Image.fromarray(wall), []
    draw, pitch = ImageDraw.Draw(canvas), height / (max(lines, 6) + 2)
    font = ImageFont.load_default(0.62 * pitch)
    for line in range(lines):
        text, place = " ".join(rng.choice(WORDS, 2 + lines // 5)).title(), (0.04 * width, pitch * (line + 1))
        draw.text(place, text, "#202030", font)
        labels.append({"kind": "text", "text": text, "quad": quad_of_xyxy(*draw.textbbox(place, text, font)).tolist()})
    if lines:
        payload, module = "".join(rng.choice(list(string.ascii_lowercase), 24)), max(2, height // 160)
        code = np.array(zxingcpp.create_barcode(payload, zxingcpp.BarcodeFormat.QRCode).to_image(module))
        left, top = width - len(code) - 10, height // 2
        canvas.paste(Image.fromarray(code), (left, top))
        quad = quad_of_xyxy(left, top, left + len(code), top + len(code))
        labels.append({"kind": "code", "text": payload, "quad": quad.tolist()})
    return cv2.GaussianBlur(np.asarray(canvas), (3, 3), 0.7), labels


def labelled_folder(folder: Path, count: int, size: tuple[int, int] = (1280, 720), lines: int = 4) -> Path:
    folder.mkdir()
    with (folder / "truth.jsonl").open("w") as truth:
        for seed in range(count):
            image, labels = scene(size, lines, seed)
            cv2.imwrite(str(folder / f"{seed}.jpg"), image)
            print(json.dumps({"source": f"{seed}.jpg", "detections": labels}), file=truth)
    return folder


def handheld(size: tuple[int, int], count: int):
    """Frames of a shaking camera, with a new scene every two seconds."""
    for index in range(count):
        if index % 60 == 0:
            image = scene(size, 4, index)[0]
        view = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 2 * np.sin(index / 20), 0.93)
        view[:, 2] += size[0] / 150 * np.sin(index * np.array([0.3, 0.2]))
        yield cv2.warpAffine(image, view, size, borderMode=cv2.BORDER_REPLICATE)


def video(path: Path, frames, size: tuple[int, int]) -> Path:
    raw = f"-v error -f rawvideo -pix_fmt bgr24 -r 30 -s {size[0]}x{size[1]} -i - -preset veryfast -pix_fmt yuv420p"
    with start_ffmpeg(*raw.split(), path, stdin=subprocess.PIPE) as encoder:
        encoder.stdin.writelines(frame.data for frame in frames)
    return path


def bag(path: Path, frames) -> Path:
    from rosbags.rosbag1 import Writer
    from rosbags.typesys import Stores, get_typestore

    store, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/CompressedImage"
    with Writer(path) as writer:
        connection = writer.add_connection("/camera", kind, typestore=store)
        for index, frame in enumerate(frames, 30):
            stamp = store.types["builtin_interfaces/msg/Time"](index // 30, index % 30 * 10**9 // 30)
            header = store.types["std_msgs/msg/Header"](index, stamp, "camera")
            message = store.types[kind](header, "jpeg", cv2.imencode(".jpg", frame)[1].ravel())
            writer.write(connection, index * 10**9 // 30, store.serialize_ros1(message, kind))
    return path
