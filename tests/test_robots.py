import array
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import SCENE_TEXTS, cli, code, ffmpeg, records

from vision_text import Camera, InputError, UsageError, frame_from_message, read

MATRIX = np.array([[900.0, 0, 640], [0, 900, 360], [0, 0, 1]])
DISTORTION = np.array([-0.15, 0.05, 0, 0, 0])
ROS_FILE = """image_width: 1280
image_height: 720
camera_name: front
camera_matrix:
  rows: 3
  cols: 3
  data: [900, 0, 640, 0, 900, 360, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.15, 5e-2, 0, 0, 0]
"""


def rendered(name, turn, shift):
    """A code of 10 cm, seen through the lens: each ray is cut with the code's plane, at twice the size."""
    symbol = code("dock-station-7", name, 20, **({"force_square": True} if name == "DataMatrix" else {}))
    pixels = (np.indices((1440, 2560))[::-1].transpose(1, 2, 0) + 0.5) / 2 - 0.5
    coarse = cv2.resize(pixels, (320, 180), interpolation=cv2.INTER_AREA).reshape(-1, 1, 2)
    rays = cv2.resize(cv2.undistortPoints(coarse, MATRIX, DISTORTION).reshape(180, 320, 2), (2560, 1440))
    plane = np.linalg.inv(np.column_stack([cv2.Rodrigues(turn)[0][:, :2], shift]))
    places = cv2.perspectiveTransform(rays, plane) * (len(symbol) - 160) / 0.1 + len(symbol) / 2 - 0.5
    fine = cv2.remap(cv2.blur(symbol, (5, 5)), places.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=150)
    return cv2.resize(fine, (1280, 720), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("name", ["QRCode", "DataMatrix"])
@pytest.mark.parametrize("seed", range(8))
def test_a_pose_is_within_two_percent_and_three_degrees(name, seed):
    rng = np.random.default_rng(seed)
    turn = cv2.Rodrigues(
        cv2.Rodrigues(np.append(rng.uniform(-0.6, 0.6, 2), 0))[0] @ cv2.Rodrigues(np.array([0, 0, seed * 0.9]))[0]
    )[0]
    shift = np.append(rng.uniform(-0.15, 0.15, 2), 1) * rng.uniform(0.35, 0.9)
    (found,) = read(rendered(name, turn, shift), only="code").detections
    pose = Camera(MATRIX, DISTORTION).pose(found, 0.1)
    assert np.linalg.norm(pose.translation - shift) < 0.02 * np.linalg.norm(shift)
    assert np.degrees(np.linalg.norm(cv2.Rodrigues(pose.rotation.T @ cv2.Rodrigues(turn)[0])[0])) < 3
    assert pose.error < 1


def test_a_pose_allows_for_a_smaller_frame():
    shift, camera = np.array([0.05, 0, 0.4]), Camera(MATRIX, DISTORTION, (1280, 720))
    result = read(cv2.resize(rendered("QRCode", np.array([0.3, 0, 0]), shift), (640, 360)), only="code")
    assert np.allclose(camera.pose(result.detections[0], 0.1, result.frame.size).translation, shift, atol=0.005)
    with pytest.raises(UsageError, match="not the calibration's"):
        camera.pose(result.detections[0], 0.1, (640, 480))


@pytest.mark.parametrize("suffix", [".ros", ".yml", ".xml", ".json"])
@pytest.mark.parametrize("from_windows", [False, True])
def test_calibration_files(suffix, from_windows, tmp_path):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in {
        "image_width": 1280,
        "image_height": 720,
        "camera_matrix": MATRIX,
        "distortion_coefficients": DISTORTION[None],
    }.items():
        storage.write(name, value)
    text = ROS_FILE if suffix == ".ros" else storage.releaseAndGetString()
    (tmp_path / "camera").write_bytes(
        ("\ufeff\r\n" + text.replace("\n", "\r\n\r\n") if from_windows else text).encode()
    )
    camera = Camera.load(tmp_path / "camera")
    assert (camera.matrix.tolist(), camera.distortion.tolist(), camera.size) == (
        MATRIX.tolist(),
        DISTORTION.tolist(),
        (1280, 720),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROS_FILE.replace("  cols: 3", " cols: 3"), "line 6"),
        (ROS_FILE.replace("camera_matrix", "matrix"), "camera_matrix is missing"),
        (ROS_FILE.replace("640, ", ""), "not a camera calibration"),
        ("%YAML:1.0\n---\ncamera_matrix: [1, 2\n x", "camera"),
        ("", "not a camera calibration"),
    ],
)
def test_bad_calibration_files(text, cause, tmp_path):
    (tmp_path / "camera").write_text(text)
    with pytest.raises(InputError, match=cause):
        Camera.load(tmp_path / "camera")


def message(pixels, encoding, padding=6):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace(secs=12, nsecs=500_000_000)),
        height=len(pixels),
        width=pixels.shape[1],
        step=rows.shape[1],
        encoding=encoding,
        is_bigendian=pixels.dtype.byteorder == ">",
        data=rows.tobytes(),
    )


