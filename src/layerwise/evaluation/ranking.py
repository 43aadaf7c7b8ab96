"""Which features drive the separation: expected gradients of the code, on paths between rows of two classes."""

import torch
from torch import Tensor

from layerwise.evaluation.scores import TrainedModel
from layerwise.nn.moments import Moments
from layerwise.nn.rows import Rows

PATHS = 4096


@torch.enable_grad()
def feature_shares(trained: TrainedModel) -> Tensor:
    """Each feature's share of the code's movement from one class's centre towards another's."""
    model, rows, classes = trained.model, trained.train.rows, trained.train.classes
    assert classes is not None
    centres = Moments.of(Rows(rows.map(model.encode), model.device), classes).class_means.float()
    generator = torch.Generator(model.device).manual_seed(0)
    # Every class is as likely as any other, whatever its size.
    by_class, sizes = classes.argsort(stable=True), trained.moments.class_sizes
    ends = torch.randint(len(sizes), (2, PATHS), generator=generator, device=model.device)
    within = torch.randint(2**31, (2, PATHS), generator=generator, device=model.device) % sizes[ends]
    total = torch.zeros(rows.width, dtype=torch.float64, device=model.device)
    for start, stop in by_class[(sizes.cumsum(0) - sizes)[ends] + within].split(rows.block_size, dim=1):
        origin = rows[start]
        path, along = rows[stop] - origin, torch.rand(len(start), 1, generator=generator, device=model.device)
        points = torch.addcmul(origin, along, path).requires_grad_()
        heading = torch.nn.functional.normalize(centres[classes[stop]] - centres[classes[start]])
        (slopes,) = torch.autograd.grad((model.encode(points) * heading).sum(), points)
        total += (slopes * path).sum(0)
    total = total.clamp(min=0)
    return total / total.sum().clamp(min=1e-30)
