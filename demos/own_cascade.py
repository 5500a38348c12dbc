"""Train a cascade for another object, and find it:  python own_cascade.py FOLDER

The pictures are drawn here so that the demo stands alone. Yours would be photographs with the same truth.jsonl.
"""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
(folder / "pictures").mkdir(parents=True)


def draw(path):
    """A warning triangle among other shapes. Gives its quad."""
    image = cv2.resize(rng.integers(60, 200, (6, 8, 3), np.uint8), (320, 240))
    for _ in range(12):
        x, y, size = (int(value) for value in rng.integers((0, 0, 5), (320, 240, 40)))
        cv2.circle(image, (x, y), size, rng.integers(256, size=3).tolist(), 3)
        cv2.rectangle(image, (y, x), (y + size, x + size), rng.integers(256, size=3).tolist(), -1)
    size = int(rng.integers(36, 90))
    x, y = (int(value) for value in rng.integers(5, (315 - size, 235 - size)))
    corners = np.array([[x + size // 2, y], [x + size, y + size], [x, y + size]])
    cv2.fillPoly(image, [corners], (0, 220, 255), cv2.LINE_AA)
    cv2.polylines(image, [corners], True, (20, 20, 20), size // 12, cv2.LINE_AA)
    cv2.imwrite(str(path), image)
    return [[x, y], [x + size, y], [x + size, y + size], [x, y + size]]


with (folder / "pictures" / "truth.jsonl").open("w") as truth:
    for name in (f"{number}.png" for number in range(48)):
        label = {"kind": "warning", "quad": draw(folder / "pictures" / name)}
        print(json.dumps({"source": name, "detections": [label]}), file=truth)
print(json.dumps({"drawn": draw(folder / "new.png")}), flush=True)

for command in (
    "train warning pictures -o warning.npz --positives 2000 --stages 4,8,16",
    "image new.png --model warning.npz --only warning -o found.png --jsonl -",
):
    subprocess.run([sys.executable, "-m", "vision_text", *command.split()], cwd=folder, check=True)
