"""Repeats the thesis's comparisons:  python benchmarks/thesis.py PLOT TEST_FOLDER TRAINING_FOLDER...

Each cascade is a small version of the classic one, and differs from the first in one thing.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from vision_text import Pipeline
from vision_text.training.cascades import train_cascade
from vision_text.training.evaluation import cascade_figures, plot, reading_figures
from vision_text.training.labels import load_folders, mixed
from vision_text.training.recipes import RECIPES

BASE = replace(RECIPES["classic"], stages=(4, 8, 16, 24, 32, 48), positives=6000, hit_rate=0.85, per_octave=4)
VARIANTS = {
    "all features, stumps, k = 1": {},
    "intensity": {"families": ("intensity",)},
    "+ variance": {"families": ("intensity", "variance")},
    "+ edges": {"families": ("intensity", "variance", "edges")},
    "+ scanlines": {"families": ("intensity", "variance", "edges", "scanlines")},
    "derivatives and patterns only": {"families": ("derivatives", "patterns")},
    "symmetric, k = 0": {"asymmetry": 0},
    "trees of depth 3": {"depth": 3},
}

picture, test_folder, *training_folders = map(Path, sys.argv[1:])
(test,), groups, curves = load_folders([test_folder])[0], mixed(load_folders(training_folders)[0], []), {}

print("| Cascade | False positives | Strict hits | Permissive hits | Trees a window |\n|---|---|---|---|---|")
for name, changes in VARIANTS.items():
    with tempfile.TemporaryDirectory() as scratch:
        cascade = train_cascade(replace(BASE, **changes), *groups, 0, Path(scratch, "state"))
    curves[name] = figures = cascade_figures(cascade, BASE, test)
    last = figures["stages"][-1]
    row = last["false_positive_rate"], last["strict_hit_rate"], last["permissive_hit_rate"], figures["trees_per_window"]
    print("| {} | {:.4f} | {:.2f} | {:.2f} | {:.1f} |".format(name, *row), flush=True)
plot(curves, picture)

print("\n| Crops | Correct | Almost correct | Clutter |\n|---|---|---|---|")
for style in ("grey", "otsu", "niblack", "sauvola"):
    pipeline = Pipeline(preset="classic", only="text", reader_options={"tesseract": {"image": style}})
    words = reading_figures(test, [pipeline.read(scene.pyramid.colour[0]).detections for scene in test])["words"]
    print(f"| {style} | {words['correct']:.2f} | {words['almost_correct']:.2f} | {words['clutter']:.2f} |", flush=True)
