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
from vision_text.training.synthesis import OBLIQUENESS, synthetic_scenes

SCENES = {"text": 2000, "code": 2000, "code-bars": 600, "classic": 2000, "lines": 7000}
STEPS = {"lines": 45_000, "glance": 35_000, "scanline": 8000}


def train_model(
    model: str,
    folders: Sequence[Path],
    out: Path,
    seed: int,
    scenes: int | None,
    steps: int | None,
    changes: dict[str, Any],
) -> None:
    """`changes` are to a cascade's Recipe."""
    if unknown := set(changes.get("families", ())) - FAMILIES.keys():
        raise UsageError(f"there is no feature family {min(unknown)!r}; there are: {', '.join(FAMILIES)}")
    photos, words = load_folders(folders)
    every_photo = [photo for group in photos for photo in group]
    scenes = (SCENES[model] if scenes is None else scenes) if model in SCENES else 0
    if not photos and not scenes and model != "scanline":
        raise InputError("there are no labelled pictures to train on")
    groups, shares = mixed(
        photos, synthetic_scenes(model if model in OBLIQUENESS else "text", scenes, seed, every_photo, list(words))
    )
    card = {"model": model, "data": [folder.resolve().name for folder in folders], "seed": seed, "scenes": scenes}

    def checkpoint() -> Path:
        """Named by all that decides the result, so that only the same run goes on from it."""
        labels = b"".join((folder / "truth.jsonl").read_bytes() for folder in folders)
        return out.with_name(
            f"{out.name}.{hashlib.sha256(json.dumps(card).encode() + labels).hexdigest()[:8]}.checkpoint"
        )

    if model == "lines":
        from vision_text.training.lines import train_lines

        card["steps"] = steps = steps or STEPS[model]
        train_lines(groups, shares, steps, seed, out, checkpoint())
    elif model == "glance":
        from vision_text.training.glance import train_glance
        from vision_text.training.synthesis.crops import Crops

        card["steps"] = steps = steps or STEPS[model]
        train_glance(Crops(every_photo, words, seed), steps, seed, out, checkpoint())
    elif model == "scanline":
        from vision_text.training.scanline import train_scanline

        card["steps"] = steps = steps or STEPS[model]
        train_scanline(steps, seed, out, checkpoint())
    else:
        own = [label for photo in every_photo for label in photo.labels if label.kind == model and not label.ignore]
        if model not in RECIPES and not own:
            raise InputError(f"no label has the kind {model!r}")
        recipe = replace(RECIPES.get(model) or object_recipe(model, object_window(own)), **changes)
        card["recipe"] = asdict(recipe)
        train_cascade(recipe, groups, shares, seed, checkpoint()).save(out, card)
    checkpoint().unlink()
