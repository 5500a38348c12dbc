"""The line network, as PyTorch sees it. `locating.lines` runs its ONNX export."""

import io
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from vision_text.locating.network import FORMAT


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class LineNetwork(nn.Module):
    """From BGR values of 0 to 255 to the maps that `locating.network` describes."""

    def __init__(self) -> None:
        super().__init__()
        self.to_4 = nn.Sequential(layer(3, 16, 4, 2), layer(16, 32, 4, 2), layer(32, 32))
        self.to_8 = nn.Sequential(layer(32, 48, 4, 2), layer(48, 48))
        self.to_16 = nn.Sequential(layer(48, 64, 4, 2), layer(64, 64), layer(64, 64), layer(64, 48, 1))
        self.from_8 = nn.Sequential(layer(48, 48), layer(48, 24, 1))
        self.skip = layer(32, 24, 1)
        self.from_4 = layer(24, 24)
        self.head = nn.Conv2d(24, 9, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        at_4 = self.to_4(image / 64 - 2)
        at_8 = self.to_8(at_4)
        at_8 = self.from_8(at_8 + functional.interpolate(self.to_16(at_8), scale_factor=2.0))
        maps = self.head(self.from_4(self.skip(at_4) + functional.interpolate(at_8, scale_factor=2.0)))
        return functional.pixel_shuffle(maps[:, :4], 2), maps[:, 4:]


def export(network: nn.Module, path: Path) -> None:
    buffer = io.BytesIO()
    sizes = {name: {2: f"{name}_height", 3: f"{name}_width"} for name in ("image", "strip", "shape")}
    torch.onnx.export(
        network,
        (torch.zeros(1, 3, 64, 64),),
        buffer,
        input_names=["image"],
        output_names=["strip", "shape"],
        dynamic_axes=sizes,
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, FORMAT)
    onnx.save(model, path)
