"""A layer's side of the natural gradient, at low rank (after Povey, Zhang and Khudanpur, 2014).

A few directions hold most of the variance of a layer's inputs, and so rule its weights' gradient. With each of them
damped to the level of the weakest, the weights learn along all the other directions about twice as fast.
"""

import torch
from torch import Tensor, nn

MEMORY = 0.85  # of the inputs' second moments, from one batch to the next
REFRESH = {"cpu": 4, "cuda": 16}  # steps; on a GPU a QR decomposition is launched outside the graph
FLOOR = 1e-4  # of the largest variance


class Preconditioner(nn.Module):
    """Follows the leading directions by subspace iteration, a batch at a time."""

    directions: Tensor  # width × rank
    images: Tensor  # of the directions, under the inputs' second moments
    damping: Tensor  # the share of each direction that is taken out

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        rank = max(1, min(rank, width // 2))
        start = torch.randn(width, rank, generator=torch.Generator().manual_seed(0))
        self.register_buffer("directions", torch.linalg.qr(start).Q.contiguous())
        self.register_buffer("images", torch.zeros(width, rank))
        self.register_buffer("damping", torch.zeros(rank))

    def forward(self, inputs: Tensor) -> Tensor:
        scores = (inputs @ self.directions).float()  # even under autocast
        self.images.addmm_(inputs.T, scores, beta=MEMORY)
        return torch.addmm(inputs, scores.mul_(self.damping), self.directions.T, alpha=-1)

    def refresh(self, steps_done: int) -> None:
        """Call it after every step. It works in place, where a captured graph reads."""
        if steps_done % REFRESH[self.images.device.type]:
            return
        directions, triangle = torch.linalg.qr(self.images)
        variances = triangle.diagonal().abs()
        self.directions.copy_(directions)
        self.images.copy_(directions * variances)
        floored = variances + FLOOR * variances.max() + 1e-30
        self.damping.copy_(1 - floored.min() / floored)
