"""Fits the models of `reading.text.confidence` to what the pipeline reads in labelled pictures."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from vision_text.core.pyramid import Pyramid
from vision_text.core.workers import Workers
from vision_text.pipeline import Pipeline
from vision_text.reading.registry import load_reader
from vision_text.reading.text import confidence
from vision_text.reading.text.confidence import DISPUTED, FORMAT, LEGIBLE, LOCATED, WORDS, Evidence, Model
from vision_text.reading.text.network import FOREIGN, GlanceNetwork, spelling
from vision_text.reading.text.orientation import Line
from vision_text.reading.text.recognition import TextReading
from vision_text.training.labels import Label, Scene
from vision_text.training.synthesis import close_ups
from vision_text.training.synthesis.camera import photographed
from vision_text.training.synthesis.paint import log_uniform
from vision_text.training.truth import Truth, plain

log = logging.getLogger(__name__)

READERS = "glance", "rapidocr", "tesseract"
WORSE = 1 / 600  # of the lines that the glance keeps, the share that RapidOCR may read better
LOOKALIKE_WEIGHT = 2  # further copies of each region of a photograph that holds no text
DISTANT_VIEWS = 3  # of each photograph that is labelled by the word
CLOSE_UPS, CLEAN = 3, 0.7  # for each synthetic scene, and the share of them that are as clean as a page or a screen
UNITS, DECAY = 12, 2.0  # of the hidden layer, and on its weights against the summed loss
FITS = 5
UNFITTED = Model([], np.zeros((1, 1)), np.zeros(0))


class Answer(NamedTuple):
    text: str
    evidence: Evidence
    is_right: bool
    right_share: float  # of its words


class Sample(NamedTuple):
    """One way to take a located line."""

    evidence: Evidence
    is_text: bool
    is_legible: bool
    answers: dict[str, Answer]  # by the reader's name


def train_confidence(photos: Sequence[Scene], synthetic: Sequence[Scene], seed: int, out: Path) -> None:
    """Photographs without labels only lend their backgrounds."""
    save(fitted(collected(photos, synthetic, seed), seed), out)


def collected(photos: Sequence[Scene], synthetic: Sequence[Scene], seed: int) -> list[Sample]:
    rng, samples = np.random.default_rng(seed), []
    close_up = close_ups(photos, CLEAN)
    synthetic = [*synthetic, *(close_up(rng) for _ in range(CLOSE_UPS * len(synthetic)))]
    photos = [photo for photo in photos if photo.labels]
    readers = [load_reader(name, {}, {}) for name in READERS]
    reading = TextReading(readers, Workers(), 0, network=GlanceNetwork(), models=dict.fromkeys(READERS, UNFITTED))
    with Pipeline(only="text", readers="none", threads=1) as locator:
        for number, scene in enumerate([*photos, *synthetic]):
            is_synthetic = number >= len(photos)
            for image, labels in _views(scene, is_synthetic, rng):
                pyramid = Pyramid(image)
                ways = reading.lines(pyramid, locator.compute(image, "text_regions"))
                truths = ((line, Truth(line.region.outline, labels, is_synthetic)) for lines in ways for line in lines)
                seen = [_sample(reading, pyramid, line, truth) for line, truth in truths if truth.is_known]
                # Synthetic scenes are full of lone characters, and the world of shapes that only look like them.
                samples += seen + [sample for sample in seen if not (is_synthetic or sample.is_text)] * LOOKALIKE_WEIGHT
            if number % 100 == 99:
                log.info("%d pictures, %d lines", number + 1, len(samples))
    return samples


def _sample(reading: TextReading, pyramid: Pyramid, line: Line, truth: Truth) -> Sample:
    answers = {}
    for reader in reading.readers:
        if found := max(
            (each for _, each in reading.answers(reader, pyramid, [line])), key=attrgetter("confidence"), default=None
        ):
            evidence = confidence.of_reading(line, found)
            answers[reader.name] = Answer(
                found.text, evidence, truth.is_read(found.text), truth.right_share(found.text)
            )
    # Another reader may know a script that ours lack.
    is_legible = FOREIGN in spelling(truth.text) or any(answer.right_share for answer in answers.values())
    return Sample(confidence.of_line(line), bool(truth.text), is_legible, answers)


def _views(scene: Scene, is_synthetic: bool, rng: Generator) -> Iterator[tuple[np.ndarray, list[Label]]]:
    """The picture, now and then mirrored or turned; and a sign also from other distances, through a poor camera."""
    image, labels = scene.pyramid.colour[0], [label for label in scene.labels if label.kind == "text"]
    width, height = scene.pyramid.size
    x, y = rng.choice((1, -1), 2, p=(0.93, 0.07))
    flip = np.array([[x, 0, width * (x < 0)], [0, y, height * (y < 0)], [0, 0, 1]], float)
    yield np.ascontiguousarray(image[::y, ::x]), [label.moved(flip) for label in labels]
    heights = [label.height for label in labels if not (label.ignore or label.is_line)]
    for _ in range(DISTANT_VIEWS if heights and not is_synthetic else 0):
        zoom = float(np.clip(log_uniform(rng, 11, 32) / np.median(heights), 0.25, 1.5))
        smaller = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        yield photographed(smaller, rng), [label.moved(np.diag([zoom, zoom, 1])) for label in labels]


def fitted(samples: list[Sample], seed: int) -> dict[str, Model]:
    torch.manual_seed(seed)
    evidence, located = [sample.evidence for sample in samples], confidence.REGION_EVIDENCE
    models = {
        LOCATED: _perceptron(
            [{name: each[name] for name in located} for each in evidence], [s.is_text for s in samples]
        ),
        LEGIBLE: _perceptron(evidence, [sample.is_legible for sample in samples]),
    }
    for name in READERS:
        answered = [sample for sample in samples if name in sample.answers]
        evidence = [sample.evidence | sample.answers[name].evidence for sample in answered]
        if name == "tesseract":  # it is asked for the scripts of which the glance can say nothing
            evidence = [
                {key: each[key] for key in each if "glance" not in key and key != "beyond_ascii"} for each in evidence
            ]
        answers = [sample.answers[name] for sample in answered]
        is_worse = np.array([name == "glance" and _is_worse(sample) for sample in answered])
        models[name + WORDS] = _perceptron(evidence, [answer.right_share for answer in answers])
        models[name] = _perceptron(evidence, [answer.is_right for answer in answers] & ~is_worse)
        if name == "glance":
            chances = [min(models[name](each), confidence.of_both_looks(each)) for each in evidence]
            models[name] = replace(models[name], enough=_enough(chances, is_worse))
    disputed = [(sample.evidence, sample.answers["glance"]) for sample in samples if _is_disputed(sample)]
    evidence = [of_line | answer.evidence for of_line, answer in disputed]
    return models | {DISPUTED: _perceptron(evidence, [answer.is_right for _, answer in disputed])}


def _is_disputed(sample: Sample) -> bool:
    ours, theirs = sample.answers.get("glance"), sample.answers.get("rapidocr")
    return bool(ours and not (theirs and theirs.text == ours.text))


def _enough(chances: list[float], is_worse: np.ndarray) -> float:
    """The least chance from which the glance is seldom enough worse than RapidOCR."""
    order = np.argsort(chances)[::-1]
    kept = order[is_worse[order].cumsum() <= WORSE * np.arange(1, len(order) + 1)]
    return chances[kept[-1]] if len(kept) else 1.0


def _is_worse(sample: Sample) -> bool:
    """Where both have the words, RapidOCR is trusted with the case and the punctuation."""
    ours, theirs = sample.answers["glance"], sample.answers.get("rapidocr")
    if not (theirs and theirs.is_right):
        return False
    return not ours.is_right or plain(ours.text).replace(" ", "") != plain(theirs.text).replace(" ", "")


def _perceptron(evidence: list[Evidence], outcomes: Sequence[float] | np.ndarray) -> Model:
    """The mean of several fits, since one alone varies much with its start. Their hidden units stand side by side."""
    fits = [_fit(evidence, outcomes) for _ in range(FITS)]
    linear = np.mean([fit.weights[:, :1] for fit in fits], axis=0)
    weights = np.hstack([linear, *(fit.weights[:, 1:] for fit in fits)])
    return Model(fits[0].inputs, weights, np.concatenate([fit.output for fit in fits]) / FITS)


def _fit(evidence: list[Evidence], outcomes: Sequence[float] | np.ndarray) -> Model:
    inputs = list(evidence[0])
    values = torch.tensor([[each[name] for name in inputs] for each in evidence], dtype=torch.float64)
    wanted = torch.tensor(np.asarray(outcomes, float))
    mean, deviation = values.mean(0), values.std(0) + 1e-3
    values = functional.pad((values - mean) / deviation, (0, 1), value=1)
    weights, output = (0.1 * torch.randn(size).double() for size in ((len(inputs) + 1, 1 + UNITS), UNITS))
    optimiser = torch.optim.LBFGS(
        [weights.requires_grad_(), output.requires_grad_()], 1, 200, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        units = values @ weights
        odds = units[:, 0] + units[:, 1:].tanh() @ output
        total = functional.binary_cross_entropy_with_logits(odds, wanted, reduction="sum")
        total += DECAY * (weights[:-1].square().sum() + output.square().sum())
        total.backward()
        return total

    optimiser.step(loss)
    with torch.no_grad():  # the standardisation goes into the weights
        weights[:-1] /= deviation[:, None]
        weights[-1] -= mean @ weights[:-1]
    return Model(inputs, weights.detach().numpy(), output.detach().numpy())


def save(models: dict[str, Model], path: Path) -> None:
    stored = {
        name: vars(model) | {"weights": model.weights.round(6).tolist(), "output": model.output.round(6).tolist()}
        for name, model in models.items()
    }
    path.write_text(json.dumps(FORMAT | {"models": stored}) + "\n")
