"""Standard error: messages and progress."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from vision_text.core.errors import VisionTextError
from vision_text.core.text import printable


def tell(message: object) -> None:
    """File names and payloads end up in messages, so they are never trusted with the terminal."""
    with suppress(OSError):  # the terminal has closed
        print(printable(str(message)), file=sys.stderr)


def complain(error: object) -> None:
    tell(f"vision-text: {error}")


class Log(logging.Handler):
    """Also remembers whether an error was logged, which fails the run."""

    failed = False

    def emit(self, record: logging.LogRecord) -> None:
        Log.failed |= record.levelno >= logging.ERROR
        (complain if record.levelno >= logging.WARNING else tell)(record.getMessage())


def start_logging() -> None:
    logger = logging.getLogger("vision_text")
    logger.setLevel(logging.INFO)
    logger.addHandler(Log())


@contextmanager
def progress(total: float) -> Iterator[Callable[[float, str], None]]:
    """Gives a function that takes how much is done, and what is being worked on. Only a terminal gets a bar."""
    if not sys.stderr.isatty():
        yield lambda _done, _name: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, name: bar.update(task, completed=done, description=printable(name[-40:]))


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise VisionTextError(
            f"{error.name} is missing; in the project's folder, run: pip install '.[{name}]'"
        ) from None
