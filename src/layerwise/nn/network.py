"""The network: encoder/decoder pairs, outermost first. Growing it is taking a deeper view."""

import copy
import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from layerwise.common.errors import InputError
from layerwise.common.schema import Schema
from layerwise.config.component import Component
from layerwise.config.protocol import Activation, Init
from layerwise.nn.layers import Anchored, Dense, Layer, Shaped, multiplications


class Architecture(Schema):
    encoder: tuple[int, ...]  # from the input to the code
    decoder: tuple[int, ...]  # from the output to the code; empty where there is none
    pair: Component | None = None  # makes the hidden layers, unless they are dense
    image_shape: tuple[int, ...] | None = None
    activation: Activation
    code_activation: Activation
    output: Activation
    tied: bool
    shortcut: bool
    classes: int  # of the softmax layer, or none
    calibrated: bool = False  # its logits join a linear discriminant's, with weights that held-out rows gave
    laid_out: bool = False  # the softmax layer takes the code layer's place, and a `Layout` gives the codes
    readout: bool = False  # beside the softmax layer, one linear unit estimates the standardised outcome
    anchors: int = 0  # of format 1, like `reach`
    reach: float = 0.0

    @property
    def weights(self) -> int:
        """Of a dense network of these widths."""
        return sum(a * b for widths in (self.encoder, self.decoder) for a, b in pairwise(widths))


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
    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.encoder: list[Layer] = []
        self.decoder: list[Layer] = []
        self.widths = list(plan.encoder)  # of a flat row at each depth
        if plan.pair:
            self._add_pairs(plan, plan.pair)
        else:
            self.encoder += [Dense(*widths, plan.activation) for widths in pairwise(plan.encoder[:-1])]
        code = self.widths[-2], self.widths[-1], plan.code_activation
        if not plan.laid_out:
            self.encoder.append(Anchored(*code, plan.anchors, plan.reach) if plan.anchors else Dense(*code))
        widths = self.widths if plan.pair and plan.decoder else plan.decoder
        twins = dict(enumerate(self.encoder)) if plan.tied else {}
        for index in range(len(self.decoder), len(widths) - 1):
            tied_to = twin if isinstance(twin := twins.get(index), Dense) else None
            self.decoder.append(
                Dense(widths[index + 1], widths[index], plan.activation if index else plan.output, tied_to)
            )
        self.head = Dense(self.widths[len(self.encoder)], plan.classes, "linear") if plan.classes else None
        self.readout = Dense(self.widths[len(self.encoder)], 1, "linear") if plan.readout else None
        self.shortcut = Shortcut(plan.encoder[0], plan.encoder[-1]) if plan.shortcut else None
        self.encoders, self.decoders = nn.ModuleList(self.encoder), nn.ModuleList(self.decoder)

    @property
    def depth(self) -> int:
        """Of the code."""
        return len(self.widths) - 1

    @property
    def products(self) -> int:
        """The multiplications that a row takes."""
        return sum(map(multiplications, filter(None, [*self.encoder, *self.decoder, self.head])))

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
        values = output.preactivate(values)
        return self.shortcut.decode(codes, values) if self.shortcut else values

    def _decoder_from(self, depth: int) -> list[Layer]:
        return self.decoder if depth == self.depth else self.decoder[:depth]

    @torch.no_grad()
    def _add_pairs(self, plan: Architecture, named: Component) -> None:
        shape, outer_activation = plan.encoder[:1], None
        if plan.image_shape:
            height, width, channels = (*plan.image_shape, 1)[:3]
            shape = (channels, height, width)
        for depth, size in enumerate(plan.encoder[1:-1], 1):
            pair = named.build(shape, size).eval()
            codes = pair.encoder(torch.zeros(2, *shape))
            if (decoded := tuple(pair.decoder(codes).shape[1:])) != shape:
                raise InputError(
                    f"The decoder of {named.path} gives the shape {decoded}, and its encoder takes {shape}."
                )
            inner, activation = tuple(codes.shape[1:]), getattr(pair, "activation", None)
            self.encoder.append(Shaped(pair.encoder, shape, plan.activation, activation))
            if plan.decoder and depth == 1:
                self.decoder.append(Shaped(pair.decoder, inner, plan.output, biases=plan.encoder[0]))
            elif plan.decoder:
                self.decoder.append(Shaped(pair.decoder, inner, plan.activation, outer_activation))
            for layer in self.encoder[-1], *self.decoder[-1:]:
                layer.uses = math.prod(inner[1:])  # as a convolution would
            shape, outer_activation, self.widths[depth] = inner, copy.deepcopy(activation), math.prod(inner)
