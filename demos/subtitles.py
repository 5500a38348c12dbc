"""When each line of a video came and went:  python subtitles.py VIDEO

For a subtitle file there is:  vision-text video VIDEO --srt out.srt
"""

import sys

from vision_text import Pipeline

shown = {}
for result in Pipeline(only="text").run(sys.argv[1]):
    for event in result.events:
        if before := shown.pop(event.track, None):
            print(f"{before.since:.2f} to {event.since:.2f} s: {before.text!r}")
        if event.type != "left":
            shown[event.track] = event
