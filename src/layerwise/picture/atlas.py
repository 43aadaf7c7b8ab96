"""A layout's charts and pulls, in the form in which they learn best."""

import torch
from torch import Tensor, nn


class Atlas(nn.Module):
    """One projection for all, and each class's departures from it. It starts as PCA with every class at half size."""

    def __init__(self, centroids: Tensor, width: int, generator: torch.Generator) -> None:
        super().__init__()
        classes, components = centroids.shape
        self.centroids = centroids
        self.shared = nn.Parameter(torch.eye(components, width))
        self.shared_log_size = nn.Parameter(torch.tensor(-0.35))
        self.log_sizes = nn.Parameter(torch.zeros(classes, 1, 1))
        self.tilts = nn.Parameter(torch.zeros(classes, components, width))
        self.shifts = nn.Parameter(0.01 * torch.randn(classes, width, generator=generator))
        self.pulls = nn.Parameter(torch.zeros(classes, width))

    def forward(self) -> tuple[Tensor, Tensor]:
        """Charts and pulls. The factors set how fast each part learns."""
        maps = (self.shared + 0.3 * self.tilts) * (2 * self.shared_log_size + 1.5 * self.log_sizes).exp()
        origins = self.shifts + (self.centroids[:, :, None] * (self.shared - maps)).sum(1)
        return torch.cat([maps, origins[:, None]], 1), 6 * self.pulls
