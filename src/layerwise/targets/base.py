"""What every target provides."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from layerwise.config.protocol import Activation, Loss, Scaling
from layerwise.config.settings import Settings
from layerwise.data.labels import class_numbers, classes_of
from layerwise.data.table import Table
from layerwise.evaluation.evidence import Predictions
from layerwise.evaluation.scores import Scores, TrainedModel
from layerwise.evaluation.separation import conclude, score_separation
from layerwise.evaluation.yardstick import logistic_regression
from layerwise.nn.objectives import reconstruction_loss
from layerwise.nn.split import Split
from layerwise.tuning.profile import Profile


class Target(ABC):
    """Is built from the settings as asked for, and from the further keys of its YAML file."""

    title: ClassVar[str]  # of its pictures
    metric: ClassVar[str]  # by which its runs are compared, unless they classify
    scaling: ClassVar[Scaling]  # under the tuned protocol
    detail: ClassVar[float] = 1.0  # how much a picture cares for the structure inside a class

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def classes(self, table: Table) -> np.ndarray:
        return (
            classes_of(None if table.labels is None else table.labels[table.labelled])
            if self.settings.supervised
            else np.array([])
        )

    def with_labels(self, table: Table, classes: np.ndarray) -> Table:
        """A target that makes up its classes gives each row's here."""
        return table

    def class_numbers(self, table: Table, classes: np.ndarray) -> np.ndarray | None:
        return class_numbers(self.with_labels(table, classes).labels, classes) if self.settings.supervised else None

    def as_labels(self, predicted: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return classes[predicted]

    def prepare(self, split: Split, table: Table, train: Table, profile: Profile) -> Split:
        """`split`, which holds the rows of `table`, with what they should decode to."""
        return split

    def loss(self, outputs: Tensor, targets: Tensor, activation: Activation, kind: Loss) -> Tensor:
        """`outputs` are the decoder's before their activation. They and `targets` are scaled."""
        return reconstruction_loss(outputs, targets, activation, kind)

    @abstractmethod
    def default_shape(self, profile: Profile) -> dict[str, Any]:
        """Values for the nulls in `network`."""

    @abstractmethod
    def default_units(self, profile: Profile) -> dict[str, Any]:
        """Values for the nulls in `protocol`."""

    @abstractmethod
    def default_recipe(self, profile: Profile, network: dict[str, Any]) -> dict[str, Any]:
        """Values for the nulls in `protocol.finetune`, from which the other stages' follow."""

    def score(self, trained: TrainedModel, test: Split) -> Scores:
        return score_separation(trained, test) if self.settings.supervised else Scores()

    def yardstick(self, known: Table, held_out: Table, classes: np.ndarray) -> Scores:
        """A plain method on the same preprocessed rows."""
        if not self.settings.supervised:
            return Scores()
        return logistic_regression(
            known, class_numbers(known.labels, classes), held_out, class_numbers(held_out.labels, classes)
        )

    def conclude(
        self,
        held_out: Predictions,
        outputs: dict[str, np.ndarray],
        classes: list[str],
        collapsed: bool,
        seed: int,
    ) -> dict[str, Any]:
        """The fields of a `Result` that the held-out predictions of all folds give together."""
        return conclude(held_out, outputs, classes, collapsed, seed)
