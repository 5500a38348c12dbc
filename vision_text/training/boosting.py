"""Asymmetric AdaBoost with real-valued leaves (Renold 2.4 and 3.3.1), over oblivious trees."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vision_text.core.kernels import kernel

BINS = 64
TRIED = 0.3  # the share of the features that is tried for each split
HEAVIEST = 20  # times a class's mean weight: without a cap, wrong labels take over


class Tree(NamedTuple):
    features: np.ndarray  # indices into the pool, one for each depth
    bins: np.ndarray  # a sample goes right where its bin is greater
    leaves: np.ndarray

    def votes(self, binned: np.ndarray) -> np.ndarray:
        """`binned` is (features, samples)."""
        rights = binned[self.features] > self.bins[:, None]
        return self.leaves[2 ** np.arange(len(self.bins))[::-1] @ rights]


def bin_edges(values: np.ndarray) -> np.ndarray:
    return np.quantile(values, np.arange(1, BINS) / BINS, axis=1).T.astype(np.float32)


def binned(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many of its feature's edges each value exceeds."""
    bins = np.empty(values.shape, np.uint8)
    _count_exceeded(values, np.ascontiguousarray(edges), bins)
    return bins


@kernel
def _count_exceeded(values: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    for feature in range(len(values)):
        for sample in range(values.shape[1]):
            count = 0
            for edge in range(BINS - 1):
                count += values[feature, sample] > edges[feature, edge]
            bins[feature, sample] = count


def boost(
    samples: np.ndarray,
    positive: np.ndarray,
    scores: np.ndarray,
    allowed: np.ndarray,
    *,
    trees: int,
    depth: int,
    asymmetry: float,
    rng: Generator,
) -> list[Tree]:
    """One stage's trees. `scores` is what earlier stages made of the samples, and `asymmetry` is the thesis's k."""
    sign = np.where(positive, 1, -1)
    weights = np.exp(-sign * scores.astype(float))
    for members in (positive, ~positive):
        weights[members] = np.minimum(weights[members], HEAVIEST * np.median(weights[members]))
        weights[members] /= weights[members].sum()
    grown = []
    for _ in range(trees):
        weights *= np.exp(sign * asymmetry / trees)
        for members in (positive, ~positive):
            weights[members] = np.minimum(weights[members], HEAVIEST * weights[members].mean())
        weights /= weights.sum()
        grown.append(_grow(samples, positive, weights, allowed, depth, rng))
        weights *= np.exp(-sign * grown[-1].votes(samples))
    return grown


def _grow(
    samples: np.ndarray, positive: np.ndarray, weights: np.ndarray, allowed: np.ndarray, depth: int, rng: Generator
) -> Tree:
    """Each split leaves the least Gini impurity (Renold 5.2). Leaves are Gentle AdaBoost's."""
    leaf, prior = np.zeros(len(weights), np.int64), 10 / len(weights)
    features, bins = [], []
    for level in range(depth):
        tried = rng.choice(allowed, max(1, int(TRIED * len(allowed))), replace=False)
        histograms = np.zeros((len(tried), 2**level, 2, BINS), np.float32)
        slots = ((2 * leaf + positive) * BINS).astype(np.uint32)
        _histograms(samples, tried, slots, weights.astype(np.float32), histograms.reshape(len(tried), -1))
        left = histograms.cumsum(axis=3)
        purity = sum(((s[:, :, 1] - s[:, :, 0]) ** 2 / (s.sum(axis=2) + prior)) for s in (left, left[..., -1:] - left))
        best, split = divmod(int(np.sum(purity, axis=1)[:, :-1].argmax()), BINS - 1)
        features.append(tried[best])
        bins.append(split)
        leaf = 2 * leaf + (samples[tried[best]] > split)
    against, in_favour = np.bincount(2 * leaf + positive, weights, 2 ** (depth + 1)).reshape(-1, 2).T
    leaves = (in_favour - against) / (in_favour + against + prior)
    return Tree(np.array(features), np.array(bins), (0.7 * leaves).astype(np.float32))


@kernel
def _histograms(
    samples: np.ndarray, tried: np.ndarray, slots: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    for index, feature in enumerate(tried):
        bins, histogram = samples[feature], out[index]
        for sample in range(len(slots)):
            histogram[slots[sample] + bins[sample]] += weights[sample]
