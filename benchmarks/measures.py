"""The measures that the manual quotes:  python benchmarks/measures.py TRUTH.jsonl RESULTS.jsonl

Both files are in the result format. docs/benchmarks.md defines each measure.
"""

import json
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
import shapely

SURE = 0.9  # confidence
LONG = 3  # characters of a word
WORD = re.compile(r"\d+(?:[.,:]\d+)+|[^\W_]+")
NUMBER = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,:/]\d+)*")


class Entry:
    """A label or a detection."""

    def __init__(self, row):
        self.row, self.text = row, row["text"]
        self.is_sure = row.get("confidence", 1) >= SURE
        self.normal = unicodedata.normalize("NFKC", self.text or "").replace("−", "-")

    @cached_property
    def area(self):
        outline = self.row.get("outline")
        return shapely.Polygon(outline).buffer(0) if outline else shapely.MultiPoint(self.row["quad"]).convex_hull

    @cached_property
    def sides(self):
        return sorted(cv2.minAreaRect(np.float32(self.row["quad"]))[1])

    def share_in(self, other):
        return (self.area & other.area).area / max(self.area.area, 1)

    def is_at(self, label, share=0.5):
        """It covers the label, or is a piece of a labelled line, and is not so high as to cover anything at all."""
        if not self.area.intersects(label.area):
            return False
        height = min(self.sides[0], 3 * self.area.area / self.area.length) if "outline" in self.row else self.sides[0]
        is_upright_mark = 0 < len(label.text or "") < LONG
        is_piece = label.row.get("line") and self.share_in(label) >= share
        return (is_piece or label.share_in(self) >= share) and height <= 3 * label.sides[is_upright_mark]

    def is_within(self, label):
        return label.row["quad"] is None or label.area.intersects(shapely.MultiPoint(self.row["quad"]).centroid)


@dataclass
class Tally:
    wanted: int = 0
    answers: list[tuple[bool, bool]] = field(default_factory=list)  # whether each is right, and whether it is sure

    def __add__(self, other):
        return Tally(self.wanted + other.wanted, self.answers + other.answers)

    @property
    def right(self):
        return sum(is_right for is_right, _ in self.answers)

    @property
    def recall(self):
        return self.right / max(self.wanted, 1)

    @property
    def precision(self):
        return self.right / max(len(self.answers), 1)

    @property
    def f1(self):
        return 2 * self.right / max(self.wanted + len(self.answers), 1)

    def trust(self):
        wrong, right = (self.answers.count((is_right, True)) for is_right in (False, True))
        return {"sure_wrong": wrong / max(wrong + right, 1), "sure_share": right / max(self.right, 1)}


def tally_tokens(labels, found, tokens, tally_of):
    """Each labelled token takes one that was read at its place. The rest are wrong, unless on unreadable text."""
    unreadable = [label for label in labels if label.text is None or label.row.get("ignore")]
    spare = {line: tokens(line) for line in found}
    for label in (label for label in labels if label not in unreadable):
        near = [line for line in found if line.is_at(label)]
        for token in tokens(label):
            tally_of(token).wanted += 1
            if line := next((line for line in near if token in spare[line]), None):
                spare[line].remove(token)
                tally_of(token).answers.append((True, line.is_sure))
    for line, wrong in spare.items():
        if sum(map(line.share_in, unreadable)) < 0.3:
            crossed = sum(line.is_at(label, share=0.1) for label in unreadable)
            for token in sorted(wrong, key=len, reverse=True)[crossed:]:
                tally_of(token).answers.append((False, line.is_sure))


def tally_lines(labels, found, tally):
    def spelt(entry):
        return re.sub(r"(?<=\d) (?=\D)", "", entry.normal)  # "5 kg" and "5kg" look alike

    tally.wanted += len(labels)
    for line in found:
        tally.answers.append((any(spelt(line) == spelt(label) and line.is_at(label) for label in labels), line.is_sure))


def tally_value(label, found, tally):
    """The answer is the surest line with several digits. The label is rounded, but the point must be there."""
    tally.wanted += 1
    if numerals := [line for line in found if sum(map(str.isdecimal, line.text)) > 1]:
        line = max(numerals, key=lambda line: line.row.get("confidence", 1))
        is_right = bool(re.fullmatch(r"\d+\.\d+", line.text)) and abs(float(line.text) - float(label.text)) < 1
        tally.answers.append((is_right, line.is_sure))


def tally_codes(labels, found, tally):
    def payload(entry):
        """Labels may give a UPC-A as an EAN-13, and a Codabar with its start and stop letters."""
        text = re.sub(r"^[A-D]([-\d$:/.+]+)[A-D]$", r"\1", entry.text)
        return text.zfill(13) if len(text) == 12 else text

    for label in labels:
        fitting = (code for code in found if label.text is None or payload(code) == payload(label))
        own = next((code for code in fitting if code.is_within(label)), None)
        found = [code for code in found if code is not own]
        if not label.row.get("ignore"):
            tally.wanted += 1
            tally.answers += [(True, True)] * bool(own)


def measures(truth, results):
    """Of the labelled frames that have a result. `truth` and `results` are lists of records."""
    by_frame = {_frame(record): record for record in results}
    tallies = defaultdict(lambda: defaultdict(Tally))
    for record in (record for record in truth if _frame(record) in by_frame):
        labels, own = _by_kind(record), tallies[record.get("group")]
        found = _by_kind(by_frame[_frame(record)], lambda row: row["text"] is not None)
        if labels["value"]:
            tally_value(labels["value"][0], found["text"], own["values"])
        elif any(label.row.get("exact") for label in labels["text"]):
            tally_lines(labels["text"], found["text"], own["lines"])
        else:
            lines, by_length = (labels["text"], found["text"]), (own["short"], own["words"])
            tally_tokens(*lines, lambda e: WORD.findall(e.normal.casefold()), lambda w, t=by_length: t[len(w) >= LONG])
            tally_tokens(*lines, lambda entry: NUMBER.findall(entry.normal), lambda _, own=own: own["numbers"])
            tally_codes(labels["code"], found["code"], own["codes"])
    return {name: round(value, 3) for name, value in _figures(tallies).items()}


def _figures(tallies):
    names = "words", "short", "numbers", "lines", "values", "codes"
    words, short, numbers, lines, values, codes = (sum((own[n] for own in tallies.values()), Tally()) for n in names)

    def of_groups(name, mean):
        recalls = {group: own[name].recall for group, own in tallies.items() if own[name].wanted}
        return {mean: fmean(recalls.values())} | {group: recalls[group] for group in recalls if group}

    figures = {}
    if words.wanted:
        figures |= {"f1": words.f1, "short_recall": short.recall, "short_precision": short.precision}
        figures |= {"numbers_f1": numbers.f1} | (words + short).trust()
    if lines.wanted:
        figures |= lines.trust() | of_groups("lines", "exact")
    if values.wanted:
        sure_wrong = Counter(values.answers)[False, True] / values.wanted
        figures |= {"values_right": values.recall, "values_sure_wrong": sure_wrong}
    if codes.wanted:
        figures |= {"read_rate": codes.recall} | of_groups("codes", "group_mean")
    return figures


def _frame(record):
    return Path(record["source"]).name, record.get("frame", 0)


def _by_kind(record, counts=bool):
    entries = defaultdict(list)
    for row in filter(counts, record["detections"]):
        entries[row["kind"]].append(Entry(row))
    return entries


def records(path):
    with Path(path).open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(json.dumps(measures(*map(records, sys.argv[1:]))))
