"""The chance that a line is read exactly right, from the evidence of the locator, the glance and the reader."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from vision_text.core.errors import InputError
from vision_text.core.geometry import axes
from vision_text.core.otsu import otsu, separability
from vision_text.core.outlines import extent
from vision_text.core.reader import Reading
from vision_text.core.result import Region
from vision_text.reading.binarize import strongest_grey
from vision_text.reading.text.network import FOREIGN, OTHER, spelling
from vision_text.reading.text.orientation import Line

FORMAT = {"format": "vision-text confidence", "version": 1}
LOCATED, LEGIBLE = "located", "legible"  # the models that need no reading: that it is text, and that some can be read
WORDS = " words"  # after a reader's name: the model of the share of its words that are right
DISPUTED = "disputed"  # that the glance is right where RapidOCR reads something else, or nothing
SUREST = 1e-4  # how near a chance in the evidence may come to 0 and 1
REGION_EVIDENCE = "score", "smallness", "aspect", "steepness", "is_curved"

Evidence = dict[str, float]


def of_region(region: Region) -> Evidence:
    (length, height), (x, y) = extent(region.outline), axes(region.quad)[0]
    shape = 1 / max(height, 4), math.log1p(length / max(height, 1)), abs(y) / max(math.hypot(x, y), 1)
    return dict(zip(REGION_EVIDENCE, (_logit(region.score), *shape, region.curve is not None), strict=True))


def of_line(line: Line) -> Evidence:
    evidence = of_region(line.region) | {"way": _logit(line.chance), "is_mirrored": line.way.is_mirrored}
    if (seen := line.glimpse) is None or line.crop is None:
        return evidence
    return (
        evidence
        | _of_crop(line.crop)
        | {
            "is_levelled": line.is_levelled,
            "glance": _logit(seen.sureness),
            "glance_per_character": _logit(seen.legibility),
            "glance_length": math.log1p(len(seen.text)),
            "glance_other": _logit(seen.peak(OTHER)),
            "glance_foreign": _logit(seen.peak(FOREIGN)),
        }
    )


def _of_crop(crop: np.ndarray) -> Evidence:
    grey = strongest_grey(crop)
    deviation = cv2.meanStdDev(grey)[1].item()
    return {
        "separability": separability(grey, otsu(grey)),
        "contrast": math.log1p(deviation),
        "sharpness": math.log1p(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item() / (deviation + 1)),
    }


def of_reading(line: Line, reading: Reading) -> Evidence:
    text = reading.text
    evidence = {
        "reader": _logit(reading.confidence),
        "reader_per_character": _logit(reading.confidence ** (1 / len(text))),
        "length": math.log(len(text)),
        "is_lone": len(text) == 1,
        "digits": sum(map(str.isdigit, text)) / len(text),
        "letters": sum(map(str.isalpha, text)) / len(text),
        "beyond_ascii": sum(not sign.isascii() for sign in text) / len(text),
        "repeats": (max(map(text.count, set(text))) - 1) / len(text),  # rivets read as "8888888"
        "crowding": math.log(len(text) / max(np.divide(*extent(line.region.outline)), 0.5)),
    }
    if (seen := line.glimpse) is None:
        return evidence
    spelt, chance = spelling(text), seen.chance(text)
    return evidence | {
        "glance_agrees": _logit(chance),
        "glance_agrees_per_character": _logit(chance ** (1 / len(text))),
        "glance_has_the_letters": spelt.casefold().replace(" ", "") == seen.text.casefold().replace(" ", ""),
        "glance_has_other": 0 if OTHER in spelt else seen.peak(OTHER),
        "glance_has_foreign": 0 if FOREIGN in spelt else seen.peak(FOREIGN),
    }


def of_both_looks(evidence: Evidence) -> float:
    """The lesser of the chances that the glance gave its reading, at the look for the way up and as a reader."""
    return 1 / (1 + math.exp(-min(evidence["glance_agrees"], evidence["reader"])))


def _logit(chance: float) -> float:
    chance = min(max(chance, SUREST), 1 - SUREST)
    return math.log(chance / (1 - chance))


@dataclass(frozen=True)
class Model:
    """A perceptron with one hidden layer, beside a linear path."""

    inputs: list[str]
    weights: np.ndarray  # (inputs + 1, units): the last row has the biases, and the first unit is the linear one
    output: np.ndarray
    enough: float = 0.0  # a reader's chance from which a later reader could not do better

    def __call__(self, evidence: Evidence) -> float:
        units = np.array([*map(evidence.__getitem__, self.inputs), 1]) @ self.weights
        return 0.5 + 0.5 * math.tanh((units[0] + np.tanh(units[1:]) @ self.output) / 2)


def load_models(path: Path) -> dict[str, Model]:
    """By the name of the reader that each was fitted to, with LOCATED, LEGIBLE and DISPUTED."""
    try:
        stored = json.loads(path.read_bytes())
        if FORMAT.items() <= stored.items():
            return {
                name: Model(each["inputs"], np.array(each["weights"]), np.array(each["output"]), each["enough"])
                for name, each in stored["models"].items()
            }
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{path}: not a {FORMAT['format']} file of version {FORMAT['version']}")
