"""Steer towards a code by its pose:  python approach_code.py CALIBRATION SIDE_IN_METRES [CAMERA_OR_VIDEO]"""

import math
import sys

from vision_text import Camera, Pipeline

STOP_AT = 0.3  # metres

camera, side = Camera.load(sys.argv[1]), float(sys.argv[2])

for result in Pipeline(only="code", formats="qr,datamatrix").run(sys.argv[3] if len(sys.argv) > 3 else 0):
    decoded = [code for code in result.detections if code.text is not None]
    if decoded:
        right, _, ahead = camera.pose(decoded[0], side, result.frame.size).translation
        print(f"turn {math.degrees(math.atan2(right, ahead)):+.1f} degrees, drive {ahead - STOP_AT:+.2f} m")
    elif result.detections:
        print("a code is in view but cannot be read: move closer")
