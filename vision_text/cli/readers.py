from collections.abc import Iterator

from vision_text.core.errors import VisionTextError
from vision_text.core.text import printable


def readers() -> None:
    """List the installed readers, and why any of them is unavailable."""
    for name, kind, fault in reader_states():
        print(printable(f"{name:<16}{kind:<8}{f'unavailable: {fault}' if fault else 'ready'}"))


def reader_states() -> Iterator[tuple[str, str, str | None]]:
    """The name and kind of each reader, and its fault if it has one."""
    from vision_text.reading.registry import find_reader, load_reader, reader_names

    for name in reader_names():
        kind, fault = "?", None
        try:
            kind = getattr(find_reader(name), "kind", "text")
            getattr(load_reader(name, {}, {}).reader, "prepare", lambda: None)()
        except VisionTextError as error:
            fault = str(error)
        yield name, kind, fault
