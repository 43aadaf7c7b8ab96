"""The terms of a picture's loss. `drawn` are a batch's squared distances in the picture."""

import torch
from torch import Tensor
from torch.nn import functional

FAR_SIGHTED = 32  # rows from which all distances are compared


class Truth:
    """What the data says of a batch."""

    def __init__(self, scores: Tensor, members: Tensor, centroids: Tensor) -> None:
        true = squared_distances(scores)
        self._distances = _standardised(_power(true[:FAR_SIGHTED] + 1e-12, 0.35))
        present = members.sum(0) > 0
        self._class_means = functional.normalize(members.T[present], p=1)
        self._class_distances = _standardised(torch.pdist(centroids[present]))
        self._mates = (members @ members.T).fill_diagonal_(0)
        self._among_mates = functional.normalize(self._mates, p=1)
        closeness = (-10 * self._relative(true)).sub_(1e4 * (1 - self._mates))
        closeness = closeness.sub_(closeness.amax(1, keepdim=True)).clamp_(min=-30).exp_()
        self._affinities = functional.normalize(closeness.mul_(self._mates), p=1)

    def distortion(self, drawn: Tensor) -> Tensor:
        """Of the distances from a few rows to all. The low power keeps outliers from ruling."""
        return 1 - _standardised(_power(drawn[:FAR_SIGHTED] + 1e-3, 0.35)) @ self._distances

    def disarray(self, codes: Tensor) -> Tensor:
        """Of the distances between the classes that are in the batch."""
        return 1 - _standardised(torch.pdist(self._class_means @ codes)) @ self._class_distances

    def estrangement(self, drawn: Tensor) -> Tensor:
        """t-SNE's loss inside each class, whatever the size at which the class is drawn."""
        spans = self._relative(drawn) + 0.1
        return ((self._affinities * spans.log()).sum(1) + ((self._mates / spans).sum(1) + 1e-8).log()).mean()

    def _relative(self, squares: Tensor) -> Tensor:
        usual = self._among_mates @ (self._among_mates * squares).sum(1, keepdim=True)
        return squares * (usual + 1e-4).reciprocal()


def mixing(drawn: Tensor, blur: float, beliefs: Tensor) -> tuple[Tensor, Tensor]:
    """For each row, a vote of its neighbours in the picture: its log loss, and its error beyond the classifier's."""
    votes = _power(drawn + torch.full_like(drawn, blur).fill_diagonal_(1e8), -2.5) @ beliefs
    votes = votes / votes.sum(1, keepdim=True)
    extra_error = beliefs.amax(1) - beliefs.gather(1, votes.argmax(1, keepdim=True))[:, 0]
    return -(beliefs * (votes + 0.02).log()).sum(1), extra_error


def squared_distances(points: Tensor) -> Tensor:
    squares = points.square().sum(1)
    return torch.addmm(squares + squares[:, None], points, points.T, alpha=-2).relu()


def _power(values: Tensor, exponent: float) -> Tensor:
    """Several times as fast as `pow`."""
    return (exponent * values.log()).exp()


def _standardised(values: Tensor) -> Tensor:
    """So that the product of two is their correlation."""
    centred = values.flatten() - values.mean()
    return centred * (centred @ centred + 1e-16).rsqrt()
