"""Synthetic scan lines: the grey values across a barcode, as a poor camera sees them."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from vision_text.reading.codes import symbologies as s
from vision_text.reading.codes.scanline import PITCHES
from vision_text.training.synthesis.bars import random_modules
from vision_text.training.synthesis.paint import log_uniform, pick

LENGTH, FINE = 384, 2  # the samples of a line, and how many are drawn for each
SHARES = {"EAN13": 0.53, "EAN8": 0.06, "UPCE": 0.09, "Code128": 0.26, "other": 0.06}
RUNS = [np.array(list(widths), float) for widths in s.WIDTHS]
ALTERNATING = 1 - np.arange(1000) % 2  # 1 for a bar, and 0 for a space
ALONG = np.linspace(-1, 1, FINE * LENGTH + 1)


class Profile(NamedTuple):
    grey: np.ndarray
    symbols: list[int]
    bounds: np.ndarray  # where each symbol starts and the last one ends, in samples


def random_profile(rng: Generator) -> Profile:
    name = rng.choice(list(SHARES), p=list(SHARES.values()))
    symbols = [] if name == "other" else _code_128(rng) if name == "Code128" else _retail(name, rng)
    runs = np.concatenate([RUNS[symbol] for symbol in symbols]) if symbols else _other_runs(rng)
    pitch = FINE * log_uniform(rng, *PITCHES)
    modules = _modules_along(runs.sum(), pitch, rng)
    light = _blurred(_lit(_reflectance(runs, modules, rng), rng), pitch, rng)
    bounds = np.interp(np.cumsum([0, *s.MODULES[symbols]]), modules, np.arange(len(modules)) / FINE, -99, LENGTH + 99)
    return Profile(_sensed(light, pitch, rng), symbols, bounds)


def _retail(name: str, rng: Generator) -> list[int]:
    """The check digit is as random as the others: the reader's check then tests the network independently."""
    parities = {"EAN8": ["0000"], "UPCE": s.UPC_E_PARITIES, "EAN13": ["000000", *s.EAN_13_PARITIES]}[name]
    digits = rng.integers(10, size=12) * (rng.random(12) > pick([0, 0.3], rng))  # real numbers have many zeros
    left = [digit + s.MIRRORED * int(parity) for digit, parity in zip(digits, pick(parities, rng), strict=False)]
    right = [s.SHORT_EDGE] if name == "UPCE" else [s.MIDDLE, *digits[-len(left) :] + s.BAR_FIRST, s.EDGE]
    symbols = [s.EDGE, *left, *right]
    return s.mirrored(symbols) if rng.random() < 0.5 else symbols


def _code_128(rng: Generator) -> list[int]:
    data = rng.integers(s.START_A, size=rng.integers(3, 11))
    return [s.FIRST_128 + int(value) for value in (rng.integers(s.START_A, s.STOP), *data, s.STOP)]


def _other_runs(rng: Generator) -> np.ndarray:
    """Bars that hold none of our symbols. A Code 128 is only read forwards."""
    if rng.random() < 0.4:
        return np.concatenate([RUNS[symbol] for symbol in _code_128(rng)])[::-1]
    return _foreign_runs(int(rng.integers(500)))[:: rng.choice([1, -1])]


