"""A network as an ONNX file, and back."""

import copy
import io
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from vision_text.core.onnx import own_session

FILTER_NORM = 1.0


def export(network: nn.Module, path: Path) -> None:
    """A network names an `EXAMPLE` shape, the `FREE_AXES` of its input and of each output, and its `FORMAT`."""
    buffer, (image, *outputs) = io.BytesIO(), network.FREE_AXES
    torch.onnx.export(
        copy.deepcopy(network).cpu(),
        (torch.zeros(network.EXAMPLE),),
        buffer,
        input_names=[image],
        output_names=outputs,
        dynamic_axes={name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in network.FREE_AXES.items()},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    helper.set_model_props(model, network.FORMAT)
    onnx.save(model, path)


def start_from(path: Path, network: nn.Module, run_on_samples: Callable[[], object]) -> None:
    """Takes the weights of an exported network. Filters that it lacks stay random, and nothing uses them at first."""
    own_session(path, network.FORMAT)
    graph = onnx.load(path).graph
    arrays = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
    exported = [[arrays[name] for name in node.input[1:]] for node in graph.node if node.op_type == "Conv"]
    convolutions = [each for each in network.modules() if isinstance(each, nn.Conv2d)]
    norms = [each for each in network.modules() if isinstance(each, nn.BatchNorm2d)]
    with torch.no_grad():
        for convolution, norm, (kernel, bias) in zip(convolutions, [*norms, None], exported, strict=True):
            convolution.weight[: len(kernel)].zero_()[:, : kernel.shape[1]] = kernel
            (norm or convolution).bias.zero_()[: len(bias)] = bias
        # The export folded each normalisation into its convolution, so the statistics of the data are put back.
        seen: dict[nn.Module, list[Tensor]] = {norm: [] for norm in norms}
        hooks = [
            norm.register_forward_pre_hook(lambda norm, given: seen[norm].append(torch.var_mean(given[0], (0, 2, 3))))
            for norm in norms
        ]
        network.eval()
        run_on_samples()
        for convolution, norm, hook in zip(convolutions, norms, hooks, strict=False):
            variance, mean = (torch.stack(each).mean(0) for each in zip(*seen[norm], strict=True))
            # Muon's steps have one size, so each filter is given the length that training leaves it with.
            shrink = FILTER_NORM / convolution.weight.flatten(1).norm(dim=1).clamp(1e-6)
            convolution.weight *= shrink[:, None, None, None]
            norm.weight[:], norm.bias[:] = variance.sqrt(), norm.bias + mean
            norm.running_mean[:], norm.running_var[:] = mean * shrink, variance * shrink**2
            hook.remove()
        network.train()
