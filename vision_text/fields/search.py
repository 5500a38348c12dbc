"""Finds the likely readings of a line that fit a pattern, by a beam search through its slots."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from vision_text.fields.choices import FAINTEST, UNKNOWN, Slot, chance_of, likeliest, text_of
from vision_text.fields.patterns import Field

SAME_SHAPES = {sign: group for group in ("0Oo", "1Il|", ".,") for sign in group}
MISFIT = 0.02  # the prior odds of a text that does not fit, against one that does
LEFT_OVER = 0.2  # and of a match with words beside it, against one that takes them in
BEAM = 24


class Path(NamedTuple):
    text: str = ""
    shapes: float = 1.0  # the chance of these shapes, whichever signs they stand for
    spelling: float = 1.0  # and of these signs for them


class Run(NamedTuple):
    """Some words of a line."""

    text: str  # as they are read without a pattern
    fits: dict[str, float]  # the texts that fit, each with the chance that it is the right one


def runs_in(slots: Sequence[Slot], fields: Sequence[Field]) -> Iterator[Run]:
    """From the left, each time the longest run of words that is likely to fit, or else one word."""
    ends = [*(at for at, slot in enumerate(slots) if likeliest(slot) == " "), len(slots)]
    start = 0
    while start < len(slots):
        paths, found = [Path()], {}
        for end, slot in enumerate([*slots[start:], {}], start):
            if end in ends:
                found[end] = _weighed(paths, slots[start:end], fields)
            if not (paths := _extended(paths, slot, fields)):
                break
        first = min(end for end in ends if end >= start)
        end = max((end for end, fits in found.items() if sum(fits.values()) >= 0.5), default=first)
        if text := text_of(slots[start:end]):
            yield Run(text, found.get(end, {}))
        start = end + 1


def _extended(paths: list[Path], slot: Slot, fields: Sequence[Field]) -> list[Path]:
    choices: dict[str, tuple[float, float]] = {}
    for seen in slot:
        group = SAME_SHAPES.get(seen, [seen])
        total = sum(slot.get(sign, 0) for sign in group)
        choices |= {sign: (total, slot.get(sign, FAINTEST) / total) for sign in group if sign not in [*UNKNOWN]}
    longer = (
        Path(path.text + sign, path.shapes * chance, path.spelling * share)
        for path in paths
        for sign, (chance, share) in choices.items()
        if not sign or any(field.may_fit(path.text + sign) for field in fields)
    )
    return nlargest(
        BEAM, (path for path in longer if path.shapes > FAINTEST**2), key=lambda path: path.shapes * path.spelling**0.5
    )


def _weighed(paths: list[Path], slots: Sequence[Slot], fields: Sequence[Field]) -> dict[str, float]:
    """Bayes's rule. Spellings of the same shapes share their chance, so a pattern that admits one settles them."""
    plain = text_of(slots)
    spellings: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        if any(field.fits(path.text) for field in fields):
            spellings[_folded(path.text)].append(path)
    chances: dict[str, float] = defaultdict(float)
    for same in spellings.values():
        total = sum(path.shapes * path.spelling for path in same)
        for path in same:
            # Shapes alone would make a 1 of the word "I", so some sign must stand as it was read.
            is_settled = any(sign.isalnum() and sign in plain for sign in path.text)
            chances[path.text] += path.shapes * path.spelling * (same[0].shapes / total if is_settled else 1)
    if _folded(plain) in spellings and sum(chances.values()) >= chance_of(slots):
        misfit = MISFIT * max(0, 1 - sum(chances.values()))
    else:
        found = [m for field in fields for m in field.in_line(plain)]
        misfit = MISFIT if not found else chance_of(slots) * (1 if len(found) > 1 else LEFT_OVER)
    return {text: chance / (sum(chances.values()) + misfit) for text, chance in chances.items()}


def _folded(text: str) -> str:
    return "".join(SAME_SHAPES.get(sign, sign)[0] for sign in text)
