"""Cascade training (Renold 2.3, 3.3 and 5.2): stages of boosting, with hard negatives mined between them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vision_text.core.errors import InputError
from vision_text.locating.cascade import Cascade
from vision_text.locating.features import feature_values
from vision_text.training.boosting import Tree, bin_edges, binned, boost
from vision_text.training.labels import Scene
from vision_text.training.pool import COSTLY, feature_pool
from vision_text.training.recipes import Recipe
from vision_text.training.samples import Sampler, sheets

log = logging.getLogger(__name__)

VALIDATION = 8  # every eighth scene sets the thresholds and is not trained on
FIRST_COSTLY_STAGE = 4
FEWEST_NEGATIVES = 100  # with fewer left, the cascade is as good as the data can make it


def train_cascade(
    recipe: Recipe, groups: Sequence[Sequence[Scene]], shares: np.ndarray, seed: int, state: Path
) -> Cascade:
    """`state` is saved after each stage. A second call goes on from it, to the same result."""
    if min(map(len, groups)) < 2:
        raise InputError("each labelled folder needs two pictures or more: some are kept for validation")
    training = Sampler(recipe, [[s for i, s in enumerate(group) if i % VALIDATION] for group in groups], shares)
    validation = Sampler(recipe, [group[::VALIDATION] for group in groups], shares)
    rng = np.random.default_rng(seed)
    pool = feature_pool(recipe.window, recipe.families, rng)
    positives, held_out = training.positives(recipe.positives, rng), validation.positives(recipe.positives // 4, rng)
    cascade, at_first = Cascade.load(state) if state.exists() else recipe.untrained(), len(positives)

    def values(windows: np.ndarray) -> Iterator[np.ndarray]:
        return (feature_values(*integral, cascade.block, pool, origins) for integral, origins in sheets(windows))

    def bins(edges: np.ndarray, *sets: np.ndarray) -> np.ndarray:
        return np.hstack([binned(part, edges) for windows in sets for part in values(windows)])

    for stage, trees in enumerate(recipe.stages):
        if sum(recipe.stages[: stage + 1]) <= len(cascade.floors):
            continue
        rng = np.random.default_rng([seed, stage])
        alive, scores = _scores(cascade, positives)
        positives, scores = positives[alive], scores[alive]
        negatives, false_rate = training.negatives(cascade, recipe.positives, rng)
        log.info(
            "stage %d: %.3f of the positives and %.2g of the background are left",
            stage + 1,
            len(positives) / at_first,
            false_rate,
        )
        if len(negatives) < FEWEST_NEGATIVES:
            if not stage:
                raise InputError("the pictures show too little background to train on")
            break
        edges = bin_edges(np.hstack([*values(positives[::20]), *values(negatives[::20])]))
        grown = boost(
            bins(edges, positives, negatives),
            np.repeat([True, False], [len(positives), len(negatives)]),
            np.concatenate([scores, _scores(cascade, negatives)[1]]),
            np.flatnonzero(~np.isin(pool[:, 0], COSTLY) | (stage >= FIRST_COSTLY_STAGE)),
            trees=trees,
            depth=recipe.depth,
            asymmetry=recipe.asymmetry,
            rng=rng,
        )
        alive, scores = _scores(cascade, held_out)
        stage_hit_rate = recipe.hit_rate ** (1 / len(recipe.stages))
        floors = _floors(grown, bins(edges, held_out[alive]), scores[alive], stage_hit_rate)
        cascade = replace(
            cascade,
            features=np.concatenate([cascade.features, [pool[tree.features] for tree in grown]]),
            splits=np.concatenate([cascade.splits, [edges[tree.features, tree.bins] for tree in grown]]),
            leaves=np.concatenate([cascade.leaves, [tree.leaves for tree in grown]]),
            floors=np.concatenate([cascade.floors, floors]),
        )
        cascade.save(state, {})
        del negatives
    return cascade


def _scores(cascade: Cascade, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which windows pass, and the scores of those that do."""
    if not len(cascade.floors):
        return np.ones(len(windows), bool), np.zeros(len(windows), np.float32)
    margins = np.concatenate([cascade.classify(*sheet)[1] for sheet in sheets(windows)])
    return margins >= 0, margins + cascade.floors[-1]


def _floors(trees: list[Tree], positives: np.ndarray, scores: np.ndarray, hit_rate: float) -> np.ndarray:
    """A threshold after each tree, so that the positives that a stage may lose are lost evenly along it."""
    alive, floors = np.ones(len(scores), bool), []
    for done, tree in enumerate(trees, 1):
        scores = scores + tree.votes(positives)
        kept = min(alive.sum(), int(np.ceil(len(scores) * hit_rate ** (done / len(trees)))))
        floors.append(np.sort(scores[alive])[-kept] - 1e-4)
        alive &= scores >= floors[-1]
    return np.array(floors, np.float32)
