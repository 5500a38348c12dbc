"""The training loop that both networks share, and their export."""

import copy
import io
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from vision_text.core.onnx import own_session

log = logging.getLogger(__name__)

SAVE_EVERY = 500  # steps
WARM_UP = 100  # steps
AVERAGING = 0.997
FILTER_NORM = 1.0


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan et al., 2024). PyTorch's own uses bfloat16, slow on most CPUs."""

    def __init__(self, kernels: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        group = self.param_groups[0]
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel)).lerp_(kernel.grad, 0.05)
            update = kernel.grad.lerp(momentum, 0.95).flatten(1)
            update /= update.norm() + 1e-8
            for _ in range(5):
                gram = update @ update.T
                update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
            kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(kernel.shape), alpha=group["lr"])


def schedule(steps: int, decay_share: float, peak: float = 1) -> list[float]:
    """Each step's share of the full learning rate. It falls from `peak` to zero over the last `decay_share`."""
    return [peak * min(step / WARM_UP, 1, (steps + 1 - step) / (decay_share * steps)) for step in range(1, steps + 1)]


def start_from(path: Path, network: nn.Module, losses_at: Callable[[int], Tensor]) -> None:
    """Takes the weights of an exported network. Filters that it lacks stay random, and nothing uses them at first."""
    own_session(path, network.FORMAT)
    graph = onnx.load(path).graph
    arrays = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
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
        for step in range(WARM_UP // 5):
            losses_at(step)
        for convolution, norm, hook in zip(convolutions, norms, hooks, strict=False):
            variance, mean = (torch.stack(each).mean(0) for each in zip(*seen[norm], strict=True))
            # Muon's steps have one size, so each filter is given the length that training leaves it with.
            shrink = FILTER_NORM / convolution.weight.flatten(1).norm(dim=1).clamp(1e-6)
            convolution.weight *= shrink[:, None, None, None]
            norm.weight[:], norm.bias[:] = variance.sqrt(), norm.bias + mean
            norm.running_mean[:], norm.running_var[:] = mean * shrink, variance * shrink**2
            hook.remove()
        network.train()


def fit(network: nn.Module, losses_at: Callable[[int], Tensor], paces: Sequence[float], out: Path, state: Path) -> None:
    """Takes a step for each pace, and writes the running mean of the weights. A second call goes on from `state`."""
    average = copy.deepcopy(network).eval()
    kernels = [p for p in network.parameters() if p.ndim == 4 and p is not network.head.weight]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    optimisers = [Muon(kernels, lr=0.01, weight_decay=0.03), torch.optim.AdamW(others, lr=0.003, weight_decay=0)]
    parts, done = [network, average, *optimisers], 0
    if state.exists():
        done, saved = torch.load(state, weights_only=True)
        for part, values in zip(parts, saved, strict=True):
            part.load_state_dict(values)

    recent = []
    for step, pace in enumerate(paces[done:], done + 1):
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
        losses = losses_at(step)
        network.zero_grad()
        losses.sum().backward()
        for optimiser in optimisers:
            optimiser.step()
        for mean, value in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
            if value.is_floating_point():
                mean.lerp_(value, max(1 - AVERAGING, 10 / (step + 9)))
        recent.append(losses.detach().numpy())
        if step % SAVE_EVERY == 0 or step == len(paces):
            log.info("step %d of %d, losses %s", step, len(paces), np.mean(recent, axis=0).round(4))
            recent.clear()
            torch.save((step, [part.state_dict() for part in parts]), state.with_suffix(".part"))
            state.with_suffix(".part").replace(state)
            _export(average, out)
    _export(average, out)


def _export(network: nn.Module, path: Path) -> None:
    """A network names an `EXAMPLE` shape, the `FREE_AXES` of its input and of each output, and its `FORMAT`."""
    buffer, (image, *outputs) = io.BytesIO(), network.FREE_AXES
    torch.onnx.export(
        network,
        (torch.zeros(network.EXAMPLE),),
        buffer,
        input_names=[image],
        output_names=outputs,
        dynamic_axes={name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in network.FREE_AXES.items()},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, network.FORMAT)
    onnx.save(model, path)
