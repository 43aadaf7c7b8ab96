"""Calibrated probabilities from several classifiers' logits: a weight for each, fitted on held-out rows."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.fitted import Fitted

MISLABELLED = 0.5  # rows supposed to be so, which keeps the weights finite where no held-out row is wrong
LUCK = 1.5  # the log-likelihood that the weights can gain on random labels
FAINT = 1e-3  # the first classifier's least say, so that it still ranks rows and breaks ties


class Stack(Fitted):
    """From rows × classes × classifiers to calibrated logits."""

    weight: Tensor
    bias: Tensor

    @classmethod
    def of_first(cls, classes: int, classifiers: int) -> "Stack":
        """Passes on the first classifier's logits."""
        return cls(weight=torch.eye(classifiers)[0].clone(), bias=torch.zeros(classes))

    def forward(self, logits: Tensor) -> Tensor:
        return (logits * self.weight).sum(2) + self.bias

    @classmethod
    def fit(cls, logits: Tensor, classes: Tensor, weights: Tensor, sizes: Tensor, independent: int) -> "Stack":
        """`sizes` count each class's training rows. The held-out rows are worth `independent` separate observations."""
        from scipy.optimize import minimize

        logits, weights = logits.double(), weights.double()
        prior = (sizes.double() / sizes.sum()).log()
        weights = weights * (sizes / classes.bincount(weights, len(sizes)))[classes]  # each class at its true share
        weights *= len(weights) / weights.sum()
        targets = functional.one_hot(classes, len(sizes)).double().lerp(prior.exp(), MISLABELLED / (len(classes) + 1))
        centred = logits - logits.mean(1, keepdim=True)
        units = centred.square().mean((0, 1)).sqrt().clamp(min=1e-6)
        terms = torch.cat([centred / units, prior.expand(len(classes), -1)[..., None]], 2)

        def loss(says: Tensor) -> Tensor:
            return weights @ functional.cross_entropy(prior + terms @ says, targets, reduction="none")

        @torch.enable_grad()
        def penalised(values: np.ndarray) -> tuple[float, np.ndarray]:
            says = torch.tensor(values, requires_grad=True)
            total = loss(says) + 0.02 * says[:-1].square().sum() + says[-1].square() / 2
            return total.item(), torch.autograd.grad(total, says)[0].numpy()

        silence = torch.zeros(len(units) + 1, dtype=torch.float64)
        limits = [(0, None)] * len(units) + [(None, None)]
        says = torch.from_numpy(minimize(penalised, silence.numpy(), jac=True, bounds=limits).x)
        gain = (loss(silence) - loss(says)) * independent / len(classes)
        says *= 1 - LUCK / gain.clamp(min=LUCK)  # James and Stein's shrinkage, here towards the classes' shares
        says[0].clamp_(min=FAINT)
        return cls(weight=(says[:-1] / units).float(), bias=((1 + says[-1]) * prior).float())
