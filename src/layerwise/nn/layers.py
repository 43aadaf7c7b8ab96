"""Layers. Each maps flat rows to flat rows, and keeps its activation apart: a loss may need what comes before it."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from layerwise.config.protocol import Activation, Init
from layerwise.nn.products import Products, product


def multiplications(module: nn.Module) -> int:
    """Those that a row takes."""
    return getattr(module, "uses", 1) * sum(map(torch.numel, module.parameters()))


def activate(values: Tensor, activation: Activation) -> Tensor:
    return values if activation == "linear" else getattr(functional, activation)(values)


class Layer(nn.Module):
    bias: nn.Parameter  # one an output
    uses = 1  # of each weight, for a row

    def __init__(self, activation: Activation) -> None:
        super().__init__()
        self.activation = activation

    def preactivate(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> Tensor:
        return activate(self.preactivate(inputs), self.activation)

    def initialise(self, scheme: Init, generator: torch.Generator) -> None:
        """Draw the weights, unless they came with the layer."""

    @torch.no_grad()
    def shrink(self, factor: float) -> None:
        for parameter in self.parameters():
            if parameter.ndim > 1:
                parameter.mul_(factor)


class Dense(Layer):
    def __init__(self, inputs: int, outputs: int, activation: Activation, tied_to: "Dense | None" = None) -> None:
        super().__init__(activation)
        self.tied = tied_to is not None
        self.weight: nn.Parameter = nn.Parameter(torch.zeros(inputs, outputs)) if tied_to is None else tied_to.weight
        self.bias = nn.Parameter(torch.zeros(outputs))

    @property
    def matrix(self) -> Tensor:
        """Inputs × outputs."""
        return self.weight.T if self.tied else self.weight

    def preactivate(self, inputs: Tensor) -> Tensor:
        products = Products.current()
        matrix = self.matrix.detach() if self.weight in products.frozen else self.matrix
        return product(inputs, matrix, self.bias, products.preconditioners.get(self))

    @torch.no_grad()
    def initialise(self, scheme: Init, generator: torch.Generator) -> None:
        if self.tied:
            return
        inputs, outputs = self.weight.shape
        if scheme in ("fan_in_normal", "hinton"):
            self.weight.normal_(0, 0.1 if scheme == "hinton" else inputs**-0.5, generator=generator)
        else:
            limit = 4 * (6 / (inputs + outputs)) ** 0.5 if scheme == "toolbox" else inputs**-0.5
            self.weight.uniform_(-limit, limit, generator=generator)


class Anchored(Dense):
    """The code layer of stored models of format 1: the anchor of the row's likely class, plus a bounded offset."""

    def __init__(self, inputs: int, outputs: int, activation: Activation, classes: int, reach: float) -> None:
        super().__init__(inputs, outputs, activation)
        self.reach = reach
        self.membership = Dense(inputs, classes, "linear")
        self.coordinates = nn.Parameter(torch.zeros(classes * outputs))

    def preactivate(self, inputs: Tensor) -> Tensor:
        offsets, shares = super().preactivate(inputs), (5 * self.membership(inputs)).softmax(1)
        within_reach = self.reach * offsets * (1 + offsets.square().sum(1, keepdim=True)).rsqrt()
        return torch.addmm(within_reach, shares, self.coordinates.view(-1, len(self.bias)))


class Shaped(Layer):
    """One half of a `Pair`, which takes rows in their own shape. Images lie in a row as height, width, channels."""

    def __init__(
        self,
        module: nn.Module,
        shape: tuple[int, ...],
        activation: Activation,
        own_activation: Callable[[Tensor], Tensor] | None = None,
        biases: int = 0,
    ) -> None:
        super().__init__(activation)
        self.module, self.shape, self.own_activation = module, shape, own_activation
        self.register_parameter("bias", nn.Parameter(torch.zeros(biases)) if biases else None)

    def preactivate(self, inputs: Tensor) -> Tensor:
        channels, *sides = self.shape
        outputs = self.module(inputs.unflatten(1, (*sides, channels)).movedim(-1, 1)).movedim(1, -1).flatten(1)
        return outputs if self.bias is None else outputs + self.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return self.own_activation(self.preactivate(inputs)) if self.own_activation else super().forward(inputs)
