"""Training, validation or test rows on the device, with what a model should make of them."""

from dataclasses import dataclass

from torch import Tensor

from layerwise.nn.rows import Index, Rows


@dataclass(frozen=True, eq=False)
class Split:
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
