"""Judges a reading by the labels at its place."""

import re
import unicodedata
from collections import Counter

import numpy as np

from vision_text.core.geometry import cover, touching, xyxy_of
from vision_text.core.outlines import extent, widened
from vision_text.training.labels import Label


class Truth:
    """What the labels say of the place of a located line. `is_exact` labels are of whole lines, to the last mark."""

    def __init__(self, outline: np.ndarray, labels: list[Label], is_exact: bool) -> None:
        room = 0.15 * extent(outline)[1]
        outline, boxes = widened(outline, room, room), np.reshape([xyxy_of(label.quad) for label in labels], (-1, 4))
        near = [labels[at] for at in touching(xyxy_of(outline), boxes)]
        self._on = [each for each in near if max(cover(each.outline, outline), cover(outline, each.outline)) > 0.5]
        self._is_exact, self.text = is_exact, " ".join(label.text for label in self._on if label.text)
        self.is_known = sum(cover(outline, label.outline) for label in near if not label.text) < 0.1

    def is_read(self, text: str) -> bool:
        """Public labels vouch only for the words, and those of whole lines may join what is printed far apart."""
        if self._is_exact:
            return any(plain(text) == plain(label.text or "") for label in self._on)
        is_whole = any(label.is_line for label in self._on) or _words(text) == _words(self.text)
        return is_whole and self.right_share(text) == 1

    def right_share(self, text: str) -> float:
        """Of the words in the text."""
        return (_words(text) & _words(self.text)).total() / max(_words(text).total(), 1)


def plain(text: str) -> str:
    """A space between a number and its unit is a matter of taste."""
    return re.sub(r"(?<=\d) (?=\D)", "", unicodedata.normalize("NFKC", text).replace("−", "-"))


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\d+(?:[.,:]\d+)+|[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))
