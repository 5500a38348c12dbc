"""What a reader is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from vision_text.core.result import Payload

Effort = Literal["pure", "quick", "thorough"]  # that a view of a code calls for; see docs/readers.md


@dataclass(frozen=True)
class Reading:
    """What a reader made of one crop."""

    text: str
    confidence: float = 1.0
    format: str | None = None
    bytes: Payload | None = None  # the exact payload, where it is not text
    quad: Any = None  # four corners in the crop's pixels, where the reader knows them
    is_gs1: bool = False  # the code is marked as holding GS1's application identifiers


class Reader(Protocol):
    """A callable from a crop to what it holds. The `reader` decorator sets the attributes."""

    name: str
    kind: str
    image: str
    height: int
    thread_safe: bool

    def __call__(self, crop: np.ndarray) -> Reading | list[Reading] | None: ...


T = TypeVar("T", bound=Callable[..., Any])

NAMED: dict[str, Any] = {}  # the readers that were given a name, by which settings can ask for them


def reader(
    kind: str = "text", image: str = "colour", *, name: str | None = None, height: int = 48, thread_safe: bool = False
) -> Callable[[T], T]:
    """Mark a function or a class as a reader of one `kind` of region.

    `image` is how it wants its crops: "colour", "grey", "otsu", "niblack" or "sauvola".
    `height` is the height of a text crop in pixels. Only `thread_safe` readers are called from several threads.
    A `name` registers the reader.
    """

    def mark(target: T) -> T:
        traits = {"name": name or target.__name__, "kind": kind, "image": image, "height": height}
        for trait, value in (traits | {"thread_safe": thread_safe}).items():
            setattr(target, trait, value)
        if name:
            NAMED[name] = target
        return target

    return mark
