"""A training run: from labelled folders to a model file."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vision_text.core.errors import InputError, UsageError
from vision_text.training.cascades import train_cascade
from vision_text.training.labels import load_folders, mixed
from vision_text.training.pool import FAMILIES
from vision_text.training.recipes import RECIPES, object_recipe, object_window
from vision_text.training.synthesis import MIXES, close_ups, synthetic_scenes

SCENES = {"text": 2000, "code": 2000, "code-bars": 600, "classic": 2000, "lines": 200_000, "confidence": 400}
STEPS = {"lines": 45_000, "glance": 35_000, "scanline": 8000}


def train_model(
    model: str,
    folders: Sequence[Path],
    out: Path,
    seed: int,
    scenes: int | None,
    steps: int | None,
    batch_scale: int,
    echoes: int,
    start: Path | None,
    changes: dict[str, Any],
) -> None:
    """`changes` are to a cascade's Recipe, and `start` is a network to train further."""
    if unknown := set(changes.get("families", ())) - FAMILIES.keys():
        raise UsageError(f"there is no feature family {min(unknown)!r}; there are: {', '.join(FAMILIES)}")
    photos, words = load_folders(folders)
    every_photo = [photo for group in photos for photo in group]
    scenes = (SCENES[model] if scenes is None else scenes) if model in SCENES else 0
    if not photos and not scenes and model != "scanline":
        raise InputError("there are no labelled pictures to train on")
    synthetic = synthetic_scenes(model if model in MIXES else "text", scenes, seed, every_photo, list(words))
    card = {"model": model, "data": [folder.resolve().name for folder in folders], "seed": seed, "scenes": scenes}

    def checkpoint() -> Path:
        """Named by all that decides the result, so that only the same run goes on from it."""
        labels = b"".join((folder / "truth.jsonl").read_bytes() for folder in folders)
        labels += start.read_bytes() if start else b""
        return out.with_name(
            f"{out.name}.{hashlib.sha256(json.dumps(card).encode() + labels).hexdigest()[:8]}.checkpoint"
        )

    if model == "confidence":
        from vision_text.training.confidence import train_confidence

        return train_confidence(every_photo, synthetic, seed, out)
    if model in STEPS:
        from vision_text.training import crops, fitting, glance, lines, scanline, teaching

        steps = steps or STEPS[model]
        card["steps"] = steps, batch_scale, echoes
        run = fitting.Run(steps, seed, batch_scale, echoes, start, out, checkpoint())
        if model == "lines":
            lines.train_lines(photos, synthetic, run)
        elif model == "glance":
            taught = [*teaching.taught(every_photo)]
            glance.train_glance(crops.Crops(every_photo, words, taught, close_ups(every_photo)), run)
        else:
            scanline.train_scanline(run)
    else:
        own = [label for photo in every_photo for label in photo.labels if label.kind == model and not label.ignore]
        if model not in RECIPES and not own:
            raise InputError(f"no label has the kind {model!r}")
        recipe = replace(RECIPES.get(model) or object_recipe(model, object_window(own)), **changes)
        card["recipe"] = asdict(recipe)
        train_cascade(recipe, *mixed(photos, synthetic), seed, checkpoint()).save(out, card)
    checkpoint().unlink()
