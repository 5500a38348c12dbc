"""The `scanline` reader: our own small network, for the EAN, UPC and Code 128 barcodes that are out of focus.

Along a scan line, the network marks the centre of each symbol and names it. The rest is the codes' own grammar.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from vision_text_models import FOLDER

from vision_text.core.errors import UsageError
from vision_text.core.formats import RETAIL, among
from vision_text.core.geometry import quad_of_xyxy
from vision_text.core.onnx import own_session
from vision_text.core.reader import Effort, Reading, reader
from vision_text.reading.codes.bars import levelled
from vision_text.reading.codes.symbologies import (
    CLOSING,
    EDGE,
    FIRST_128,
    MODULES,
    OPENING,
    SHORT_EDGE,
    Message,
    can_be_whole,
    message,
    mirrored,
)

FORMAT = {"format": "vision-text scanline", "version": "1"}
FORMATS = (*RETAIL, "Code128")
STEP = 4  # samples of a line for each output
PITCHES = (2.4, 3.9)  # the samples a module that the network knows
ROUNDS = (
    (2.9, [2, 4, 6]),
    (3.3, [1, 3, 5, 7]),
    (2.6, [0, 1, 3, 7, 8]),
)  # a pitch, and which of nine lines to read at it
FAINTEST = -2.5  # the log-odds of a symbol's centre
GAIN, SLACK = 0.45, 0.22  # in a chain's log-odds: for each module that it explains; the deviation of its log-pitch
UNEVEN = 0.33  # the change in the log of the pitch from one symbol to the next
SURE_GUARD = 0.5  # the chance of each end; where bars are cut off, the network leans to seeing one
LEAST_ODDS = 0.003  # of a symbol against the likeliest one, for it to be tried in its place
ZOOMS = 1, 1.55, 0.66, 2.4  # of the crop, in the search for its scale
LONGEST = 1300  # samples, beyond which a crop is not enlarged
CLEAR, LEGIBLE = 0.72, 2.0  # the mean chance of neighbours that ends that search; how many it must expect at least
UPRIGHT = 0.6  # the correlation that the edges on some two neighbouring lines must have
LEAST_EVIDENCE = 0.2  # see `Probe`; bars that can be read give 0.3 or more, and most print and railings under 0.15
# A message needs this chance from a second line, this sum from all lines, and these odds against all other messages.
SECOND, TOTAL, LEAD = 0.1, 0.5, 15


class Scale(NamedTuple):
    samples: float  # to which the crop's width is stretched
    is_turned: bool = False  # a Code 128 is only read forwards


class Symbols(NamedTuple):
    """Those that the network sees along one scan line."""

    places: np.ndarray  # of their centres, as shares of the crop's width
    chances: np.ndarray  # (symbols, names)

    def modules(self) -> np.ndarray:
        """The width of one between each symbol and the next, as a share of the crop's."""
        widths = MODULES[self.chances.argmax(axis=1)]
        return abs(2 * np.diff(self.places) / (widths[1:] + widths[:-1]))


class Probe(NamedTuple):
    """What one line shows at one scale. At a wrong one the network sees symbols too, but they do not fit together."""

    evidence: float  # the share of the line that neighbours at a known pitch are expected to fill
    is_clear: bool
    per_module: Scale  # that would give one sample a module
    guards: np.ndarray  # the places of those that end an EAN or UPC code

    @classmethod
    def of(cls, seen: Symbols, scale: Scale) -> "Probe":
        names, chances, modules = seen.chances.argmax(axis=1), seen.chances.max(axis=1), seen.modules()
        pitches = modules * scale.samples
        fits = (pitches > 0.85 * PITCHES[0]) & (pitches < 1.15 * PITCHES[1])
        weights = fits * chances[1:] * chances[:-1]
        module = weights @ modules / weights.sum() if weights.sum() > LEGIBLE else np.inf
        evidence = float(weights @ abs(np.diff(seen.places))) if module < np.inf else 0
        is_clear = len(weights) > 6 and weights.mean() > CLEAR
        return cls(
            evidence, is_clear, scale._replace(samples=1 / module), seen.places[np.isin(names, (EDGE, SHORT_EDGE))]
        )


class Vote(NamedTuple):
    chance: float
    line: int
    ends: tuple[float, float]  # the code's left and right, as shares of the crop's width


