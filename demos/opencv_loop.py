"""Add reading to a loop that you already have:  python opencv_loop.py [CAMERA_OR_VIDEO]"""

import sys

import cv2

from vision_text import Pipeline

source = sys.argv[1] if len(sys.argv) > 1 else "0"
capture = cv2.VideoCapture(int(source) if source.isdigit() else source)

with Pipeline() as pipeline:
    while (frame := capture.read()[1]) is not None:
        result = pipeline.process(frame)
        annotated = result.draw()  # for your own imshow or VideoWriter
        for event in result.events:
            print(event.type, repr(event.text))
    for event in pipeline.flush():
        print(event.type, repr(event.text))
