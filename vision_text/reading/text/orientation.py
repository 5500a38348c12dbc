"""Decides which way up each line lies, and whether it is mirrored or stacked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from vision_text.core.geometry import axes, sides, turned
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Region
from vision_text.core.workers import Workers
from vision_text.reading.binarize import levelled
from vision_text.reading.text.crops import Crop, turned_over
from vision_text.reading.text.network import CROP_HEIGHT, OTHER, WAYS, GlanceNetwork, Glimpse, Way

STACKED, MIRRORED, TURNED = np.array(WAYS).T
# Log-odds against a level line being upside down, and against a mirror, beyond those that the network was trained on.
UPRIGHT_ODDS, UNMIRRORED_ODDS = 2.0, 1.5
NEIGHBOUR_ODDS = 4.0  # in favour of lying as the frame's other lines do
TELLING = 2.5  # heights; on a shorter line the network is surer of the way than it should be
SQUARE = 1.5  # heights
PLAUSIBLE = 0.2  # the chance from which a second way is read too
CLEAR = 0.98  # the chance of its text from which a line has no need of levelling
SECTORS = 12  # of the circle; lines in one or in the next run together


class Line(NamedTuple):
    """One way to take a region."""

    region: Region  # upright
    way: Way = Way()  # never turned, since the region is
    chance: float = 1.0  # that this is how it lies
    glimpse: Glimpse | None = None
    is_levelled: bool = False  # it is dim, and reads better so
    crop: np.ndarray | None = None  # as the network saw it, before any levelling


def orient(
    network: GlanceNetwork, crop: Crop, workers: Workers, pyramid: Pyramid, regions: Sequence[Region]
) -> list[list[Line]]:
    """The plausible ways of each region, the likeliest first."""

    def look(region: Region) -> tuple[Region, np.ndarray, Glimpse]:
        glimpse = network(image := crop(pyramid, region, CROP_HEIGHT))
        if glimpse.text == OTHER and (level := _level_if_square(region)) is not region:
            return level, (image := crop(pyramid, level, CROP_HEIGHT)), network(image)
        return region, image, glimpse

    looks = workers.map(look, regions)
    regions = [region for region, _, _ in looks]
    angles = np.array([np.arctan2(*axes(region.quad)[0][::-1]) for region in regions])
    priors = np.reshape([_prior(region, angle) for region, angle in zip(regions, angles, strict=True)], (-1, len(WAYS)))
    trust = np.array([min(1, np.divide(*sides(region.quad)) / TELLING) for region in regions])
    odds = priors + trust[:, None] * np.reshape([glimpse.ways for _, _, glimpse in looks], priors.shape)
    chances = _normalised(odds + NEIGHBOUR_ODDS * _support(_normalised(odds), angles))
    return workers.map(partial(_plausible, network), [*zip(looks, chances, strict=True)])


def _level_if_square(region: Region) -> Region:
    """Nothing in the shape of a lone Chinese character says which way its line runs."""
    (x, y), (length, height) = axes(region.quad)[0], sides(region.quad)
    is_steep = abs(y) > abs(x) and length < SQUARE * height and region.curve is None and not region.oriented
    return replace(region, quad=turned(region.quad, -1 if y > 0 else 1)) if is_steep else region


def _prior(region: Region, angle: float) -> np.ndarray:
    """Columns run downwards, and a region that is `oriented` already is never turned."""
    cos, sin = np.cos(angle), np.sin(angle)
    is_column = (np.where(TURNED, -sin, sin) > 2 * abs(cos)) & np.greater(*sides(region.quad))
    is_possible = ~(TURNED & region.oriented) & (is_column | ~STACKED)
    return np.where(is_possible, -UPRIGHT_ODDS * cos * TURNED - UNMIRRORED_ODDS * MIRRORED, -np.inf)


def _support(chances: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """For each way of each line, the share of the other lines that surely lie so too. It settles "98" against "86"."""
    sectors = np.rint((angles[:, None] / (2 * np.pi) + TURNED / 2) * SECTORS).astype(int) % SECTORS
    mirrored, votes = MIRRORED.astype(int), np.zeros((SECTORS, 2))
    own = np.where(chances > 1 - PLAUSIBLE / 10, chances, 0)
    np.add.at(votes, (sectors, mirrored), own)
    votes += np.roll(votes, 1, axis=0) + np.roll(votes, -1, axis=0)
    return (votes[sectors, mirrored] - own) / np.maximum(own.sum() - own.sum(axis=1, keepdims=True), 1)


def _normalised(odds: np.ndarray) -> np.ndarray:
    chances = np.exp(odds - odds.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)


def _plausible(network: GlanceNetwork, seen: tuple[tuple[Region, np.ndarray, Glimpse], np.ndarray]) -> list[Line]:
    (region, image, glimpse), chances = seen
    lines = []
    for index in np.argsort(-chances)[: max(1, (chances > PLAUSIBLE).sum())]:
        way = WAYS[index]
        upright = turned_over(region) if way.is_turned else region
        line = Line(upright, way._replace(is_turned=False), float(chances[index]))
        lines.append(glimpsed(network, line, way.applied(image), None if way.is_turned or way.is_mirrored else glimpse))
    return lines


def glimpsed(network: GlanceNetwork, line: Line, crop: np.ndarray, plain: Glimpse | None = None) -> Line:
    """With what the network sees in its upright crop, which is levelled if that helps. `plain` saves the first look."""
    plain = plain or network(crop)
    even = levelled(crop) if (plain.sureness < CLEAR or not plain.text) and not line.way.is_stacked else None
    if even is not None and (clearer := network(even)).legibility > plain.legibility:
        return line._replace(glimpse=clearer, is_levelled=True, crop=crop)
    return line._replace(glimpse=plain, is_levelled=False, crop=crop)
