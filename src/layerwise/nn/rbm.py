"""A restricted Boltzmann machine with binary, unit-variance Gaussian or rectified units on either side.

    E(v, h) = -(v - μ)ᵀ W (h - λ) - aᵀv - bᵀh,  plus ½|v|² or ½|h|² on a Gaussian side

With offsets μ = λ = 0 this is Hinton's. Setting them to the units' means gives the same family of models, but one
that learns well from sparse images. Rectified units (Nair and Hinton 2010) have the network's own activation as their
mean, and Gaussian noise where they are active.
"""

import torch
from torch import Tensor, nn

from layerwise.config.protocol import Activation
from layerwise.nn.layers import activate
from layerwise.nn.products import product


class RBM(nn.Module):
    visible_offset: Tensor
    hidden_offset: Tensor

    def __init__(
        self, visible: int, hidden: int, visible_units: Activation = "sigmoid", hidden_units: Activation = "sigmoid"
    ) -> None:
        """Units go by the function that gives their mean: sigmoid for binary ones, and linear for Gaussian ones."""
        super().__init__()
        self.visible_units, self.hidden_units = visible_units, hidden_units
        self.weight = nn.Parameter(torch.zeros(visible, hidden))
        self.visible_bias, self.hidden_bias = nn.Parameter(torch.zeros(visible)), nn.Parameter(torch.zeros(hidden))
        self.register_buffer("visible_offset", torch.zeros(visible))
        self.register_buffer("hidden_offset", torch.zeros(hidden))

    @torch.no_grad()
    def centre(self, visible_mean: Tensor) -> None:
        self.visible_offset.copy_(visible_mean)
        self.visible_bias.copy_(visible_mean.logit(1e-3) if self.visible_units == "sigmoid" else visible_mean)
        self.hidden_offset.fill_(0.5 if self.hidden_units == "sigmoid" else 0)

    def hidden_input(self, visible: Tensor) -> Tensor:
        return product(visible - self.visible_offset, self.weight, self.hidden_bias)

    def visible_input(self, hidden: Tensor) -> Tensor:
        return product(hidden - self.hidden_offset, self.weight.T, self.visible_bias)

    def hidden_means(self, visible: Tensor) -> Tensor:
        return activate(self.hidden_input(visible), self.hidden_units)

    def visible_means(self, hidden: Tensor) -> Tensor:
        return activate(self.visible_input(hidden), self.visible_units)

    @torch.no_grad()
    def gibbs(self, hidden: Tensor, steps: int, generator: torch.Generator, *, exact: bool) -> tuple[Tensor, Tensor]:
        """The visible units and hidden means after `steps` from these hidden means.

        Hinton samples only the hidden units, which is less noisy. A chain that runs on must be `exact`, or it drifts.
        """
        for _ in range(steps):
            visible = self.visible_means(_sample(hidden, self.hidden_units, generator))
            if exact:
                visible = _sample(visible, self.visible_units, generator)
            hidden = self.hidden_means(visible)
        return visible, hidden

    @torch.no_grad()
    def contrast(self, data: tuple[Tensor, Tensor], fantasy: tuple[Tensor, Tensor]) -> None:
        """Set the gradients of the free energy of `data` less that of `fantasy`. Each is rows and hidden means."""
        count = len(data[0])
        visible = torch.cat([data[0], fantasy[0]]).sub_(self.visible_offset)
        hidden = torch.cat([self.hidden_offset - data[1], fantasy[1] - self.hidden_offset]).div_(count)
        self.weight.grad = product(visible.T, hidden)
        self.visible_bias.grad = (fantasy[0] - data[0]).mean(0)
        self.hidden_bias.grad = hidden.sum(0)


def _sample(means: Tensor, units: Activation, generator: torch.Generator) -> Tensor:
    noise = torch.empty_like(means)
    if units == "sigmoid":
        return noise.uniform_(generator=generator).lt_(means)
    noise.normal_(generator=generator)
    return noise.add_(means) if units == "linear" else torch.addcmul(means, noise, means.clamp(0, 1).sqrt_())
