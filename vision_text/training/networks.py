"""The line and glance networks, as PyTorch sees them. The `network` modules of the stages run their ONNX exports."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from vision_text.locating.text import network as lines
from vision_text.reading.text import network as glance

Pair = int | tuple[int, int]


def layer(inputs: int, outputs: int, size: Pair = 3, stride: Pair = 1, **shape: Pair) -> nn.Module:
    shape = shape or {"padding": int(size != 1)}
    convolution = nn.Conv2d(inputs, outputs, size, stride, bias=False, **shape)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class LineNetwork(nn.Module):
    """From BGR values of 0 to 255 to the maps that `locating.text.network` describes."""

    FORMAT, EXAMPLE = lines.FORMAT, (1, 3, 64, 64)
    FREE_AXES: ClassVar = {"image": (2, 3), "strip": (2, 3), "shape": (2, 3)}

    def __init__(self) -> None:
        super().__init__()
        self.to_4 = nn.Sequential(layer(4, 16, 4, 2), layer(16, 32, 4, 2), layer(32, 32))
        self.to_8 = nn.Sequential(layer(32, 48, 4, 2), layer(48, 48))
        self.to_16 = nn.Sequential(layer(48, 64, 4, 2), layer(64, 64), layer(64, 64), layer(64, 48, 1))
        self.from_8 = nn.Sequential(layer(48, 48), layer(48, 24, 1))
        self.skip = layer(32, 24, 1)
        self.from_4 = layer(24, 24)
        self.head = nn.Conv2d(24, 9, 1)
        nn.init.constant_(self.head.bias[:4], -3)  # most places have no text

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        shadows = (image[:, 1:2] + 4).log() - 4.5  # dark on dark, as on a dim display, has its contrast here
        at_4 = self.to_4(torch.cat([image / 64 - 2, shadows], dim=1))
        at_8 = self.to_8(at_4)
        at_8 = self.from_8(at_8 + functional.interpolate(self.to_16(at_8), scale_factor=2.0))
        maps = self.head(self.from_4(self.skip(at_4) + functional.interpolate(at_8, scale_factor=2.0)))
        return functional.pixel_shuffle(maps[:, :4], 2), maps[:, 4:]


class Added(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class GlanceNetwork(nn.Module):
    """From a line's plane to the log-chances of each sign at each step, and of each way that it may lie."""

    FORMAT, EXAMPLE = glance.FORMAT, (1, 1, glance.HEIGHT, 64)
    FREE_AXES: ClassVar = {"plane": (3,), "signs": (1,), "ways": ()}

    def __init__(self) -> None:
        super().__init__()
        self.strokes = nn.Sequential(
            layer(1, 32, 4, 2),
            layer(32, 48, 3, 2),
            Added(layer(48, 48)),
            layer(48, 96, 3, (2, 1)),
            Added(layer(96, 96)),
            layer(96, 192, (3, 1), padding=0),
        )
        self.context = nn.Sequential(
            *(Added(layer(192, 192, (1, 3), padding=(0, reach), dilation=(1, reach))) for reach in (1, 2, 4, 1))
        )
        self.head = nn.Conv2d(192, len(glance.ALPHABET) + len(glance.WAYS), 1)

    def forward(self, plane: Tensor) -> tuple[Tensor, Tensor]:
        steps = self.head(self.context(self.strokes(plane)))[:, :, 0].transpose(1, 2)
        # The order of the channels lets a network of version 1, which knew only upside down, be trained further.
        turned, signs, others = steps.split([1, len(glance.ALPHABET), len(glance.WAYS) - 1], dim=2)
        return signs.log_softmax(2), torch.cat([others[..., :1], turned, others[..., 1:]], dim=2).mean(1).log_softmax(1)
