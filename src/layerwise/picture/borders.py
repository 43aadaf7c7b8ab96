"""What held-out rows say of each pair of classes: whether they differ at all, and whether a gap lies between them."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

SIGNIFICANT = 3.0  # standard errors by which the classifier must beat a coin
CROWDED = 0.04  # a continuum has an eighth of its rows within a quarter of the usual margin; islands have none


@dataclass(frozen=True)
class Borders:
    """Each field is classes × classes."""

    pooling: Tensor  # averages the classes that cannot be told apart; its rows sum to 1
    contact: Tensor  # 1 where two classes run into each other, 0 where there is a gap
    usual_margin: Tensor

    @classmethod
    def of(cls, held_logits: Tensor, classes: Tensor) -> "Borders":
        members = functional.one_hot(classes, held_logits.shape[1]).float()
        sizes = members.sum(0).clamp(min=1)

        def pair_means(values: Tensor) -> Tensor:
            means = members.T @ values.float() / sizes[:, None]
            return (means + means.T) / 2

        margins = held_logits.gather(1, classes[:, None]) - held_logits
        usual = pair_means(margins.abs()).clamp(min=1e-3)
        crowding = pair_means(margins < usual[classes] / 4)
        z_scores = 2 * pair_means(margins.sign()) / (1 / sizes + 1 / sizes[:, None]).sqrt()
        confusion = held_logits.softmax(1).T @ members + torch.eye(len(sizes))
        pooling = functional.normalize(confusion * torch.sigmoid(3 * (SIGNIFICANT - z_scores)), p=1)
        return cls(functional.threshold(pooling, 1e-6, 0), crowding**4 / (crowding**4 + CROWDED**4), usual)

    def seams(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """How nearly each row lies where two classes touch, and those two as weights of +1 and −1."""
        top, likeliest = logits.topk(min(2, logits.shape[1]))
        first, second = likeliest[:, 0], likeliest[:, -1]
        depth = (top[:, 0] - top[:, -1]) / self.usual_margin[first, second]
        sides = torch.eye(logits.shape[1])
        return self.contact[first, second] * torch.sigmoid(-6 * depth.clamp(max=3)), sides[first] - sides[second]
