"""What each kind of cascade looks for, and how it is trained."""

from dataclasses import dataclass

import numpy as np

from vision_text.core.geometry import sides
from vision_text.core.outlines import extent, widened
from vision_text.locating.cascade import Cascade
from vision_text.locating.features import FIELDS
from vision_text.training.labels import Label
from vision_text.training.pool import FAMILIES

BLOCK_FAMILIES = ("intensity", "variance", "edges", "derivatives")
TYPICAL_MODULES = 18  # for codes whose labels give only the place


@dataclass(frozen=True)
class Recipe:
    kind: str
    window: tuple[int, int]
    stride: tuple[int, int]
    per_octave: int
    found: tuple[float, float]  # sizes of the positives, in pixels of a level
    tolerated: tuple[float, float]  # at other sizes the object is background
    inset: tuple[float, float]  # how far a window's centre stays from a label's ends and sides, in sizes
    slack: tuple[float, float]  # how far beyond them it is not yet background
    turns: bool  # whether it finds the object at any angle
    stages: tuple[int, ...]  # trees in each; hard negatives are mined between them
    depth: int
    hit_rate: float  # the share of the positive validation windows that passes
    families: tuple[str, ...] = BLOCK_FAMILIES
    asymmetry: float = 1.0
    positives: int = 40_000

    def size(self, label: Label) -> float:
        return label.height / (label.modules or TYPICAL_MODULES) if self.kind in ("code", "code-bars") else label.height

    def zone(self, label: Label, inset: tuple[float, float]) -> np.ndarray:
        along, across = np.minimum(np.multiply(inset, self.size(label)), np.multiply(extent(label.outline), 0.46))
        return widened(label.outline, -along, -across)

    def untrained(self) -> Cascade:
        """A cascade of no trees."""
        unit = float(np.sqrt(np.prod(self.found)))
        features = np.zeros((0, self.depth, FIELDS), np.int32)
        splits, leaves, floors = (np.zeros((0, *shape), np.float32) for shape in ([self.depth], [2**self.depth], []))
        return Cascade(self.kind, self.window, self.stride, self.per_octave, unit, features, splits, leaves, floors)


RECIPES = {
    "text": Recipe(
        kind="text",
        window=(40, 40),
        stride=(8, 8),
        per_octave=1,
        found=(9, 21),
        tolerated=(5.5, 32),
        inset=(0.3, 0.25),
        slack=(0.8, 0.6),
        turns=True,
        stages=(2, 4, 8, 12, 18, 28, 40, 48),
        depth=6,
        hit_rate=0.74,
        families=(*BLOCK_FAMILIES, "colour"),
        asymmetry=0.2,  # more slows the short early stages down
        positives=120_000,
    ),
    "code": Recipe(
        kind="code",
        window=(32, 32),
        stride=(8, 8),
        per_octave=1,
        found=(1.7, 4.5),
        tolerated=(0.7, 9),
        inset=(3.5, 3.5),
        slack=(3, 3),
        turns=True,
        stages=(2, 4, 8, 16, 24, 36, 48, 62),
        depth=5,
        hit_rate=0.64,
        positives=70_000,
    ),
    "code-bars": Recipe(
        kind="code-bars",
        window=(32, 32),
        stride=(12, 12),
        per_octave=1,
        found=(1.0, 2.4),
        tolerated=(0.25, 12),
        inset=(10, 7),
        slack=(8, 8),
        turns=True,
        stages=(2, 3, 5, 10, 16, 28),
        depth=5,
        hit_rate=0.66,
        positives=20_000,
    ),
    "classic": Recipe(
        kind="text",
        window=(48, 24),
        stride=(12, 4),
        per_octave=7,
        found=(14, 18),
        tolerated=(11, 23),
        inset=(1.2, 0.38),
        slack=(0.2, -0.15),
        turns=False,
        stages=(4, 8, 16, 32, 64, 96, 128, 160, 192),
        depth=1,
        hit_rate=0.75,
        families=tuple(name for name in FAMILIES if name != "colour"),
        positives=30_000,
    ),
}


def object_window(labels: list[Label]) -> tuple[int, int]:
    """For a user's own kind: the window frames the whole object, with a cell of margin."""
    aspect = float(np.clip(np.median([np.divide(*sides(label.quad)) for label in labels]), 0.25, 4))
    return 4 * round(6 * aspect**0.5) + 8, 4 * round(6 / aspect**0.5) + 8


def object_recipe(kind: str, window: tuple[int, int]) -> Recipe:
    height = window[1] - 8
    aspect = (window[0] - 8) / height
    return Recipe(
        kind=kind,
        window=window,
        stride=(4, 4),
        per_octave=4,
        found=(0.88 * height, 1.14 * height),
        tolerated=(0.65 * height, 1.5 * height),
        inset=(aspect / 2 - 0.1, 0.4),
        slack=(-0.2 * aspect, -0.2),
        turns=False,
        stages=(4, 8, 16, 32, 48),
        depth=3,
        hit_rate=0.95,
        families=(*BLOCK_FAMILIES, "colour"),
        positives=10_000,
    )
