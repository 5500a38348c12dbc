"""Each part of the tracker alone, with no locator and no reader."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import ROOT
from scenes import WALL, code_label, label, pasted

from vision_text import Detection, Frame, Region
from vision_text.core.geometry import quad_of_xyxy
from vision_text.core.pyramid import Pyramid
from vision_text.reading.codes.extent import band_of, spanned
from vision_text.tracking import schedule
from vision_text.tracking.alignment import DARK, LIGHT_REACH, flatten
from vision_text.tracking.association import Sighting, associated
from vision_text.tracking.clock import Moment
from vision_text.tracking.ledger import Ledger
from vision_text.tracking.memory import Memory
from vision_text.tracking.motion import Motion, centre, shifted
from vision_text.tracking.occlusion import ground_of
from vision_text.tracking.pieces import is_part_of, is_piece, is_repeat
from vision_text.tracking.scene import Scene
from vision_text.tracking.search import search_mask
from vision_text.tracking.states import TRANSITIONS, State
from vision_text.tracking.template import CHANGED, Fit, Template
from vision_text.tracking.tracker import vote
from vision_text.tracking.updating import Updating
from vision_text.tracking.votes import SURE, Votes

LINE = quad_of_xyxy(232, 162, 408, 198)  # of the text in VIEW
VIEW = pasted(WALL, label("GATE 12", 44), 320 + 180j)
START = Moment(0)


def line(text, confidence=0.99, by=0j, **more):
    return Detection("text", text, confidence, shifted(LINE, by), **more)


def sighting(reading):
    return Sighting(Region(reading.kind, reading.quad), reading)


def scene_at(frames=0):
    now = Moment(frames / 30, frames, frames / 30)
    return Scene.first(now, Pyramid(VIEW))


def track_of(reading, **changes):
    return replace(
        Updating(Pyramid(VIEW), scene_at(), Ledger(START, 0)).started(sighting(reading), Motion()), **changes
    )


def test_the_manual_draws_every_transition():
    drawn = re.findall(r"^ +(\w+) --> (\w+): (\w+)(?: / (\w+))?$", (ROOT / "docs/tracking.md").read_text(), re.M)
    table = {(a.name, b.name, signal.name.lower(), event or "") for (a, signal), (b, event) in TRANSITIONS.items()}
    assert set(drawn) == table


def test_whatever_has_appeared_can_only_end_by_leaving():
    unannounced = {State.TENTATIVE}
    for (state, _), (after, event) in TRANSITIONS.items():
        assert after not in unannounced
        assert (event == "appeared") == (state in unannounced and after is not State.GONE)
        assert (event == "left") == (state not in unannounced and after is State.GONE)


@pytest.mark.parametrize("step", [1 / 5, 1 / 30, 1 / 60])
@pytest.mark.parametrize("rides_with_the_camera", [False, True])
def test_motion_is_predicted_under_a_shaking_camera(step, rides_with_the_camera):
    rng, motion, quad = np.random.default_rng(0), Motion(), LINE
    for frame in range(12):
        shake, steps = complex(*rng.uniform(-8, 8, 2)), rng.integers(1, 4)  # some frames are dropped
        camera = np.array([[1, 0, shake.real], [0, 1, shake.imag], [0, 0, 1]])
        true = shifted(quad, (300 - 90j) * step * steps + (0 if rides_with_the_camera else shake))
        error = abs(centre(motion.predicted(quad, camera, step * steps)) - centre(true))
        assert frame < 2 or error < 0.01
        motion, quad = motion.measured(quad, true, camera, step * steps), true


def test_twins_go_to_the_nearer_track():
    tracks = [track_of(line("A1", by=by), doubted=START) for by in (0, 50j)]
    sightings = [sighting(line("A1", by=by)) for by in (56j, 6j, 300j)]
    found, new = associated(tracks, sightings, START)
    assert [found[track] for track in tracks] == [[sightings[1]], [sightings[0]]]
    assert new == [sightings[2]]


def test_equal_text_does_not_move_a_track_that_its_pixels_vouch_for():
    assert associated([track_of(line("A1"))], [sighting(line("A1", by=50j))], START)[0] == {}


def test_equal_text_chooses_between_tracks_in_reach():
    tracks = [track_of(line(text, by=by), doubted=START) for text, by in (("A1", 0), ("B2", 50j))]
    found, _ = associated(tracks, [sighting(line("A1", by=50j)), sighting(line("B2", by=100j))], START)
    assert [found[track][0].reading.text for track in tracks] == ["A1", "B2"]


def test_both_pieces_of_a_cut_line_go_to_its_track():
    track = track_of(line("GATE 12"), doubted=START)
    boxes = {"GA": quad_of_xyxy(232, 162, 290, 198), "12": quad_of_xyxy(360, 162, 408, 198)}
    found, new = associated([track], [sighting(replace(line(text), quad=box)) for text, box in boxes.items()], START)
    assert (len(found[track]), new) == (2, [])


def test_votes_add_up_confidences():
    votes = Votes(START, (line("A8", 0.8),)).plus(line("AB", 0.5)).plus(line("AB", 0.6))
    assert (votes.leader.text, votes.leader.confidence, round(votes.lead, 2)) == ("AB", 0.6, 0.3)
    assert votes.winner(line("A8")).text == "A8"
    assert votes.plus(line("AB", 0.7)).winner(line("A8")).text == "AB"
    assert votes.missed().missed().missed().lead < 0


@pytest.mark.parametrize("text", ["A", "000"])
def test_doubts_of_what_may_be_ornaments_do_not_add_up(text):
    votes = Votes(START, (line(text, 0.8),) * 6)
    assert (votes.lead, votes.plus(line(text, 0.95)).lead) == (0, 0.95)


@pytest.mark.parametrize(("text", "events"), [("1", []), ("12", ["appeared", "left"])])
def test_a_cut_mark_that_leaves_is_not_announced(text, events):
    ledger = Ledger(START, 1)
    ledger.end(track_of(line(text, partial=True)))
    assert [event.type for event in ledger.events] == events


def test_a_whole_reading_voids_partial_ones():
    votes = Votes(START, (line("PART 47", partial=True),) * 5).plus(line("PART 4711", 0.6))
    assert votes.leader.text == "PART 4711"


def test_a_barcode_needs_a_second_reading():
    bars = Detection("code", "4006381333931", 1.0, LINE, format="EAN13")
    assert Votes(START, (bars,)).lead < SURE <= Votes(START, (bars, bars)).lead


def pending(regions, tracks, frames=1):
    return schedule.to_read(regions, tracks, Pyramid(VIEW), scene_at(frames), Memory())


def test_all_that_is_new_is_read_and_nothing_that_is_known():
    track, new = track_of(line("GATE 12")), [Region("text", shifted(LINE, 40j * row)) for row in range(1, 30)]
    assert pending([Region("text", LINE), *new], [track]) == new


def test_a_line_that_has_grown_is_read():
    longer = Region("text", quad_of_xyxy(232, 162, 450, 198))
    assert pending([longer], [track_of(line("GATE 12"))]) == [longer]


def test_what_has_left_the_frame_does_not_account_for_the_new_words_of_a_ticker():
    ticker = track_of(Detection("text", "Markets rose on", 0.99, quad_of_xyxy(-200, 162, 440, 198), partial=True))
    in_view = Region("text", quad_of_xyxy(0, 162, 640, 198))
    assert pending([in_view], [ticker]) == [in_view]


def test_pauses_between_second_opinions_double():
    track, frames = track_of(line("GATE 12", 0.92), fit=Fit(LINE, change=0.08), state=State.VISIBLE), []
    for frame in range(1, 100):
        if pending([], [track], frame):
            track = replace(track, read_at=scene_at(frame).now)
            frames.append(frame)
    assert frames == [3, 6, 12, 24, 48, 96]


def test_only_second_opinions_wait_for_the_budget():
    unsure = [track_of(line("GATE 12", 0.92, 40j * row), fit=Fit(LINE, change=0.08)) for row in range(9)]
    assert len(pending([], unsure, 5)) == schedule.SECOND_OPINIONS
    assert len(pending([], [replace(track, doubted=START) for track in unsure], 5)) == 9


def changed(before, after):
    scene = Scene.first(START, Pyramid(before)).next(Frame(after, 0.01), Pyramid(after))
    return scene, scene.changed


def test_a_pan_changes_nothing_and_small_print_in_it_does():
    panned = np.roll(VIEW, (5, -9), axis=(0, 1))
    scene, mask = changed(VIEW, panned)
    assert np.allclose(scene.camera[:2, 2], (-9, 5), atol=1)
    assert not mask[20:-20, 20:-20].any()
    written = cv2.putText(panned.copy(), "7", (100, 60), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    assert changed(VIEW, written)[1][20:35, 45:60].any()


def test_a_slow_fade_is_noticed_while_something_else_moves():
    scene, written = None, pasted(WALL, label("FADE"), 150 + 100j)
    for index, share in enumerate(np.linspace(0, 0.5, 30)):
        image = pasted(cv2.addWeighted(WALL, 1 - share, written, share, 0), label("X"), complex(300 + 9 * index, 300))
        scene = scene.next(Frame(image, index / 1000), Pyramid(image)) if scene else Scene.first(START, Pyramid(image))
        if index and scene.changed[30:70, 40:110].any():
            return
    pytest.fail("it was never noticed")


def test_what_a_passer_by_uncovers_is_new_only_where_something_was_read():
    scene = Scene.first(START, Pyramid(VIEW)).holding([LINE])
    for index, image in enumerate([pasted(VIEW, np.zeros((400, 100, 3), np.uint8), 320 + 180j), VIEW], 1):
        scene = scene.next(Frame(image, index / 30), Pyramid(image))
    assert scene.changed.any() and not (scene.changed & ~scene.mask_of([LINE])).any()
    assert scene.is_background(shifted(LINE, 100j)) and not scene.is_background(LINE)


def test_a_template_follows_its_line_and_not_a_shadow():
    def shaded(edge):
        return np.uint8(VIEW * np.clip((np.arange(640) - edge) / 30 + 0.65, 0.3, 1)[:, None])

    fit = Template(Pyramid(shaded(300)), Region("text", LINE)).fit(Pyramid(shaded(312)), LINE)
    assert np.abs(fit.quad - LINE).max() < 1.5


def test_a_template_finds_its_line_and_holds_on_as_it_leaves():
    template = Template(Pyramid(VIEW), Region("text", LINE))
    moved = Pyramid(np.roll(VIEW, (25, 55), axis=(0, 1)))
    assert np.allclose(template.fit(moved, template.find(moved, LINE, 72)).quad, shifted(LINE, 55 + 25j), atol=0.5)
    fit = template.fit(Pyramid(VIEW[:, 320:].copy()), shifted(LINE, -319))
    assert fit.change < 0.2
    assert np.allclose(fit.quad[1:3], shifted(LINE, -320)[1:3], atol=0.5)


@pytest.mark.parametrize("module", [2, 3, 7])
def test_a_template_shows_one_codeword_of_a_dense_code(module):
    symbol = code_label("a" * 1200, module=module, quiet=0)
    quad, altered = quad_of_xyxy(0, 0, *symbol.shape[:2]) + 20, symbol.copy()
    altered[40 * module : 42 * module, 50 * module : 52 * module] ^= 255
    before, after = (
        Pyramid(np.pad(each, ((20, 20), (20, 20), (0, 0)), constant_values=255)) for each in (symbol, altered)
    )
    assert Template(before, Region("code", quad), is_decoded=True).fit(after, quad).change > CHANGED


def test_flattening_against_numpy():
    pixels = np.random.default_rng(0).uniform(0, 255, (19, 40)).astype(np.float32)
    rows = cv2.blur(pixels, (2 * LIGHT_REACH + 1, 1), borderType=cv2.BORDER_REPLICATE)
    light = np.array([rows[max(y - LIGHT_REACH, 0) : y + LIGHT_REACH + 1].mean(axis=0) for y in range(len(rows))])
    expected = (128 + DARK) * (pixels + DARK) / (light + DARK)
    flatten(pixels, np.empty_like(pixels), np.empty(40 + 2 * LIGHT_REACH, np.float32))
    assert np.allclose(pixels, expected, rtol=1e-4)


@pytest.mark.parametrize("negative", [0, 255])
@pytest.mark.parametrize(
    ("after", "is_crossed"),
    [
        (pasted(WALL, label("WMBE 88", 44), 320 + 180j), False),
        (np.uint8(VIEW * 0.8), False),
        (pasted(VIEW, np.full((400, 90, 3), 190, np.uint8), 420 + 180j), True),
        (pasted(VIEW, np.full((400, 8, 3), 40, np.uint8), 300 + 180j), True),
        (pasted(VIEW, np.full((60, 600, 3), 90, np.uint8), 320 + 145j), True),
    ],
)
def test_a_passer_by_crosses_the_ground_and_new_text_does_not(after, is_crossed, negative):
    clear = ground_of(Pyramid(VIEW ^ negative), LINE)
    assert ground_of(Pyramid(after ^ negative), LINE, clear).is_crossed(clear) == is_crossed


@pytest.mark.parametrize(
    ("text", "is_a_piece"),
    [("GATE 5", True), ("GAT OPEN", True), ("GATE E", True), ("GATE 58 OPEN", False), ("CLOSED", False)],
)
def test_pieces_of_a_line(text, is_a_piece):
    assert is_piece(text, "GATE 57 OPEN") == is_a_piece


def test_a_barcode_that_is_read_at_two_heights_is_one_track():
    bars = [Detection("code", "4711", 1.0, shifted(LINE, by), format="Code128") for by in (0, 40j)]
    readings = {Region("code", each.quad): [each] for each in bars}
    assert len(vote(readings, [], Pyramid(VIEW), scene_at(), Memory())[0]) == 1


def test_a_strip_of_a_barcode_does_not_move_its_track():
    view = VIEW.copy()
    view[150:210, 200:440] = 255
    view[162:198, 232:408] = 255 * np.random.default_rng(0).integers(0, 2, (1, 88, 1)).repeat(2, axis=1)
    pyramid, strips = Pyramid(view), (quad_of_xyxy(232, top, 408, top + 8) for top in (164, 190))
    upper, lower = (
        Detection("code", "4711", 1.0, spanned(pyramid, band_of(q, None)), format="Code128") for q in strips
    )
    scene = replace(scene_at(1), shot_start=START)
    read = Updating(pyramid, scene, Ledger(START, 1)).read(track_of(upper, origin=upper.quad), sighting(lower))
    assert read.quad == pytest.approx(LINE, abs=3) and read.motion.is_at_rest


@pytest.mark.parametrize(("text", "is_a_part"), [("GAT", True), ("EXIT", False)])
def test_a_piece_belongs_to_its_line_even_if_its_box_has_run_onto_a_passer_by(text, is_a_part):
    assert is_part_of(line(text, by=-130), track_of(line("GATE 12"))) == is_a_part


def test_the_place_of_a_vanished_track_is_searched_again_at_doubling_intervals():
    vanished = track_of(line("GATE 12"), state=State.MISSING, unseen=scene_at(1).now)
    still = {at: replace(scene_at(1 + at), shot_start=START) for at in range(1, 10)}
    still = {at: replace(scene, changed=np.zeros(scene.grey.shape, bool)) for at, scene in still.items()}
    assert [at for at, scene in still.items() if search_mask([vanished], (), scene).any()] == [1, 2, 4, 8]


@pytest.mark.parametrize(
    ("text", "confidence", "expected"),
    [("o GATE 12 2", 0.4, True), ("GATE 12 OPEN", 0.99, False), ("EXIT", 0.4, False)],
)
def test_a_doubtful_reading_of_a_line_with_scraps_around_it_starts_no_second_track(text, confidence, expected):
    held = line("GATE 12")
    assert is_repeat(line(text, confidence), track_of(held, told=held)) == expected
