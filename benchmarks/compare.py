"""Times vision-text beside RapidOCR, Tesseract and zxing-cpp:  python benchmarks/compare.py [LABELLED_FOLDER]

Without a folder it generates one. Each engine runs in a process of its own; start-up and decoding are not timed.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from inputs import labelled_folder

from vision_text import Detection, Pipeline
from vision_text.core.geometry import quad_of_xyxy
from vision_text.sources.images import load_image
from vision_text.training.evaluation import reading_figures
from vision_text.training.labels import load_folders, read_truth

stage_seconds: Counter[str] = Counter()


def ours(only):
    pipeline = Pipeline(only=only)

    def read(image):
        result = pipeline.read(image)
        stage_seconds.update(result.timings)
        return result.detections

    return read


def rapidocr(tuned):
    """Tuned for speed: OpenVINO, at most 640 pixels, no angle classifier, and lines that are not padded."""
    os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
    from rapidocr import EngineType, RapidOCR

    tuning = {"Global.max_side_len": 640, "Global.use_cls": False, "Det.limit_type": "max", "Rec.rec_batch_num": 1}
    tuning |= {"Rec.rec_img_shape": [3, 48, 96]} | {
        f"{part}.engine_type": EngineType.OPENVINO for part in ("Det", "Rec")
    }
    engine = RapidOCR(params={"Global.log_level": "error"} | (tuning if tuned else {}))

    def read(image):
        output = engine(image)
        lines = zip(output.txts, output.boxes, strict=True) if getattr(output, "txts", None) else ()
        return [Detection("text", text, 1, np.float32(box)) for text, box in lines]

    return read


def tesseract():
    import pytesseract

    def read(image):
        rows = (row.split("\t") for row in pytesseract.image_to_data(image, config="--psm 11").splitlines()[1:])
        words = [(row[11], *map(int, row[6:10])) for row in rows if float(row[10]) >= 50]
        return [Detection("text", text, 1, quad_of_xyxy(x, y, x + w, y + h)) for text, x, y, w, h in words]

    return read


def zxing():
    import zxingcpp

    formats = zxingcpp.BarcodeFormat.QRCode, zxingcpp.BarcodeFormat.DataMatrix

    def detection(code):
        corners = (getattr(code.position, name) for name in ("top_left", "top_right", "bottom_right", "bottom_left"))
        return Detection("code", code.text, 1, np.float32([(corner.x, corner.y) for corner in corners]))

    return lambda image: list(map(detection, zxingcpp.read_barcodes(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), formats)))


ENGINES = {
    "text": {
        "vision-text": partial(ours, "text"),
        "RapidOCR": partial(rapidocr, False),
        "RapidOCR, tuned": partial(rapidocr, True),
        "Tesseract": tesseract,
    },
    "code": {"vision-text": partial(ours, "code"), "zxing-cpp": zxing},
}


def peak_megabytes():
    """Linux's usual figure would include the parent's memory at the time of the fork."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(make, paths):
    read, found, seconds = make(), [], 0.0
    read(load_image(paths[0]))
    stage_seconds.clear()
    for image in map(load_image, paths):
        start = time.perf_counter()
        found.append(read(image))
        seconds += time.perf_counter() - start
    return found, 1000 * seconds / len(paths), peak_megabytes(), stage_seconds


def compare(folder):
    paths, (scenes,) = [path for path, _ in read_truth(folder)], load_folders([folder])[0]
    for kind in sorted({label.kind for scene in scenes for label in scene.labels} & ENGINES.keys(), reverse=True):
        print(f"\n{kind:<17}{'ms':>8}{'x ours':>8}{'peak MB':>9}  accuracy")
        for name, make in ENGINES[kind].items():
            try:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    found, ms, megabytes, stages = process.submit(measure, make, paths).result()
            except Exception as error:  # a peer that is not installed
                print(f"{name:<17}not run: {error}")
                continue
            if stages:
                our_ms, our_stages = ms, stages
            figures = reading_figures(scenes, found).get("words" if kind == "text" else "codes")
            print(f"{name:<17}{ms:8.1f}{ms / our_ms:8.1f}{megabytes:9.0f}  {figures}")
        print("our stages, ms:", {name: round(1000 * seconds / len(paths), 1) for name, seconds in our_stages.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(sys.argv[1]) if len(sys.argv) > 1 else labelled_folder(Path(scratch, "generated"), 20))
