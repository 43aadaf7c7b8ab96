"""What a competent user would write in an hour."""

import time
from itertools import pairwise
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

WIDTHS = (784, 1000, 500, 250, 30)


def network(activation: type[nn.Module]) -> nn.Sequential:
    halves = [
        [part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())]
        for widths in (WIDTHS, WIDTHS[::-1])
    ]
    return nn.Sequential(*halves[0][:-1], *halves[1][:-1])


class Autoencoder(lightning.LightningModule):
    """It keeps the seconds of training and the error on `held_out` after each epoch. Scoring is not timed."""

    def __init__(self, rate: float, held_out: np.ndarray) -> None:
        super().__init__()
        self.network, self.rate, self.held_out = network(nn.SiLU), rate, torch.from_numpy(held_out)
        self.curve = [(0.0, float("inf"))]

    def training_step(self, batch: list[Tensor]) -> Tensor:
        loss = nn.functional.binary_cross_entropy_with_logits(self.network(batch[0]), batch[0])
        self.log("loss", loss)
        return loss

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.parameters(), self.rate)

    def on_train_epoch_start(self) -> None:
        self.began = time.perf_counter()

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        elapsed, rows = time.perf_counter() - self.began, self.held_out.to(self.device)
        self.curve.append(
            (self.curve[-1][0] + elapsed, (self.network(rows).sigmoid() - rows).square().sum(1).mean().item())
        )


def learning_curve(
    rows: np.ndarray, held_out: np.ndarray, rate: float, epochs: int, device: torch.device
) -> list[tuple[float, float]]:
    torch.manual_seed(0)
    module, loader = Autoencoder(rate, held_out), DataLoader(TensorDataset(torch.from_numpy(rows)), 100, shuffle=True)
    quiet: dict[str, Any] = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    lightning.Trainer(accelerator=device.type, devices=1, max_epochs=epochs, **quiet).fit(module, loader)
    return module.curve[1:]


def scaled_conjugate_gradients(model: nn.Module, rows: Tensor, iterations: int) -> float:
    """Møller's algorithm as Netlab runs it: a gradient for the curvature, the loss on trial, and the new gradient."""
    parameters = list(model.parameters())

    def loss_at(point: Tensor) -> Tensor:
        nn.utils.vector_to_parameters(point, parameters)
        return (model(rows) - rows).square().sum(1).mean()

    def gradient_at(point: Tensor) -> Tensor:
        return nn.utils.parameters_to_vector(torch.autograd.grad(loss_at(point), parameters))

    point = nn.utils.parameters_to_vector(parameters).detach()
    loss, gradient, damping, moved = loss_at(point).item(), gradient_at(point), 1.0, True
    direction = -gradient
    for _ in range(iterations):
        if moved:
            direction = direction if direction @ gradient < 0 else -gradient
            slope, length = float(direction @ gradient), float(direction @ direction)
            probe = 1e-3 / length**0.5
            curvature = float(direction @ (gradient_at(point + probe * direction) - gradient)) / probe
        damped = curvature + damping * length
        if damped <= 0:
            damped, damping = damping * length, damping - curvature / length
        size = -slope / damped
        with torch.no_grad():
            trial = loss_at(point + size * direction).item()
        ratio = 2 * (trial - loss) / (size * slope)
        if moved := ratio >= 0:
            point, loss, old = point + size * direction, trial, gradient
            gradient = gradient_at(point)
            direction = float((old - gradient) @ gradient) / slope * direction - gradient
        damping *= 4 if ratio < 0.25 else 0.5 if ratio > 0.75 else 1
    return loss
