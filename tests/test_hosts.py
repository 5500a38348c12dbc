"""What a process or a machine can do to a pipeline: forks, odd arrays, and too little memory."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import CODES, code, placed, records, rotated, sign
from PIL import ExifTags, Image

from vision_text import Pipeline
from vision_text.locating import integrals


def python(program, *arguments):
    return subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)


FORKED = """
import os, signal, sys
from vision_text import Pipeline
pipeline = Pipeline(only="code", threads=2)
assert len(list(pipeline.run("."))) == 4
if not os.fork():
    signal.alarm(100)
    print(*(result.detections[0].text for result in pipeline.run(".")), flush=True)
    os._exit(0)
os.wait()
"""


def test_a_pipeline_works_in_a_forked_child(here):
    for name in "abcd":
        cv2.imwrite(f"{name}.png", placed(code(name), (40, 40), (320, 240)))
    assert python(FORKED).stdout == "a b c d\n"


PREPARED = """
import gc, numba, numpy as np, sys
from vision_text import Frame, Pipeline
from vision_text.sample import sample_frames

def versions():
    kernels = (each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher)
    return {f"{kernel.__name__}{types}" for kernel in kernels for types in kernel.signatures}

pipelines = Pipeline(), Pipeline(track=False)
pipelines[0].process(np.zeros((60, 80), np.uint8))
before = versions()
image = next(sample_frames(1))
frozen = np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape)
for pipeline in pipelines:
    for array in (frozen, Frame(frozen), Frame(image[:, 2:-2]), image[::-1], frozen[..., 0]):
        pipeline.process(array)
pipelines[0].read(frozen)
assert len(pipelines[0].read("codes.png").detections) >= 2
list(pipelines[0].run(sys.argv[1]))
print(len(before) > 0, *versions() - before)
"""


def test_nothing_is_compiled_after_the_first_frame_of_a_stream(clip, here):
    """Which also means that no test is the first to compile a kernel, whatever their order."""
    codes = [rotated(placed(code("123456", name)), 30) for name in ("DataMatrix", "Code128")]
    cv2.imwrite("codes.png", np.hstack([*codes, placed(code("spoilt" * 9)[:, 60:])]))
    done = python(PREPARED, clip)
    assert done.stdout == "True\n", done.stderr


LIMITED = """
import resource, sys
from vision_text import Pipeline
from vision_text.cli import main
Pipeline(only="code", threads=1).prepare()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (int(sys.argv.pop(1)) << 20),) * 2)
main()
"""


@pytest.mark.parametrize("megabytes", [60, 170])
def test_a_picture_too_large_for_the_memory_is_named_as_such_and_the_rest_are_read(megabytes, here):
    """The one limit is met in decoding it, and the other in reading it."""
    cv2.imwrite("a.jpg", np.full((6000, 8000), 200, np.uint8))
    cv2.imwrite("b.png", placed(code("after"), (40, 40), (320, 240)))
    done = python(LIMITED, megabytes, "image", "a.jpg", "b.png", *CODES, "--threads", 1, "--jsonl", "-")
    assert (done.returncode, done.stderr) == (1, "vision-text: a.jpg: there is not enough memory to read it\n")
    assert [record["detections"][0]["text"] for record in records(done)] == ["after"]


PEAK = """
import sys
from vision_text import read
print(*(found.text for found in read(sys.argv[1], threads=1).detections), sep="\\n")
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def test_a_photograph_of_108_megapixels_takes_750_megabytes(here):
    stored, exif = Image.new("RGB", (12000, 9000), (200, 190, 170)), Image.Exif()
    stored.paste(Image.fromarray(np.rot90(sign("Far corner", 24))), (11000, 300))
    exif[ExifTags.Base.Orientation] = 6
    stored.save("phone.jpg", exif=exif)
    *found, kilobytes = python(PEAK, "phone.jpg").stdout.splitlines()
    assert found == ["Far corner"]
    assert int(kilobytes) < 750 * 1024


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_a_level_that_is_scanned_in_bands_gives_the_same_windows(preset, scene, monkeypatch):
    pipeline, image = Pipeline(preset=preset, readers="none"), np.vstack([scene, scene[:-3]])
    names = [f"{kind}_windows" for kind in pipeline.cascades]
    whole = [pipeline.compute(image, name) for name in names]
    monkeypatch.setattr(integrals, "HUGE_LEVEL", 0)
    monkeypatch.setattr(integrals, "BAND_HEIGHT", 100)
    for name, windows in zip(names, whole, strict=True):
        assert len(windows.xyxy)
        assert all(map(np.array_equal, pipeline.compute(image, name), windows))
