"""A model's starting point: the same for every pre-training method, given the seed and the rows."""

import numpy as np
import torch
from torch import Tensor

from layerwise.nn.layers import Anchored
from layerwise.nn.model import Model
from layerwise.nn.moments import Moments
from layerwise.nn.network import Shortcut
from layerwise.nn.objectives import crowding
from layerwise.nn.pca import PCA
from layerwise.stages.problem import Problem

SPREADING_STEPS = 50


def seed_of(seeds: np.random.SeedSequence, *key: int) -> int:
    return int(np.random.SeedSequence(seeds.entropy, spawn_key=key).generate_state(1)[0])


@torch.no_grad()
def initialise(problem: Problem, seeds: np.random.SeedSequence) -> None:
    generator = torch.Generator().manual_seed(seed_of(seeds))  # so that every device starts alike
    model, protocol, device = problem.model, problem.protocol, problem.model.device
    model.cpu().network.initialise(protocol.init, generator)
    model.to(device)
    if protocol.informed_start and model.network.decoder:
        output, mean = model.network.decoder[0], model.outputs(problem.moments.mean.float()[None])[0]
        output.bias.copy_(mean.logit(1e-3) if output.activation == "sigmoid" else mean)
    if protocol.informed_start and not model.info.reconstructs and problem.train.rows.width > len(problem.train):
        model.network.encoder[0].shrink(0.1)  # random weights on directions that no row covers are never unlearned
    if model.network.shortcut:
        _start_from_pca(problem, model.network.shortcut)
    if isinstance(code := model.network.encoder[-1], Anchored):
        code.weight.mul_(0.1)
        code.membership.weight.zero_()
        code.anchors.copy_(_layout(model, problem.moments, generator))


def _start_from_pca(problem: Problem, shortcut: Shortcut) -> None:
    model, rows = problem.model, problem.train.rows
    pca = PCA.fit(rows, model.inputs, len(shortcut.deviations))
    found = pca.components.shape[1]  # fewer than the code's width, if the features are
    shortcut.components[:, :found] = pca.components
    remainders = rows.map(lambda block: (model.inputs(block) - pca.encode(block) @ pca.components.T).square().sum(1))
    deviations = rows.map(pca.encode).square().mean(0).sqrt()
    floor = 1e-4 * deviations[0].item() + 1e-12
    shortcut.deviations[:found] = deviations.clamp(min=floor)
    shortcut.remainder.copy_(remainders.mean().sqrt().clamp(min=floor))


def _layout(model: Model, moments: Moments, generator: torch.Generator) -> Tensor:
    """The centroids' principal coordinates, pushed apart where they crowd."""
    centroids = model.outputs(moments.class_means.float())
    classes, width = len(centroids), model.code_width
    directions, sizes, _ = torch.linalg.svd(centroids - centroids.mean(0), full_matrices=False)
    anchors = 0.05 * torch.randn(classes, width, generator=generator).to(centroids.device)
    principal = (directions * (sizes / sizes[0].clamp(min=1e-12)).sqrt())[:, :width]
    anchors[:, : principal.shape[1]] += principal * classes ** (0.5 + 1 / max(width, 2)) / 2
    for _ in range(SPREADING_STEPS):
        anchors -= 0.2 * _crowding_slope(anchors / 1.3)
    return anchors - anchors.mean(0)


@torch.enable_grad()
def _crowding_slope(anchors: Tensor) -> Tensor:
    return torch.autograd.grad(crowding(anchors.requires_grad_()), anchors)[0]
