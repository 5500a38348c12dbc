"""Tesseract: in this process through tesserocr where that is installed, otherwise as a program."""

import math
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Sequence
from importlib.util import find_spec

import cv2
import numpy as np

from vision_text import ReaderUnavailable, Reading, UsageError, reader

BREW = "brew install tesseract tesseract-lang"
LANGUAGE_TABLE = """
    af:afr ar:ara bg:bul bn:ben ca:cat cs:ces cy:cym da:dan de:deu el:ell en:eng es:spa et:est eu:eus fa:fas
    fi:fin fr:fra ga:gle gl:glg he:heb hi:hin hr:hrv hu:hun id:ind is:isl it:ita ja:jpn ko:kor la:lat lt:lit
    lv:lav ms:msa mt:mlt nl:nld no:nor pl:pol pt:por ro:ron ru:rus sk:slk sl:slv sq:sqi sr:srp sv:swe sw:swa
    ta:tam th:tha tr:tur uk:ukr ur:urd vi:vie zh:chi_sim
"""
LANGUAGES = dict(pair.split(":") for pair in LANGUAGE_TABLE.split())  # from ISO 639-1 to Tesseract's names
ONE_LINE = 7  # the page segmentation mode

Words = list[tuple[str, float]]


@reader(kind="text", image="grey", name="tesseract", height=48, thread_safe=True)
class Tesseract:
    """`image` overrides how crops are binarized, and `psm` the page segmentation mode."""

    def __init__(
        self, image: str = "grey", psm: int = ONE_LINE, allow: str | None = None, lang: Sequence[str] = ("en",)
    ) -> None:
        names = [LANGUAGES.get(code, code) for code in lang]
        if not shutil.which("tesseract"):
            packages = " ".join(["tesseract-ocr", *(_package(name) for name in names if name != "eng")])
            raise ReaderUnavailable(f"reader tesseract needs its engine: apt install {packages} (or: {BREW})")
        listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True, check=True).stdout
        heading, *installed = listing.splitlines()
        if lacking := [name for name in names if name not in installed]:
            raise UsageError(f"reader tesseract lacks the language {lacking[0]!r}: apt install {_package(lacking[0])}")
        folder = re.search(r'"(.*)"', heading)  # tesserocr's wheels do not know where the system keeps its data
        self._data = folder[1] if folder and find_spec("tesserocr") else None
        self.image, self._psm, self._allow, self._lang = image, int(psm), allow, "+".join(names)
        self._local = threading.local()

    def __call__(self, crop: np.ndarray) -> Reading | None:
        words = self._words(crop, "")
        if self._allow and any(set(word) - set(self._allow) for word, _ in words):
            # A whitelist makes Tesseract spell anything in those characters, so it may mend only a few.
            mended = self._words(crop, self._allow + " ")
            if len(mended) == len(words):
                words = [
                    new if _differs_little(old[0], new[0]) else old for old, new in zip(words, mended, strict=True)
                ]
        chance = math.prod(max(score, 0) / 100 for _, score in words)
        return Reading(" ".join(word for word, _ in words), chance) if words else None

    def _words(self, crop: np.ndarray, whitelist: str) -> Words:
        return self._in_process(crop, whitelist) if self._data else self._by_command(crop, whitelist)

    def _in_process(self, crop: np.ndarray, whitelist: str) -> Words:
        import tesserocr

        if not hasattr(self._local, "engine"):
            self._local.engine = tesserocr.PyTessBaseAPI(self._data, self._lang, self._psm)
        engine = self._local.engine
        engine.SetVariable("tessedit_char_whitelist", whitelist)
        depth = crop.size // (crop.shape[0] * crop.shape[1])
        engine.SetImageBytes(crop.tobytes(), crop.shape[1], crop.shape[0], depth, depth * crop.shape[1])
        return engine.MapWordConfidences() if engine.GetUTF8Text().strip() else []  # it logs where there are none

    def _by_command(self, crop: np.ndarray, whitelist: str) -> Words:
        options = "-l", self._lang, "--psm", str(self._psm), "-c", f"tessedit_char_whitelist={whitelist}"
        command = ["tesseract", "stdin", "stdout", *options, "-c", "tessedit_create_tsv=1"]
        alone = {"OMP_THREAD_LIMIT": "1"} | dict(os.environ)  # several run at once, and their threads would spin
        picture = cv2.imencode(".png", crop)[1].tobytes()
        table = subprocess.run(command, input=picture, capture_output=True, check=True, env=alone).stdout.decode()
        rows = (row.split("\t") for row in table.splitlines()[1:])
        return [(row[11], float(row[10])) for row in rows if len(row) > 11 and row[11].strip()]


def _package(language: str) -> str:
    return "tesseract-ocr-" + language.replace("_", "-")


def _differs_little(old: str, new: str) -> bool:
    return len(old) == len(new) and sum(a != b for a, b in zip(old, new, strict=True)) <= len(old) // 3
