"""What this frame's reading, or the lack of one, makes of a track."""

from dataclasses import dataclass, replace

import numpy as np

from vision_text.core.geometry import cover, iou, reaches_edge
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Region
from vision_text.tracking.association import Sighting
from vision_text.tracking.clock import Moment
from vision_text.tracking.ledger import Ledger, is_steady
from vision_text.tracking.motion import Motion, centre
from vision_text.tracking.occlusion import ground_of
from vision_text.tracking.pieces import is_piece
from vision_text.tracking.places import MOSTLY, OVERLAP, SAME_BOX
from vision_text.tracking.scene import Scene
from vision_text.tracking.states import Signal, State
from vision_text.tracking.template import CHANGED, DRIFTED, Fit, Template
from vision_text.tracking.track import Track
from vision_text.tracking.verdicts import PERSISTENT, Meaning, Verdict, is_crossed, verdict_on
from vision_text.tracking.votes import SURE, Votes, content, weight

RECOGNISABLE = 0.3  # the share of a template's cells that no chance matches
TRACE = 0.4  # the likeness of a line that is still there, but too dim to be read
FALSE_ALARM, MOST_UNREST = 0.03, 0.15  # added to the unrest of a track that was doubted for nothing, up to a limit


@dataclass(frozen=True)
class Updating:
    pyramid: Pyramid
    scene: Scene
    ledger: Ledger

    @property
    def now(self) -> Moment:
        return self.scene.now

    def started(self, sighting: Sighting, motion: Motion) -> Track:
        region, reading, now = sighting.place, sighting.reading, self.now
        looks = self._template(region, reading), Fit(region.quad)
        track = Track(self.ledger.new_id(), region, *looks, reading, Votes(now, (reading,)), now, now, now, now)
        return self._holding(replace(track, motion=motion), track.votes)

    def read(self, track: Track, sighting: Sighting) -> Track | None:
        """None where the reading is of another thing."""
        verdict = verdict_on(track, sighting.reading, self.pyramid, self.scene.is_cut)
        track = replace(track if verdict.quad is None else _at(track, verdict.quad), read_at=self.now)
        match verdict.meaning:
            case Meaning.OPINION if track.doubted and track.is_blended:  # as a template, it would hide half the change
                return self._seen(replace(track, rival=None), track.reading)
            case Meaning.OPINION:
                return self._voted(self._caught_up(track, sighting.reading), sighting)
            case Meaning.MORE:
                return self._completed(self._caught_up(track, sighting.reading), sighting)
            case Meaning.LESS:
                return self._shortened(track, sighting.reading, verdict.is_covered)
            case Meaning.RIVAL:
                return self._contested(track, sighting, verdict)
            case Meaning.NOTHING:
                return self.unread(track, was_tried=True)
        return None

    def unread(self, track: Track, was_tried: bool) -> Track:
        """Its pixels decide. `was_tried` says that it was read, and gave nothing."""
        if was_tried:
            track = replace(track, read_at=self.now, rival=None)
            if track.state is State.TENTATIVE and track.kind != "code" and not track.is_altered:
                track = replace(track, votes=track.votes.missed())
                if track.votes.lead <= 0:
                    return self.ledger.signal(track, Signal.END)
        if not track.doubted:
            return self._seen(self._with_ground(track), track.reading)
        if track.fit.is_alike and not (track.is_altered and track.text) and not track.rival:  # as after blur
            return self._seen(track, track.reading)
        return self._obscured(track)

    def _obscured(self, track: Track) -> Track:
        """Its pixels have changed, and no reading says to what: it is covered, illegible or gone."""
        is_line, is_alike = track.kind == "text", track.fit.is_alike
        may_be_covered = is_line if is_alike else not (track.unseen or self.scene.is_cut)
        if may_be_covered:
            remains, quad = track.template.remains(self.pyramid, track.quad)
            if (remains or (is_line and track.fit.likeness > TRACE)) and is_crossed(track, quad, self.pyramid):
                if is_alike or remains >= RECOGNISABLE:
                    shown = track.reading if is_line and not track.rival else None
                    return self._seen(_at(track, quad), shown, is_covered=True)
                track = self.ledger.signal(track, Signal.COVER)
        if is_alike:  # but it may say something else by now
            return self._seen(track, track.reading if track.doubted == self.now else None)
        if may_be_covered and not is_line and track.doubted != self.now:  # it has gone bit by bit
            track = self.ledger.signal(track, Signal.COVER)
        return self.ledger.signal(replace(track, unseen=track.unseen or self.now, shown=None, rival=None), Signal.MISS)

    def _shortened(self, track: Track, piece: Detection, is_covered: bool) -> Track:
        """A piece of a strong rival is no sign that the old text is back."""
        if track.rival and track.rival.lead > 1 and is_piece(piece.text or "", track.rival.leader.text or ""):
            return self._seen(track, track.rival.leader, is_covered)
        return self._seen(replace(track, rival=None), track.reading, is_covered)

    def _voted(self, track: Track, sighting: Sighting) -> Track:
        held, reading, votes = track.reading, sighting.reading, track.votes.plus(sighting.reading)
        winner = votes.winner(held) if track.told else votes.leader
        is_overtaken = content(winner) != content(held)
        if is_overtaken and track.told and held.confidence >= SURE:  # no correction, then, but a slow change
            votes = replace(votes, since=self.now)
        keeps_box = not is_overtaken and self._has_the_better_box(track, reading)
        track = self._with_ground(track)
        if held.partial and not is_steady(track, self.now):
            winner = replace(winner, partial=True)
        unrest = min(track.unrest + FALSE_ALARM * bool(track.doubted), MOST_UNREST)
        track = replace(track, votes=votes, reading=winner, rival=None, unrest=unrest)
        return self._seen(self._anchored(track, track.region if keeps_box else sighting.place), winner)

    def _has_the_better_box(self, track: Track, reading: Detection) -> bool:
        """A line's aligned box is steadier than the locator's, while a decoder's corners are exact."""
        held = track.reading
        is_aligned = track.kind == "text" and track.fit.is_alike and track.fit.change < CHANGED
        has_moved = track.doubted and content(reading) == content(held) and iou(reading.quad, track.quad) <= SAME_BOX
        has_come_in = held.partial and reaches_edge(held.quad, self.pyramid.size) and not reading.partial
        return is_aligned and not (has_moved or has_come_in)

    def _completed(self, track: Track, sighting: Sighting) -> Track:
        """What was read before is void."""
        reading = sighting.reading
        is_sequel = track.told is not None and not is_piece(track.told.text or "", reading.text or "")
        votes = Votes(self.now if is_sequel else track.votes.since, (reading,))
        track = self._holding(self._anchored(replace(track, reading=reading), sighting.place), votes)
        if track.ground and track.ground.has_step:  # which has just been hiding a part, and may still be
            reading = replace(reading, partial=True)
        return self._seen(replace(track, reading=reading), reading)

    def _contested(self, track: Track, sighting: Sighting, verdict: Verdict) -> Track:
        """Until a rival has won, what it says is not announced, and is shown only if the pixels have changed."""
        reading = sighting.reading
        rival = track.rival.plus(reading) if track.rival else Votes(self.now, (reading,))
        is_sure = weight(reading) >= SURE
        has_votes = is_sure or (content(reading) == content(rival.leader) and rival.lead >= SURE)
        if track.is_blended or not (has_votes and self.now.since(rival.since) >= verdict.wait):
            is_early = rival.since == self.now and (verdict.is_covered or not is_sure)
            shown = track.reading if is_early or not track.doubted else reading
            return self._seen(replace(track, rival=rival), shown, verdict.is_covered)
        is_longer = not track.doubted and len(reading.text or "") > len(track.text)
        is_correction = track.kind == "text" and not track.is_altered and (is_longer or track.reading.confidence < SURE)
        agreeing = tuple(ballot for ballot in rival.ballots if content(ballot) == content(reading))
        votes = Votes(track.votes.since if is_correction else rival.since, agreeing)
        track = replace(track if is_correction else self.ledger.settle(track), reading=reading)
        track = self._holding(self._anchored(track, sighting.place), votes)
        return self.ledger.signal(track, Signal.CONFIRM) if track.told else track

    def _caught_up(self, track: Track, reading: Detection) -> Track:
        """The reading bears out its motion, or gives it where it has outrun its template."""
        if track.origin is None or track.unseen or self.scene.is_cut:
            return track
        if iou(reading.quad, track.quad) > SAME_BOX or cover(track.quad, reading.quad) > MOSTLY:
            return replace(track, motion=replace(track.motion, is_known=True))
        if track.fit.is_alike and cover(track.quad, reading.quad) > OVERLAP:
            return track
        return replace(track, motion=Motion().measured(track.origin, reading.quad, self.scene.camera, self.now.step))

    def _template(self, region: Region, reading: Detection) -> Template:
        return Template(self.pyramid, region, is_decoded=region.kind == "code" and reading.text is not None)

    def _anchored(self, track: Track, region: Region) -> Track:
        """Takes this view as the one to compare with."""
        template, fit, calm = self._template(region, track.reading), Fit(region.quad), min(track.calm, DRIFTED)
        return replace(track, region=region, template=template, fit=fit, anchored=self.now, doubted=None, calm=calm)

    def _holding(self, track: Track, votes: Votes) -> Track:
        """With new content."""
        ground = ground_of(self.pyramid, track.quad) if track.kind == "text" else None
        track = replace(
            track, reading=votes.leader, votes=votes, rival=None, ground=ground, held_since=self.now, steady=self.now
        )
        return self._seen(track, track.reading)

    def _with_ground(self, track: Track) -> Track:
        """Until a line is announced whole, notes whether something beside it moves. Then keeps up with the light."""
        if track.ground is None:
            return track
        if track.told is None or track.told.partial:
            ground = ground_of(self.pyramid, track.quad, track.ground)
            return replace(track, ground=ground, steady=self.now) if ground.has_shifted(track.ground) else track
        is_old = track.anchored.number > track.steady.number and self.now.since(track.steady) >= PERSISTENT
        if is_old and not track.doubted:
            return replace(track, ground=ground_of(self.pyramid, track.quad), steady=self.now)
        return track

    def _seen(self, track: Track, shown: Detection | None, is_covered: bool = False) -> Track:
        """`shown` goes into this frame's detections."""
        if is_covered and track.told is None and track.kind == "text":  # it may never have been whole
            track = replace(track, reading=replace(track.reading, partial=True))
        if shown and track.kind == "text":
            is_rival = track.rival is not None and shown is track.rival.ballots[-1]
            is_cut = is_covered or shown.partial or reaches_edge(track.quad, self.pyramid.size) or self._is_wary(track)
            shown = replace(shown, track=track.id, quad=shown.quad if is_rival else track.quad, partial=is_cut)
        elif shown:
            middle, (width, height) = centre(track.quad), self.pyramid.size
            is_inside = 0 < middle.real < width and 0 < middle.imag < height
            shown = replace(shown, track=track.id, quad=track.quad) if is_inside else None
        return self.ledger.signal(replace(track, shown=shown, unseen=None), Signal.COVER if is_covered else Signal.SEE)

    def _is_wary(self, track: Track) -> bool:
        """Whether something beside a new line has just moved against it, or the line has just come out beside it."""
        has_step = track.told is None and track.ground is not None and track.ground.has_step
        return has_step and track.steady == self.now and not self.scene.is_cut and not is_steady(track, self.now)


def _at(track: Track, quad: np.ndarray) -> Track:
    return replace(track, region=replace(track.region, quad=quad))
