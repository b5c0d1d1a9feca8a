"""Devices, and arithmetic that does not depend on the caller's process-wide settings."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch

Device = str | torch.device | None


def choose_device(device: Device = None) -> torch.device:
    """The named device, or else the first available of CUDA, MPS and the CPU."""
    if device is not None:
        return torch.device(device)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def to_device(values: Any, device: torch.device) -> torch.Tensor:
    """A tensor on `device`. CUDA copies without a wait, which on MPS could read freed memory."""
    return torch.as_tensor(values).to(device, non_blocking=device.type == "cuda")


@contextmanager
def full_precision() -> Iterator[None]:
    """Run in true float32 without gradients, and then put the caller's settings back.

    By default cuDNN rounds convolutions to TF32, and a caller may have allowed more such rounding
    or changed the default type or device. Every public function that computes runs under this.
    """
    cuda, cudnn, cpu = torch.backends.cuda, torch.backends.cudnn, torch.backends.mkldnn
    with ExitStack() as stack:
        for kernels in cuda.matmul, cudnn.conv, cpu.matmul, cpu.conv:  # type: ignore[attr-defined]
            if (before := kernels.fp32_precision) not in ("ieee", "none"):
                stack.callback(_restore_precision, kernels, before)
                kernels.fp32_precision = "ieee"
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        with torch.no_grad(), np.errstate(all="warn", under="ignore"):
            yield


def half_precision(device: torch.device) -> torch.autocast:
    """Mixed precision on CUDA, for work that only ranks words. Elsewhere it changes nothing."""
    return torch.autocast("cuda", dtype=torch.float16, enabled=device.type == "cuda")


def _restore_precision(kernels: Any, before: str) -> None:
    kernels.fp32_precision = "none"  # so that a value which was inherited is inherited again
    if kernels.fp32_precision != before:
        kernels.fp32_precision = before
