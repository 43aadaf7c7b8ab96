"""How a model is to be trained. conf/config.yaml explains each key and holds its default."""

import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from layerwise.common.errors import InputError
from layerwise.common.schema import Schema

Activation = Literal["sigmoid", "tanh", "relu", "silu", "gelu", "linear"]
Init = Literal["fan_in_uniform", "fan_in_normal", "toolbox", "hinton"]
Loss = Literal["squared", "cross_entropy"]
Scaling = Literal["minimal", "shared", "standard", "learned"]
Width = Annotated[int, Field(ge=1, le=100_000, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]

RECIPES = ("pretrain", "rbm", "gaussian_rbm", "finetune", "softmax", "classifier")


class Component(Schema):
    """A callable, named by its import path, and its keyword arguments. A null argument is left to its default."""

    model_config = ConfigDict(extra="allow")
    target: str = Field(alias="_target_")

    @property
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in (self.model_extra or {}).items() if value is not None}

    def resolve(self) -> Callable[..., Any]:
        try:
            return pkgutil.resolve_name(self.target)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"_target_ {self.target} cannot be imported: {error}.") from error


class Method(Component):
    name: str
    sparsity: NonNegativeFloat
    intermediate_finetune: bool
    binary_units: bool


class Shape(Schema):
    hidden: tuple[Width, ...] | None
    bottleneck: Width | None
    decoder: tuple[Width, ...] | None


class Neighborhood(Schema):
    k: PositiveInt
    radius: PositiveFloat | None


class EarlyMomentum(Schema):
    value: Share
    epochs: PositiveInt


class Recipe(Schema):
    """How one kind of stage is trained."""

    optimizer: Component
    epochs: PositiveFloat | None
    batch_size: PositiveInt | Literal["all"] | None
    schedule: Literal["constant", "linear"]
    early_momentum: EarlyMomentum | None
    variation: PositiveFloat | None
    patience: PositiveInt | None
    tolerance: NonNegativeFloat | None
    blend: Share | None
    splice: Share | None
    mask: Annotated[float, Field(ge=0, lt=1)] | None
    noise: NonNegativeFloat | None
    adversarial: NonNegativeFloat | None
    code_noise: NonNegativeFloat | None

    @property
    def may_stop_early(self) -> bool:
        return (self.variation, self.patience, self.tolerance) != (None, None, None)


class Protocol(Schema):
    name: str
    activation: Activation | None
    code_activation: Activation
    output: Literal["linear", "sigmoid"] | None
    loss: Loss | None
    tied: bool
    init: Init
    informed_start: bool
    scaling: Scaling | None
    shortcut: bool | None
    anchors: bool | None
    label_smoothing: Share
    pretrain: Recipe
    rbm: Recipe
    gaussian_rbm: Recipe
    finetune: Recipe
    softmax: Recipe
    classifier: Recipe


def _device(name: str) -> str:
    if name not in ("auto", "cpu", "cuda") and not (name.startswith("cuda:") and name[5:].isdecimal()):
        raise ValueError(f"device={name} is unknown. Choose from: auto, cpu, cuda, cuda:N.")
    return name


class Settings(Schema):
    network: Shape
    pretrain: Method
    protocol: Protocol
    target: Literal["input", "centroid", "neighborhood", "none"]
    neighborhood: Neighborhood
    classify: bool
    effort: Annotated[float, Field(gt=0, le=10_000)]
    restarts: Annotated[int, Field(ge=1, le=1000)]
    distort: bool
    seed: NonNegativeInt
    device: Annotated[str, AfterValidator(_device)]

    @property
    def aims_at_centroids(self) -> bool:
        return self.target in ("centroid", "neighborhood")

    @property
    def supervised(self) -> bool:
        return self.classify or self.aims_at_centroids

    @property
    def pretrains(self) -> bool:
        return self.pretrain.name != "none"

    @property
    def needs_validation(self) -> bool:
        protocol = self.protocol
        recipes = [protocol.finetune] if self.target != "none" else []
        recipes += [protocol.softmax, protocol.classifier] if self.classify else []
        return any(recipe.patience for recipe in [*recipes, protocol.pretrain, protocol.rbm, protocol.gaussian_rbm])

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        method, protocol = self.pretrain, self.protocol
        if self.target == "none" and not self.classify:
            raise ValueError("target=none has no decoder, so there is nothing to train without classify=true.")
        if not self.pretrains and (method.sparsity or method.intermediate_finetune):
            raise ValueError("pretrain.sparsity and pretrain.intermediate_finetune need a method, not pretrain=none.")
        if self.network.decoder is not None and (self.pretrains or protocol.tied):
            needs = f"pretrain={method.name}" if self.pretrains else "protocol.tied=true"
            raise ValueError(f"{needs} needs a decoder that mirrors the encoder: leave network.decoder null.")
        if protocol.loss == "cross_entropy" and protocol.output == "linear":
            raise ValueError("protocol.loss=cross_entropy needs protocol.output=sigmoid, not linear.")
        if protocol.shortcut and (self.pretrains or self.target != "input" or protocol.output == "sigmoid"):
            raise ValueError("protocol.shortcut=true needs pretrain=none, target=input and protocol.output=linear.")
        if protocol.anchors and not self.aims_at_centroids:
            raise ValueError(f"protocol.anchors=true needs target=centroid or neighborhood, not {self.target}.")
        for key in ("activation", "code_activation"):
            if method.binary_units and (units := getattr(protocol, key)) not in (None, "sigmoid", "tanh", "linear"):
                raise ValueError(
                    f"pretrain={method.name} needs sigmoid, tanh or linear for protocol.{key}, not {units}."
                )
        return self
