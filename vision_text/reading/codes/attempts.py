"""The attempts to read a located code, the most reads a second first: see `benchmarks/attempts.py`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vision_text.core.formats import BARS, LINEAR, MATRIX
from vision_text.reading.codes.views import View


class Attempt(NamedTuple):
    name: str
    formats: tuple[str, ...]  # that the view may hold
    view: Callable[[Any], View | bool | None]  # of a `Matrix` or of `Bars`; false where it is not worth making


PHOTO = (*MATRIX, "PDF417")
STACKED = ("PDF417", "DataBar", "DataBarExp")
ON_MATRIX = (
    Attempt("mended", MATRIX[:4], lambda code: code.is_promising and code.mended()),
    Attempt("unblurred", MATRIX[:4], lambda code: code.is_probable and code.unblurred()),
    Attempt("grid", MATRIX, lambda code: code.is_promising and code.grid()),
    Attempt("plain", PHOTO, lambda code: code.is_plain and code.view(3.0, 0.2)),
    Attempt("sharpened", MATRIX, lambda code: code.is_probable and code.sharpened()),
    Attempt("creased", MATRIX[:4], lambda code: (code.is_likely or code.is_probable) and code.creased()),
    Attempt(
        "wide", PHOTO, lambda code: (code.is_probable or code.is_oblong) and code.is_likely and code.view(3.8, 0.7)
    ),
    Attempt("doubled", MATRIX, lambda code: code.is_oblong and code.is_likely and code.view(2 * code.module, 0.2)),
    Attempt("dotted", MATRIX[:4], lambda code: code.dotted(mend=True)),
    Attempt("dotted grid", MATRIX, lambda code: code.dotted(mend=False)),
)
ON_BARS = (
    Attempt("lines", LINEAR, lambda code: code.is_linear and code.lines()),
    Attempt("upright", STACKED, lambda code: (code.is_probable or code.is_short) and code.upright()),
    Attempt("as it is", BARS, lambda code: code.is_probable and code.as_it_is()),
    Attempt("inverted", LINEAR, lambda code: code.is_linear and code.inverted()),
    Attempt("levelled", LINEAR, lambda code: code.is_linear and code.is_likely and code.levelled()),
)