@lru_cache(500)
def _foreign_runs(seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    row = pick(list(random_modules(pick(["Code39", "Code93", "ITF", "Codabar", "PDF417"], rng), rng)), rng)
    return np.diff(np.flatnonzero(np.diff(row, prepend=False, append=False))).astype(float)


def _wave(knots: int, rng: Generator) -> np.ndarray:
    """A smooth random curve along the line, with a deviation of about 1."""
    return cv2.resize(rng.standard_normal((1, knots)), (len(ALONG), 1), interpolation=cv2.INTER_CUBIC)[0]


def _modules_along(count: float, pitch: float, rng: Generator) -> np.ndarray:
    """Which module lies at each bound of a sample, under perspective, a cylinder's curve and creases."""
    perspective, curve, creases = rng.normal(0, 0.13), rng.exponential(0.2), rng.exponential(0.05)
    stretch = perspective * ALONG + min(curve, 0.8) * (rng.random() < 0.5) * (ALONG - rng.normal(0, 0.25)) ** 2
    if rng.random() < 0.35:
        stretch += min(creases, 0.2) * _wave(int(rng.integers(4, 16)), rng)
    modules = np.cumsum(np.exp(stretch - stretch.mean()) / pitch)
    spare = modules[-1] - count
    return modules - spare / 2 - rng.uniform(-0.5, 0.5) * (spare - 3 if spare > 3 else 10 - spare)


def _reflectance(runs: np.ndarray, modules: np.ndarray, rng: Generator) -> np.ndarray:
    """Bars with ink that has spread or run thin, their quiet zones, and whatever is printed or lies beyond."""
    edges = np.append(0, runs.cumsum())
    spread = rng.triangular(-0.28, 0.02, 0.3) * (1 - 2 * ALTERNATING[: len(edges)])
    edges += spread + rng.normal(0, rng.uniform(0, 0.07), len(edges))
    inked = np.append(0, (np.diff(edges) * ALTERNATING[: len(runs)]).cumsum())
    ink = np.diff(np.interp(modules, edges, inked)) / np.diff(modules)
    for beyond in (edges[0] - modules[1:], modules[1:] - edges[-1]):
        beyond -= log_uniform(rng, 2.5, 22)
        changes = np.cumsum(rng.uniform(0.1, 1, 40)) * log_uniform(rng, 2, 60)
        shades = np.maximum(ALTERNATING[:41], rng.uniform(-1, 1)) * rng.uniform(0.1, 1.15)
        ink += (beyond > 0) * shades[np.searchsorted(changes, beyond)]
    if rng.random() < 0.15:  # a scratch or a speck
        ink += rng.uniform(-0.7, 0.7) * (abs(modules[1:] - rng.uniform(0, edges[-1])) < rng.uniform(0.2, 1))
    return np.clip(1 - ink * rng.uniform(0.45, 0.97), 0.01, 1)


def _lit(reflectance: np.ndarray, rng: Generator) -> np.ndarray:
    light = reflectance * np.exp(min(rng.exponential(0.12), 0.6) * _wave(int(rng.integers(2, 9)), rng)[1:])
    if rng.random() < 0.2:  # glare
        light += rng.exponential(0.5) * np.exp(-(((ALONG[1:] - rng.uniform(-1, 1)) / log_uniform(rng, 0.03, 0.5)) ** 2))
    return light


def _blurred(light: np.ndarray, pitch: float, rng: Generator) -> np.ndarray:
    """By defocus, which spreads a point over a disc, by motion or by a soft lens; more at one end than the other."""
    offsets, kind, deviation = np.arange(-36, 37) / pitch, rng.random(), 0.1 + 1.7 * rng.beta(1.5, 2.3)
    lens, shake = rng.uniform(0.1, 0.4), 1 + rng.uniform(-1, 1) * offsets / (2 * deviation)
    ends = []
    for side in (deviation, deviation * np.exp(rng.normal(0, 0.15))):
        if kind < 0.4:
            spread = np.sqrt(np.maximum(4 * side**2 - offsets**2, 0))
        else:
            spread = (abs(offsets) < 1.6 * side) * shake if kind < 0.55 else np.exp(-0.5 * (offsets / side) ** 2)
        ends.append(_filtered(light, spread))
    return _smoothed(ends[0] + (ends[1] - ends[0]) * (ALONG[1:] + 1) / 2, lens * pitch)


def _filtered(line: np.ndarray, weights: np.ndarray) -> np.ndarray:
    reach = len(weights) // 2
    return np.convolve(
        np.concatenate([line[reach:0:-1], line, line[: -reach - 1 : -1]]), weights / weights.sum(), "valid"
    )


def _smoothed(line: np.ndarray, deviation: float) -> np.ndarray:
    return _filtered(line, np.exp(-0.5 * (np.arange(-8, 9) / deviation) ** 2))


def _sensed(light: np.ndarray, pitch: float, rng: Generator) -> np.ndarray:
    """Pixels, gamma, noise and the camera's sharpening."""
    pixels = min(int(len(light) / pitch * log_uniform(rng, 1.0, 6)), len(light))
    light = cv2.resize(light[None], (pixels, 1), interpolation=cv2.INTER_AREA)[0]
    grey = np.minimum(light / light.mean() * rng.uniform(0.25, 0.8), 1) ** rng.uniform(0.4, 1.1)
    noise = _smoothed(rng.standard_normal(pixels), rng.uniform(0.3, 1.5))
    grey += noise * grey.std() * log_uniform(rng, 0.008, 0.17)
    if rng.random() < 0.6:
        grey += rng.uniform(0, 1.5) * (grey - _smoothed(grey, rng.uniform(0.7, 2.5)))
    return cv2.resize(np.clip(255 * grey[None], 0, 255), (LENGTH, 1))[0].astype(np.float32)
