"""Pictures as users really have them."""

import shutil
import struct
import zlib

import cv2
import numpy as np
import pytest
from helpers import SCENE_TEXTS, cli, records, sign, texts
from PIL import Image

from vision_text import InputError
from vision_text.sources import images
from vision_text.sources.images import load_image

TURNS = {1: None, 2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_90"}
TURNS |= {7: "TRANSVERSE", 8: "ROTATE_270"}


@pytest.fixture
def picture(photo):
    with Image.open(photo) as picture:
        return picture.copy()


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
@pytest.mark.parametrize("orientation", TURNS)
@pytest.mark.parametrize("as_if_large", [False, True])
def test_exif_orientations(as_if_large, orientation, suffix, picture, scene, tmp_path, monkeypatch):
    if as_if_large:
        monkeypatch.setattr(images, "LARGE", 0)
        monkeypatch.setattr(images, "STRIP", 50_000)
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = picture.transpose(Image.Transpose[TURNS[orientation]]) if TURNS[orientation] else picture
    stored.save(tmp_path / f"turned.{suffix}", exif=exif)
    assert cv2.absdiff(load_image(tmp_path / f"turned.{suffix}"), scene).mean() < 3


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("cmyk.jpg", "CMYK", {"quality": 90}),
        ("progressive.jpg", "RGB", {"progressive": True}),
        ("palette.png", "P", {}),
        ("grey.pgm", "L", {}),
        ("opaque.png", "RGBA", {}),
        ("a.webp", "RGB", {}),
        ("a.avif", "RGB", {}),
        ("a.bmp", "RGB", {}),
        ("a.gif", "P", {}),
        ("UPPER.JPG", "RGB", {}),
        ("really-a-png.jpg", "RGB", {"format": "PNG"}),
        ("no extension", "RGB", {"format": "PNG"}),
        ("été 100%d.png", "RGB", {}),
    ],
)
def test_formats_and_names(name, mode, options, picture, pipeline, tmp_path):
    (picture.quantize() if mode == "P" else picture.convert(mode)).save(tmp_path / name, **options)
    (result,) = pipeline.run(tmp_path)
    assert set(texts(result)) == SCENE_TEXTS


def test_heic(picture, pipeline, tmp_path):
    import pillow_heif

    pillow_heif.from_pillow(picture).save(tmp_path / "phone.HEIC", quality=80)
    assert set(texts(pipeline.read(tmp_path / "phone.HEIC"))) == SCENE_TEXTS


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("is_grey", [False, True])
def test_sixteen_bit_files(name, bits, is_grey, scene, tmp_path):
    image = cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)[..., None] if is_grey else scene
    cv2.imwrite(str(tmp_path / name), image.astype(np.uint16) << (bits - 8))
    assert abs(load_image(tmp_path / name) - image.astype(int)).max() <= 1


@pytest.mark.parametrize("ink", [0, 255])
def test_text_on_transparency(ink, pipeline, tmp_path):
    alpha = 255 - sign("Logo text")[..., 0]
    cv2.imwrite(str(tmp_path / "logo.png"), np.dstack([np.full((*alpha.shape, 3), ink, np.uint8), alpha]))
    assert texts(pipeline.read(tmp_path / "logo.png")) == ["Logo text"]


def test_every_page_of_a_tiff(here):
    first, second = (Image.fromarray(sign(text)) for text in ("Page one", "Page two"))
    first.save("scan.tiff", save_all=True, append_images=[second])
    pages = records(cli("image", "scan.tiff", "--jsonl", "-", "-o", "out"))
    assert [(page["frame"], page["detections"][0]["text"]) for page in pages] == [(0, "Page one"), (1, "Page two")]
    assert len(list((here / "out").iterdir())) == 2


def test_a_leading_dash_and_a_folders_other_files(photo, here):
    for name in ("-dash.png", "._shadow.png"):
        shutil.copy(photo, name)
    (here / "notes.txt").write_text("not a picture")
    assert "GATE 12" in cli("image", "--", "-dash.png").stdout
    assert [record["source"] for record in records(cli("image", ".", "--jsonl", "-"))] == ["-dash.png"]


def test_a_picture_over_the_limit_is_refused_from_its_header(photo, tmp_path):
    png = bytearray(photo.read_bytes())
    png[16:24] = struct.pack(">II", 20_000, 20_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "bomb.png").write_bytes(png)
    with pytest.raises(InputError, match="20000 x 20000 pixels is over the limit of 300 megapixels"):
        load_image(tmp_path / "bomb.png")


def test_two_hundred_megapixels_are_read(pipeline, tmp_path):
    limit, large = Image.MAX_IMAGE_PIXELS, np.full((12240, 16320), 255, np.uint8)
    large[9000:9360, 15000:15640] = sign("Far corner")[..., 0]
    cv2.imwrite(str(tmp_path / "large.jpg"), large)
    assert texts(pipeline.read(tmp_path / "large.jpg")) == ["Far corner"]
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((1, 1), np.uint8),
        np.zeros((3, 2), np.uint8),
        np.random.default_rng(0).integers(256, size=(10, 20_000), dtype=np.uint8),
        np.random.default_rng(0).integers(256, size=(20_000, 10), dtype=np.uint8),
        np.random.default_rng(0).integers(256, size=(720, 1280, 3), dtype=np.uint8),
        np.kron(np.indices((90, 160)).sum(axis=0) % 2, np.full((8, 8), 255)).astype(np.uint8),
    ],
    ids=["dot", "speck", "strip", "pillar", "noise", "checkerboard"],
)
def test_degenerate_pictures_give_no_readings(image):
    from vision_text import Pipeline

    results = list(Pipeline().run([image, image, np.roll(image, 1), image]))
    assert [found.text for result in results for found in result.detections if found.text] == []
    assert results[0].draw().shape[:2] == image.shape[:2]
