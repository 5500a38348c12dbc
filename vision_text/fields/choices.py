"""A recogniser's output as a confusion network: a row of slots, each with the signs that may stand there."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

FAINTEST = 1e-3  # the chance of a sign that is still a choice
UNKNOWN = "\ufffd\ufffc"  # stand for signs that a recogniser does not have

Slot = dict[str, float]  # the chance of each sign, and of "" for none


def slots_of(alphabet: Sequence[str], chances: np.ndarray) -> list[Slot]:
    """From CTC's chances, of the shape (steps, alphabet). There is a slot for each likeliest sign and each gap."""
    runs = [(index, [*steps]) for index, steps in groupby(range(len(chances)), chances.argmax(axis=1).__getitem__)]
    used = np.flatnonzero(chances.max(axis=0) >= FAINTEST)
    signs, rows, slots = [alphabet[index] for index in used.tolist()], chances[:, used].tolist(), []
    likeliest = ["", *(alphabet[index] for index, _ in runs), ""]
    for before, own, after, (_, steps) in zip(likeliest, likeliest[1:], likeliest[2:], runs, strict=False):
        seen = [dict(zip(signs, rows[step], strict=True)) for step in steps]
        if own:
            slot = max(seen, key=lambda step: step[own])
            slot[""] = slot.get("", 0) + sum(slot.pop(sign, 0) for sign in {before, after} - {""})
        else:  # what is faint in a gap may be spread over its steps, but a neighbour's sign is only that neighbour's
            absent = {sign: math.prod(1 - step[sign] for step in seen) for sign in {*signs} - {"", before, after}}
            slot = {sign: 1 - absent[sign] for sign in signs if sign in absent} | {"": min(absent.values(), default=1)}
        total = sum(slot.values())
        slots.append({sign: chance / total for sign, chance in slot.items() if chance >= FAINTEST} or {"": 1})
    return slots


def likeliest(slot: Slot) -> str:
    return max(slot, key=slot.__getitem__)


def text_of(slots: Sequence[Slot]) -> str:
    return " ".join("".join(map(likeliest, slots)).split())


def chance_of(slots: Sequence[Slot]) -> float:
    """Of their likeliest text."""
    return math.prod(max(slot.values()) for slot in slots)
