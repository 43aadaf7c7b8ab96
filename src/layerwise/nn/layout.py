"""The picture: a linear chart of the row's principal components for each class, chosen by the classifier."""

from torch import Tensor
from torch.nn import functional

from layerwise.nn.fitted import Fitted
from layerwise.nn.products import product

SHARPNESS = 8.0  # a row that leans to one class lands in it, not on a third class that lies between


class Layout(Fitted):
    """Inside a class the code is a projection of the row, plus a gentle pull towards the classes that it resembles."""

    center: Tensor
    projection: Tensor  # features × components
    charts: Tensor  # classes × (components + 1) × width: an affine map for each class
    pulls: Tensor  # classes × width
    softness: Tensor  # scales the logits so that a pull fades across a whole class, and opens no gap at its border

    def forward(self, rows: Tensor, logits: Tensor) -> Tensor:
        choice, leaning = self.gates(logits)
        return charted(self.scores(rows), choice, self.charts) + leaning @ self.pulls

    def scores(self, rows: Tensor) -> Tensor:
        return product(rows - self.center, self.projection)

    def gates(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's weights on the charts, and on the pulls."""
        return softmax(SHARPNESS * logits), softmax(self.softness * logits)


def charted(scores: Tensor, weights: Tensor, charts: Tensor) -> Tensor:
    """Each row under its own weighted sum of the charts. `weights` may be a stack of several such matrices."""
    maps = (weights @ charts.mT.flatten(1)).unflatten(-1, charts.mT.shape[1:])
    return (functional.pad(scores, (0, 1), value=1.0)[:, None] * maps).sum(-1)


def softmax(logits: Tensor) -> Tensor:
    """Without the denormal numbers on which a CPU crawls."""
    return (logits - logits.detach().amax(1, keepdim=True)).clamp(min=-30).softmax(1)