def mosaic(image, pattern):
    raw = np.empty(image.shape[:2], np.uint8)
    for place, colour in zip(np.ndindex(2, 2), pattern, strict=True):
        raw[place[0] :: 2, place[1] :: 2] = image[place[0] :: 2, place[1] :: 2, "bgr".index(colour)]
    return raw


ENCODERS = {
    "bgr8": np.array,
    "8UC3": np.array,
    "rgb8": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2RGB),
    "rgba8": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2RGBA),
    "bgra8": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
    "bgr16": lambda image: (image.astype(np.uint16) << 4).astype(">u2"),
    "yuv422": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2YUV_UYVY),
    "yuv422_yuy2": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2YUV_YUY2),
    **{
        f"bayer_{order}8": lambda image, order=order: mosaic(image, order) for order in ("rggb", "bggr", "gbrg", "grbg")
    },
}


@pytest.mark.parametrize("encoding", ENCODERS)
def test_colour_encodings(encoding, scene):
    frame = frame_from_message(message(ENCODERS[encoding](scene), encoding))
    assert frame.time == 12.5
    assert cv2.absdiff(frame.image, scene).mean() < 4


@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24"])
@pytest.mark.parametrize("layout", ["tight", "padded", "step counts all planes"])
def test_semi_planar_encodings(encoding, layout, scene, here):
    width = 960 - 8 * (layout == "padded")
    ffmpeg(
        *"-f rawvideo -pix_fmt bgr24 -s 960x540 -i - -f rawvideo -pix_fmt".split(),
        encoding,
        "raw",
        data=scene.tobytes(),
    )
    sent, data = message(scene, encoding), (here / "raw").read_bytes()
    sent.width, sent.data, sent.step = width, data, len(data) // 540 if layout.startswith("step") else 960
    assert cv2.absdiff(frame_from_message(sent).image, scene[:, :width]).mean() < 2
    sent.data = data[: len(data) * 2 // 3]
    with pytest.raises(InputError, match="does not fit"):
        frame_from_message(sent)


def test_a_camera_takes_the_fields_of_a_camera_info_message():
    shift = np.array([0.05, 0, 0.4])
    (found,) = read(rendered("QRCode", np.array([0.3, 0, 0]), shift), only="code").detections
    flat = Camera(MATRIX.ravel(), array.array("d", DISTORTION))
    assert np.allclose(flat.pose(found, 0.1).translation, shift, atol=0.005)
    assert np.allclose(Camera(tuple(MATRIX.flat), []).pose(found, 0.1).translation, shift, atol=0.02)
    for uncalibrated in (np.zeros(9), np.ones(12)):
        with pytest.raises(UsageError, match="calibrated"):
            Camera(uncalibrated)


def test_grey_encodings_and_faulty_messages(scene):
    grey = cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)
    for pixels, encoding in ((grey, "mono8"), (grey.astype("<u2") * 257, "mono16")):
        assert np.array_equal(frame_from_message(message(pixels, encoding)).image[..., 0], grey)
    with pytest.raises(InputError, match="'32FC1' is not supported"):
        frame_from_message(message(grey, "32FC1"))
    with pytest.raises(InputError, match="does not fit"):
        frame_from_message(message(grey, "bgr8"))


@pytest.mark.parametrize("storage", ["ros1", "SQLITE3", "MCAP"])
def test_bags(storage, scene, here):
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    is_ros1 = storage == "ros1"
    store, name = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE), "run.bag" if is_ros1 else "run"
    bodies = {
        "/raw": ("sensor_msgs/msg/Image", (540, 960, "bgr8", 0, 2880, scene.ravel())),
        "/jpeg": ("sensor_msgs/msg/CompressedImage", ("jpeg", cv2.imencode(".jpg", scene)[1].ravel())),
    }
    with (
        rosbag1.Writer(name)
        if is_ros1
        else rosbag2.Writer(name, version=9, storage_plugin=rosbag2.StoragePlugin[storage]) as bag
    ):
        for topic, (kind, body) in bodies.items():
            connection = bag.add_connection(topic, kind, typestore=store)
            for second in (100, 101):
                stamp = store.types["builtin_interfaces/msg/Time"](second, 0)
                item = store.types[kind](store.types["std_msgs/msg/Header"](*[0] * is_ros1, stamp, "camera"), *body)
                bag.write(
                    connection,
                    second * 10**9 + 5,
                    (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(item, kind),
                )
    assert "--topic: /jpeg, /raw" in cli("video", name, status=1).stderr
    for topic, path in zip(bodies, (name, next(here.rglob("*.mcap"), name)), strict=True):
        found = records(cli("video", path, "--topic", topic, "--jsonl", "-", "-o", "out.mp4"))
        assert [record["time"] for record in found] == [100, 101]
        assert {each["text"] for each in found[1]["detections"]} == SCENE_TEXTS


def test_a_recorded_bag(data):
    (record,) = records(cli("video", data / "video" / "compressed-image.bag", "--jsonl", "-"))
    assert record["width"] > record["height"] > 400
