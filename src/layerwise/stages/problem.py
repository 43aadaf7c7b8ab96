"""What the stages of one training share."""

from dataclasses import dataclass

from layerwise.config.protocol import ResolvedProtocol
from layerwise.nn.model import Model
from layerwise.nn.moments import Moments
from layerwise.nn.network import Network
from layerwise.nn.split import HeldOut, Split
from layerwise.nn.subspace import Subspace
from layerwise.targets.base import Target


@dataclass(frozen=True)
class Problem:
    model: Model
    target: Target
    protocol: ResolvedProtocol
    train: Split
    unlabelled: Split | None  # `train` and the rows without a label, for the stages that need none
    validation: Split | None
    held_out: HeldOut | None
    moments: Moments  # of the training rows
    subspace: Subspace | None  # in which a classifier's first layer learns
    effort: float
    sparsity: float
    distort: bool

    @property
    def network(self) -> Network:
        return self.model.network
