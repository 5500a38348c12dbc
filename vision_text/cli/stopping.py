"""How a run is asked to stop, so that its outputs are closed whole."""

import atexit
import os
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

import typer

from vision_text.core.processes import STOP_SIGNALS
from vision_text.sinks.files import OPEN_FILES

INTERRUPTED = 130  # the exit status
PATIENCE = 2  # seconds for which a stopping run waits for a pipe that nobody reads
LAST_PATIENCE = 10


class Stopping(Event):
    """Set by Ctrl-C, SIGTERM and the closing of the terminal. A second Ctrl-C or SIGTERM ends the process at once."""

    def __init__(self, also: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._also, self._is_abrupt = also, False
        self._terminals = {stream for stream in (1, 2) if os.isatty(stream)}
        for number in STOP_SIGNALS:
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
                signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, _frame: object) -> None:
        hung_up = signal.Signals(number).name == "SIGHUP"  # a terminal that closes sends one, and so does its shell
        signal.signal(number, signal.SIG_IGN if hung_up else signal.SIG_DFL)
        if hung_up:
            _discard(self._terminals)
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, _give_up_blocked_pipes)
            signal.alarm(PATIENCE)
            atexit.register(_disarm)
        self.set()
        self._also()
        if self._is_abrupt:
            raise typer.Exit(INTERRUPTED)

    @contextmanager
    def abruptly(self) -> Iterator[None]:
        """For a wait in which nothing is being written: a signal ends it there and then."""
        self._is_abrupt = True
        try:
            yield
        finally:
            self._is_abrupt = False


def _give_up_blocked_pipes(_number: int, _frame: object) -> None:
    """Python repeats the write that this signal interrupts, and that write then goes nowhere."""
    pipes = {1, 2, *(file.fileno() for file in OPEN_FILES if not file.closed)}
    blocked = pipes - {*select.select([], pipes, [], 0)[1]}
    _discard(blocked)
    if 2 in blocked:  # another thread may be stuck in a message, and no signal reaches that one
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(LAST_PATIENCE if 2 in blocked else PATIENCE)


def _disarm() -> None:
    """As Python ends it drops our handler, and the alarm would then kill it."""
    if signal.getsignal(signal.SIGALRM) != signal.SIG_DFL:
        signal.alarm(0)


def _discard(streams: set[int]) -> None:
    for stream in streams:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
