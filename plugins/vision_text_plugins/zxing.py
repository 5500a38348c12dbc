"""The default code reader: zxing-cpp."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from vision_text import ReaderUnavailable, Reading, UsageError, reader

MATRIX = ("QRCode", "MicroQRCode", "RMQRCode", "DataMatrix", "Aztec")
LINEAR = ("EAN13", "EAN8", "UPCA", "UPCE", "Code128", "Code39", "Code93", "Codabar", "ITF", "DataBar", "DataBarExp")
FORMATS = (*MATRIX, "PDF417", *LINEAR)
# The engine's Code39 would take `+D` and `/E` for the escapes of the extended variant, which nothing announces.
ENGINE_NAMES = {"Code39": "Code39Std"}
# The engine gives a mirrored code's corners as if it were only turned. These put them in the code's own order.
MIRRORS = {"QRCode": (0, 3, 2, 1), "MicroQRCode": (0, 3, 2, 1), "DataMatrix": (2, 1, 0, 3)}
DATA_MATRIX_SIDES = [*range(10, 28, 2), *range(32, 56, 4), *range(64, 112, 8), 120, 132, 144]
LONG = 3  # a crop's width over its height, from which the bars in it are taken to be upright


@reader(kind="code", image="grey", name="zxing", thread_safe=True)
class Zxing:
    def __init__(self, formats: Sequence[str] = FORMATS) -> None:
        try:
            import zxingcpp
        except ImportError:
            raise ReaderUnavailable("reader zxing needs its engine: pip install zxing-cpp") from None
        self._engine: Any = zxingcpp
        self._formats = [name for name in formats if name in FORMATS]
        if not self._formats:
            raise UsageError(f"reader zxing reads none of these formats: {', '.join(formats)}")

    def __call__(self, crop: np.ndarray, formats: Sequence[str] = FORMATS, effort: str = "thorough") -> list[Reading]:
        engine, names = self._engine, tuple(name for name in formats if name in self._formats)
        if not names:
            return []
        is_thorough = effort == "thorough"
        is_open = is_thorough and (crop.shape[1] < LONG * len(crop) or not set(names).isdisjoint(MATRIX))
        codes = engine.read_barcodes(
            crop,
            _engine_formats(engine, names),
            try_rotate=is_open,
            try_downscale=is_open,
            try_invert=is_thorough,
            text_mode=engine.TextMode.Plain,
            binarizer=engine.Binarizer.FixedThreshold if effort == "pure" else engine.Binarizer.LocalAverage,
            is_pure=effort == "pure",
        )
        return [self._reading(code) for code in codes]

    def _reading(self, code: Any) -> Reading:
        kinds, at = self._engine.ContentType, code.position
        name = _name(code.format.name) or code.symbology.name
        quad = [(corner.x, corner.y) for corner in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)]
        if name in MIRRORS and self._is_mirrored(code, name):
            quad = [quad[corner] for corner in MIRRORS[name]]
        if name == "UPCE":
            return Reading(code.extra["UPCE"], format=name, quad=quad)
        if name == "UPCA":
            return Reading(code.text[-12:], format=name, quad=quad)
        is_text = code.content_type not in (kinds.Binary, kinds.Mixed, kinds.UnknownECI)
        exact = None if is_text and code.text.encode() == code.bytes else code.bytes
        return Reading(code.text, format=name, bytes=exact, quad=quad, is_gs1=code.content_type == kinds.GS1)

    def _is_mirrored(self, code: Any, name: str) -> bool:
        """The engine does not say, but it gives the modules as they lay.

        Error correction is linear, so these still pass its check when the difference of two upright codes is added
        to them, unless they are mirrored.
        """
        is_light = np.array(code.to_image(add_quiet_zones=False)) > 0
        if is_light.shape[0] != is_light.shape[1]:
            return is_light.shape[0] > is_light.shape[1]
        layout: tuple[tuple[str, Any], ...] = (("version", _version(name, len(is_light))),)
        if name != "DataMatrix":
            layout += (("ec_level", code.extra["ECLevel"]), ("data_mask", code.extra["DataMask"]))
        difference = _difference(self._engine, name, len(is_light), layout)
        mirror = is_light[::-1, ::-1].T if name == "DataMatrix" else is_light.T
        return not self._passes(is_light ^ difference, code.format) and self._passes(mirror ^ difference, code.format)

    def _passes(self, is_light: np.ndarray, formats: Any) -> bool:
        engine, image = self._engine, np.ascontiguousarray(is_light) * np.uint8(255)
        code = engine.read_barcode(
            image,
            formats,
            try_invert=False,
            binarizer=engine.Binarizer.FixedThreshold,
            is_pure=True,
            return_errors=True,
        )
        return code is not None and (code.valid or code.error.type != engine.ErrorType.Checksum)


def _engine_formats(engine: Any, names: tuple[str, ...]) -> Any:
    """Never cached: the engine prints a page of warnings if one of its objects is still alive at exit."""
    return engine.BarcodeFormats([getattr(engine.BarcodeFormat, ENGINE_NAMES.get(name, name)) for name in names])


@cache
def _name(variant: str) -> str | None:
    return next((name for name in FORMATS[::-1] if variant.startswith(name)), None)


def _version(name: str, side: int) -> int:
    if name == "DataMatrix":
        return 1 + DATA_MATRIX_SIDES.index(side)
    return (side - 17) // 4 if name == "QRCode" else (side - 9) // 2


@cache
def _difference(engine: Any, name: str, side: int, layout: tuple[tuple[str, Any], ...]) -> np.ndarray:
    texts = (digit * (side * side // 28) for digit in "17")  # they fit any code, and differ by more than it can correct
    codes = (engine.create_barcode(text, getattr(engine.BarcodeFormat, name), **dict(layout)) for text in texts)
    return np.not_equal(*(code.to_image(add_quiet_zones=False) for code in codes))
