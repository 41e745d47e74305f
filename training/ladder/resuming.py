"""Takes a network's weights from its ONNX file, so that training can go on from a shipped one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn


@contextmanager
def resumed(network: nn.Module, path: Path) -> Iterator[None]:
    """Run one batch inside this, to unfold the norms that the file has folded into its convolutions."""
    graph = onnx.load(path).graph
    stored = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    layers = iter([stored[name] for name in n.input[1:]] for n in graph.node if n.op_type in ("Conv", "Gemm"))
    owed: list[Tensor] = []  # to the norm that comes next

    def load(layer: nn.Module, _: object) -> None:
        weight, bias = (each.to(layer.weight.device) for each in next(layers))
        if layer.bias is None:
            gain = weight.flatten(1).norm(dim=1) + 1e-9  # the optimiser's steps suit kernels of length 1
            owed[:] = gain, bias
            layer.weight.copy_(weight / gain.view(-1, 1, 1, 1))
        else:
            layer.weight.copy_(weight)
            layer.bias.copy_(bias)

    def unfold(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        (gain, bias), (variance, mean) = owed, torch.var_mean(inputs[0].float(), (0, 2, 3), correction=0)
        norm.weight.copy_(gain * (variance + norm.eps).sqrt())
        norm.bias.copy_(bias + gain * mean)

    hooks = {nn.Conv2d: load, nn.Linear: load, nn.BatchNorm2d: unfold}
    with torch.no_grad(), ExitStack() as stack:
        for module in network.modules():
            if hook := hooks.get(type(module)):
                stack.enter_context(module.register_forward_pre_hook(hook))
        yield
