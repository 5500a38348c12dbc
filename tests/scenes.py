"""Generated streams in which it is known what passes the camera."""

from collections import Counter

import cv2
import numpy as np
from helpers import code, sign

from vision_text import Pipeline

SIZE = 640, 360
WALL = cv2.resize(np.random.default_rng(0).integers(90, 200, (18, 32, 3), np.uint8), SIZE)


def on_wall(text, at=(170, 130), size=40, width=300):
    image = WALL.copy()
    image[at[1] : at[1] + 90, at[0] : at[0] + width] = sign(text, size, (width, 90))
    return image


def label(text, size=28):
    """With wide spaces, in which a line that is cut looks whole."""
    return sign(text.replace(" ", "  "), size, (round(size * (0.62 * len(text) + 1)), 2 * size))


def code_label(payload, name="QRCode", module=3, **options):
    return cv2.cvtColor(code(payload, name, module, **options), cv2.COLOR_GRAY2BGR)


def pasted(frame, patch, centre, angle=0):
    """A copy of the frame with the patch centred on a point, which is a complex number."""
    middle = np.divide(patch.shape[1::-1], 2)
    matrix = cv2.getRotationMatrix2D(middle.tolist(), angle, 1)
    matrix[:, 2] += (centre.real, centre.imag) - middle
    return cv2.warpAffine(patch, matrix, frame.shape[1::-1], frame.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def passer_by(rng, width, height=1000):
    """Plain or patterned, and of any shade that can be told from white."""
    shade, pattern = rng.integers(20, 190), rng.choice((0, 25))
    cloth = np.clip(rng.normal(shade, pattern, (height // 20, width // 20 + 1, 3)), 0, 215)
    return cv2.resize(cloth.astype(np.uint8), (width, height))


def shaken(frames):
    rng = np.random.default_rng(1)
    for index, frame in enumerate(frames):
        view = cv2.getRotationMatrix2D((320, 180), 2 * np.sin(index / 5), 1 + min(index, 30) / 300)
        view[:, 2] += 5 * np.sin(index * np.array([0.7, 0.4]))
        moved = cv2.warpAffine(frame, view, frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        noise = np.repeat(rng.integers(-3, 4, (*frame.shape[:2], 1), np.int8), 3, axis=2)
        yield cv2.add(cv2.blur(moved, (int(rng.integers(1, 5)), 1)), noise, dtype=cv2.CV_8U)


def belt(patches, step, gaps, tilt=0):
    """The patches cross the frame's middle one after another, by `step` pixels a frame, a complex number."""
    way, middle = step / abs(step), complex(*SIZE) / 2
    size = max(abs(patch.shape[1] * way.real) + abs(patch.shape[0] * way.imag) for patch in patches)
    reach = abs(middle.real * way.real) + abs(middle.imag * way.imag) + size / 2 + 15
    behind = reach + np.cumsum([0, *np.add(gaps, size)])[: len(patches)]
    for travelled in np.arange(0, behind[-1] + reach + abs(step), abs(step)):
        frame = WALL
        for patch, start in zip(patches, behind, strict=True):
            if abs(travelled - start) < reach:
                frame = pasted(frame, patch, middle + way * (travelled - start), tilt)
        yield frame


def watch(frames, rate=30, dropped=(), **settings):
    """The results, and the events with `since` as the number of a frame."""
    with Pipeline(**{"threads": 1} | settings) as pipeline:
        results = [pipeline.process(frame, time=at / rate) for at, frame in enumerate(frames) if at not in dropped]
        events = [event for result in results for event in result.events] + pipeline.flush()
    return results, [(event.type, event.track, event.text, round(event.since * rate)) for event in events]


def counted(events):
    return Counter((kind, text) for kind, _, text, _ in events)


def each_once(texts):
    """What `counted` gives if each of these things appears and leaves, and nothing else happens."""
    return Counter((kind, text) for kind in ("appeared", "left") for text in texts)
