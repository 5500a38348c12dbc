"""Positive and negative windows for a cascade. Both are kept as pixels, so any feature can be measured on them."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.core.errors import InputError
from vision_text.core.pyramid import Pyramid
from vision_text.locating.cascade import Cascade
from vision_text.locating.integrals import BORDER, CELL, Integral, integrals
from vision_text.training.labels import Label, Scene
from vision_text.training.recipes import Recipe
from vision_text.training.synthesis.paint import LUMA, log_uniform, pick
from vision_text.training.views import any_angle, recoloured, view

MARGIN = CELL  # kept around each window, for the gradients at its edge
VIEW = (256, 256)  # of a scene, when mining
MOST_VIEWS = 25_000  # for one stage
MOST_FROM_A_VIEW = 12
SHORT_WEIGHT = 4
SHEET = 1000  # windows that are laid out as one image


class Sampler:
    def __init__(self, recipe: Recipe, groups: Sequence[Sequence[Scene]], shares: np.ndarray) -> None:
        self.recipe, self.groups, self.shares = recipe, groups, shares
        self.size = recipe.window[0] + 2 * MARGIN, recipe.window[1] + 2 * MARGIN

    def _scenes(self, count: int, rng: Generator) -> Iterator[Scene]:
        for index in rng.choice(len(self.groups), count, p=self.shares):
            yield pick(self.groups[index], rng)

    def _angle(self, rng: Generator) -> float:
        return any_angle(rng) if self.recipe.turns else rng.normal(0, 2)

    def positives(self, count: int, rng: Generator, plain: bool = False) -> np.ndarray:
        """`plain` windows are neither turned nor recoloured."""
        recipe, windows = self.recipe, []
        for scene in self._scenes(20 * count, rng):
            labels = [label for label in scene.lines if is_wanted(recipe, label)]
            if labels:
                # A lone character has one or two windows in which it can be found, and a line has dozens.
                weights = np.array([SHORT_WEIGHT if _is_short(label) else 1 for label in labels])
                label = labels[rng.choice(len(labels), p=weights / weights.sum())]
                centre = Label(label.kind, recipe.zone(label, recipe.inset)).point_at(*rng.random(2))
                shrink = max(recipe.size(label) / log_uniform(rng, *recipe.found), 0.8)
                window = view(scene, [], centre, shrink, 0 if plain else self._angle(rng), self.size)[0]
                windows.append(window if plain else _lit(window, rng, by_hue=0.05))
            if len(windows) == count:
                break
        if not windows:
            raise InputError(f"too few labels of the kind {recipe.kind!r} are large enough to train on")
        return np.array(windows)

    def negatives(self, cascade: Cascade, count: int, rng: Generator) -> tuple[np.ndarray, float]:
        """Background that the cascade still accepts, and the share of all background windows that it accepts."""
        windows, seen, accepted = [], 0, 0
        half = np.floor_divide(self.size, 2)
        for scene in self._scenes(MOST_VIEWS, rng):
            shrink = 0.9 * max(1.0, min(scene.pyramid.size) / 160) ** (rng.random() ** 2)
            centre = rng.uniform(0.15, 0.85, 2) * scene.pyramid.size
            image, labels = view(scene, scene.lines, centre, shrink, self._angle(rng), VIEW)
            image = _lit(image, rng, by_hue=0.01)
            integral = integrals(Pyramid(image))[0]
            origins, centres = cascade.grid(integral)
            free = is_background(self.recipe, labels, centres) & ((centres >= half) & (centres <= VIEW - half)).all(
                axis=1
            )
            passed = centres[free][cascade.classify(integral, origins[free])[0] == len(cascade.floors)].astype(int)
            seen, accepted = seen + free.sum(), accepted + len(passed)
            for x, y in rng.permutation(passed)[:MOST_FROM_A_VIEW]:
                windows.append(image[y - half[1] : y + half[1], x - half[0] : x + half[0]].copy())
            if len(windows) >= count:
                break
        return np.array(windows, np.uint8).reshape(-1, *self.size[::-1], 3), accepted / max(seen, 1)


def _lit(image: np.ndarray, rng: Generator, by_hue: float) -> np.ndarray:
    """Recoloured, now and then all but dark, and with the chance `by_hue` in two hues of one brightness."""
    if rng.random() < by_hue:
        hue = rng.normal(size=3)
        hue -= hue @ LUMA
        mix = np.outer(hue * rng.uniform(0.8, 1.6) / np.ptp(hue) + rng.normal(0, 0.03), LUMA)
        return cv2.transform(image, np.column_stack([mix, rng.uniform(90, 160) - mix @ cv2.mean(image)[:3]]))
    return cv2.convertScaleAbs(recoloured(image, rng), alpha=rng.uniform(0.1, 0.4) if rng.random() < 0.06 else 1)


def _is_short(label: Label) -> bool:
    return label.kind == "text" and label.length < 1.2 * label.height


def is_wanted(recipe: Recipe, label: Label) -> bool:
    along = label.quad[1] - label.quad[0]
    level = recipe.turns or (abs(along[1]) < 0.15 * along[0] and label.curve is None)
    return label.kind == recipe.kind and not label.ignore and level and recipe.size(label) >= 0.85 * recipe.found[0]


def is_background(recipe: Recipe, labels: Sequence[Label], centres: np.ndarray) -> np.ndarray:
    """Which of the window centres are clear of every label that is about the size that the cascade looks for."""
    if not len(centres):
        return np.zeros(0, bool)
    spots = np.maximum(centres, 0).astype(int) // 2
    near = np.zeros(spots.max(axis=0)[::-1] + 1, np.uint8)
    for label in labels:
        if label.kind == recipe.kind and recipe.tolerated[0] < recipe.size(label) < recipe.tolerated[1] * (
            1 + label.ignore
        ):
            slack = -recipe.slack[0], -recipe.slack[1] - 0.3 * label.ignore
            cv2.fillPoly(near, [(recipe.zone(label, slack) / 2).astype(np.int32)], (1,))
    return near[spots[:, 1], spots[:, 0]] == 0


def sheets(windows: np.ndarray) -> Iterator[tuple[Integral, np.ndarray]]:
    """The windows as tall images, each with the origins of its windows."""
    for start in range(0, len(windows), SHEET):
        part = windows[start : start + SHEET]
        integral = integrals(Pyramid(np.concatenate(part)))[0]
        first = (BORDER + MARGIN) // CELL
        rows = first + np.arange(len(part)) * (part.shape[1] // CELL)
        yield integral, (rows * integral.sums.shape[2] + first).astype(np.uint32)
