"""The thesis's measures (Renold 3.5 and 4.3) on a labelled folder."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from vision_text.core.errors import InputError
from vision_text.core.geometry import cover
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection
from vision_text.locating.cascade import Cascade
from vision_text.locating.integrals import integrals
from vision_text.pipeline import Pipeline
from vision_text.sinks.files import writing
from vision_text.training.labels import Label, Scene, load_folders
from vision_text.training.recipes import RECIPES, Recipe, object_recipe
from vision_text.training.samples import Sampler, is_background, is_wanted, sheets

STRICT_WINDOWS = 4000
ROC_POINTS = 20


def evaluate_folder(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    scenes = [scene for group in load_folders([folder])[0] for scene in group]
    if not scenes:
        raise InputError(f"{folder}: its truth.jsonl has no rows with detections")
    with Pipeline(**settings) as pipeline:
        cascades = {}
        for kind, cascade in pipeline.cascades.items():
            if labels := [
                label for scene in scenes for label in scene.labels if label.kind == kind and not label.ignore
            ]:
                ours = (recipe for recipe in RECIPES.values() if (recipe.kind, recipe.window) == (kind, cascade.window))
                recipe = next(ours, None) or object_recipe(kind, cascade.window)
                cascades[kind] = cascade_figures(cascade, recipe, scenes) | {"labels": len(labels)}
        found = [pipeline.read(scene.pyramid.colour[0]).detections for scene in scenes]
    return {"cascades": cascades, **reading_figures(scenes, found)}


def cascade_figures(cascade: Cascade, recipe: Recipe, scenes: list[Scene]) -> dict[str, Any]:
    """Strict hits are of windows centred on labels. A permissive hit is a label on which any scanned window fired."""
    trees = len(cascade.floors)
    windows = Sampler(recipe, [scenes], np.ones(1)).positives(STRICT_WINDOWS, np.random.default_rng(0), plain=True)
    strict = np.concatenate([cascade.classify(*sheet)[0] for sheet in sheets(windows)])
    background, false_margins, best = np.zeros(trees + 1, int), [], []
    for scene in scenes:
        pyramid = Pyramid(scene.pyramid.colour[0], cascade.per_octave)
        sums, wanted = integrals(pyramid), [label for label in scene.lines if is_wanted(recipe, label)]
        scores = np.zeros(len(wanted))  # the trees passed, plus the margin after the last
        for level in cascade.levels(pyramid):
            origins, centres = cascade.grid(sums[level])
            passed, margins = cascade.classify(sums[level], origins)
            shrink = np.diag([1 / pyramid.scale(level)] * 2 + [1])
            free = is_background(recipe, [label.moved(shrink) for label in scene.lines], centres)
            background += np.bincount(passed[free], minlength=trees + 1)
            false_margins.append(margins[free & (margins >= 0)])
            for index, label in enumerate(wanted):
                on_it = ~is_background(recipe, [label.moved(shrink)], centres)
                scores[index] = (passed + margins.clip(0))[on_it].max(initial=scores[index])
        best.append(scores)
    permissive, false = np.concatenate(best), np.concatenate(false_margins)

    def after(count: int) -> dict[str, float]:
        return {
            "trees": count,
            "features": count * cascade.splits.shape[1],
            "false_positive_rate": float(f"{background[count:].sum() / background.sum():.3g}"),
            "strict_hit_rate": round(float((strict >= count).mean()), 4),
            "permissive_hit_rate": round(float((permissive >= count).mean()), 4),
        }

    ends = [int(end) for end in np.cumsum(recipe.stages) if end < trees] + [trees]
    thresholds = np.quantile(false, 1 - np.geomspace(1, 1e-3, ROC_POINTS)) if len(false) else [0]
    roc = [
        [
            float(f"{(false >= least).sum() / background.sum():.3g}"),
            round(float((permissive >= trees + least).mean()), 4),
        ]
        for least in thresholds
    ]
    mean_trees = float(np.minimum(np.arange(trees + 1) + 1, trees) @ background / background.sum())
    return {"stages": [after(end) for end in ends], "trees_per_window": round(mean_trees, 2), "roc": roc}


def reading_figures(scenes: list[Scene], detections: list[list[Detection]]) -> dict[str, Any]:
    """Words are compared as a bag for each picture. What is read on a label without text is not judged."""
    count: Counter[str] = Counter()
    for scene, found in zip(scenes, detections, strict=True):
        texts = [label for label in scene.labels if label.kind == "text"]
        unjudged = [label for label in texts if label.ignore or label.text is None]
        true = [word for label in texts if label not in unjudged for word in _words(label.text)]
        judged = (each for each in found if sum(cover(each.quad, label.quad) for label in unjudged) < 0.3)
        read = [word for each in judged if each.kind == "text" for word in _words(each.text)]
        count.update(true=len(true), read=len(read), correct=(Counter(true) & Counter(read)).total())
        count["almost"] += sum(any(_is_almost(other, word) for other in read) for word in true)
        count["clutter"] += sum(not any(_is_almost(word, other) for other in true) for word in read)
        for label in (label for label in scene.labels if label.kind == "code" and not label.ignore):
            count["codes"] += 1
            count["decoded"] += any(each.kind == "code" and _decodes(each.text, each.quad, label) for each in found)
    figures: dict[str, Any] = {}
    if count["true"]:
        shares = {"correct": count["correct"] / count["true"], "almost_correct": count["almost"] / count["true"]}
        shares["clutter"] = count["clutter"] / max(count["read"], 1)
        figures["words"] = {"count": count["true"]} | {name: round(share, 3) for name, share in shares.items()}
    if count["codes"]:
        figures["codes"] = {"count": count["codes"], "decoded": round(count["decoded"] / count["codes"], 3)}
    return figures


def _decodes(text: str | None, quad: np.ndarray, label: Label) -> bool:
    return text is not None and label.text in (None, text) and cover(quad, label.quad) > 0.5


def _words(text: str | None) -> list[str]:
    return re.findall(r"\w+", (text or "").casefold())


def _is_almost(read: str, true: str) -> bool:
    """The Levenshtein distance is less than a third of the true word's length."""
    row = list(range(len(true) + 1))
    for done, letter in enumerate(read, 1):
        above, row = row, [done]
        for index, wanted in enumerate(true):
            row.append(min(above[index] + (letter != wanted), above[index + 1] + 1, row[index] + 1))
    return row[-1] < len(true) / 3


def plot(curves: dict[str, dict[str, Any]], path: Path) -> None:
    """The ROC and complexity curves of cascades, by name."""
    from matplotlib.figure import Figure

    figure = Figure((11, 4.2), layout="constrained")
    roc, complexity = figure.subplots(1, 2)
    for name, figures in curves.items():
        roc.semilogx(*np.array(figures["roc"]).T, label=name)
        stages = np.array([[stage["false_positive_rate"], stage["features"]] for stage in figures["stages"]])
        complexity.loglog(*stages.T, marker=".")
    roc.set(title="ROC", xlabel="false positives for each window", ylabel="permissive hit rate")
    complexity.set(title="Complexity", xlabel="false positives for each window", ylabel="features")
    roc.legend()
    with writing(path):
        figure.savefig(path)
