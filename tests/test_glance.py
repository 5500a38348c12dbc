from itertools import groupby, product

import numpy as np
import pytest
from helpers import rotated, sign, system_font, texts
from vision_text_models import FOLDER
from vision_text_plugins.rapidocr import _tidied

from vision_text import InputError, Pipeline, UsageError, read
from vision_text.reading.text.network import _chance, spelling


def by_whom(result):
    return [(found.text, found.reader) for found in result.detections]


@pytest.mark.parametrize("degrees", [0, 180])
def test_a_plain_line_never_reaches_the_large_recogniser(degrees, pipeline):
    assert by_whom(pipeline.read(rotated(sign("Emergency exit"), degrees))) == [("Emergency exit", "glance")]


@pytest.mark.parametrize("size", [20, 48])
@pytest.mark.parametrize("text", ["Café Central", "Hauptstraße", "MÜNCHEN", "mañana", "Total 12€", "Price £40", "25°C"])
def test_accents_and_currencies_are_kept_with_or_without_the_large_recogniser(text, size, pipeline):
    image = sign(text, font=system_font("DejaVuSans.ttf", size))
    assert texts(pipeline.read(image)) == texts(read(image, readers="glance")) == [text]


@pytest.mark.parametrize("size", [20, 48])
@pytest.mark.parametrize("text", ["Wrocław", "Plzeň", "Győr", "Price ¥400"])
def test_a_line_with_a_sign_that_it_lacks_is_passed_on(text, size, pipeline):
    image = sign(text, font=system_font("DejaVuSans.ttf", size))
    assert by_whom(pipeline.read(image)) == [(text, "rapidocr")]


@pytest.mark.parametrize("size", [20, 32])
@pytest.mark.parametrize("text", ["Qty 6 32.26", "2 14.50", "Bay 7 118", "0161 496 0123"])
def test_numbers_that_follow_each_other_stay_apart(text, size, pipeline):
    assert texts(pipeline.read(sign(text, font=system_font("DejaVuSans.ttf", size)))) == [text]


@pytest.mark.parametrize("text", ["Total 10.50", "1,250 kg", "Wait, please!", "www.example.org", "A-17/B", "Temp -12"])
def test_small_signs_are_kept(text, pipeline):
    assert texts(pipeline.read(sign(text, 32))) == [text]


@pytest.mark.parametrize("size", [22, 44])
def test_a_number_keeps_its_minus(size, pipeline):
    assert texts(pipeline.read(sign("-12.5", size))) == ["-12.5"]


@pytest.mark.parametrize(("text", "tidy"), [("Price ￥400（net）", "Price ¥400(net)"), ("价格：￥400",) * 2])
def test_full_width_signs_stay_only_among_chinese(text, tidy):
    assert _tidied(text) == tidy


def test_small_chinese_is_not_taken_for_a_blur(pipeline):
    image = sign("欢迎光临北京", font=system_font("NotoSansCJK-Regular.ttc", 18))
    assert texts(pipeline.read(image)) == ["欢迎光临北京"]


def test_a_number_lies_as_its_neighbours_do(pipeline):
    assert texts(pipeline.read(rotated(sign("Platform\n\n98"), 180))) == ["Platform", "98"]


def test_alone_it_leaves_out_what_it_cannot_spell():
    image = sign("Harbour\nWrocław", font=system_font("DejaVuSans.ttf", 48))
    assert by_whom(read(image, readers="glance")) == [("Harbour", "glance")]


@pytest.mark.parametrize("settings", [{"readers": "rapidocr"}, {"lang": "de"}, {"reader_options": {"rapidocr": {}}}])
def test_it_stands_aside_when_the_user_chooses(settings):
    assert by_whom(read(sign("Harbour"), **settings)) == [("Harbour", "rapidocr")]


def test_it_keeps_to_allow():
    assert texts(read(sign("GATE 1205"), allow="0123456789")) == ["1205"]


def test_another_language_and_a_foreign_model_are_refused():
    with pytest.raises(UsageError, match="--reader rapidocr"):
        Pipeline(readers="glance", lang="de")
    with pytest.raises(InputError, match="not a vision-text glance network"):
        Pipeline(reader_options={"glance": {"model": FOLDER / "lines.onnx"}})


@pytest.mark.parametrize("spelt", [[], [1], [1, 2], [2, 2], [1, 2, 1]])
def test_the_chance_of_a_text_sums_every_way_to_spell_it(spelt):
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 6).astype(np.float32)
    ways = [way for way in product(range(3), repeat=6) if [sign for sign, _ in groupby(way) if sign] == spelt]
    path = np.array([0, *(each for sign in spelt for each in (sign, 0))])
    expected = sum(chances[range(6), way].prod() for way in ways)
    assert _chance(np.log(chances), path, np.zeros(len(path))) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "spelt"),
    [("Łódź 5€", "\ufffdód\ufffd 5€"), ("Việt", "Vi\ufffct"), ("Вход", "Bxo\ufffc"), ("北京 1100", "\ufffd 1100")],
)
def test_runs_of_what_it_lacks_are_spelt_as_one_sign(text, spelt):
    assert spelling(text) == spelt
