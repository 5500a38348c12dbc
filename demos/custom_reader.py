"""A reader of your own, with the default one behind it:  python custom_reader.py PICTURE

The command line takes it too:  vision-text image PICTURE --reader custom_reader.py:gate --reader rapidocr
"""

import re
import sys

from vision_text_plugins.rapidocr import RapidOcr

from vision_text import Pipeline, Reading, reader

engine = RapidOcr()


@reader(kind="text", image="colour")
def gate(crop):
    """Gives gate numbers in one spelling, and passes on everything else."""
    reading = engine(crop)
    if reading and (number := re.fullmatch(r"GATE\s*(\d+)", reading.text, re.IGNORECASE)):
        return Reading(f"gate-{int(number[1]):03}", reading.confidence)
    return None


if __name__ == "__main__":
    for found in Pipeline(readers=[gate, "rapidocr"]).read(sys.argv[1]).detections:
        print(found.reader, repr(found.text))
