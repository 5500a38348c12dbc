"""Runs each recipe as it is printed, on a generated clip, and compares the output with the one that is printed."""

import csv
import re
import shlex
from pathlib import Path

import cv2
import numpy as np
from helpers import ROOT, cli, sign, system_font, write_video
from scenes import WALL, belt, code_label, pasted

PAGE = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = {
    title: (command, output)
    for title, command, output in re.findall(r"## (.*?)\n.*?```sh\n(.*?)\n```\n\n```\w+\n(.*?)```", PAGE, re.DOTALL)
}
WIDE = cv2.resize(WALL, (960, 540))


def follow(title):
    """A clip stands in for the camera. Gives the printed output."""
    command, output = RECIPES[title]
    cli(
        *shlex.split(re.sub(r"^vision-text ", "", re.sub(r"--camera \S+", "--camera camera.mp4 --no-preview", command)))
    )
    return output


def values(text):
    varying = "source", "time", "clock", "snapshot"
    return [{name: name in varying or cell for name, cell in row.items()} for row in csv.DictReader(text.splitlines())]


def written(name):
    return Path(name).read_text(encoding="utf-8-sig")


def test_each_recipe_has_its_test_and_the_readme_shows_one():
    assert [*RECIPES] == ["Log a meter", "Count parcels", "Read plates at a gate", "Extract subtitles"]
    assert RECIPES["Log a meter"][0] in (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## ")[0]


def test_log_a_meter(here):
    """Each value stays for long, since a live run on a slow machine drops frames."""
    shown = [pasted(WIDE, sign(value, 60, (230, 110)), 480 + 270j) for value in ("2.5", "-0.31")]
    write_video("camera.mp4", [shown[0]] * 30 + [shown[1]] * 10, "-vf", "setpts=5*PTS", "-r", 6, "-crf", 20)
    assert values(follow("Log a meter")) == values(written("log.csv"))


def test_count_parcels(here):
    def parcel(text, payload):
        patch = np.full((170, 260, 3), 255, np.uint8)
        patch[:60] = sign(text, 32, (260, 60), font=system_font("DejaVuSans.ttf", 32))
        if payload:
            patch[75:150, 15:245] = code_label(payload, "EAN13", 2, quiet=10)[30:105]
        return patch

    parcels = [*[parcel("LOT 4726", "4006381333931")] * 2, parcel("LOT 8352", None)]
    write_video("belt.mp4", belt(parcels, 18, [120, 200, 0]))
    assert values(follow("Count parcels")) == values(written("parcels.csv"))


def test_read_plates_at_a_gate(here):
    plate = sign("KO51 XOR", 0, (300, 70), ground="#f0d020", font=system_font("DejaVuSans-Bold.ttf", 44))
    van = pasted(pasted(WALL, plate, 320 + 260j), sign("FRESH BREAD", 36, (300, 70)), 320 + 90j)
    write_video("camera.mp4", [van] * 20, "-vf", "setpts=5*PTS", "-r", 6, "-crf", 20)
    assert values(follow("Read plates at a gate")) == values(written("gate.csv"))
    (snapshot,) = Path("cars").iterdir()
    assert str(snapshot) in written("gate.csv")
    assert np.allclose(np.median(cv2.imread(str(snapshot)), axis=(0, 1)), (0x20, 0xD0, 0xF0), atol=25)


def test_extract_subtitles(here):
    scene = pasted(WIDE // 3, sign("HOTEL", 50, (220, 80)), 300 + 150j)
    texts = [""] * 6 + ["Where were you?"] * 18 + [""] * 6 + ["At the harbour."] * 18 + [""] * 6
    lines = {text: sign(text, 36, (960, 540), "white", "black", at=(480, 470)) for text in {*texts}}
    write_video("film.mp4", [np.maximum(scene, lines[text]) for text in texts])
    assert follow("Extract subtitles").strip() == written("film.srt").strip()
