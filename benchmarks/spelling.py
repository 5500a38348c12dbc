"""Whether the glance costs exactness in case, spaces, signs and accents:  python benchmarks/spelling.py"""

from collections import Counter
from itertools import product

import cv2
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from vision_text import Pipeline

LINES = {
    "English": "Mind the gap|It is a short walk to Gate 9|NO PARKING|Open 9 am to 5 pm|Wait, please!|I am in Room 4|"
    "Children's Library|Fire exit (keep clear)|Thank you for your visit.|Push to open|Sale ends May 31|OUT OF ORDER",
    "numbers": "Total 10.50|1,250 kg|$4.99|A-17/B|SN 0048213|10:45|2026-03-18|Lot 7B41X|0161 496 0123|-12.5|"
    "192.168.0.14|info@example.org",
    "accents": "Café Central|Hauptstraße 5|MÜNCHEN|Öffnungszeiten|Mañana|Défense de fumer|São Paulo|Total 12€|"
    "Saída|ENTRÉE|Più tardi|Malmö",
}
SIZES = 15, 22, 44
FONTS = [ImageFont.load_default(size) for size in SIZES]  # one that no model was trained on; it has no accents
FONTS += [ImageFont.truetype(findfont(name), size) for name in ("DejaVu Sans", "STIXGeneral") for size in SIZES]


def picture(text, font):
    canvas = Image.new("RGB", (720, 200), "#d8d8d0")
    ImageDraw.Draw(canvas).text((360, 100), text, "#202030", font, "mm")
    return cv2.GaussianBlur(np.asarray(canvas), (0, 0), 0.6)


if __name__ == "__main__":
    pipelines = {"default": Pipeline(only="text"), "rapidocr alone": Pipeline(only="text", readers="rapidocr")}
    for (group, lines), (name, pipeline) in product(LINES.items(), pipelines.items()):
        counts, slips = Counter(), []
        for text, font in product(lines.split("|"), FONTS[len(SIZES) * (group == "accents") :]):
            found = pipeline.read(picture(text, font)).detections
            seen, is_glanced = " ".join(each.text for each in found), any(each.reader == "glance" for each in found)
            counts.update(lines=1, exact=int(seen == text), glanced=int(is_glanced))
            slips += [seen] if is_glanced and seen != text else []
        print(f"{group:<9}{name:<16}{dict(counts)}", *slips, sep="  ")
