"""ROS image messages and bags, without ROS or `cv_bridge`."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vision_text.core.errors import NO_MEMORY, InputError, is_out_of_memory
from vision_text.core.frame import Frame, as_bgr
from vision_text.sources.images import decoded_frames

SUFFIXES = {".bag", ".mcap", ".db3"}
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# The channels of each encoding, without its depth, and the conversion to BGR. OpenCV names a Bayer pattern by its
# second row, and ROS by its first.
ENCODINGS = {
    "mono": (1, None),
    "bgr": (3, None),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
}
# A plane of brightness, then one of colour pairs: by how much that one is shrunk, and where U and V are in a pair.
SEMI_PLANAR = {"nv12": (2, [0, 1]), "nv21": (2, [1, 0]), "nv24": (1, [0, 1])}
BGR_OF_YUV = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])  # BT.601, of limited range
YUV_OF_BLACK = 16, 128, 128
ALIASES = {"yuv422": "uyvy", "yuv422_yuy2": "yuyv"} | {
    f"{bits}uc{channels}": f"{name}{bits}"
    for bits in (8, 16)
    for channels, name in ((1, "mono"), (3, "bgr"), (4, "bgra"))
}


def frame_from_message(message: Any) -> Frame:
    """A `sensor_msgs/Image` or `CompressedImage` of ROS 1 or 2, as a frame whose time is its stamp."""
    stamp = message.header.stamp
    time = stamp.sec + stamp.nanosec / 1e9 if hasattr(stamp, "sec") else stamp.secs + stamp.nsecs / 1e9
    if hasattr(message, "encoding"):
        return Frame(_raw_image(message), time)
    return Frame(next(decoded_frames(io.BytesIO(bytes(message.data)), f"a {message.format} message")).image, time)


def _raw_image(message: Any) -> np.ndarray:
    encoding = ALIASES.get(message.encoding.lower(), message.encoding.lower())
    if encoding in SEMI_PLANAR:
        return _semi_planar_image(message, *SEMI_PLANAR[encoding])
    name = re.sub(r"(8|16)$", "", encoding)
    if name not in ENCODINGS:
        raise InputError(f"the image encoding {message.encoding!r} is not supported")
    channels, conversion = ENCODINGS[name]
    dtype = np.dtype((">u2" if message.is_bigendian else "<u2") if encoding.endswith("16") else "u1")
    strides = message.step, channels * dtype.itemsize, dtype.itemsize
    if not (0 < message.width * strides[1] <= message.step and 0 < message.step * message.height <= len(message.data)):
        raise _misfit(message)
    pixels = np.ndarray((message.height, message.width, channels), dtype, message.data, strides=strides)
    pixels = np.ascontiguousarray(pixels, dtype.newbyteorder("="))
    return as_bgr(pixels if conversion is None else cv2.cvtColor(pixels, conversion), copy=True)


def _semi_planar_image(message: Any, shrink: int, order: list[int]) -> np.ndarray:
    width, height = message.width, message.height
    rows, columns = -(-height // shrink), -(-width // shrink)
    # Some drivers count the colour into `step`, so that it is the whole size divided by the height.
    step = min(message.step, len(message.data) // max(1, height + rows * 2 // shrink))
    if not (height and 0 < shrink * columns <= step):
        raise _misfit(message)
    luma = np.ndarray((height, width), np.uint8, message.data, strides=(step, 1))
    pairs = np.ndarray((rows, columns, 2), np.uint8, message.data, step * height, (2 * step // shrink, 2, 1))
    pairs = cv2.resize(pairs, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_NEAREST)[:height, :width]
    yuv = cv2.merge([luma, *(pairs[..., channel] for channel in order)])
    return cv2.transform(yuv, np.column_stack([BGR_OF_YUV, -BGR_OF_YUV @ YUV_OF_BLACK]))


def _misfit(message: Any) -> InputError:
    return InputError(f"an image message's data does not fit {message.width}x{message.height} {message.encoding}")


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or (path / "metadata.yaml").is_file()


class Bag:
    """One image topic of a ROS 1 or ROS 2 bag. Times are stamps; `start` and `end` count from the first."""

    def __init__(self, path: Path, start: float = 0.0, end: float | None = None, topic: str | None = None) -> None:
        self.path, self.start, self.end, self.topic = path, start, end, topic
        self.duration: float | None = None

    def __iter__(self) -> Iterator[Frame]:
        try:
            from rosbags.highlevel import AnyReader
            from rosbags.typesys import Stores, get_typestore
        except ImportError:
            raise InputError(f"{self.path}: bags need the ros extra: pip install rosbags") from None
        try:
            with AnyReader([self.path], default_typestore=get_typestore(Stores.LATEST)) as bag:
                self.duration, first = bag.duration / 1e9, None
                for index, (connection, received, data) in enumerate(bag.messages(self._chosen(bag.connections))):
                    frame = frame_from_message(bag.deserialize(data, connection.msgtype))
                    time = frame.time or received / 1e9  # some drivers leave the stamp at zero
                    first = time if first is None else first
                    if self.end is not None and time - first >= self.end:
                        return
                    if time - first >= self.start:
                        yield Frame(frame.image, time, index, str(self.path))
        except Exception as error:  # each storage format has errors of its own
            raise InputError(f"{self.path}: {NO_MEMORY if is_out_of_memory(error) else error}") from None

    def _chosen(self, connections: list[Any]) -> list[Any]:
        images = [connection for connection in connections if connection.msgtype in IMAGE_TYPES]
        chosen = [connection for connection in images if self.topic in (None, connection.topic)]
        if len({connection.topic for connection in chosen}) != 1:
            topics = ", ".join(sorted({connection.topic for connection in images}))
            raise InputError(f"choose one of its image topics with --topic: {topics}" if images else "it has no images")
        return chosen