@reader(kind="code", image="grey", name="scanline", thread_safe=True)
class Scanline:
    """Reads one barcode whose bars are upright. `model` is a file from `vision-text train scanline`."""

    def __init__(self, model: str | None = None, formats: Sequence[str] = FORMATS) -> None:
        self._formats = among(formats, FORMATS)
        if not self._formats:
            raise UsageError(f"reader scanline reads none of these formats: {', '.join(formats)}")
        self._session = own_session(Path(model or FOLDER / "scanline.onnx"), FORMAT)

    def __call__(
        self, crop: np.ndarray, formats: Sequence[str] = FORMATS, effort: Effort = "thorough"
    ) -> Reading | None:
        if effort != "thorough" or not (formats := among(self._formats, formats)):
            return None
        lines = cv2.resize(crop.astype(np.float32), (crop.shape[1], 9), interpolation=cv2.INTER_AREA)
        edges = np.diff(lines[:, crop.shape[1] // 4 : -crop.shape[1] // 4 : 3])
        shared, energy = (edges[1:] * edges[:-1]).sum(axis=1), np.square(edges).sum(axis=1)
        if (2 * shared <= UPRIGHT * (energy[1:] + energy[:-1])).all():
            return None
        clearest = 1 + (shared[1:] + shared[:-1]).argmax()
        votes: dict[Message, list[Vote]] = defaultdict(list)
        # All versions vote together. Retouching can turn a blurred 8 into a 2, and then the first lines must object.
        versions = self._versions(lines, clearest, "Code128" in formats)
        for version, per_module, (pitch, rows) in ((*each, own) for each in versions for own in ROUNDS):
            scale = per_module._replace(samples=pitch * per_module.samples)
            for row, seen in zip(rows, self._symbols(version[rows], scale), strict=True):
                for found, chance, ends in _messages(seen):
                    votes[found].append(Vote(chance, row, ends))
            if winner := _agreed(votes, is_last=(pitch, rows) == ROUNDS[-1]):
                found, confidence = winner
                left, right = np.multiply(max(votes[found]).ends, crop.shape[1])
                quad = quad_of_xyxy(left, 0, right, len(crop))
                name, text = found.format, found.text
                if name == "EAN13" and text.startswith("0") and "UPCA" in formats:
                    name, text = "UPCA", text[1:]
                return Reading(text, confidence, name, None, quad, found.is_gs1) if name in formats else None
        return None

    def _versions(self, lines: np.ndarray, clearest: int, may_be_turned: bool) -> Iterator[tuple[np.ndarray, Scale]]:
        """Each with its scale: the lines as they are, evenly lit, and bolder, as an overexposure wears bars thin."""
        if not (first := self._scale(lines[clearest][None], may_be_turned)):
            return
        yield lines, first
        module = lines.shape[1] / first.samples
        even = levelled(lines, module)
        if scale := self._scale(even[clearest][None], first.is_turned):
            yield even, scale
        if np.median(lines[clearest]) > lines[clearest].mean():
            yield cv2.erode(lines, np.ones((1, 1 + max(round(module / 3), 1)), np.uint8)), first

    def _scale(self, line: np.ndarray, may_be_turned: bool) -> Scale | None:
        """The scale of one sample a module. Guards are seen at almost any scale, so they lead to the right one."""

        def probe(scale: Scale) -> Probe:
            return Probe.of(self._symbols(line, scale)[0], scale)

        best, turns = probe(Scale(line.shape[1])), (False, True)[: 1 + may_be_turned]
        scales = [Scale(zoom * line.shape[1], is_turned) for zoom in ZOOMS for is_turned in turns][1:7]
        if len(best.guards) > 1 and (span := np.ptp(best.guards)) > 0.15:
            scales[:0] = (Scale(3.1 * modules / span) for modules in (92, 54))  # as if it were long, or short
        for scale in scales:
            if not best.is_clear and scale.samples <= max(line.shape[1], LONGEST):
                best = max(best, probe(scale), key=lambda each: each.evidence)
        return best.per_module if best.evidence >= LEAST_EVIDENCE else None

    def _symbols(self, lines: np.ndarray, scale: Scale) -> list[Symbols]:
        width = STEP * max(round(scale.samples / STEP), 8)
        smoothing = cv2.INTER_LINEAR if width > lines.shape[1] else cv2.INTER_AREA
        lines = cv2.resize(lines, (width, len(lines)), interpolation=smoothing)[:, :: -1 if scale.is_turned else 1]
        (logits,) = self._session.run(None, {"lines": standardised(lines)[:, None, None]})
        return [Symbols(1 - at if scale.is_turned else at, chances) for at, chances in map(_peaks, logits)]


def standardised(lines: np.ndarray) -> np.ndarray:
    """The network's input: rows of grey values, each with a mean of 0 and a deviation of 1 in its middle."""
    middle = lines[:, lines.shape[1] // 5 : -lines.shape[1] // 5]
    return np.clip((lines - middle.mean(1, keepdims=True)) / (middle.std(1, keepdims=True) + 1), -5, 5)


def _peaks(logits: np.ndarray) -> Symbols:
    """The best chain of peaks of one family, each about as far from the one before as their widths say (Viterbi)."""
    centring = logits[:, 0]
    at = 1 + np.flatnonzero((centring[1:-1] > np.maximum(centring[:-2], FAINTEST)) & (centring[1:-1] >= centring[2:]))
    before, peak, after = centring[at - 1], centring[at], centring[at + 1]
    places = at + 0.5 + (after - before) / (2 * (2 * peak - before - after))
    chances = np.exp(logits[at, 1:] - logits[at, 1:].max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    is_retail = (chances[:, :FIRST_128].sum(axis=1) - 0.5) @ (peak - FAINTEST) > 0
    chances[:, slice(FIRST_128, None) if is_retail else slice(FIRST_128)] = 0
    widths = MODULES[chances.argmax(axis=1)]
    gains = GAIN * widths + np.log(chances.max(axis=1) + 1e-9) - np.logaddexp(0, -peak)
    pitches = STEP * abs(places[:, None] - places) * 2 / (widths[:, None] + widths) + 1e-9
    costs = (0.5 * (np.log(pitches / np.mean(PITCHES)) / SLACK) ** 2).tolist()
    chains: list[tuple[float, list[int]]] = []
    for last, gain in enumerate(gains.tolist()):
        options = ((chains[i][0] - costs[last][i], chains[i][1]) for i in range(max(last - 4, 0), last))
        total, chain = max((0.0, []), *options, (0.0, []))
        chains.append((total + gain, [*chain, last]))
    _, best = max(chains, default=(0, []))
    return Symbols(places[best] / len(logits), chances[best])


def _messages(seen: Symbols) -> Iterator[tuple[Message, float, tuple[float, float]]]:
    """Each valid message that is near to the likeliest symbols, with its chance and its ends."""
    names, best = seen.chances.argmax(axis=1).tolist(), seen.chances.max(axis=1)
    sure = [(at, name) for at, name in enumerate(names) if best[at] > SURE_GUARD]
    starts, stops = ([at for at, name in sure if name in guards] for guards in (OPENING, CLOSING))
    for start, stop in product(starts, stops):
        if not can_be_whole(names[start : stop + 1]):
            continue
        likeliest, (first, last) = names[start : stop + 1], seen.places[[start, stop]]
        widths, chance = MODULES[likeliest], best[start : stop + 1].prod()
        if abs(np.diff(np.log(seen.modules()[start:stop]))).max() > UNEVEN:  # a symbol is missed, or is none
            continue
        module = (last - first) / (widths.sum() - (widths[0] + widths[-1]) / 2)
        ends = first - module * widths[0] / 2, last + module * widths[-1] / 2
        odds = seen.chances[start : stop + 1] / best[start : stop + 1, None]
        for symbols, ratio in _variants(likeliest, odds, LEAST_ODDS / chance):
            if found := message(symbols):
                yield found, float(chance * ratio), ends
            elif found := message(mirrored(symbols)):
                yield found, float(chance * ratio), ends[::-1]


def _variants(likeliest: list[int], odds: np.ndarray, least: float) -> Iterator[tuple[list[int], float]]:
    """With one symbol changed, or a run of equal ones. Those err together: blurred, 444 is a shifted 000."""
    yield likeliest, 1.0
    for start, stop in combinations(range(1, len(likeliest)), 2):
        if len(set(likeliest[start:stop])) == 1:
            ratios = odds[start:stop].max(axis=0)
            for name in np.flatnonzero(ratios > least).tolist():
                if name != likeliest[start]:
                    yield [*likeliest[:start], *[name] * (stop - start), *likeliest[stop:]], ratios[name]


def _agreed(votes: dict[Message, list[Vote]], is_last: bool) -> tuple[Message, float] | None:
    """A message that two lines agree on and no other rivals, with its confidence. Before the last round, a sure one."""
    totals = {found: sum(vote.chance for vote in own) for found, own in votes.items()}
    if not totals:
        return None
    found = max(totals, key=totals.__getitem__)
    first = max(votes[found])
    second = max((vote.chance for vote in votes[found] if vote.line != first.line), default=0)
    rivals = sum(totals.values()) - totals[found]
    is_agreed = second >= (SECOND if is_last else 0.8) and totals[found] >= max(LEAD * rivals, TOTAL)
    return (found, totals[found] / (totals[found] + rivals + LEAST_ODDS)) if is_agreed else None
