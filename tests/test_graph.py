import pytest

from vision_text import UsageError, stage
from vision_text.graph import Graph

double = stage("x", "y", "double")(lambda x: 2 * x)
square = stage("y", "z", "square")(lambda y: y * y)


def test_stages_run_in_the_order_of_their_needs_and_are_timed():
    values, timings = Graph([square, double], ["x"], ["z"]).run(x=3)
    assert values["z"] == 36
    assert list(timings) == ["double", "square"]


def test_what_no_output_needs_is_skipped_but_taps_run():
    seen = []
    _, timings = Graph([double, square, stage("y", name="tap")(seen.append)], ["x"], []).run(x=3)
    assert (seen, list(timings)) == ([6], ["double", "tap"])


def test_a_later_stage_replaces_or_refines():
    assert Graph([double, square, stage("x", "y")(lambda x: x)], ["x"], ["z"]).run(x=3)[0]["z"] == 9
    assert Graph([double, square, stage("y", "y")(lambda y: y + 1)], ["x"], ["z"]).run(x=3)[0]["z"] == 49
    assert Graph([double, square, stage("x", "x")(lambda x: x + 1)], ["x"], ["z"]).run(x=3)[0]["z"] == 64


def test_wiring_mistakes_are_named():
    with pytest.raises(UsageError, match="square takes 'y', which no stage gives"):
        Graph([square], ["x"], ["z"])
    with pytest.raises(UsageError, match="wait for each other"):
        Graph([square, stage("z", "y")(abs)], ["x"], ["z"])
    with pytest.raises(UsageError, match="abs must return a tuple of y, z"):
        Graph([stage("x", "y z")(abs)], ["x"], ["z"]).run(x=1)
