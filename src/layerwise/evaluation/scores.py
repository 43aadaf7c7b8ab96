"""What is scored, and what scoring gives."""

import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from torch import Tensor

from layerwise.common.results import Phase
from layerwise.nn.model import Model
from layerwise.nn.moments import Moments
from layerwise.nn.pca import PCA
from layerwise.nn.scaler import Scaler
from layerwise.nn.split import Split


@dataclass(frozen=True)
class TrainedModel:
    model: Model
    snapshots: dict[Phase, dict[str, Tensor]]
    train: Split
    validation: Split | None
    moments: Moments  # of the training rows

    def model_after(self, phase: Phase) -> Model:
        earlier = copy.deepcopy(self.model)
        earlier.set_weights(earlier.weights() | self.snapshots[phase])
        return earlier.without_shortcut() if phase == "pretrain" else earlier

    def held_out(self, test: Split) -> dict[str, Split]:
        """By the first part of their metrics' keys."""
        return ({"validation": self.validation} if self.validation else {}) | {"test": test}

    @property
    def collapsed(self) -> bool:
        return bool(self.train.rows.map(self.model.encode).std(0).max() < 1e-4)

    @cached_property
    def pca(self) -> PCA:
        """The baseline of the code's width. It sees the units in which the network's error is measured."""
        own = Scaler.of(self.moments.mean, self.model.inputs.spread)
        scaler = Scaler.shared(self.moments) if self.model.info.reconstructs else own
        return PCA.fit(self.train.rows, scaler, self.model.code_width)


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float] = field(default_factory=dict)
    collapsed: bool = False
    truth: np.ndarray | None = None  # of each test row, as a number
    predicted: np.ndarray | None = None
    # Class probabilities or outcomes, by the prefix of their model's metrics.
    outputs: dict[str, np.ndarray] = field(default_factory=dict)

    def __or__(self, other: "Scores") -> "Scores":
        predicting = self if other.predicted is None else other
        collapsed = self.collapsed or other.collapsed
        return Scores(
            self.metrics | other.metrics,
            collapsed,
            predicting.truth,
            predicting.predicted,
            self.outputs | other.outputs,
        )
