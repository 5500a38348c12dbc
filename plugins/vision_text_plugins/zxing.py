"""The default code reader: zxing-cpp."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vision_text import ReaderUnavailable, Reading, reader


@reader(kind="code", image="grey", name="zxing", thread_safe=True)
class Zxing:
    def __init__(self, formats: Sequence[str] = ("QRCode", "MicroQRCode", "RMQRCode", "DataMatrix")) -> None:
        try:
            import zxingcpp
        except ImportError:
            raise ReaderUnavailable("reader zxing needs its engine: pip install zxing-cpp") from None
        self._engine = zxingcpp
        self._formats: Any = [getattr(zxingcpp.BarcodeFormat, name) for name in formats]

    def __call__(self, crop: np.ndarray) -> list[Reading]:
        codes = self._engine.read_barcodes(crop, self._formats, text_mode=self._engine.TextMode.Plain)
        return [self._reading(code) for code in codes]

    def _reading(self, code: Any) -> Reading:
        kinds, at = self._engine.ContentType, code.position
        is_text = code.content_type not in (kinds.Binary, kinds.Mixed, kinds.UnknownECI)
        quad = [(corner.x, corner.y) for corner in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)]
        return Reading(code.text, format=code.format.name, bytes=None if is_text else code.bytes, quad=quad)
