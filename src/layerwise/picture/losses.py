"""The terms of a picture's loss. `drawn` and `true` are a batch's squared distances in the picture and in the data."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.layout import softmax


def mixing(drawn: Tensor, beliefs: Tensor) -> tuple[Tensor, Tensor]:
    """For each row, a vote of its neighbours in the picture: its log loss, and its error beyond the classifier's."""
    votes = softmax(-2.5 * drawn.log() - 1e4 * torch.eye(len(drawn))) @ beliefs
    extra_error = beliefs.amax(1) - beliefs.gather(1, votes.argmax(1, keepdim=True))[:, 0]
    return -(beliefs * (votes + 0.02).log()).sum(1), extra_error


def distortion(drawn: Tensor, true: Tensor) -> Tensor:
    """Of the distances from a few rows to all. The low power keeps outliers from ruling."""
    return 1 - _correlation((drawn[:32] + 1e-3) ** 0.35, true[:32] ** 0.35)


def disarray(codes: Tensor, centroids: Tensor, members: Tensor) -> Tensor:
    """Of the distances between the classes that are in the batch."""
    present = members.sum(0) > 0
    places = functional.normalize(members.T[present], p=1) @ codes
    return 1 - _correlation(torch.pdist(places), torch.pdist(centroids[present]))


def estrangement(drawn: Tensor, true: Tensor, classes: Tensor) -> Tensor:
    """t-SNE's loss inside each class, whatever the size at which the class is drawn."""
    mates = (classes[:, None] == classes).fill_diagonal_(False).float()
    average = functional.normalize(mates, p=1)

    def relative(squares: Tensor) -> Tensor:
        return squares * (average @ (average * squares).sum(1, keepdim=True) + 1e-4).reciprocal()

    affinities = softmax(1e4 * (mates - 1) - 10 * relative(true)) * mates
    spans = relative(drawn) + 0.1
    return ((affinities * spans.log()).sum(1) + ((mates / spans).sum(1) + 1e-8).log()).mean()


def squared_distances(points: Tensor) -> Tensor:
    squares = points.square().sum(1)
    return torch.addmm(squares + squares[:, None], points, points.T, alpha=-2).relu()


def _correlation(these: Tensor, those: Tensor) -> Tensor:
    return functional.cosine_similarity((these - these.mean()).flatten(), (those - those.mean()).flatten(), dim=0)
