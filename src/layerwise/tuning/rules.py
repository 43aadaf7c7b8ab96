"""Rules of thumb that the targets share."""

from typing import Any

ADAM = ("torch.optim.AdamW", "torch.optim.Adam")  # for which the tuned recipes are made
MOST_FIRST_LAYER_WEIGHTS = 10_000_000


def affordable_width(features: int) -> int:
    return max(32, MOST_FIRST_LAYER_WEIGHTS // features)


def batch_size_for(rows: int, usual: int) -> int:
    return min(rows, round(usual * max(1, (rows / 10_000) ** 0.35)))


def adam(rate: float, decay: float) -> dict[str, Any]:
    return {"lr": rate, "weight_decay": decay, "betas": [0.85, 0.98]}
