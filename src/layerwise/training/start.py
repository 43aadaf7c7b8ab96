"""A model's starting point: the same for every pre-training method, given the seed and the rows."""

import numpy as np
import torch

from layerwise.nn.network import Shortcut
from layerwise.nn.pca import PCA
from layerwise.stages.problem import Problem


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
        for first in model.network.encoder[:1]:
            first.shrink(0.1)  # random weights on directions that no row covers are never unlearned
    if model.network.shortcut:
        _start_from_pca(problem, model.network.shortcut)
    if model.info.architecture.laid_out and model.network.head:
        model.network.head.weight.zero_()
    if model.network.readout:
        model.network.readout.weight.zero_()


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
