"""What the stages of one training share."""

from dataclasses import dataclass

from torch import Tensor

from layerwise.config.settings import Settings
from layerwise.nn.model import Model
from layerwise.nn.moments import Moments
from layerwise.nn.network import Network
from layerwise.nn.rows import Index, Rows


@dataclass(frozen=True, eq=False)
class Split:
    """Training or validation rows, with what the decoder should make of them."""

    rows: Rows
    classes: Tensor | None = None
    centroids: Rows | None = None  # none where each row is its own target
    centroid_of_row: Tensor | None = None
    offsets: Tensor | None = None  # where each row belongs about its anchor

    def __len__(self) -> int:
        return len(self.rows)

    def targets(self, index: Index) -> Tensor:
        if self.centroids is None or self.centroid_of_row is None:
            return self.rows[index]
        return self.centroids[self.centroid_of_row[index]]

    @property
    def resident(self) -> bool:
        return self.rows.resident and (self.centroids is None or self.centroids.resident)


@dataclass(frozen=True)
class Problem:
    settings: Settings  # with nothing left for the data to decide
    model: Model
    train: Split
    validation: Split | None
    moments: Moments  # of the training rows
    image_shape: tuple[int, int] | None

    @property
    def network(self) -> Network:
        return self.model.network
