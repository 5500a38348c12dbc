"""Three stages of your own: a filter, a new value and a sink:  python custom_stage.py PICTURE"""

import sys

import cv2

from vision_text import Pipeline, stage


@stage(takes="text_regions", gives="text_regions")
def only_large(regions):
    return [region for region in regions if cv2.contourArea(region.quad) > 20_000]


@stage(takes="pyramid", gives="brightness")
def brightness(pyramid):
    return float(pyramid.grey[2].mean())


@stage(takes="detections brightness")
def report(detections, brightness):
    print(f"brightness {brightness:.0f}:", [found.text for found in detections])


Pipeline(stages=[only_large, brightness, report]).read(sys.argv[1])
