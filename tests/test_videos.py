"""Videos as users really have them, and the annotated ones that we write."""

import io
import re
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import CODES, SCENE_TEXTS, cli, described, ffmpeg, records, sign, texts, write_video
from imageio_ffmpeg import get_ffmpeg_exe

from vision_text import InputError, Pipeline
from vision_text.core.ffmpeg import messages
from vision_text.sources.video import VideoFile


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hevc.mp4", "-c:v libx265 -preset ultrafast -x265-params log-level=none"),
        ("vp9.webm", "-c:v libvpx-vp9 -deadline realtime -b:v 2M"),
        ("av1.mkv", "-c:v libaom-av1 -cpu-used 8 -usage realtime"),
        ("ten-bit.mkv", "-pix_fmt yuv420p10le"),
        ("odd.MOV", "-vf scale=959:539 -pix_fmt yuv444p"),
        ("old.avi", "-c:v mpeg4 -q:v 3"),
        ("moving.gif", "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse"),
        ("-é 100%d: a.mp4", ""),
    ],
)
def test_codecs_containers_and_names(name, options, clip, here):
    ffmpeg("-t", 0.1, "-i", clip, *options.split(), f"file:{name}")
    results = list(Pipeline().run(name))
    assert (len(results), set(texts(results[-1]))) == (3, SCENE_TEXTS)


@pytest.mark.parametrize("turns", range(4))
def test_rotation_is_applied(turns, scene, here):
    write_video("stored.mp4", [np.ascontiguousarray(np.rot90(scene, -turns))])
    ffmpeg("-display_rotation", 90 * turns, "-i", "stored.mp4", "-c", "copy", "phone.mp4")
    (frame,) = VideoFile(here / "phone.mp4")
    assert cv2.absdiff(frame.image, scene).mean() < 5


def test_a_size_that_changes_midway(scene, here):
    for name, image in (("a.h264", scene), ("b.h264", cv2.resize(scene, (640, 360)))):
        write_video(name, [image] * 3, "-pix_fmt", "yuv420p")
    (here / "both.h264").write_bytes((here / "a.h264").read_bytes() + (here / "b.h264").read_bytes())
    results = list(Pipeline().run("both.h264"))
    assert [set(texts(result)) for result in results] == [SCENE_TEXTS] * 6


def test_a_variable_rate_keeps_true_times_everywhere(here):
    frames = [sign("Before")] * 10 + [sign("Afterwards")] * 10
    write_video(
        "vfr.mp4", frames, "-vf", "setpts='if(lt(N,5),N,3*N-10)'", "-fps_mode", "passthrough", "-pix_fmt", "yuv420p"
    )
    true = np.array([*range(5), *range(5, 50, 3)]) / 30
    done = cli("video", "vfr.mp4", "--jsonl", "-", "--srt", "out.srt", "-o", "out.mp4")
    assert np.allclose([record["time"] for record in records(done)], true, atol=1e-3)
    assert np.allclose([frame.time for frame in VideoFile(here / "out.mp4")], true, atol=1e-3)
    assert "00:00:00,000 --> 00:00:00,667\nBefore\n" in (here / "out.srt").read_text()


