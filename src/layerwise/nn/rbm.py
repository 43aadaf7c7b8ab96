"""A restricted Boltzmann machine with binary or unit-variance Gaussian units on either side.

    E(v, h) = -(v - μ)ᵀ W (h - λ) - aᵀv - bᵀh,  plus ½|v|² or ½|h|² on a Gaussian side

With offsets μ = λ = 0 this is Hinton's. Setting them to the units' means gives the same family of models, but one
that learns well from sparse images.
"""

import torch
from torch import Tensor, nn


class RBM(nn.Module):
    visible_offset: Tensor
    hidden_offset: Tensor

    def __init__(
        self, visible: int, hidden: int, *, gaussian_visible: bool = False, gaussian_hidden: bool = False
    ) -> None:
        super().__init__()
        self.gaussian_visible, self.gaussian_hidden = gaussian_visible, gaussian_hidden
        self.weight = nn.Parameter(torch.zeros(visible, hidden))
        self.visible_bias, self.hidden_bias = nn.Parameter(torch.zeros(visible)), nn.Parameter(torch.zeros(hidden))
        self.register_buffer("visible_offset", torch.zeros(visible))
        self.register_buffer("hidden_offset", torch.zeros(hidden))

    @torch.no_grad()
    def centre(self, visible_mean: Tensor) -> None:
        self.visible_offset.copy_(visible_mean)
        self.visible_bias.copy_(visible_mean if self.gaussian_visible else visible_mean.logit(1e-3))
        self.hidden_offset.fill_(0 if self.gaussian_hidden else 0.5)

    def hidden_input(self, visible: Tensor) -> Tensor:
        return torch.addmm(self.hidden_bias, visible - self.visible_offset, self.weight)

    def visible_input(self, hidden: Tensor) -> Tensor:
        return torch.addmm(self.visible_bias, hidden - self.hidden_offset, self.weight.T)

    def hidden_means(self, visible: Tensor) -> Tensor:
        return self.hidden_input(visible) if self.gaussian_hidden else self.hidden_input(visible).sigmoid_()

    def visible_means(self, hidden: Tensor) -> Tensor:
        return self.visible_input(hidden) if self.gaussian_visible else self.visible_input(hidden).sigmoid_()

    @torch.no_grad()
    def gibbs(self, hidden: Tensor, steps: int, generator: torch.Generator, *, exact: bool) -> tuple[Tensor, Tensor]:
        """The visible units and hidden means after `steps` from these hidden means.

        Hinton samples only the hidden units, which is less noisy. A chain that runs on must be `exact`, or it drifts.
        """
        for _ in range(steps):
            visible = self.visible_means(_sample(hidden, self.gaussian_hidden, generator))
            if exact:
                visible = _sample(visible, self.gaussian_visible, generator)
            hidden = self.hidden_means(visible)
        return visible, hidden

    @torch.no_grad()
    def contrast(self, data: tuple[Tensor, Tensor], fantasy: tuple[Tensor, Tensor]) -> None:
        """Set the gradients of the free energy of `data` less that of `fantasy`. Each is rows and hidden means."""
        count = len(data[0])
        visible = torch.cat([data[0], fantasy[0]]).sub_(self.visible_offset)
        hidden = torch.cat([self.hidden_offset - data[1], fantasy[1] - self.hidden_offset]).div_(count)
        self.weight.grad = visible.T @ hidden
        self.visible_bias.grad = (fantasy[0] - data[0]).mean(0)
        self.hidden_bias.grad = hidden.sum(0)


def _sample(means: Tensor, gaussian: bool, generator: torch.Generator) -> Tensor:
    noise = torch.empty_like(means)
    return (
        noise.normal_(generator=generator).add_(means) if gaussian else noise.uniform_(generator=generator).lt_(means)
    )
