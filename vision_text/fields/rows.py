"""Joins the matches of the fields into rows, and says when each row is due."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from vision_text.core.result import Detection, Event, Row
from vision_text.fields.candidates import Candidate, Candidates
from vision_text.fields.patterns import Field

SUCCESSOR = 2  # how many times as far as a match that has left the next may lie, in one row


@dataclass(eq=False)
class Draft:
    """The row of one match of the first field."""

    anchor: Candidate
    partners: dict[str, Candidate] = field(default_factory=dict)  # for the fields without a place
    reach: dict[str, float] = field(default_factory=dict)  # within which each field's next match must lie
    given: Row | None = None  # the last row for the anchor's present value


class Rows:
    """For one stream, or one picture. It knows only what a user does: the detections and the events."""

    def __init__(self, fields: Mapping[str, Field], least_confidence: float) -> None:
        self._fields, self._first = fields, next(iter(fields), "")
        self._candidates = Candidates(fields, least_confidence)
        self._drafts: dict[Candidate, Draft] = {}

    def after(
        self, detections: Sequence[Detection], events: Sequence[Event], bounds: Sequence[int], clock: float
    ) -> list[Row]:
        """The rows that a frame completes. `bounds` are the x, y, width and height of what is searched."""
        self._candidates.begin(bounds, clock)
        rows = self._announced(events)
        self._candidates.show(detections)
        self._pair(is_final=False)
        left = {event.track for event in events if event.type == "left"}
        for draft in self._drafts.values():
            rows += self._overdue(draft) if draft.anchor.found.track in left else self._due(draft)
        self._candidates.end(left)
        self._drafts = {anchor: draft for anchor, draft in self._drafts.items() if anchor.is_here}
        return rows

    def at_the_end(self, detections: Sequence[Detection], events: Sequence[Event]) -> list[Row]:
        """The rows that are still to come. `detections` are those of a picture, and `events` end a stream's tracks."""
        rows = self._announced(events)
        for found in detections:
            self._candidates.tell(found)
        self._pair(is_final=True)
        return rows + [row for draft in self._drafts.values() for row in self._overdue(draft)]

    def _announced(self, events: Sequence[Event]) -> list[Row]:
        rows: list[Row] = []
        anchoring = {anchor.found.track for anchor in self._drafts}
        # An anchor's row may be overdue when it changes, and must not have what changes with it.
        for event in sorted(events, key=lambda event: event.track not in anchoring):
            if event.type != "left":
                is_correction = self._candidates.is_correction(event)
                for draft in [self._draft(anchor) for anchor in self._candidates.changed_by(event, self._first)]:
                    rows += [] if is_correction else self._overdue(draft)
                    draft.given = None
                    draft.partners = {
                        name: each for name, each in draft.partners.items() if is_correction or each.is_here
                    }
                self._candidates.tell(event)
        return rows

    @property
    def in_view(self) -> list[Row]:
        """As they stand, complete or not. Fields with a place have one even where the first field has no match."""
        rows = [self._row(self._parts(draft)) for draft in self._drafts.values() if draft.anchor.is_told]
        return rows or ([self._row(placed)] if (placed := self._placed()) else [])

    def _draft(self, anchor: Candidate) -> Draft:
        return self._drafts.setdefault(anchor, Draft(anchor))

    def _pair(self, is_final: bool) -> None:
        """The nearest first. A match that is not settled yet takes part, so that the row waits for it."""
        self._drafts = {anchor: draft for anchor, draft in self._drafts.items() if not anchor.echoes}
        drafts = [self._draft(anchor) for anchor in self._candidates.of(self._first)]
        for name in (name for name, each in self._fields.items() if name != self._first and not each.at):
            wanting = [draft for draft in drafts if self._wants(draft, name)]
            free = [each for each in self._candidates.of(name) if not each.is_taken]
            pairs = sorted(product(wanting, free), key=lambda pair: pair[0].anchor.remoteness(pair[1]))
            for draft in wanting:
                if name in draft.partners and not draft.partners[name].is_taken:
                    del draft.partners[name]
            paired: set[object] = set()
            for draft, match in pairs:
                distance = abs(draft.anchor.point - match.point)
                if paired.isdisjoint((draft, match)) and distance <= draft.reach.get(name, math.inf):
                    if draft.anchor.overlaps(match):
                        continue
                    paired |= {draft, match}
                    if is_final or draft.anchor.is_surely_next_to(match):
                        draft.partners[name] = match
        for draft in drafts:  # what has left can find no better row
            for partner in draft.partners.values():
                partner.is_taken |= not partner.is_here

    def _wants(self, draft: Draft, name: str) -> bool:
        """A partner is final once it is in a row or has left, and has a successor once it has done both."""
        partner = draft.partners.get(name)
        if partner is None or (partner.is_here and not partner.is_taken):
            return True
        return not partner.is_here and (not partner.is_told or (draft.given is not None and name in draft.given.parts))

    def _placed(self) -> dict[str, Candidate]:
        placed = (name for name, each in self._fields.items() if each.at)
        return {name: each for name in placed for each in self._candidates.of(name) if each.is_told}

    def _parts(self, draft: Draft) -> dict[str, Candidate]:
        parts = self._placed() | draft.partners | {self._first: draft.anchor}
        return {name: part for name, part in parts.items() if part.is_told}

    def _row(self, parts: Mapping[str, Candidate]) -> Row:
        values = {name: parts[name].match.value if name in parts else None for name in self._fields}
        return Row(values, {name: parts[name].found for name in self._fields if name in parts})

    def _due(self, draft: Draft) -> list[Row]:
        parts = self._parts(draft)
        is_settled = (
            draft.anchor.is_here
            and len(parts) == len(self._fields)
            and not any(part.is_changing for part in parts.values())
        )
        return [self._given(draft)] if is_settled and self._row(parts) != draft.given else []

    def _overdue(self, draft: Draft) -> list[Row]:
        """Its anchor is about to go, so nothing more can be waited for."""
        is_missed = draft.anchor.is_here and draft.anchor.is_told and draft.given is None
        return [self._given(draft)] if is_missed else self._due(draft)

    def _given(self, draft: Draft) -> Row:
        parts = self._parts(draft)
        for name in draft.partners.keys() & parts.keys():
            if not parts[name].is_taken and not self._fields[self._first].at:
                draft.reach[name] = SUCCESSOR * abs(parts[name].point - draft.anchor.point)
            parts[name].is_taken = True
        draft.given = self._row(parts)
        return draft.given
