import numpy as np
import pytest
from helpers import sign
from vision_text_plugins.rapidocr import RapidOcr, bundled_model

from vision_text import quantised_session
from vision_text.core import kernels
from vision_text.core.quantisation import in_8_bits

CROP = sign("Lot 4711-B, 0.25 kg", 32, canvas=(340, 48))


@pytest.mark.parametrize("rows", [96, 97])
def test_no_pair_of_weights_can_saturate_16_bits(rows):
    weights = np.random.default_rng(0).normal(size=(rows, 200)).astype(np.float32)
    integers, scales = in_8_bits(weights)
    assert 255 * np.abs(integers[:-1:2].astype(int) + integers[1::2]).max() < 2**15
    assert (np.abs(integers * scales - weights) <= 0.501 * scales).all()
    assert np.abs(integers).max(axis=0).mean() > 85  # seven bits would end at 63


def test_rapidocr_reads_in_8_bits_as_it_does_in_floats():
    texts = [f"Lot {number}-B, 0.{number % 100} kg" for number in range(4711, 6000, 111)]
    crops = [sign(text, 32, canvas=(340, 48)) for text in texts]
    ours, exact = ([*map(each, crops)] for each in (RapidOcr(), RapidOcr(model=str(bundled_model("rec")))))
    assert [each.text for each in ours] == [each.text for each in exact] == texts
    assert np.mean([abs(one.confidence - other.confidence) for one, other in zip(ours, exact, strict=True)]) < 0.1


def test_the_rewritten_model_is_cached_and_a_damaged_one_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "cache_folder", lambda: str(tmp_path))
    quantised_session(bundled_model("rec"))
    (cached,) = tmp_path.iterdir()
    whole, written = cached.read_bytes(), cached.stat().st_mtime_ns
    assert len(whole) < bundled_model("rec").stat().st_size / 2
    quantised_session(bundled_model("rec"))
    assert cached.stat().st_mtime_ns == written
    cached.write_bytes(whole[:1000])
    quantised_session(bundled_model("rec"))
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [whole]


def test_it_needs_no_cache(monkeypatch):
    monkeypatch.setattr(kernels, "cache_folder", lambda: None)
    assert RapidOcr()(CROP).text == "Lot 4711-B, 0.25 kg"
