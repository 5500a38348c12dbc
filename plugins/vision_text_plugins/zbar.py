"""The zbar code reader. It reads QR and 1D barcodes, but no Data Matrix."""

from collections.abc import Sequence
from contextlib import suppress
from ctypes import c_void_p, string_at

import numpy as np

from vision_text import ReaderUnavailable, Reading, UsageError, reader

SYMBOLS = {"QRCode": 64, "EAN13": 13, "EAN8": 8, "UPCA": 12, "UPCE": 9, "Code128": 128, "Code39": 39, "Code93": 93}
SYMBOLS |= {"Codabar": 38, "ITF": 25, "DataBar": 34, "DataBarExp": 35}
FORMATS = {symbol: name for name, symbol in SYMBOLS.items()}
ENABLE, BINARY = 0, 4  # zbar's settings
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
        self._zbar, self._symbols = wrapper, [SYMBOLS[name] for name in formats if name in SYMBOLS]
        if not self._symbols:
            raise UsageError(f"reader zbar reads none of these formats: {', '.join(formats)}; use --reader zxing")

    def __call__(self, crop: np.ndarray) -> list[Reading]:
        return self._scan(np.ascontiguousarray(crop)) or self._scan(np.ascontiguousarray(~crop))

    def _scan(self, grey: np.ndarray) -> list[Reading]:
        zbar = self._zbar
        scanner, image = zbar.zbar_image_scanner_create(), zbar.zbar_image_create()
        try:
            zbar.zbar_image_scanner_set_config(scanner, 0, ENABLE, 0)
            for symbol in self._symbols:
                zbar.zbar_image_scanner_set_config(scanner, symbol, ENABLE, 1)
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
                    readings.append(_reading(payload, name, np.array(points)))
                found = zbar.zbar_symbol_next(found)
            return readings
        finally:
            zbar.zbar_image_destroy(image)
            zbar.zbar_image_scanner_destroy(scanner)


def _reading(payload: bytes, name: str, points: np.ndarray) -> Reading:
    """zbar does not pass on a code's character set, so whatever is not UTF-8 also comes as its exact bytes."""
    if name == "QRCode":
        quad = points[[0, 3, 2, 1]]  # zbar goes anticlockwise
    else:
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0) + 1
        quad = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    text = _decoded(payload)
    return Reading(text, format=name, bytes=None if text.encode() == payload else payload, quad=quad)


def _decoded(payload: bytes) -> str:
    """In the three character sets that QR codes use without saying so."""
    for encoding in ("utf-8", "latin-1", "shift_jis"):
        with suppress(UnicodeError):
            if (text := payload.decode(encoding)).isprintable() or encoding == "utf-8":
                return text
    return payload.decode("latin-1")
