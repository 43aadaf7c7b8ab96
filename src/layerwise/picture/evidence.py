"""What a layout is fitted to: for each row, its principal components and what the classifier makes of it."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

from layerwise.nn.layout import Layout, softmax
from layerwise.picture.borders import Borders
from layerwise.picture.losses import mixing, squared_distances

JUDGED_ROWS = 1000
SMALL_LOSS = 0.1  # PCA shows a class well if its extra error is under this, and badly if over twice this
SEAM_TOLERANCE, DOUBT_TOLERANCE = 0.07, 0.1


class Evidence(NamedTuple):
    """Weights are rows × classes, and shared among the classes that cannot be told apart."""

    scores: Tensor
    members: Tensor  # one-hot
    beliefs: Tensor  # a picture is fitted to these and not to the labels, which it could learn by heart
    choice: Tensor
    leaning: Tensor
    seam: Tensor  # the weights that give the jump between two charts, for a row where their classes touch
    choice_drift: Tensor  # what training on the row changed, in the classes that need no help from the classifier
    leaning_drift: Tensor
    tolerance: Tensor  # the extra error that is not worth a distortion

    @classmethod
    def of(
        cls, layout: Layout, scores: Tensor, classes: Tensor, seen: Tensor, unseen: Tensor, borders: Borders
    ) -> "Evidence":
        """`seen` are the classifier's logits for these rows; `unseen` are held-out ones, where a row has any."""
        (count, width), (nearness, sides) = layout.pulls.shape, borders.seams(unseen)
        beliefs, choice, leaning, seen_choice, seen_leaning, seam = (
            weights @ borders.pooling
            for weights in (softmax(2 * unseen), *layout.gates(unseen), *layout.gates(seen), nearness[:, None] * sides)
        )
        _, lost = mixing(squared_distances(scores[:JUDGED_ROWS, :width]), 1e-3, beliefs[:JUDGED_ROWS])
        plain = choice @ (2 - class_means(lost, choice[:JUDGED_ROWS]) / SMALL_LOSS).clamp(0, 1)
        drifts = plain[:, None] * (seen_choice - choice), plain[:, None] * (seen_leaning - leaning)
        tolerance = SEAM_TOLERANCE * nearness + DOUBT_TOLERANCE * plain * (1 - softmax(unseen).amax(1))
        return cls(
            scores, functional.one_hot(classes, count).float(), beliefs, choice, leaning, seam, *drifts, tolerance
        )

    def take(self, rows: Tensor) -> "Evidence":
        return Evidence(*(field.index_select(0, rows) for field in self))


def class_means(values: Tensor, weights: Tensor) -> Tensor:
    """Shrunk towards zero for a class with few rows."""
    return values @ weights / (weights.sum(0) + 1)
