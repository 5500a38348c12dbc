"""Several sinks as one."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from vision_text.core.errors import OutputError


class Sink(Protocol):
    def write(self, item: Any, /) -> None: ...
    def close(self) -> None: ...


class Sinks:
    """One that fails asks the run to stop, and the others still get its last results. `close` then raises the error."""

    def __init__(self, sinks: Iterable[Sink], stop: Callable[[], None]) -> None:
        self._sinks, self._stop = list(sinks), stop
        self._errors: dict[int, Exception] = {}

    def write(self, item: Any) -> None:
        for number, sink in enumerate(self._sinks):
            if number not in self._errors:
                self._try(number, sink.write, item)

    def close(self) -> None:
        while self._sinks:
            self._try(len(self._sinks) - 1, self._sinks.pop().close)
        errors, self._errors = self._errors, {}
        for error in errors.values():
            raise error

    def _try(self, number: int, call: Callable[..., None], *arguments: Any) -> None:
        try:
            call(*arguments)
        except (OutputError, BrokenPipeError) as error:
            self._errors.setdefault(number, error)
            self._stop()


class BySource:
    """Hands each record or result to the sink of its source."""

    def __init__(self, sinks: Mapping[str, Sink]) -> None:
        self._sinks = sinks

    def write(self, item: Any) -> None:
        self._sinks[item["source"] if isinstance(item, dict) else item.frame.source].write(item)

    def close(self) -> None:
        Sinks(self._sinks.values(), lambda: None).close()
