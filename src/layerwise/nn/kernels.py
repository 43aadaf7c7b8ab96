"""The ways to multiply two matrices, and which of them is fastest on a device.

The choice follows from the hardware and never from a timing, so a seed repeats on one machine.
"""

from collections.abc import Callable
from functools import cache
from typing import Literal

import torch
from torch import Tensor

Kernel = Literal["float32", "oneDNN float32", "bfloat16"]
Multiply = Callable[[Tensor, Tensor, Tensor | None], Tensor]  # left @ right + bias

AMPERE = 8  # the first GPUs whose tensor cores take bfloat16


def exact_kernel(device: torch.device) -> Kernel:
    """With float32's accuracy. MKL, torch's default, leaves AVX-512 unused on AMD's CPUs, which alone have SSE4a."""
    suits = device.type == "cpu" and _cpu_has("sse4a") and _cpu_has("avx512_f") and _has_onednn()
    return "oneDNN float32" if suits else "float32"


def fastest_kernel(device: torch.device) -> Kernel:
    """For the steps of an optimizer that can bear rounding."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= AMPERE
    else:
        native = _cpu_has("avx512_bf16") and _has_onednn()
    return "bfloat16" if native else exact_kernel(device)


def instruction_set() -> str:
    extensions = [name for flag, name in (("avx512_bf16", "bf16"), ("amx_bf16", "AMX")) if _cpu_has(flag)]
    return " ".join([torch.backends.cpu.get_cpu_capability(), *extensions])


def by_default(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    return left @ right if bias is None else torch.addmm(bias, left, right)


def by_onednn(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """It has no derivative. torch's public way to this kernel is a switch for the whole process."""
    weight = right.T if right.is_contiguous() else right.T.contiguous()  # it takes either order, but no gaps
    return torch.ops.mkldnn._linear_pointwise(left, weight, bias, "none", [], "")


def _has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.backends.mkldnn.enabled)


@cache
def _cpu_has(flag: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(flag))
