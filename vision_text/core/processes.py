"""Helper processes, which end when we say so and not before."""

import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def start_sheltered(command: Sequence[str], **options: Any) -> Any:
    """A `Popen` that is deaf to Ctrl-C, and to a service manager that signals every process of ours.

    It must end by itself when its pipes close.
    """
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return subprocess.Popen(command, creationflags=flags, **options)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # it inherits this thread's mask
    try:
        return subprocess.Popen(command, start_new_session=True, pipesize=1 << 20, **options)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
