"""Errors of writing, named."""

from collections.abc import Iterator
from contextlib import contextmanager

from vision_text.core.errors import OutputError


@contextmanager
def writing(path: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{path}: {error.strerror or error}") from None
