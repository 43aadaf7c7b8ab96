"""Matrix products, as the work in this thread wants them. Elsewhere they are torch's own, and can be exported."""

import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn

from layerwise.nn.kernels import Kernel, Multiply, by_default, by_onednn
from layerwise.nn.preconditioner import Preconditioner

LARGE, NARROW = 2**22, 16  # below so many multiplications, or with so short a side, no other kernel repays its call


@dataclass(frozen=True)
class Products:
    kernel: Kernel = "float32"
    frozen: Collection[Tensor] = ()  # the weights whose gradients nobody will ask for
    preconditioners: Mapping[nn.Module, Preconditioner] = field(default_factory=dict)

    @staticmethod
    def current() -> "Products":
        return _THREAD.products

    @contextmanager
    def applied(self) -> Iterator[None]:
        outer, _THREAD.products = _THREAD.products, self
        try:
            yield
        finally:
            _THREAD.products = outer


class _Thread(threading.local):
    products = Products()


_THREAD = _Thread()


def frozen(weights: Iterable[Tensor]) -> AbstractContextManager[None]:
    """For gradients with respect to rows or codes alone."""
    return replace(_THREAD.products, frozen=set(weights), preconditioners={}).applied()


def product(
    left: Tensor, right: Tensor, bias: Tensor | None = None, precondition: Preconditioner | None = None
) -> Tensor:
    """left @ right + bias. In the gradient of `right`, `precondition(left)` takes the place of `left`."""
    kernel = _THREAD.products.kernel
    if kernel == "float32" or not _is_large(left, right):
        return _differentiable(by_default, left, right, bias, precondition)
    if kernel == "oneDNN float32":
        return _differentiable(by_onednn, left, right, bias, precondition)
    rounded = _differentiable(by_default, left.bfloat16(), right.bfloat16(), None, precondition).float()
    return rounded if bias is None else rounded.add_(bias)


def gram(matrix: Tensor) -> Tensor:
    """Its product with its transpose, on its shorter side."""
    return product(matrix, matrix.T) if matrix.shape[1] > len(matrix) else product(matrix.T, matrix)


def _is_large(left: Tensor, right: Tensor) -> bool:
    sides = len(left), *right.shape
    plain = left.dtype == right.dtype == torch.float32 and not torch.is_autocast_enabled(left.device.type)
    return plain and min(sides) >= NARROW and len(left) * right.numel() >= LARGE


def _differentiable(
    multiply: Multiply, left: Tensor, right: Tensor, bias: Tensor | None, precondition: Preconditioner | None
) -> Tensor:
    if (multiply is by_default and precondition is None) or not torch.is_grad_enabled():
        return multiply(left, right, bias)
    return _Product.apply(left, right, bias, multiply, precondition)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        left: Tensor,
        right: Tensor,
        bias: Tensor | None,
        multiply: Multiply,
        precondition: Preconditioner | None,
    ) -> Tensor:
        context.save_for_backward(left, right)
        context.multiply, context.precondition = multiply, precondition
        return multiply(left, right, bias)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        (left, right), wanted = context.saved_tensors, context.needs_input_grad
        twice = torch.is_grad_enabled()  # the gradient is itself to be differentiated, as by a contractive loss
        multiply = by_default if twice else context.multiply
        if wanted[1] and context.precondition and not twice:
            left = context.precondition(left.float())
        return (
            multiply(slope, right.to(slope.dtype).T, None) if wanted[0] else None,
            multiply(left.to(slope.dtype).T, slope, None) if wanted[1] else None,
            slope.sum(0) if wanted[2] else None,
            None,
            None,
        )
