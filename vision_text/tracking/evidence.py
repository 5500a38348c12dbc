"""What this frame's readings, or their absence, make of a track."""

from dataclasses import dataclass, replace

from vision_text.core.formats import LINEAR
from vision_text.core.geometry import cover, iou, quad_of_xyxy, reaches_edge, sides
from vision_text.core.pyramid import Pyramid
from vision_text.core.result import Detection, Region
from vision_text.tracking.association import Sighting
from vision_text.tracking.clock import Moment
from vision_text.tracking.ledger import STEADY, Ledger, is_steady
from vision_text.tracking.motion import Motion, centre
from vision_text.tracking.occlusion import SHIFT, foreign, ground_of, is_piece
from vision_text.tracking.scene import Scene
from vision_text.tracking.states import Signal, State
from vision_text.tracking.template import CHANGED, DRIFTED, Fit, Template
from vision_text.tracking.track import Track
from vision_text.tracking.votes import SURE, Votes, content, is_respaced

PERSISTENT = 0.5  # seconds after which a rival wins that blur or something in front might also explain
INTACT = 0.9  # the share of a template's cells that remain where nothing has gone


@dataclass(frozen=True)
class Evidence:
    pyramid: Pyramid
    scene: Scene
    ledger: Ledger

    @property
    def now(self) -> Moment:
        return self.scene.now

    def blank(self, region: Region, since: Moment) -> Track:
        template = Template(self.pyramid, region)
        return Track(State.BLANK, region, template, Fit(region.quad), self.now, self.now, since)

    def started(self, sighting: Sighting, motion: Motion) -> Track:
        region, reading = _placed(sighting), sighting.reading
        times = self.now, self.now, self.now
        track = Track(State.TENTATIVE, region, self._template(region, reading), Fit(region.quad), *times)
        return self._holding(replace(track, id=self.ledger.new_id(), motion=motion), Votes(self.now, (reading,)))

    def unread(self, track: Track, was_tried: bool) -> Track:
        """It has no reading in this frame, so its pixels decide."""
        if was_tried:
            track = replace(track, read_at=self.now, rival=track.rival and track.rival.missed())
        assert track.reading and track.votes
        if not track.doubted:
            if was_tried and track.state is State.TENTATIVE and track.kind != "code":
                if (votes := track.votes.missed()).lead <= 0:
                    blank = replace(track, id=0, reading=None, votes=None, shown=None)
                    return self.ledger.signal(blank, Signal.REFUTE)
                track = replace(track, votes=votes)
            return self._seen(replace(self._watched(track), rival=None if was_tried else track.rival), track.reading)
        if track.fit.is_alike and (track.kind == "code" or track.fit.change < CHANGED) and not track.rival:
            return self._seen(track, track.reading)
        if not track.unseen or track.fit.is_alike:
            remains, track = self._remains(track)
            if (remains or track.fit.is_alike) and self._is_crossed(track):
                return self._covered(track, track.reading if track.kind == "text" else None)
        if track.fit.is_alike:  # but it may say something else by now
            return self._seen(track, track.reading if track.doubted == self.now else None)
        return self.ledger.signal(replace(track, unseen=track.unseen or self.now, shown=None, rival=None), Signal.MISS)

    def read(self, track: Track, sighting: Sighting) -> Track | None:
        """None where the reading turns out to be of another thing."""
        held, reading = track.reading, sighting.reading
        assert held and track.votes
        if reading.text is None and held.text is not None:
            return self.unread(track, was_tried=True)
        track = replace(track, read_at=self.now)
        if content(reading) == content(held) or (track.fit.is_alike and is_respaced(reading, held)):
            return self._voted(self._caught_up(track, reading), sighting)
        if held.text is None or self._shows_more(track, reading):
            return self._completed(self._caught_up(track, reading), sighting)
        if track.kind == "text" and (hidden := self._hidden(track, sighting)):
            return hidden
        if track.unseen or (self.scene.is_cut and not track.fit.is_alike):
            return None
        is_checked = track.kind == "code" and reading.format not in LINEAR  # error correction has vouched for it
        is_longer = track.kind == "text" and sides(reading.quad)[0] > sides(track.quad)[0] + sides(track.quad)[1] / 2
        if is_checked or track.is_altered:
            return self._contested(track, sighting, 0)
        if is_longer or (track.doubted and reading.confidence >= SURE):
            return self._contested(track, sighting, STEADY)
        return self._voted(track, sighting)

    # The four things that a reading can do to a track.

    def _voted(self, track: Track, sighting: Sighting) -> Track:
        """One more opinion on the same content."""
        assert track.reading and track.votes
        votes, reading = track.votes.plus(sighting.reading), sighting.reading
        winner = votes.winner(track.reading) if track.told else votes.leader
        if content(winner) != content(track.reading) and track.reading.confidence >= SURE and track.told:
            votes = replace(votes, since=self.now)  # no correction of a poor reading, but a slow change
        is_renewed = content(winner) != content(track.reading) or (track.reading.partial and not reading.partial)
        if track.reading.partial and not winner.partial and not is_steady(track := self._watched(track), self.now):
            winner = replace(winner, partial=True)
        track = replace(self._watched(track), votes=votes, reading=winner, rival=None)
        # The aligned box is steadier than the locator's, while a decoder's corners are exact.
        is_aligned = track.kind == "text" and track.fit.is_alike and track.fit.change < CHANGED
        keeps_box = (
            is_aligned
            and not is_renewed
            and (content(reading) != content(winner) or iou(reading.quad, track.quad) > 0.55)
        )
        if track.told and track.ground and not track.doubted:
            track = replace(track, ground=ground_of(self.pyramid, track.quad))
        unrest = track.unrest + 0.03 * bool(track.doubted)  # so that the same unrest does not cause doubt again
        track = self._anchored(replace(track, unrest=unrest), track.region if keeps_box else _placed(sighting))
        return self._seen(track, winner)

    def _completed(self, track: Track, sighting: Sighting) -> Track:
        """More of the same thing has come into view, and what was read before is void."""
        assert track.votes
        reading = sighting.reading
        is_sequel = track.told is not None and not is_piece(track.told.text or "", reading.text or "")
        votes = Votes(self.now if is_sequel else track.votes.since, (reading,))
        track = self._holding(self._anchored(replace(track, reading=reading), _placed(sighting)), votes)
        if track.ground and track.ground.has_step and not reading.partial:  # it has just been hiding a part
            track = replace(track, reading=replace(reading, partial=True))
        return self._seen(track, track.reading)

    def _contested(self, track: Track, sighting: Sighting, wait: float) -> Track:
        """The content may have changed. The rival wins by its votes, and not before it has lasted for `wait`."""
        reading, rival = sighting.reading, track.rival
        rival = rival.plus(reading) if rival else Votes(self.now, (reading,))
        is_sure = reading.confidence >= SURE and reading.format not in LINEAR
        if not is_sure and track.fit.is_alike and track.kind == "text":
            wait = max(wait, PERSISTENT if track.reading and track.reading.confidence >= SURE else STEADY)
        has_votes = is_sure or (content(reading) == content(rival.leader) and rival.lead >= SURE)
        if not (has_votes and self.now.since(rival.since) >= wait):
            is_early = rival.since == self.now and not is_sure
            return self._seen(replace(track, rival=rival), track.reading if is_early else reading, reading)
        assert track.votes
        since = rival.since if track.doubted or track.kind == "code" else track.votes.since
        votes = Votes(since, tuple(ballot for ballot in rival.ballots if content(ballot) == content(reading)))
        track = replace(self.ledger.settle(track), reading=reading)
        track = self._holding(self._anchored(track, _placed(sighting)), votes)
        return self.ledger.signal(track, Signal.CONFIRM) if track.told else track

    def _hidden(self, track: Track, sighting: Sighting) -> Track | None:
        """The track, if the reading is only of what something, or the locator, has left of its line."""
        held, reading = track.reading, sighting.reading
        assert held and reading.text is not None
        is_part = is_piece(reading.text, track.text)
        frame = quad_of_xyxy(0, 0, *self.pyramid.size)
        sticks_out = not held.partial and cover(track.quad, frame) < 0.97
        if reading.partial and reaches_edge(track.quad, self.pyramid.size) and (is_part or sticks_out):
            return self._seen(track, held)
        if reading.confidence >= SURE and foreign(reading.text, track.text) > max(2, len(reading.text) / 3):
            return None
        remains, placed = self._remains(track)
        is_recognised = bool(remains or is_part or track.fit.is_alike)
        if (is_recognised or track.state is State.COVERED) and self._is_crossed(placed):
            if not is_recognised:
                return self.unread(track, was_tried=True)
            if len(reading.text) >= len(track.text):
                track = self._contested(placed, sighting, PERSISTENT)
                return self._covered(track, track.shown) if track.rival else track
            return self._covered(replace(placed, rival=None), held)
        if not is_part:
            return None
        if track.told is None and track.ground and track.ground.has_step and track.doubted:
            return self._covered(placed, held)
        shortfall = (sides(track.quad)[0] - sides(reading.quad)[0]) / sides(track.quad)[1]
        if (remains >= INTACT and shortfall > 1) or (not track.doubted and not track.rival and shortfall > 0.3):
            return self._seen(replace(placed, rival=None), held)
        # Something of the ground's own colour may be passing, or the line has lost a character.
        return self._contested(placed, sighting, STEADY) if remains else None

    def _shows_more(self, track: Track, reading: Detection) -> bool:
        """Whether the track has only been a part of a line, and what hides the rest has moved."""
        held = track.reading
        if not (held and reading.text and track.ground and (held.partial or track.told is None)):
            return False
        if reading.partial and is_piece(reading.text, track.text):
            return False
        has_slid = abs(centre(track.quad) - centre(held.quad)) > SHIFT * sides(held.quad)[1]
        has_moved = has_slid if track.fit.is_alike else track.told is None
        if held.partial and has_moved and reaches_edge(held.quad, self.pyramid.size):
            return True
        if len(reading.text) < len(track.text) or track.ground.is_open:
            return False
        now = ground_of(self.pyramid, track.quad, track.ground)
        return is_piece(track.text, reading.text) or (track.ground.has_step and now.has_shifted(track.ground))

    # Their parts.

    def _caught_up(self, track: Track, reading: Detection) -> Track:
        """Where it has outrun its template, the reading gives its motion."""
        if track.origin is None or track.unseen or self.scene.is_cut or iou(reading.quad, track.quad) > 0.5:
            return track
        if track.fit.is_alike and cover(track.quad, reading.quad) > 0.5:  # there is only more of it
            return track
        return replace(track, motion=Motion().measured(track.origin, reading.quad, self.scene.camera, self.now.step))

    def _remains(self, track: Track) -> tuple[float, Track]:
        share, quad = track.template.remains(self.pyramid, track.quad)
        return share, replace(track, region=replace(track.region, quad=quad))

    def _is_crossed(self, track: Track) -> bool:
        return track.ground is None or ground_of(self.pyramid, track.quad, track.ground).is_crossed(track.ground)

    def _template(self, region: Region, reading: Detection | None) -> Template:
        return Template(self.pyramid, region, region.kind == "code" and bool(reading and reading.text is not None))

    def _anchored(self, track: Track, region: Region) -> Track:
        """Takes this view as the one to compare with."""
        return replace(
            track,
            region=region,
            template=self._template(region, track.reading),
            fit=Fit(region.quad),
            anchored=self.now,
            doubted=None,
            calm=min(track.calm, DRIFTED),
        )

    def _holding(self, track: Track, votes: Votes) -> Track:
        """With new content."""
        ground = ground_of(self.pyramid, track.quad) if track.kind == "text" else None
        track = replace(track, reading=votes.leader, votes=votes, rival=None, ground=ground, steady=self.now)
        return self._seen(track, votes.leader)

    def _watched(self, track: Track) -> Track:
        """Until a line is announced as whole, notes whether something beside it moves against it."""
        if track.ground is None or (track.told and not track.told.partial):
            return track
        ground = ground_of(self.pyramid, track.quad, track.ground)
        return replace(track, ground=ground, steady=self.now) if ground.has_shifted(track.ground) else track

    def _seen(self, track: Track, shown: Detection | None, own: Detection | None = None) -> Track:
        return self.ledger.signal(self._showing(track, shown, shown is own, is_covered=False), Signal.SEE)

    def _covered(self, track: Track, shown: Detection | None) -> Track:
        if track.told is None and track.reading and track.kind == "text":  # it may never have been whole
            track = replace(track, reading=replace(track.reading, partial=True))
        return self.ledger.signal(self._showing(track, shown, False, is_covered=True), Signal.COVER)

    def _showing(self, track: Track, shown: Detection | None, has_place: bool, is_covered: bool) -> Track:
        size = self.pyramid.size
        if shown and track.kind == "text":
            is_wary = track.told is None and track.steady == self.now and not self.scene.is_cut
            is_wary &= not is_steady(track, self.now)
            is_cut = is_covered or shown.partial or (is_wary and bool(track.ground and track.ground.has_step))
            partial = is_cut or reaches_edge(track.quad, size)
            shown = replace(shown, track=track.id, quad=shown.quad if has_place else track.quad, partial=partial)
        elif shown:
            is_inside = 0 < (middle := centre(track.quad)).real < size[0] and 0 < middle.imag < size[1]
            shown = replace(shown, track=track.id, quad=track.quad) if is_inside else None
        return replace(track, shown=shown, unseen=None)


def _placed(sighting: Sighting) -> Region:
    return replace(sighting.region, quad=sighting.reading.quad, oriented=True)
