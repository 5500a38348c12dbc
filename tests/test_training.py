import json
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice

import cv2
import numpy as np
import pytest
from helpers import cli, require, require_reader, sign, texts
from vision_text_models import FOLDER

from vision_text import InputError, Pipeline, read
from vision_text.core.geometry import quad_of_xyxy
from vision_text.locating.cascade import ARRAYS, Cascade
from vision_text.training import cascades
from vision_text.training.labels import mixed, read_truth
from vision_text.training.recipes import RECIPES
from vision_text.training.synthesis import synthetic_scenes

SMALL = ["--scenes", "16", "--positives", "600", "--stages", "2,4"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("labelled"), []
    for word in ("Harbour", "Station", "Library", "Bakery"):
        cv2.imwrite(str(folder / f"{word}.png"), sign(word))
        x, y, width, height = cv2.boundingRect(255 - sign(word)[..., 0])
        quad = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
        rows.append({"source": f"{word}.png", "detections": [{"kind": "text", "text": word, "quad": quad}]})
    (folder / "truth.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def test_a_trained_text_cascade_is_used_and_finds_text(folder, here):
    cli("train", "text", folder, "-o", "text.npz", *SMALL)
    pipeline = Pipeline(model="text.npz", only="text")
    assert [path.name for path in here.iterdir()] == ["text.npz"]
    assert len(pipeline.cascades["text"].floors) == 6
    assert texts(pipeline.read(sign("Museum"))) == ["Museum"]
    assert json.loads(str(np.load("text.npz")["header"]))["card"]["seed"] == 0


@pytest.mark.parametrize("name", ["code", "classic"])
def test_an_interrupted_run_ends_as_an_unbroken_one(name, tmp_path, monkeypatch):
    recipe = replace(RECIPES[name], stages=(2, 2, 2), positives=400)

    def train(state, seed=3):
        return cascades.train_cascade(
            recipe, *mixed([], synthetic_scenes(recipe.kind, 16, 0, [], [])), seed, tmp_path / state
        )

    unbroken, save = train("a"), Cascade.save
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Cascade, "save", lambda *arguments: save(*arguments) or 1 / 0)
        train("b")
    assert len(Cascade.load(tmp_path / "b").floors) == 2
    resumed = train("b")
    assert all(np.array_equal(getattr(unbroken, array), getattr(resumed, array)) for array in ARRAYS)
    assert not np.array_equal(train("c", seed=4).leaves, unbroken.leaves)


def test_the_line_network_trains_and_loads(folder, here):
    require(find_spec("torch"), "the train-networks extra")
    cli("train", "lines", folder, "-o", "lines.onnx", "--scenes", 4, "--steps", 3)
    assert "lines" in read(sign("Museum"), model="lines.onnx").timings
    assert [path.name for path in here.iterdir()] == ["lines.onnx"]


def test_the_glance_network_trains_and_loads(folder, here):
    require(find_spec("torch"), "the train-networks extra")
    cli("train", "glance", folder, "-o", "glance.onnx", "--steps", 3)
    found = read(sign("Museum"), reader_options={"glance": {"model": "glance.onnx"}}).detections
    assert [(each.text, each.reader) for each in found] == [("Museum", "rapidocr")]


@pytest.mark.parametrize("model", ["lines", "glance"])
def test_a_network_that_is_trained_further_keeps_what_it_knew(model, folder, here):
    require(find_spec("torch"), "the train-networks extra")
    cli("train", model, folder, "-o", "new.onnx", "--start", FOLDER / f"{model}.onnx", "--scenes", 8, "--steps", 2)
    glance = {"readers": "glance", "reader_options": {"glance": {"model": "new.onnx"}}}
    assert texts(read(sign("Museum"), **{"model": "new.onnx"} if model == "lines" else glance)) == ["Museum"]


@pytest.mark.parametrize("helpers", [0, 2])
def test_batches_are_echoed_and_go_on_after_an_interruption(helpers, monkeypatch):
    require(find_spec("torch"), "the train-networks extra")
    from vision_text.training import feeding

    def fed(done):
        batches = feeding.batches(lambda rng: [[rng.random(1)] for _ in range(feeding.BATCHES)], 0, 3, done)
        return [column.item() for (column,) in islice(batches, 900 - done)]

    unbroken = fed(0)
    monkeypatch.setattr(feeding, "_helpers", lambda: helpers)
    monkeypatch.setattr(cv2, "setNumThreads", lambda _: None)  # the other tests keep their threads
    assert fed(170) == unbroken[170:]
    assert max(Counter(unbroken).values()) == 3 and len(set(unbroken)) == 8 * feeding.BATCHES


def test_fitted_confidences_are_used_and_tell_a_clear_line_from_a_blur(folder, here):
    require(find_spec("torch"), "the train-networks extra")
    require_reader("tesseract")
    cli("train", "confidence", folder, "-o", "mine.json", "--scenes", 15)
    (ours,), (mine,) = (read(sign("Museum"), **model).detections for model in ({}, {"model": "mine.json"}))
    blurred = read(cv2.blur(sign("Museum", 16), (5, 5)), model="mine.json", min_confidence=0).detections
    assert ours.confidence != mine.confidence > max([0.5, *(each.confidence for each in blurred)])


def test_relabelling_spells_the_labels_and_marks_what_they_leave_out(here):
    image = sign("Open, daily\n\n7")
    cv2.imwrite("a.png", image)
    x, y, width, height = cv2.boundingRect(255 - image[:180, :, 0])
    label = {"kind": "text", "text": "OPEN DAILY", "quad": quad_of_xyxy(x, y, x + width, y + height).tolist()}
    (here / "truth.jsonl").write_text(2 * (json.dumps({"source": "a.png", "detections": [label]}) + "\n"))
    cli("relabel", ".", "-o", "new", "--held-out", "held")
    for name in ("new", "held"):
        ((path, (line, *others)),) = read_truth(here / name)
        assert (path.resolve(), line.text, line.is_exact) == (here / "a.png", "Open, daily", True)
        assert any(each.ignore and cv2.pointPolygonTest(each.quad, (320, 240), False) > 0 for each in others)
    assert "has labels already" in cli("relabel", ".", "-o", ".", status=2).stderr


def test_evaluate_gives_the_measures_of_the_thesis(folder, here):
    figures = json.loads(cli("evaluate", folder, "--plots", "curves.png").stdout)
    assert figures["words"] == {"count": 4, "correct": 1, "almost_correct": 1, "clutter": 0}
    stages = figures["cascades"]["text"]["stages"]
    for measure in ("false_positive_rate", "strict_hit_rate"):
        assert [stage[measure] for stage in stages] == sorted((stage[measure] for stage in stages), reverse=True)
    assert (
        stages[-1]["false_positive_rate"]
        < 0.02
        < 0.6
        < stages[-1]["strict_hit_rate"]
        <= stages[-1]["permissive_hit_rate"]
    )
    assert cv2.imread("curves.png").std() > 5


def test_labels_as_windows_saves_them(folder, tmp_path):
    text = (folder / "truth.jsonl").read_text()
    (tmp_path / "truth.jsonl").write_bytes(("\ufeff" + text.replace("\n", "\r\n\r\n")).encode())
    assert [labels[0].text for _, labels in read_truth(tmp_path)] == ["Harbour", "Station", "Library", "Bakery"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{oops", "Expecting property name"),
        ('{"source": "a.png"}', "the field 'detections' is missing"),
        ('{"source": "a.png", "detections": [{"kind": "text", "quad": [1, 2]}]}', "a quad must be four"),
    ],
)
def test_a_bad_label_is_named_with_its_line(row, cause, tmp_path):
    (tmp_path / "truth.jsonl").write_text(f"\n{row}\n")
    with pytest.raises(InputError, match=f"line 2: {cause}"):
        read_truth(tmp_path)


def test_the_shipped_models_are_small_and_have_cards():
    models = [*FOLDER.glob("*.npz"), *FOLDER.glob("*.onnx"), *FOLDER.glob("*.json")]
    assert sum(path.stat().st_size for path in models) < 5_000_000
    assert all(f"vision-text train {path.stem} " in path.with_suffix(".md").read_text() for path in models)
    assert len(models) == 8


@pytest.mark.parametrize("field", range(11))
@pytest.mark.parametrize("value", [-1, 99, 2**31 - 1])
def test_a_feature_that_reaches_out_of_its_window_is_refused(field, value, tmp_path):
    cascade = Cascade.load(FOLDER / "text.npz")
    cascade.features[-1, -1, field] = value
    cascade.save(tmp_path / "bad.npz", {})
    with pytest.raises(InputError, match="damaged"):
        Pipeline(model=tmp_path / "bad.npz")


@pytest.mark.parametrize(
    "change", [{"window": (4000, 40)}, {"stride": (0, 8)}, {"leaves": np.zeros((3, 2))}, {"per_octave": 0}]
)
def test_a_cascade_of_impossible_shape_is_refused(change, tmp_path):
    replace(Cascade.load(FOLDER / "text.npz"), **change).save(tmp_path / "bad.npz", {})
    with pytest.raises(InputError, match="damaged"):
        Cascade.load(tmp_path / "bad.npz")


def test_foreign_and_cut_model_files_are_refused(photo, here):
    from vision_text_plugins.rapidocr import bundled_model

    np.savez("pickled.npz", header=np.array([{}]))
    np.savez(
        "future.npz",
        **dict(np.load(FOLDER / "text.npz")) | {"header": '{"format": "vision-text cascade", "version": 9}'},
    )
    for name in ("text.npz", "lines.onnx", "confidence.json"):
        (here / name).write_bytes((FOLDER / name).read_bytes()[:5000])
    for path in (
        "pickled.npz",
        "future.npz",
        "text.npz",
        "lines.onnx",
        "gone.npz",
        "gone.onnx",
        "gone.json",
        "confidence.json",
        photo,
        bundled_model("rec"),
    ):
        with pytest.raises(InputError, match="version 9" if path == "future.npz" else str(path)):
            Pipeline(model=path)
