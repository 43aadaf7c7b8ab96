"""A protocol and its recipes: as asked for, with nulls, and as resolved from the data, without."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from layerwise.common.schema import Schema
from layerwise.config.component import Component

Activation = Literal[
    "sigmoid", "tanh", "relu", "silu", "gelu", "elu", "selu", "leaky_relu", "mish", "softplus", "linear"
]
Init = Literal["fan_in_uniform", "fan_in_normal", "toolbox", "hinton"]
Loss = Literal["squared", "cross_entropy"]
Output = Literal["linear", "sigmoid"]
Scaling = Literal["minimal", "shared", "standard", "learned"]
Schedule = Literal["constant", "linear"]
Share = Annotated[float, Field(ge=0, le=1)]

RECIPES = ("pretrain", "rbm", "gaussian_rbm", "finetune", "softmax", "classifier")
AUGMENTATIONS = ("blend", "splice", "mask", "noise", "adversarial", "code_noise")


class EarlyMomentum(Schema):
    value: Share
    epochs: PositiveInt


class Scheduler(Component):
    interval: Literal["epoch", "step"] = "epoch"


class Recipe(Schema):
    """How one kind of stage is trained."""

    optimizer: Component
    epochs: PositiveFloat | None
    batch_size: PositiveInt | Literal["all"] | None
    schedule: Schedule | None
    scheduler: Scheduler | None
    early_momentum: EarlyMomentum | None
    variation: PositiveFloat | None
    patience: PositiveInt | None
    tolerance: NonNegativeFloat | None
    precondition: NonNegativeInt | None
    blend: Share | None
    splice: Share | None
    mask: Annotated[float, Field(ge=0, lt=1)] | None
    noise: NonNegativeFloat | None
    adversarial: NonNegativeFloat | None
    code_noise: NonNegativeFloat | None

    @property
    def may_stop_early(self) -> bool:
        return (self.variation, self.patience, self.tolerance) != (None, None, None)

    @model_validator(mode="after")
    def _has_one_schedule(self) -> Self:
        if self.scheduler and self.schedule == "linear":
            raise ValueError("A recipe's scheduler takes the place of schedule=linear: set only one of them.")
        return self


class Protocol(Schema):
    name: str
    activation: Activation | None
    code_activation: Activation
    output: Output | None
    loss: Loss | None
    tied: bool
    init: Init
    informed_start: bool
    scaling: Scaling | None
    shortcut: bool | None
    anchors: bool | None
    calibrate: bool | None
    pseudo_labels: bool
    subspace: bool
    label_smoothing: Share
    pretrain: Recipe
    rbm: Recipe
    gaussian_rbm: Recipe
    finetune: Recipe
    softmax: Recipe
    classifier: Recipe


class ResolvedRecipe(Recipe):
    epochs: PositiveFloat
    batch_size: PositiveInt | Literal["all"]
    schedule: Schedule
    precondition: int
    blend: float
    splice: float
    mask: float
    noise: float
    adversarial: float
    code_noise: float


class ResolvedProtocol(Protocol):
    activation: Activation
    output: Output
    loss: Loss
    scaling: Scaling
    shortcut: bool
    anchors: bool
    calibrate: bool
    pretrain: ResolvedRecipe
    rbm: ResolvedRecipe
    gaussian_rbm: ResolvedRecipe
    finetune: ResolvedRecipe
    softmax: ResolvedRecipe
    classifier: ResolvedRecipe