def test_annotated_video_is_h264_with_the_sound_and_duration_of_the_input(clip, here):
    ffmpeg("-i", clip, "-f", "lavfi", "-i", "sine=d=1.5", "-vf", "scale=959:539", "-pix_fmt", "yuv444p", "in.mkv")
    cli("video", "in.mkv", "-o", "out.mp4")
    report = described("out.mp4")
    assert re.search(r"Video: h264.*yuv420p.*960x540", report)
    assert "Audio: aac" in report
    assert abs(float(re.search(r"Duration: 00:00:([\d.]+)", report)[1]) - 1.5) < 0.07
    frames = list(VideoFile(here / "out.mp4"))
    assert len(frames) == 45
    assert (abs(frames[0].image.astype(int) - (110, 225, 70)).max(axis=2) < 25).sum() > 1000


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_truncated_file_gives_what_it_has_and_fails(name, clip, here):
    ffmpeg("-i", clip, "-c", "copy", "-movflags", "+faststart", name)
    whole = (here / name).read_bytes()
    (here / name).write_bytes(whole[: len(whole) * 6 // 10])
    done = cli("video", name, "--jsonl", "-", status=1)
    assert re.fullmatch(rf"vision-text: {name}: damaged or ended early; read \d+ frames.*\n", done.stderr)
    assert 10 < len(records(done)) < 45
    assert [event["type"] for event in records(done)[-1]["events"]].count("left") == 4
    with pytest.raises(InputError, match="ended early"):
        list(Pipeline(only="code").run(name))


@pytest.mark.parametrize(
    "error", [b"\x1b[1;31mInvalid data\n", b"\x1b[0;312mInvalid data\r\n"], ids=["POSIX", "Windows"]
)
def test_an_error_is_seen_even_within_another_line_of_the_log(error):
    log = io.BytesIO(b"[showinfo @ 0x7fe6] [info] color_range:unknown" + error + b"\x1b[0m")
    assert [*messages(log, Path("cut.mkv"))][1:] == [("", "error", "Invalid data")]


@pytest.mark.parametrize("setting", ["NO_COLOR=1", "AV_LOG_FORCE_NOCOLOR=1", "TERM=xterm-256color"])
def test_damage_is_seen_whatever_the_terminal(setting, here, monkeypatch):
    ffmpeg(*PATTERN, "-c:v", "mjpeg", "cut.mkv")
    (here / "cut.mkv").write_bytes((here / "cut.mkv").read_bytes()[:-3000])
    monkeypatch.setenv(*setting.split("="))
    with pytest.raises(InputError, match=r"\(File ended prematurely\)"):
        list(VideoFile(here / "cut.mkv"))


def test_start_end_and_every(clip):
    done = cli("video", clip, "--start", 0.5, "--end", 1.2, "--every", 5, "--jsonl", "-")
    assert [record["frame"] for record in records(done)] == [15, 20, 25, 30, 35]
    assert np.allclose([record["time"] for record in records(done)], np.arange(15, 36, 5) / 30, atol=1e-3)
    assert "it ends at 1.5 s" in cli("video", clip, "--start", 9, status=1).stderr


@pytest.mark.parametrize(("name", "phrase"), [("packet.mp4", "chili powder"), ("street-signs.mp4", "enter")])
def test_real_videos_of_text(name, phrase, data):
    assert phrase in cli("video", data / "video" / name).stdout.lower()


def test_each_line_of_a_real_packet_appears_once(data):
    events = [event for result in Pipeline(only="text").run(data / "video" / "packet.mp4") for event in result.events]
    appeared = [event.text for event in events if event.type == "appeared"]
    assert len(appeared) == len({*appeared}) and {"chili powder", "poudre de chili", "MILD"} <= {*appeared}


def test_a_real_video_of_codes(data):
    results = Pipeline(only="code").run(data / "video" / "qr-handheld.mp4")
    decoded = [text for result in results for text in texts(result) if text]
    assert len(decoded) >= 3200
    assert len({*decoded}) >= 8


def test_a_real_video_of_nothing(data):
    assert cli("video", data / "video" / "no-text.mp4").stdout == ""


PATTERN = "-f", "lavfi", "-i", "testsrc=d=0.2:s=176x144:r=25"


def test_a_folder_gives_every_video_and_counts_the_rest(here):
    (here / "in").mkdir()
    videos = {
        "a.3gp": "-c:v mpeg4",
        "a.h264": "",
        "a.m2ts": "",
        "a.ogv": "",
        "a.rec": "-f mp4",
        "camera1": "-f matroska",
    }
    for name, options in videos.items():
        ffmpeg(*PATTERN, *options.split(), f"in/{name}")
    ffmpeg(*PATTERN, "-frames:v", 1, "in/still.jpg")
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.2", "in/sound.wav")
    for name in ("a.txt", "b.txt", ".hidden", "out.jsonl"):
        (here / "in" / name).write_text("" if name == "out.jsonl" else "notes\n" * 999)
    done = cli("video", "in", *CODES, "--jsonl", "in/out.jsonl")
    assert [record["source"] for record in records(here / "in/out.jsonl") if record.get("last")] == [
        f"in/{name}" for name in videos
    ]
    assert done.stderr.startswith("in: passed over 4 files (.txt: 2, ")


@pytest.mark.parametrize("name", ["two.mkv", "two.mp4"])
def test_the_default_video_stream_is_read(name, clip, here):
    blank = "-f", "lavfi", "-i", "color=gray:s=3840x2160:d=0.04"
    streams = "-map 0 -map 1 -t 0.1 -preset ultrafast -disposition:v:0 0 -disposition:v:1 default".split()
    ffmpeg(*blank, "-i", clip, *streams, name)
    assert {frame.size for frame in VideoFile(here / name)} == {(960, 540)}


@pytest.mark.parametrize(
    "words",
    [
        "[error] a",
        "[warning] corrupt",
        "a\n[fatal] b",
        "\x1b[1;31ma",
        "[Parsed_showinfo_0 @ 0x1] n: 0 pts: 0 sar:1:1 s:8x8 ",
    ],
)
def test_names_and_metadata_are_not_taken_for_ffmpegs_messages(words, here):
    ffmpeg(*PATTERN, "-metadata", f"title={words}", "-metadata:s:v", f"title={words}", f"file:{words}.mkv")
    assert [frame.size for frame in VideoFile(here / f"{words}.mkv")] == [(176, 144)] * 5


def test_a_sound_track_that_cannot_be_decoded_is_left_out(here):
    sound = "-f", "lavfi", "-i", "sine=d=0.2"
    ffmpeg(*PATTERN, *sound, *"-map 0 -map 1 -map 1 -c:a:0 aac -c:a:1 pcm_s16le".split(), "phone.mov")
    (here / "phone.mov").write_bytes(b"apac".join((here / "phone.mov").read_bytes().rsplit(b"sowt", 1)))
    assert "sound track 2 cannot be decoded" in cli("video", "phone.mov", *CODES, "-o", "out.mp4").stderr
    assert re.findall(r"Audio: (\w+)", described("out.mp4")) == ["aac"]
    assert len(list(VideoFile(here / "out.mp4"))) == 5


@pytest.mark.parametrize(("degrees", "shape"), [(0, "DAR 16:9"), (90, "DAR 9:16")])
def test_anamorphic_video_keeps_its_shape(degrees, shape, here):
    ffmpeg(*PATTERN, "-vf", "scale=720:576,setdar=16/9", "stored.mp4")
    ffmpeg("-display_rotation", degrees, "-i", "stored.mp4", "-c", "copy", "in.mp4")
    cli("video", "in.mp4", *CODES, "-o", "out.mp4")
    assert shape in described("out.mp4")


@pytest.mark.parametrize(
    ("source", "target", "start"),
    [("in.mp4", "out.mp4", 0), ("in.mkv", "out.mkv", 0), ("in.ts", "out.mov", 0), ("in.mp4", "out.mp4", 0.3)],
)
@pytest.mark.parametrize("late", ["picture", "sound"])
def test_picture_and_sound_stay_in_step_when_one_begins_later(late, source, target, start, here):
    """A flash and a beep come together, one second in."""
    picture, sound = (0.6, 0) if late == "picture" else (0, 0.6)
    flash = f"color=s=64x64:d=1.4:r=25,negate=enable='gte(t,{0.99 - picture})'"
    beep = f"aevalsrc='gte(t,{1 - sound})*sin(3000*t)':d=1.4"
    inputs = "-itsoffset", picture, "-f", "lavfi", "-i", flash, "-itsoffset", sound, "-f", "lavfi", "-i", beep
    ffmpeg(*inputs, "-fps_mode", "passthrough", source)
    cli("video", source, *CODES, "-o", target, "--start", start)
    detectors = "-vf", "blackdetect=d=0", "-af", "silencedetect=d=0.05", "-f", "null", "-"
    log = subprocess.run([get_ffmpeg_exe(), "-copyts", "-i", target, *detectors], capture_output=True, text=True).stderr
    seen, heard = (float(re.search(rf"{name}_end: ?([\d.]+)", log)[1]) for name in ("black", "silence"))
    assert seen == pytest.approx(heard, abs=0.04)
    assert seen == pytest.approx(1 - start, abs=0.06)


def test_a_broadcast_that_announces_a_sound_track_and_sends_none(here):
    ffmpeg(*PATTERN, "-f", "lavfi", "-i", "sine=d=0.2", "-af", "aselect=0", "in.ts")
    assert len(records(cli("video", "in.ts", *CODES, "-o", "out.mp4", "--jsonl", "-"))) == 5


def test_a_video_from_a_pipe(here):
    with subprocess.Popen(
        [get_ffmpeg_exe(), "-v", "error", *PATTERN, "-f", "nut", "-"], stdout=subprocess.PIPE
    ) as feed:
        assert len(records(cli("video", "/dev/stdin", *CODES, "--jsonl", "-", stdin=feed.stdout))) == 5
