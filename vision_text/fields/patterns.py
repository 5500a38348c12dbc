"""What a field is, and what its pattern matches."""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import regex

from vision_text.core.errors import UsageError
from vision_text.core.geometry import checked_rectangle
from vision_text.core.result import Value

NUMBER = r"[-+−]?(?:[0-9]{1,30}(?:[.,][0-9]{0,30})?|[.,][0-9]{1,30})"
LONE_SIGN = re.compile(r"^([-+−]) ")  # a display shows it in a cell of its own, far from a short number
COLUMNS = ("source", "time")  # that every table of rows has


class Match(NamedTuple):
    text: str
    value: Value  # the text, the part that a group picks, or a number
    start: float = 0.0  # where it lies, in shares of its line's length
    end: float = 1.0


@dataclass(frozen=True)
class Field:
    """`pattern` is a regular expression or "number". `at` is the x, y, width and height of one upright line."""

    pattern: str
    at: Sequence[int] | None = None

    @cached_property
    def _expression(self) -> Any:
        return regex.compile(NUMBER if self.pattern == "number" else self.pattern)

    @cached_property
    def _backwards(self) -> Any:
        return regex.compile(self._expression.pattern, regex.REVERSE)

    def __str__(self) -> str:
        return self.pattern + (f"@{','.join(map(str, self.at))}" if self.at else "")

    def fits(self, text: str) -> bool:
        return bool(text and self._expression.fullmatch(text))

    def may_fit(self, start: str) -> bool:
        """Whether some text that begins so does."""
        return bool(self._expression.fullmatch(start, partial=True))

    def open_ends(self, text: str) -> tuple[bool, bool]:
        """Whether a longer text could fit that has more before this one, and one that has more after it."""
        before = any(self._backwards.fullmatch(sign + text, partial=True) for sign in string.printable)
        return before, any(self.may_fit(text + sign) for sign in string.printable)

    def in_payload(self, payload: str) -> Iterator[Match]:
        if self.fits(payload) and (value := self._value(payload)) != "":
            yield Match(payload, value)

    def in_line(self, line: str) -> Iterator[Match]:
        """From the left, each time the longest run of words that fits."""
        line = LONE_SIGN.sub(r"\1", line) if self.pattern == "number" else line
        words, taken = [word.span() for word in re.finditer(r"\S+", line)], 0
        for start, _ in words:
            ends = (end for _, end in reversed(words) if taken <= start < end and self.fits(line[start:end]))
            if end := next(ends, 0):
                yield from (
                    m._replace(start=start / len(line), end=end / len(line)) for m in self.in_payload(line[start:end])
                )
                taken = end

    def _value(self, text: str) -> Value:
        if self.pattern == "number":
            plain = text.replace("−", "-").replace(",", ".")
            return float(plain) if "." in plain else int(plain)
        return self._expression.fullmatch(text).groupdict("").get("value", text)


def parsed(options: Sequence[str]) -> dict[str, Field]:
    """From the command line's NAME=PATTERN[@X,Y,W,H]."""
    fields: dict[str, Field] = {}
    for option in options:
        if not (parts := re.fullmatch(r"([^=]+)=(.*?)(?:@((?:\s*-?[\d.]+\s*,){3}\s*-?[\d.]+\s*))?", option, re.DOTALL)):
            raise UsageError(f"--field takes NAME=PATTERN or NAME=PATTERN@X,Y,W,H, not {option!r}")
        name, pattern, place = parts.groups()
        if name in fields:
            raise UsageError(f"the field {name!r} is given twice")
        fields[name] = _checked(name, Field(pattern, cast(Any, place)))
    return fields


def checked(fields: Mapping[str, Any]) -> dict[str, Field]:
    """A pattern alone stands for a field without a place."""
    if not isinstance(fields, Mapping):
        raise UsageError("fields must be a mapping from names to patterns or to Field objects")
    return {name: _checked(name, field if isinstance(field, Field) else Field(field)) for name, field in fields.items()}


def _checked(name: str, field: Field) -> Field:
    if not (isinstance(name, str) and name.strip() and name.isprintable()) or name in COLUMNS:
        raise UsageError(f"a field cannot be named {name!r}; each row has a {' and a '.join(COLUMNS)} already")
    if not (isinstance(field.pattern, str) and field.pattern):
        raise UsageError(f"the field {name!r} needs a pattern: a regular expression as a string, or number")
    if re.match(r"number@\W*\d", field.pattern):  # a slip that would never match anything
        raise UsageError(f"the place of the field {name!r} must be @X,Y,W,H, or in Python Field('number', at=...)")
    try:
        field.may_fit("")
    except (regex.error, ValueError, OverflowError) as error:
        raise UsageError(f"the pattern of the field {name!r} is not a regular expression: {error}") from None
    place = None if field.at is None else checked_rectangle(field.at, f"the place of the field {name!r}")
    return Field(field.pattern, place)
