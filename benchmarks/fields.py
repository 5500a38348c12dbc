"""Measures fields on generated inputs:  python benchmarks/fields.py [plates [COUNT]] [placed]"""

import random
import string
import sys
import time
from collections import Counter

import cv2
import inputs
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vision_text import Field, Pipeline

FONTS = [f"DejaVu{name}.ttf" for name in ("Sans", "Sans-Bold", "SansMono", "SansMono-Bold", "Serif")]
FONTS += [f"Liberation{name}.ttf" for name in ("Sans-Regular", "Sans-Bold", "Mono-Regular", "Serif-Regular")]
SHAPES = "AA99 AAA", "AAA-9999", "9AAA999", "SN A9A9-99AA"  # A stands for any letter, and 9 for any digit


def pattern_of(shape: str) -> str:
    return shape.replace("9", r"\d").replace("A", "[A-Z]")


def text_of(shape: str, rng: random.Random) -> str:
    """Half of its signs are O, I, 0 or 1."""
    signs = {"A": ("OI", string.ascii_uppercase), "9": ("01", string.digits)}
    return "".join(rng.choice(rng.choice(signs[sign])) if sign in signs else sign for sign in shape)


def misfit_of(shape: str, rng: random.Random) -> str:
    """With a sign too many or too few, or a letter and a digit of unlike shape swapped."""
    text, at = text_of(shape, rng), rng.choice([at for at, sign in enumerate(shape) if sign in "A9"])
    other = rng.choice("34679" if shape[at] == "A" else "EFHKMNPRUWXY")
    return text[:at] + rng.choice(("", other, other + text[at])) + text[at + 1 :]


def plate(text: str, rng: random.Random) -> np.ndarray:
    """Tilted, blurred and noisy, 16 to 40 pixels high."""
    font = ImageFont.truetype(rng.choice(FONTS), rng.randint(22, 56))
    ink, ground = rng.choice([("#101010", "#f0f0f0"), ("#101010", "#f0d020"), ("#e8e8e8", "#202838")])
    draw = ImageDraw.Draw(canvas := Image.new("RGB", (640, 240), "#707880"))
    draw.rectangle([*np.add(draw.textbbox((320, 120), text, font, "mm"), (-16, -10, 16, 10))], ground)
    draw.text((320, 120), text, ink, font, "mm")
    image = cv2.GaussianBlur(
        np.asarray(canvas.rotate(rng.uniform(-6, 6), Image.BICUBIC)), (0, 0), rng.uniform(0.4, 1.2)
    )
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, 4, image.shape)
    return np.clip(image + noise, 0, 255).astype(np.uint8)


def plates(count: int = 400) -> None:
    rng, plain, tally = random.Random(0), Pipeline(only="text"), Counter()
    for shape in SHAPES:
        pipeline = Pipeline(only="text", fields={"plate": pattern_of(shape)})
        for _ in range(count // len(SHAPES)):
            text, misfit = text_of(shape, rng), misfit_of(shape, rng)
            image = plate(text, rng)
            values = [row["plate"] for row in pipeline.read(image).rows]
            tally["exact"] += values == [text]
            tally["wrong"] += values not in ([], [text])
            tally["exact without a pattern"] += [found.text for found in plain.read(image).detections] == [text]
            tally["misfits that give a row"] += bool(pipeline.read(plate(misfit, rng)).rows)
    print(f"Of {count} plates and as many misfits:", dict(tally))


def placed() -> None:
    still, labels = inputs.scene((1280, 720), 4)
    x, y, width, height = cv2.boundingRect(np.int32(labels[0]["quad"]))
    noise = np.random.default_rng(0).integers(8, size=(900, 1280, 3), dtype=np.uint8)
    frames = [cv2.add(still, noise[shift : shift + 720]) for shift in range(0, 180, 9)]
    pipeline = Pipeline(fields={"line": Field(r"[A-Za-z ]+", (x - 10, y - 10, width + 20, height + 20))})
    rows = [row for frame in frames for row in pipeline.process(frame).rows]
    start, cpu = time.perf_counter(), time.process_time()
    rows += [row for frame in frames * 50 for row in pipeline.process(frame).rows]
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"A placed field on a steady 720p stream: {wall:.2f} ms a frame, {cpu:.2f} of CPU; rows: {rows}")


if __name__ == "__main__":
    if not (asked := sys.argv[1:]) or "placed" in asked:
        placed()
    if not asked or "plates" in asked:
        plates(*map(int, filter(str.isdecimal, asked)))
