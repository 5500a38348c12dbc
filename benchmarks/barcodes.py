"""Generated barcodes, whose payloads are known: how many are read, and how many are read wrongly.

python benchmarks/barcodes.py blurred|sharp [COUNT] [FIRST]

The pictures share no code with those that the models are trained on. `sharp` also lists each one that zxing-cpp
reads in the whole frame and we do not.
"""

import sys
from collections import Counter

import cv2
import numpy as np
import zxingcpp

from vision_text import Pipeline

DIGITS = {"EAN13": 12, "UPCA": 11, "EAN8": 7, "UPCE": 6, "Code128": 10}
DIGITS |= {"Code39": 6, "Code93": 6, "ITF": 10, "Codabar": 8, "DataBar": 13, "PDF417": 30}
BLURRED = ["EAN13"] * 4 + ["UPCA", "UPCA", "EAN8", "UPCE", "Code128", "Code128", "Code39", "ITF"]


def drawn(name: str, rng: np.random.Generator) -> tuple[np.ndarray, str]:
    """One pixel a module, with a quiet zone; and the payload."""
    digits = "".join(map(str, rng.integers(1, 10, 1))) + "".join(map(str, rng.integers(10, size=DIGITS[name] - 1)))
    payload = {"Codabar": f"A{digits}B", "UPCE": f"0{digits[:4]}17", "Code128": f"{'PN-' * rng.integers(2)}{digits}"}
    symbol = zxingcpp.create_barcode(payload.get(name, digits), getattr(zxingcpp.BarcodeFormat, name))
    modules = np.array(zxingcpp.write_barcode_to_image(symbol, add_quiet_zones=False))
    if name != "PDF417":
        modules = np.tile(modules[len(modules) // 2], (int(rng.uniform(10, 60)), 1))
    text = symbol.text.replace("(01)", "01")
    if name == "UPCE":
        text = payload[name] + text[-1]
    return np.pad(modules, ((4, 4), (10, 10)), constant_values=255), text[-12:] if name == "UPCA" else text


def photographed(modules: np.ndarray, is_blurred: bool, rng: np.random.Generator) -> np.ndarray:
    module = rng.uniform(1.6, 3) if is_blurred else np.exp(rng.uniform(np.log(1.3), np.log(5)))
    fine = cv2.resize(modules, None, fx=6, fy=6, interpolation=cv2.INTER_NEAREST)
    label = cv2.resize(fine, None, fx=module / 6, fy=module / 6, interpolation=cv2.INTER_AREA)
    angle = rng.uniform(0, 360) if is_blurred or rng.random() < 0.3 else 90 * rng.integers(4) + rng.normal(0, 3)
    turn = cv2.getRotationMatrix2D((label.shape[1] / 2, label.shape[0] / 2), angle, 1)
    size = (abs(turn[:, :2]) @ label.shape[::-1] + rng.uniform(30, 60 if is_blurred else 300, 2)).astype(int)
    turn[:, 2] += (size - label.shape[::-1]) / 2
    light = cv2.warpAffine(label / np.float32(255), turn, size.tolist(), borderValue=rng.uniform(0.1, 1))
    light = light * rng.uniform(0.4, 0.85) + rng.uniform(0.02, 0.15)
    if is_blurred:  # a disc with a radius of up to 2.6 modules
        disc = np.clip(rng.uniform(0.8, 2.6) * module + 0.5 - np.hypot(*np.mgrid[-9:10, -9:10]), 0, 1)
        light = cv2.filter2D(light, -1, disc / disc.sum())
    grey = 255 * light ** rng.uniform(0.45, 1) + rng.standard_normal(light.shape, np.float32) * rng.uniform(1, 5)
    encoded = cv2.imencode(".jpg", grey.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)


def picture(index: int, is_blurred: bool) -> tuple[np.ndarray, str, str]:
    rng = np.random.default_rng([index, is_blurred])
    name = str(rng.choice(BLURRED if is_blurred else list(DIGITS)))
    modules, text = drawn(name, rng)
    return photographed(modules, is_blurred, rng), name, text


def main(kind: str, count: str = "5000", first: str = "0") -> None:
    cv2.setNumThreads(1)
    pipeline, made, read, theirs, wrong = Pipeline(only="code", threads=1), Counter(), Counter(), Counter(), 0
    for index in range(int(first), int(first) + int(count)):
        image, name, text = picture(index, kind == "blurred")
        found = [each for each in pipeline.read(image).detections if each.text is not None]
        made[name] += 1
        read[name] += (is_read := any(each.text == text for each in found))
        for each in (each for each in found if each.text != text):
            wrong += 1
            print(f"{index}: {name} {text} is read as {each.format} {each.text} by {each.reader}", flush=True)
        if kind == "sharp" and zxingcpp.read_barcodes(image):
            theirs[name] += 1
            if not is_read:
                print(f"{index}: {name} is only read by zxing-cpp")
    print({name: f"{read[name]} of {made[name]}" for name in sorted(made)})
    print(f"read {read.total()} of {made.total()}, wrong {wrong}" + f", zxing-cpp {theirs.total()}" * (kind == "sharp"))


if __name__ == "__main__":
    main(*sys.argv[1:])
