"""Times every way into the product on generated inputs:  python benchmarks/interfaces.py [SECTION...]"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import cv2
import inputs
import numpy as np
from engines import peak_megabytes

from vision_text import Pipeline, read

HD = (1280, 720)
SIZES = {"VGA": (640, 480), "720p": HD, "4K": (3840, 2160), "48 MP": (8000, 6000)}
COMMAND = [sys.executable, "-m", "vision_text"]


def report(name, seconds, remark=""):
    print(f"{name:<46}{1000 * seconds:9.1f} ms  {remark}", flush=True)


def timed(work, repeats=3):
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def command(*arguments, repeats=3, program=COMMAND, **options):
    run = [*program, *map(str, arguments)]
    return timed(lambda: subprocess.run(run, check=True, capture_output=True, **options), repeats)


def start_up(folder):
    cv2.imwrite(photo := str(folder / "photo.jpg"), inputs.scene(HD, 4)[0])
    report("import vision_text", command("-c", "import vision_text", program=[sys.executable]))
    report("--help", command("--help"))
    report("image, one 720p photograph", command("image", photo))
    report("image --only code", command("image", photo, "--only", "code"))
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    report("image, first run after installing", command("image", photo, repeats=1, env=fresh))
    clip = inputs.video(folder / "short.mp4", inputs.handheld(HD, 3), HD)
    report("video, first run after that", command("video", clip, repeats=1, env=fresh))


def locating(_folder):
    pipeline, image = Pipeline(threads=1, readers="none"), inputs.scene(HD, 4)[0]
    runs = [pipeline.read(image).timings for _ in range(30)]
    report(
        "pyramid, integrals and both cascades, 1 thread",
        np.median([t["text_cascade"] + t["code_cascade"] for t in runs]),
    )


def pictures(_folder):
    for name, size in SIZES.items():
        for lines in (0, 4):
            image = inputs.scene(size, lines)[0]
            report(f"read, {name}, {lines} lines", timed(lambda image=image: read(image)))
    page, image = inputs.scene((1700, 2200), 50)[0], inputs.scene(HD, 4)[0]
    report("read, a page of 50 lines", timed(lambda: read(page), 1))
    engines = {"rapidocr": "text", "tesseract": "text", "zxing": "code", "zbar": "code"}
    pipelines = {name: Pipeline(only=kind, readers=name) for name, kind in engines.items()}
    for name, pipeline in (pipelines | {"classic": Pipeline(preset="classic")}).items():
        report(f"read, 720p, {name}", timed(lambda pipeline=pipeline: pipeline.read(image), 5))


def folders(folder):
    many = inputs.labelled_folder(folder / "many", 120)
    one = command("image", many, "--threads", 1, repeats=1)
    report("image, 120 files, --threads 1", one)
    for option in ("--threads", "--jobs"):
        seconds = command("image", many, option, 2, repeats=1)
        report(f"image, 120 files, {option} 2", seconds, f"{one / seconds:.2f} x one thread")


def streams(folder):
    for name in ("VGA", "720p", "4K"):
        pipeline = Pipeline()
        pipeline.prepare()
        seconds = [timed(lambda f=frame, p=pipeline: p.process(f), 1) for frame in inputs.handheld(SIZES[name], 180)]
        report(f"process, {name}, each frame", np.mean(seconds), f"95%: {1000 * np.percentile(seconds, 95):.0f} ms")
    clip = inputs.video(folder / "clip.mp4", inputs.handheld(HD, 900), HD)
    recorded = inputs.bag(folder / "run.bag", inputs.handheld(HD, 900))
    for name, seconds in {
        "run": timed(lambda: sum(1 for _ in Pipeline().run(clip)), 1),
        "video": command("video", clip, "--jsonl", folder / "out.jsonl", repeats=1),
        "video -o": command("video", clip, "-o", folder / "out.mp4", repeats=1),
        "video, a bag of JPEGs": command("video", recorded, repeats=1),
    }.items():
        report(f"{name}, 30 s of 720p", seconds, f"{30 / seconds:.1f} x real time")


def live(folder):
    clip = inputs.video(folder / "live.mp4", inputs.handheld(HD, 600), HD)
    out = folder / "live.jsonl"

    def watch(url):
        shown = ""
        with suppress(OSError):
            while True:
                with urllib.request.urlopen(f"{url}picture0?shown={shown}") as picture:
                    shown = picture.headers["X-Picture"] if picture.read() else shown

    for option in ("--no-preview", "--browser"):
        out.unlink(missing_ok=True)
        arguments = [*COMMAND, "live", "--camera", clip, option, "--jsonl", out]
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
            for line in run.stderr:
                if line.startswith("Preview: "):
                    threading.Thread(target=watch, args=(line.split()[1],)).start()
        records = [json.loads(line) for line in out.read_text().splitlines()[:-1]]
        age = np.percentile([record["age"] for record in records], 95)
        report(f"live {option}, age at the 95th percentile", age, f"{records[-1]['dropped'] / 6:.1f}% dropped")
    pipeline, still, noise = (
        Pipeline(),
        inputs.scene(HD, 4)[0],
        np.random.default_rng(0).integers(8, size=(900, 1280, 3), dtype=np.uint8),
    )
    frames = [cv2.add(still, noise[shift : shift + 720]) for shift in range(0, 180, 9)]
    pipeline.process(still)
    start = time.process_time()
    for index in range(600):
        pipeline.process(frames[index % len(frames)])
    seconds = (time.process_time() - start) / 600
    report("a still scene with noise, CPU for each frame", seconds, f"{3000 * seconds:.0f}% of a core at 30 fps")


def memory(_folder):
    """Run it alone, since the peak counts the whole process."""
    pipeline = Pipeline()
    for index in range(100_000):
        if index % 40 == 0:
            image = np.full((360, 640, 3), 230, np.uint8)
            cv2.putText(
                image,
                f"Lot {index * 7919 % 10 ** (index % 7 + 2)}",
                (40, 200),
                cv2.FONT_HERSHEY_SIMPLEX,
                2,
                (0, 0, 0),
                4,
            )
        pipeline.process(image)
        if index + 1 in (10_000, 50_000, 100_000):
            print(f"peak memory after {index + 1} frames: {peak_megabytes():.0f} MB", flush=True)


def training(folder):
    labelled = inputs.labelled_folder(folder / "labelled", 16)
    options = "--scenes 100 --positives 5000 --stages 4,8,16".split()
    report(
        "train, a small text cascade", command("train", "text", labelled, "-o", folder / "a.npz", *options, repeats=1)
    )


if __name__ == "__main__":
    sections = {each.__name__: each for each in (start_up, locating, pictures, folders, streams, live, training)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or sections:
            (sections | {"memory": memory})[name](Path(scratch))
