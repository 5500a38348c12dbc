"""A ROS 2 node:  python ros2_node.py --ros-args -r image:=/camera/image_raw

It publishes a JSON record on `readings` for each image that it reads, with that image's header.
No standard message has fields for text and corners.
"""

import json
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from vision_text import InputError, Pipeline, frame_from_message


class VisionText(Node):
    def __init__(self):
        super().__init__("vision_text")
        self.pipeline = Pipeline(only=self.declare_parameter("only", "").value or None)
        self.pipeline.prepare()
        self.readings = self.create_publisher(String, "readings", 10)
        self.kind = CompressedImage if self.declare_parameter("compressed", False).value else Image
        self.images = None
        self.match_the_camera()
        self.create_timer(0.5, self.match_the_camera)

    def match_the_camera(self):
        """Best effort hears any camera but loses most large images, so it is only for those that offer no more."""
        cameras = self.get_publishers_info_by_topic(self.resolve_topic_name("image"))
        is_reliable = all(camera.qos_profile.reliability == ReliabilityPolicy.RELIABLE for camera in cameras)
        wanted = ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT
        if self.images and (not cameras or self.images.qos_profile.reliability == wanted):
            return
        if self.images:
            self.destroy_subscription(self.images)
        newest = QoSProfile(depth=1, reliability=wanted)
        self.images = self.create_subscription(self.kind, "image", self.on_image, newest)

    def on_image(self, message):
        try:
            result = self.pipeline.process(frame_from_message(message))
        except InputError as error:
            self.get_logger().error(str(error), throttle_duration_sec=5)
            return
        stamp = message.header.stamp
        header = {"frame_id": message.header.frame_id, "stamp": {"sec": stamp.sec, "nanosec": stamp.nanosec}}
        self.readings.publish(String(data=json.dumps({"header": header} | result.to_dict())))


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(VisionText())
