"""The zbar code reader. It reads QR and 1D barcodes, but no Data Matrix."""

from collections.abc import Sequence
from contextlib import suppress
from ctypes import POINTER, c_uint, c_void_p, string_at

import numpy as np

from vision_text import ReaderUnavailable, Reading, UsageError, reader

SYMBOLS = {"QRCode": 64, "EAN13": 13, "EAN8": 8, "UPCA": 12, "UPCE": 9, "Code128": 128, "Code39": 39, "Code93": 93}
SYMBOLS |= {"Codabar": 38, "ITF": 25, "DataBar": 34, "DataBarExp": 35}
FORMATS = {symbol: name for name, symbol in SYMBOLS.items()}
ENABLE, BINARY = 0, 4  # zbar's settings
GS1 = 1  # a bit of its modifiers
GREY = int.from_bytes(b"Y800", "little")


@reader(kind="code", image="grey", name="zbar", thread_safe=True)
class Zbar:
    """Goes through pyzbar's bindings, as its `decode` cannot stop zbar from guessing character sets."""

    def __init__(self, formats: Sequence[str] = ("QRCode",)) -> None:
        try:
            from pyzbar import wrapper
        except ImportError:
            raise ReaderUnavailable(
                "reader zbar needs its engine: apt install libzbar0 (or: brew install zbar)"
            ) from None
        self._zbar, self._formats = wrapper, {name for name in formats if name in SYMBOLS}
        self._modifiers = wrapper.zbar_function("zbar_symbol_get_modifiers", c_uint, POINTER(wrapper.zbar_symbol))
        if not self._formats:
            raise UsageError(f"reader zbar reads none of these formats: {', '.join(formats)}; use --reader zxing")

    def __call__(self, crop: np.ndarray, formats: Sequence[str] = tuple(SYMBOLS)) -> list[Reading]:
        if not (wanted := self._formats & set(formats)):
            return []
        # It reads a UPC-A only as a kind of EAN-13, and gives a UPC-E as one of those unless it is enabled too.
        enabled = wanted | {"EAN13", "UPCE"} if wanted & {"EAN13", "UPCA"} else wanted
        readings = self._scan(np.ascontiguousarray(crop), enabled) or self._scan(np.ascontiguousarray(~crop), enabled)
        return [reading for reading in readings if reading.format in wanted]

    def _scan(self, grey: np.ndarray, formats: set[str]) -> list[Reading]:
        zbar = self._zbar
        scanner, image = zbar.zbar_image_scanner_create(), zbar.zbar_image_create()
        try:
            zbar.zbar_image_scanner_set_config(scanner, 0, ENABLE, 0)
            for enabled in formats:
                zbar.zbar_image_scanner_set_config(scanner, SYMBOLS[enabled], ENABLE, 1)
            zbar.zbar_image_scanner_set_config(scanner, SYMBOLS["QRCode"], BINARY, 1)
            zbar.zbar_image_set_format(image, GREY)
            zbar.zbar_image_set_size(image, grey.shape[1], grey.shape[0])
            zbar.zbar_image_set_data(image, c_void_p(grey.ctypes.data), grey.size, None)
            zbar.zbar_scan_image(scanner, image)
            readings, found = [], zbar.zbar_image_first_symbol(image)
            while found:
                if name := FORMATS.get(found.contents.type):
                    payload = string_at(zbar.zbar_symbol_get_data(found), zbar.zbar_symbol_get_data_length(found))
                    count = zbar.zbar_symbol_get_loc_size(found)
                    points = [
                        (zbar.zbar_symbol_get_loc_x(found, i), zbar.zbar_symbol_get_loc_y(found, i))
                        for i in range(count)
                    ]
                    quad = _quad(name, np.array(points), zbar.zbar_symbol_get_orientation(found))
                    readings.append(_reading(payload, name, quad, bool(self._modifiers(found) & GS1)))
                found = zbar.zbar_symbol_next(found)
            return readings
        finally:
            zbar.zbar_image_destroy(image)
            zbar.zbar_image_scanner_destroy(scanner)


def _quad(name: str, points: np.ndarray, quarter_turns: int) -> np.ndarray:
    if name == "QRCode":
        return points[[0, 3, 2, 1]]  # zbar goes anticlockwise
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0) + 1
    return np.roll([(left, top), (right, top), (right, bottom), (left, bottom)], -quarter_turns, axis=0)


def _reading(payload: bytes, name: str, quad: np.ndarray, is_gs1: bool) -> Reading:
    """zbar does not pass on a code's character set, so whatever is not UTF-8 also comes as its exact bytes."""
    text = _decoded(payload)
    return Reading(text, format=name, bytes=None if text.encode() == payload else payload, quad=quad, is_gs1=is_gs1)


def _decoded(payload: bytes) -> str:
    """In the three character sets that QR codes use without saying so."""
    for encoding in ("utf-8", "latin-1", "shift_jis"):
        with suppress(UnicodeError):
            if (text := payload.decode(encoding)).isprintable() or encoding == "utf-8":
                return text
    return payload.decode("latin-1")
