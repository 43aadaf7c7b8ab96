"""Training, validation or test rows on the device, with what a model should make of them."""

from dataclasses import dataclass

from torch import Tensor

from layerwise.nn.rows import Index, Rows


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some training rows, with their calibrated logits from models that did not train on them."""

    places: Tensor
    logits: Tensor


@dataclass(frozen=True, eq=False)
class Split:
    rows: Rows
    classes: Tensor | None = None
    centroids: Rows | None = None  # none where each row is its own target
    centroid_of_row: Tensor | None = None
    outcome: Tensor | None = None
    odds: Tensor | None = None  # of each row's being drawn; none where all are alike
    unfilled: Rows | None = None  # the rows with NaN where a value is missing, if any is

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def observed(self) -> Rows:
        """What a reconstruction is compared with."""
        return self.unfilled or self.rows

    def targets(self, index: Index) -> Tensor:
        if self.centroids is None or self.centroid_of_row is None:
            return self.rows[index]
        return self.centroids[self.centroid_of_row[index]]

    @property
    def resident(self) -> bool:
        return all(rows.resident for rows in (self.rows, self.centroids, self.unfilled) if rows)
