"""The network: encoder/decoder pairs, outermost first. Growing it is taking a deeper view."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from layerwise.common.schema import Schema
from layerwise.config.settings import Activation, Init

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "linear": lambda values: values,
}
ANCHOR_SHARPNESS = 5.0  # a row that leans to one class lands by its anchor, not on a third class that lies between


class Architecture(Schema):
    encoder: tuple[int, ...]  # from the input to the code
    decoder: tuple[int, ...]  # from the output to the code; empty where there is none
    activation: Activation
    code_activation: Activation
    output: Activation
    tied: bool
    whitened: int  # directions that the input's scaler damps
    shortcut: bool
    anchors: int  # one a class, or none
    reach: float  # how far a code may lie from its anchor
    classes: int  # of the softmax layer, or none

    @property
    def weights(self) -> int:
        return sum(a * b for widths in (self.encoder, self.decoder) for a, b in pairwise(widths))


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, activation: Activation, tied_to: "Layer | None" = None) -> None:
        super().__init__()
        self.activation, self.tied = activation, tied_to is not None
        self.weight: nn.Parameter = nn.Parameter(torch.zeros(inputs, outputs)) if tied_to is None else tied_to.weight
        self.bias = nn.Parameter(torch.zeros(outputs))

    @property
    def matrix(self) -> Tensor:
        """Inputs × outputs."""
        return self.weight.T if self.tied else self.weight

    def affine(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.matrix)

    def forward(self, inputs: Tensor) -> Tensor:
        return ACTIVATIONS[self.activation](self.affine(inputs))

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


class AnchoredLayer(Layer):
    """A code layer that adds to each code the anchor of the row's likely class.

    Two linear outputs cannot keep dozens of classes apart. With anchors the layer decides the class among as many
    outputs as there are classes, the decoder's error arranges the anchors, and an offset places a row near one.
    """

    def __init__(self, inputs: int, outputs: int, activation: Activation, classes: int, reach: float) -> None:
        super().__init__(inputs, outputs, activation)
        self.reach = reach
        self.membership = Layer(inputs, classes, "linear")
        self.coordinates = nn.Parameter(torch.zeros(classes * outputs))  # flat, so spared weight decay like a bias

    @property
    def anchors(self) -> Tensor:
        return self.coordinates.view(-1, len(self.bias))

    def affine(self, inputs: Tensor) -> Tensor:
        return self.place(self.membership(inputs), self.offsets(inputs))

    def offsets(self, inputs: Tensor) -> Tensor:
        return super().affine(inputs)

    def place(self, logits: Tensor, offsets: Tensor) -> Tensor:
        within_reach = self.reach * offsets * (1 + offsets.square().sum(1, keepdim=True)).rsqrt()
        return torch.addmm(within_reach, (ANCHOR_SHARPNESS * logits).softmax(1), self.anchors)


class Shortcut(nn.Module):
    """PCA, fixed, beside the layers, which then learn only what it misses. Its codes have unit variance."""

    components: Tensor
    deviations: Tensor  # of the rows along each component
    remainder: Tensor  # the root of PCA's error

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.register_buffer("components", torch.zeros(features, width))
        self.register_buffer("deviations", torch.ones(width))
        self.register_buffer("remainder", torch.ones(()))

    def encode(self, inputs: Tensor, learned: Tensor) -> Tensor:
        return torch.addmm(learned * self.remainder.minimum(self.deviations), inputs, self.components) / self.deviations

    def decode(self, codes: Tensor, learned: Tensor) -> Tensor:
        return torch.addmm(
            learned * (self.remainder / learned.shape[1] ** 0.5), codes * self.deviations, self.components.T
        )


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = plan = architecture
        *outer, innermost = pairwise(plan.encoder)
        self.encoder: list[Layer] = [Layer(*widths, plan.activation) for widths in outer]
        if plan.anchors:
            self.encoder.append(AnchoredLayer(*innermost, plan.code_activation, plan.anchors, plan.reach))
        else:
            self.encoder.append(Layer(*innermost, plan.code_activation))
        self.decoder = [
            Layer(
                inputs, outputs, plan.activation if index else plan.output, self.encoder[index] if plan.tied else None
            )
            for index, (outputs, inputs) in enumerate(pairwise(plan.decoder))
        ]
        self.head = Layer(plan.encoder[-1], plan.classes, "linear") if plan.classes else None
        self.shortcut = Shortcut(plan.encoder[0], plan.encoder[-1]) if plan.shortcut else None
        self.encoders, self.decoders = nn.ModuleList(self.encoder), nn.ModuleList(self.decoder)

    @property
    def depth(self) -> int:
        return len(self.encoder)

    def initialise(self, scheme: Init, generator: torch.Generator) -> None:
        for layer in self.modules():
            if isinstance(layer, Layer):
                layer.initialise(scheme, generator)

    def pair(self, depth: int) -> list[nn.Module]:
        """The two layers that are added when the network grows to `depth`."""
        return [self.encoder[depth - 1], self.decoder[depth - 1]]

    def pairs(self, depth: int) -> list[nn.Module]:
        return [*self.encoder[:depth], *self._decoder_from(depth)]

    def encode(self, inputs: Tensor, start: int = 0, stop: int | None = None) -> Tensor:
        codes, layers = inputs, self.encoder[start:stop]
        for layer in layers:
            codes = layer(codes)
        return self.shortcut.encode(inputs, codes) if self.shortcut and len(layers) == self.depth else codes

    def decode(self, codes: Tensor, depth: int | None = None) -> Tensor:
        """The output before its activation, from the codes at `depth`."""
        values, (output, *hidden) = codes, self._decoder_from(depth or self.depth)
        for layer in reversed(hidden):
            values = layer(values)
        return self.shortcut.decode(codes, output.affine(values)) if self.shortcut else output.affine(values)

    def _decoder_from(self, depth: int) -> list[Layer]:
        return self.decoder if depth == self.depth else self.decoder[:depth]
