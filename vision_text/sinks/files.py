"""How outputs are opened, so that what a file held is lost only for something better."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from weakref import WeakSet

from vision_text.core.errors import OutputError

SIGNATURE = "Annotated by vision-text"  # in our pictures and videos, which tells them from the user's own
OPEN_FILES: WeakSet[IO[bytes]] = WeakSet()  # any of them may be a pipe that nobody reads


@contextmanager
def writing(path: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{path}: {error.strerror or error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file is replaced whole or not at all. A device or a pipe is simply written to."""
    target = path.resolve()
    draft = target.with_name(f".vision-text-{os.urandom(6).hex()}")
    with writing(path):
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                yield file
            return
        try:
            with draft.open("wb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def has_content(path: Path) -> bool:
    return str(path) != "-" and path.is_file() and path.stat().st_size > 0


class LineFile:
    """Opened by its first write, and flushed by each. `-` is standard output.

    With `mend`, the file is added to. That function is given the last line where a crash cut it short, and says
    what is to stand in its place.
    """

    def __init__(self, path: Path, heading: bytes = b"", mend: Callable[[bytes], bytes] | None = None) -> None:
        self._path, self._heading, self._mend = path, heading, mend
        self._file: IO[bytes] | None = None

    def write(self, lines: bytes) -> None:
        with writing(self._path):
            self._file = self._file or self._opened()
            self._file.write(lines)
            self._file.flush()

    def _opened(self) -> IO[bytes]:
        if self._mend and has_content(self._path):
            file = self._path.open("a+b")
            if torn := _after_the_last_line(file):
                file.truncate(file.tell() - len(torn))
                file.write(self._mend(torn))
            return file
        fresh = sys.stdout.buffer if str(self._path) == "-" else self._path.open("ab" if self._mend else "wb")
        OPEN_FILES.add(fresh)
        fresh.write(self._heading)
        return fresh

    def close(self) -> None:
        if self._file and str(self._path) != "-":
            with writing(self._path):
                self._file.close()


def _after_the_last_line(file: IO[bytes]) -> bytes:
    size, tail = file.seek(0, os.SEEK_END), b""
    while b"\n" not in tail and len(tail) < size:
        file.seek(max(0, size - 2 * len(tail) - 4096))
        tail = file.read()
    return tail.rpartition(b"\n")[2]
