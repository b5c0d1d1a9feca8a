"""Two layers that compute the same float32 functions as torch's own, faster on a CPU."""

import math

import torch
from torch import nn


class TanhGelu(nn.Module):
    """x/2 · (1 + tanh z) = x · sigmoid(2z), with z = √(2/π) · (x + 0.044715 x³).

    torch's tanh is slow enough on a CPU to take a fifth of SigLIP's time.
    """

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not x.is_cpu:
            return nn.functional.gelu(x, approximate="tanh")
        scale = 2 * math.sqrt(2 / math.pi)
        return (x * x).mul_(0.044715 * scale).add_(scale).mul_(x).sigmoid_().mul_(x)


class OneDnnLinear(nn.Linear):
    """A linear layer on oneDNN. torch's default, MKL, leaves AVX-512 unused on AMD processors."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")


def speed_up(network: nn.Module, device: torch.device) -> None:
    """Swap the faster layers into a network of transformers, in place."""
    has_avx512 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    for layer in list(network.modules()):
        if type(layer) is nn.Linear and has_avx512:
            layer.__class__ = OneDnnLinear
        if type(getattr(layer, "activation_fn", None)).__name__ == "GELUTanh":
            layer.activation_fn = TanhGelu()
