"""Times streams:  python benchmarks/streams.py {process,video,cameras} [VIDEO...]

process  the mean and the slowest frame in a hundred of `Pipeline.process`, without decoding
video    the whole command, with its start-up
cameras  `live` with four cameras at 15 frames a second, which play the first video from different starts

Without a video it generates one of a handheld 720p camera.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import inputs
import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

from vision_text import Pipeline

COMMAND = [sys.executable, "-m", "vision_text"]
CAMERAS, RATE, SECONDS = 4, 15, 20


def process(videos: list[Path], _scratch: Path) -> None:
    with Pipeline() as pipeline:
        pipeline.prepare()
        for path in videos:
            capture, times = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, (cv2.CAP_PROP_N_THREADS, 1)), []
            while (frame := capture.read()[1]) is not None:
                start = time.perf_counter()
                pipeline.process(frame, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                times.append(1000 * (time.perf_counter() - start))
            pipeline.flush()
            print(
                f"{path.name:<20}process: {np.mean(times):5.1f} ms a frame, 99% within {np.percentile(times, 99):.0f}"
            )


def video(videos: list[Path], scratch: Path) -> None:
    for path in videos:
        start = time.perf_counter()
        subprocess.run([*COMMAND, "video", path, "--jsonl", scratch / "out.jsonl"], check=True, capture_output=True)
        seconds, count = time.perf_counter() - start, (scratch / "out.jsonl").read_bytes().count(b"\n")
        print(f"{path.name:<20}video:   {1000 * seconds / count:5.1f} ms a frame, {seconds:.1f} s in all")


def megabytes(process: int) -> float:
    """With its decoders, and each shared page counted once. Only Linux tells."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        lists = Path(f"/proc/{process}/task").glob("*/children")
        return own + sum(megabytes(int(child)) for listed in lists for child in listed.read_text().split())
    return 0


def cameras(videos: list[Path], scratch: Path) -> None:
    paths, peak = [scratch / f"camera{number}.mp4" for number in range(CAMERAS)], 0.0
    for number, path in enumerate(paths):
        part = f"-ss {4.5 * number} -t {SECONDS} -r {RATE} -preset veryfast -bf 0".split()
        subprocess.run(
            [get_ffmpeg_exe(), "-v", "error", "-stream_loop", "-1", "-i", videos[0], *part, path], check=True
        )
    options = [*(f"--camera={path}" for path in paths), "--no-preview", "--jsonl", scratch / "live.jsonl"]
    with subprocess.Popen([*COMMAND, "live", *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, megabytes(run.pid))
            time.sleep(1)
    records = [
        record for line in (scratch / "live.jsonl").read_text().splitlines() if "age" in (record := json.loads(line))
    ]
    dropped = sum({record["source"]: record["dropped"] for record in records}.values())
    age = 1000 * np.percentile([record["age"] for record in records], 95)
    print(
        f"{CAMERAS} cameras: {dropped / (dropped + len(records)):.1%} dropped, 95% within {age:.0f} ms, {peak:.0f} MB"
    )


if __name__ == "__main__":
    sections = {each.__name__: each for each in (process, video, cameras)}
    if len(sys.argv) < 2 or sys.argv[1] not in sections:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        size, given = (1280, 720), [*map(Path, sys.argv[2:])]
        made = given or [inputs.video(Path(folder, "handheld.mp4"), inputs.handheld(size, 600), size)]
        sections[sys.argv[1]](made, Path(folder))
