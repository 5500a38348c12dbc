"""What a stage is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Stage:
    """A callable with the names of the values that it takes and gives.

    It returns one value for one name, a tuple for several, and nothing for none.
    """

    name: str
    run: Callable[..., Any]
    takes: tuple[str, ...]
    gives: tuple[str, ...]

    def __call__(self, *values: Any) -> Any:
        return self.run(*values)


def stage(
    takes: str | Sequence[str], gives: str | Sequence[str] = (), name: str | None = None
) -> Callable[[Callable[..., Any]], Stage]:
    """Make a stage of a callable. Several names come as a list, or as one string with spaces between them."""

    def names(value: str | Sequence[str]) -> tuple[str, ...]:
        return tuple(value.split() if isinstance(value, str) else value)

    def wrap(run: Callable[..., Any]) -> Stage:
        return Stage(name or str(getattr(run, "__name__", type(run).__name__)), run, names(takes), names(gives))

    return wrap
