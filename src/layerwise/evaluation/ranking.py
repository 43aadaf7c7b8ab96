"""Which features set each class apart: expected gradients of the encoder, on paths between rows of two classes."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.evaluation.scores import TrainedModel
from layerwise.nn.model import Model
from layerwise.nn.moments import Moments
from layerwise.nn.products import frozen
from layerwise.nn.rows import Rows

FEWEST_PATHS, MOST_PATHS, PATHS_A_CLASS = 128, 4096, 8  # between the first two, one for every three rows


@torch.enable_grad()
def signed_shares(trained: TrainedModel) -> Tensor:
    """Classes × features: each feature's share in telling a class from the others. The magnitudes sum to 1.

    A share is positive where the feature's mean is higher in the class than in the others, and otherwise negative.
    """
    model, rows, classes, moments = trained.model, trained.train.rows, trained.train.classes, trained.moments
    if classes is None:  # an autoencoder heeds each feature as much as it varies
        return (moments.variance / moments.variance.sum().clamp(min=1e-300)).float()[None]
    generator = torch.Generator(model.device).manual_seed(0)
    ends = _ends(classes, moments.class_sizes, generator)
    reached = torch.cat([_position(model, rows[part]).detach() for part in ends[1].split(rows.block_size)])
    centres = Moments.of(Rows(reached, model.device), classes[ends[1]]).class_means.float()
    totals = torch.zeros(len(centres), rows.width, device=model.device)
    for start, stop in ends.split(rows.block_size, dim=1):
        origin = rows[start]
        path, along = rows[stop] - origin, torch.rand(len(start), 1, generator=generator, device=model.device)
        points = torch.addcmul(origin, along, path).requires_grad_()
        heading = functional.normalize(centres[classes[stop]] - centres[classes[start]])
        (slopes,) = torch.autograd.grad((_position(model, points) * heading).sum(), points)
        slopes *= path
        totals.index_add_(0, classes[start], slopes).index_add_(0, classes[stop], slopes)
    # A path counts for the classes at both its ends, and more for the one that stands out in the feature.
    deviations = moments.class_means - moments.class_means.mean(0)
    by_class = totals.clamp(min=0) * deviations.where(deviations != 0, 1e-30)
    by_feature = functional.normalize(totals.sum(0).clamp(min=0), p=1, dim=0, eps=1e-30)
    return (by_feature * functional.normalize(by_class, p=1, dim=0, eps=1e-300)).float()


def _ends(classes: Tensor, sizes: Tensor, generator: torch.Generator) -> Tensor:
    """The places of each path's first and last row. Every class has as many paths, whatever its size."""
    paths = max(FEWEST_PATHS, PATHS_A_CLASS * len(sizes), min(MOST_PATHS, len(classes) // 3))
    draws = torch.randint(2**31, (3, paths), generator=generator, device=classes.device)
    last = torch.arange(paths, device=classes.device)
    ends = torch.stack([last + 1 + draws[2] % max(1, len(sizes) - 1), last]) % len(sizes)
    return classes.argsort(stable=True)[(sizes.cumsum(0) - sizes)[ends] + draws[:2] % sizes[ends]]


def _position(model: Model, rows: Tensor) -> Tensor:
    """The code. A laid-out one jumps between classes, where few points would fall: so the scores that it follows."""
    with frozen(model.parameters()):
        if model.regression is not None:
            return model.regression.standardised(model.outcome(rows))
        return model.encode(rows) if model.layout is None else model.logits(rows)
