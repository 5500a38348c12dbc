"""FFmpeg runs as a program of its own, which keeps its codecs' licences and crashes out of this process."""

import subprocess
from pathlib import Path
from typing import Any


def start_ffmpeg(*arguments: object, **pipes: Any) -> Any:
    """A `Popen`, in a session of its own, so that Ctrl-C reaches only us and we can end it in order."""
    from imageio_ffmpeg import get_ffmpeg_exe

    command = [get_ffmpeg_exe(), "-hide_banner", "-nostdin", "-nostats", *map(str, arguments)]
    return subprocess.Popen(command, start_new_session=True, pipesize=1 << 20, **pipes)


def input_file(path: Path, start: float = 0.0, end: float | None = None) -> list[object]:
    """Arguments that read a part of a local file, whatever its name. A playlist cannot lead onto the network."""
    span = [*(["-ss", start] if start else []), *([] if end is None else ["-to", end])]
    return [*span, "-protocol_whitelist", "file", "-i", f"file:{path}"]
