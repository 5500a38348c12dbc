"""For cameras that push frames to a callback, as Picamera2 does:  python push_loop.py [VIDEO]

The callback only leaves its frame in a slot, so reading never holds the camera up.
Without a video it uses a Raspberry Pi camera.
"""

import sys
import threading
import time
from contextlib import suppress
from queue import Empty, Queue

import cv2

from vision_text import Pipeline

newest = Queue(1)


def on_frame(image):
    with suppress(Empty):
        newest.get_nowait()
    newest.put(image)


def play(path):
    capture = cv2.VideoCapture(path)
    while (image := capture.read()[1]) is not None:
        on_frame(image)
        time.sleep(1 / 30)
    newest.put(None)


with Pipeline() as pipeline:
    pipeline.prepare()
    if len(sys.argv) > 1:
        threading.Thread(target=play, args=(sys.argv[1],), daemon=True).start()
    else:
        from picamera2 import Picamera2

        camera = Picamera2()
        camera.configure(camera.create_video_configuration({"size": (1280, 720), "format": "RGB888"}))  # BGR in memory
        camera.post_callback = lambda request: on_frame(request.make_array("main"))
        camera.start()
    while (frame := newest.get()) is not None:
        for event in pipeline.process(frame).events:
            print(event.type, repr(event.text))
