"""Runs one engine on the job that `compare.py` writes to its input. It works with any version of vision-text."""

import json
import os
import resource
import sys
import time
from functools import partial
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

PEERS_STEP = 20  # a reader of text that keeps nothing between frames sees one in so many of a video


def ours(is_video, **settings):
    from vision_text import Pipeline

    pipeline = Pipeline(track=is_video, **settings)
    pipeline.prepare()
    return lambda image, seconds: pipeline.process(image, time=seconds).to_dict()["detections"]


def rapidocr(tuned):
    """Tuned for speed: OpenVINO, at most 640 pixels, no angle classifier, and lines that are not padded."""
    os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
    from rapidocr import EngineType, RapidOCR

    tuning = {"Global.max_side_len": 640, "Global.use_cls": False, "Det.limit_type": "max", "Rec.rec_batch_num": 1}
    tuning |= {"Rec.rec_img_shape": [3, 48, 96]} | {
        f"{part}.engine_type": EngineType.OPENVINO for part in ("Det", "Rec")
    }
    engine = RapidOCR(params={"Global.log_level": "error"} | (tuning if tuned else {}))

    def read(image, _seconds):
        output = engine(image)
        lines = zip(output.txts, output.boxes, output.scores, strict=True) if getattr(output, "txts", None) else ()
        return [_detection("text", *line) for line in lines]

    return read


def tesseract():
    import pytesseract

    def read(image, _seconds):
        rows = (row.split("\t") for row in pytesseract.image_to_data(image, config="--psm 11").splitlines()[1:])
        words = [(row[11], float(row[10]) / 100, *map(int, row[6:10])) for row in rows if float(row[10]) >= 50]
        return [
            _detection("text", text, cv2.boxPoints(((x + w / 2, y + h / 2), (w, h), 0)), confidence)
            for text, confidence, x, y, w, h in words
        ]

    return read


def zxing(formats):
    import zxingcpp

    wanted = zxingcpp.barcode_formats_from_str(formats.replace("qr", "qrcode"))

    def read(image, _seconds):
        codes = zxingcpp.read_barcodes(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), wanted, text_mode=zxingcpp.Plain)
        places = ((at.top_left, at.top_right, at.bottom_right, at.bottom_left) for at in (c.position for c in codes))
        return [
            _detection("code", code.text, [(corner.x, corner.y) for corner in corners])
            for code, corners in zip(codes, places, strict=True)
        ]

    return read


TEXT_PEERS = {"rapidocr-tuned": partial(rapidocr, True), "rapidocr": partial(rapidocr, False), "tesseract": tesseract}


def _detection(kind, text, quad, confidence=1):
    return {"kind": kind, "text": text, "confidence": float(confidence), "quad": np.array(quad, float).tolist()}


def peak_megabytes():
    """Linux's usual figure would include the parent's memory at the time of the fork."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def pictures(paths):
    return ((path, 0, 0, cv2.imread(path)) for path in paths)


def video_frames(path, step):
    capture, index = cv2.VideoCapture(path), 0
    while (image := capture.read()[1]) is not None:
        if index % step == 0:
            yield path, index, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, image
        index += 1


def run(engine, only, formats, paths, is_video):
    """Frames are decoded in batches, so that no work can hide behind the decoding, which is not timed."""
    if engine == "vision-text":
        read = ours(is_video, only=only, formats=formats)
    else:
        read = zxing(formats) if engine == "zxing-cpp" else TEXT_PEERS[engine]()
    read(cv2.putText(np.full((240, 480, 3), 230, np.uint8), "Ready", (40, 140), cv2.FONT_HERSHEY_DUPLEX, 3, 0, 5), -60)
    frames = video_frames(*paths, PEERS_STEP if engine in TEXT_PEERS else 1) if is_video else pictures(paths)
    for _, batch in groupby(enumerate(frames), lambda pair: pair[0] // (30 if is_video else 1)):
        for _, (source, index, seconds, image) in list(batch):
            start = time.perf_counter()
            record = {"source": source, "frame": index, "detections": read(image, seconds)}
            yield record | {"ms": 1000 * (time.perf_counter() - start), "megabytes": peak_megabytes()}


if __name__ == "__main__":
    json.dump([*run(**json.load(sys.stdin))], sys.stdout)
