"""The ready-made graphs. Each is a module with its `stages`, its `CASCADES` and its `readers`."""

from vision_text.presets import classic, default

PRESETS = {"default": default, "classic": classic}
