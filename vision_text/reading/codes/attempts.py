"""The attempts to read a located code, in the order in which they are made."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2

from vision_text.core.formats import BARS, LINEAR, MATRIX
from vision_text.reading.codes.views import View


class Attempt(NamedTuple):
    name: str
    formats: tuple[str, ...]  # that the view may hold
    view: Callable[[Any], View | bool | None]  # of a `Matrix` or of `Bars`; false where it is not worth making


PHOTO = (*MATRIX, "PDF417")
ON_MATRIX = (
    Attempt("plain", PHOTO, lambda code: code.is_plain and code.view(3.0, 0.2)),
    Attempt("mended", MATRIX[:4], lambda code: code.is_promising and code.mended()),
    Attempt("grid", MATRIX, lambda code: code.is_promising and code.grid()),
    Attempt("creased", MATRIX[:4], lambda code: code.is_probable and code.creased(0.6, 7)),
    Attempt("creased and sharpened", MATRIX[:4], lambda code: code.is_probable and code.creased(2.4, 5)),
    Attempt("plain, if small", PHOTO, lambda code: code.is_probable and not code.is_plain and code.view(3.0, 0.2)),
    Attempt("sharpened", MATRIX, lambda code: code.is_probable and code.sharpened()),
    Attempt("dotted", MATRIX[:4], lambda code: code.dotted(mend=True)),
    Attempt("dotted grid", MATRIX, lambda code: code.dotted(mend=False)),
    Attempt("dark dots", MATRIX, lambda code: code.is_probable and code.is_likely and code.merged(cv2.erode)),
    Attempt("light dots", MATRIX, lambda code: code.is_probable and code.is_likely and code.merged(cv2.dilate)),
    Attempt("wide", PHOTO, lambda code: code.is_probable and code.is_likely and code.view(3.8, 0.7)),
)
ON_BARS = (
    Attempt("lines", LINEAR, lambda code: code.is_straight and code.lines),
    Attempt("upright", ("PDF417", "DataBar", "DataBarExp"), lambda code: code.is_likely and code.upright()),
    Attempt("as it is", BARS, lambda code: code.is_likely and code.as_it_is()),
    Attempt("inverted", LINEAR, lambda code: code.is_straight and code.inverted()),
    Attempt("levelled", LINEAR, lambda code: code.is_straight and code.is_likely and code.levelled()),
    Attempt("long lines", LINEAR, lambda code: code.is_straight and code.is_likely and code.scanned(0.8)),
)
