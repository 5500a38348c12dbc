"""The demo node, against real ROS 2. All traffic stays on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import pytest
from helpers import ROOT, require

from vision_text.sample import URL

pytestmark = pytest.mark.ros

LOOPBACK_ONLY = """<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>loopback</transport_id><type>UDPv4</type>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
    <transport_descriptor><transport_id>memory</transport_id><type>SHM</type></transport_descriptor>
  </transport_descriptors>
  <participant profile_name="tests" is_default_profile="true"><rtps>
    <useBuiltinTransports>false</useBuiltinTransports>
    <userTransports><transport_id>loopback</transport_id><transport_id>memory</transport_id></userTransports>
    <builtin>
      <metatrafficUnicastLocatorList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></metatrafficUnicastLocatorList>
      <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>
    </builtin>
  </rtps></participant>
</profiles>"""


@pytest.fixture
def robot(here, monkeypatch):
    """A node of the test's own, beside the demo's."""
    try:
        import rclpy
    except ImportError:
        require(False, "rclpy")
    (here / "profiles.xml").write_text(LOOPBACK_ONLY)
    for name in ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"):
        monkeypatch.setenv(name, str(here / "profiles.xml"))
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SYSTEM_DEFAULT")  # which leaves it to the profile
    monkeypatch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    monkeypatch.setenv("ROS_LOG_DIR", str(here))
    options = "--ros-args -r image:=/camera/image_raw -p only:=code".split()
    with subprocess.Popen([sys.executable, ROOT / "demos" / "ros2_node.py", *options]) as demo:
        rclpy.init()
        yield rclpy.create_node("robot")
        rclpy.shutdown()
        demo.terminate()


def spin_until(node, condition, seconds):
    import rclpy

    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.02)
    return condition()


@contextmanager
def camera(node, reliability, picture, heard):
    """Gives a function that publishes an image with a stamp, and says whether the demo answered it."""
    from rclpy.qos import QoSProfile
    from sensor_msgs.msg import Image

    publisher = node.create_publisher(Image, "/camera/image_raw", QoSProfile(depth=5, reliability=reliability))
    height, width = picture.shape[:2]
    message = Image(height=height, width=width, encoding="bgr8", step=3 * width, data=picture.tobytes())

    def is_answered(second, patience):
        message.header.stamp.sec = second
        publisher.publish(message)
        return spin_until(node, lambda: second in heard, patience)

    assert any(is_answered(attempt, 1) for attempt in range(1000 * reliability, 1000 * reliability + 120))
    yield is_answered
    node.destroy_publisher(publisher)


def test_the_node_hears_every_image_of_a_reliable_camera_and_also_a_best_effort_one(robot, scene):
    from rclpy.qos import ReliabilityPolicy
    from std_msgs.msg import String

    heard = {}

    def note(message):
        record = json.loads(message.data)
        heard[record["header"]["stamp"]["sec"]] = [found["text"] for found in record["detections"]]

    robot.create_subscription(String, "readings", note, 10)
    with camera(robot, ReliabilityPolicy.BEST_EFFORT, scene[::6, ::6], heard):
        pass
    with camera(robot, ReliabilityPolicy.RELIABLE, cv2.resize(scene, (1280, 720)), heard) as is_answered:
        spin_until(robot, lambda: False, 2)  # it takes a moment to notice the change of camera
        assert all(is_answered(second, 10) for second in range(1, 16))
    assert [heard[second] for second in range(1, 16)] == [[URL]] * 15
