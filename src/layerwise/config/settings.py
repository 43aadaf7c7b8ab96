"""How a model is to be trained. conf/config.yaml explains each key and holds its default."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from layerwise.common.schema import Schema
from layerwise.config import groups
from layerwise.config.component import Component
from layerwise.config.protocol import Protocol, ResolvedProtocol
from layerwise.config.trainer import TrainerOptions

Width = Annotated[int, Field(ge=1, le=100_000, strict=True)]
Decoded = Literal["rows", "centroids"]


class MethodChoice(Component):
    name: str
    sparsity: NonNegativeFloat
    intermediate_finetune: bool


class TargetChoice(Component):
    """What can be known of a target without importing it, so that a sweep is checked before torch is loaded."""

    name: str
    decodes_to: Decoded | None
    regresses: bool = False  # it learns a number for each row, in place of a label


class Shape(Schema):
    hidden: tuple[Width, ...] | None
    bottleneck: Width | None
    decoder: tuple[Width, ...] | None
    pair: Component | None


class ResolvedShape(Shape):
    hidden: tuple[Width, ...]
    bottleneck: Width


class Neighborhood(Schema):
    k: PositiveInt
    radius: PositiveFloat | None


def _device(name: str) -> str:
    if name not in ("auto", "cpu", "cuda") and not (name.startswith("cuda:") and name[5:].isdecimal()):
        raise ValueError(f"device={name} is unknown. Choose from: auto, cpu, cuda, cuda:N.")
    return name


def _target(value: Any) -> Any:
    """A shipped target may be named by its word."""
    return groups.choice("target", value) if isinstance(value, str) else value


class Settings(Schema):
    network: Shape
    pretrain: MethodChoice
    protocol: Protocol
    target: Annotated[TargetChoice, BeforeValidator(_target)]
    neighborhood: Neighborhood
    classify: bool
    class_weight: Literal["balanced"] | dict[str, PositiveFloat] | None
    normalize: Literal["none", "log", "counts"] | None
    select: PositiveInt | None
    init_from: Path | None
    effort: Annotated[float, Field(gt=0, le=10_000)]
    budget: Literal["recipes", "equal"]
    restarts: Annotated[int, Field(ge=1, le=1000)]
    distort: bool
    seed: NonNegativeInt
    device: Annotated[str, AfterValidator(_device)]
    trainer: TrainerOptions
    callbacks: dict[str, Component | None]

    @property
    def reconstructs(self) -> bool:
        return self.target.decodes_to == "rows"

    @property
    def decodes(self) -> bool:
        return self.target.decodes_to is not None

    @property
    def regresses(self) -> bool:
        return self.target.regresses

    @property
    def supervised(self) -> bool:
        return self.classify or not self.reconstructs

    @property
    def pretrains(self) -> bool:
        return self.pretrain.name != "none"

    @property
    def needs_validation(self) -> bool:
        protocol = self.protocol
        recipes = [protocol.finetune] if self.decodes else []
        recipes += [protocol.softmax, protocol.classifier] if self.classify else []
        return any(recipe.patience for recipe in [*recipes, protocol.pretrain, protocol.rbm, protocol.gaussian_rbm])

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        method, protocol, network, target = self.pretrain, self.protocol, self.network, f"target={self.target.name}"
        if not (self.decodes or self.classify):
            raise ValueError(f"{target} has no decoder, so there is nothing to train without classify=true.")
        if not self.pretrains and (method.sparsity or method.intermediate_finetune):
            raise ValueError("pretrain.sparsity and pretrain.intermediate_finetune need a method, not pretrain=none.")
        if self.pretrains and self.init_from:
            raise ValueError(f"init_from takes the place of pre-training: set pretrain=none, not {method.name}.")
        if network.decoder is not None and (self.pretrains or protocol.tied or network.pair):
            needs = (
                f"pretrain={method.name}" if self.pretrains else "protocol.tied" if protocol.tied else "network.pair"
            )
            raise ValueError(f"{needs} needs a decoder that mirrors the encoder: leave network.decoder null.")
        if network.pair and protocol.tied:
            raise ValueError(f"protocol.tied=true needs dense layers, not {network.pair.path}.")
        if network.pair and network.hidden == ():
            raise ValueError("network.pair makes the hidden layers, and network.hidden=[] has none.")
        if protocol.loss == "cross_entropy" and protocol.output == "linear":
            raise ValueError("protocol.loss=cross_entropy needs protocol.output=sigmoid, not linear.")
        if protocol.shortcut and (not self.reconstructs or protocol.output == "sigmoid"):
            raise ValueError("protocol.shortcut=true needs target=input and protocol.output=linear.")
        if protocol.anchors and self.target.decodes_to != "centroids":
            raise ValueError(f"protocol.anchors=true needs a target that decodes to centroids, not {target}.")
        if protocol.calibrate is False and protocol.anchors is not False and self.target.decodes_to == "centroids":
            raise ValueError("protocol.calibrate=false needs protocol.anchors=false: a layout needs the calibration.")
        for name in "classify", "class_weight":
            if getattr(self, name) and self.regresses:
                raise ValueError(f"{name} needs classes, and {target} predicts a number.")
        if self.regresses and protocol.anchors is False:
            raise ValueError(f"{target} needs protocol.anchors=true, as under protocol=tuned.")
        for name in "class_weight", "select":
            if getattr(self, name) and not self.supervised:
                raise ValueError(f"{name} needs classes, and {target} has none without classify=true.")
        if self.select and (self.distort or network.pair):
            raise ValueError("select keeps single features, and distort and network.pair need whole rows.")
        if protocol.scaling == "learned" and not self.supervised:
            raise ValueError("protocol.scaling=learned needs labels. Choose from: minimal, shared, standard.")
        return self


class ResolvedSettings(Settings):
    """With every null decided from the training rows."""

    network: ResolvedShape
    protocol: ResolvedProtocol
    normalize: Literal["none", "log", "counts"]
