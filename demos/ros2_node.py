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

# Best effort hears every kind of camera, and a depth of one keeps only the newest frame.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class VisionText(Node):
    def __init__(self):
        super().__init__("vision_text")
        self.pipeline = Pipeline(only=self.declare_parameter("only", "").value or None)
        self.pipeline.prepare()
        self.readings = self.create_publisher(String, "readings", 10)
        compressed = self.declare_parameter("compressed", False).value
        self.create_subscription(CompressedImage if compressed else Image, "image", self.on_image, NEWEST)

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
