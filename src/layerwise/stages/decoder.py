"""The last stage of a model whose codes came from a classifier: the decoder learns to read them."""

import torch

from layerwise.picture.fitting import fit_layout
from layerwise.stages.autoencoder import TargetStage
from layerwise.stages.problem import Problem

FRESH_STEPS = 150  # for a decoder that has never seen the codes
ENOUGH_ROWS, MOST_BATCH_VALUES = 128, 2**18


class DecoderStage(TargetStage):
    def __init__(self, problem: Problem) -> None:
        network, recipe, rows = problem.network, problem.protocol.pretrain, len(problem.train)
        changed = {"blend": 0.0, "splice": 0.0, "precondition": 0}
        if problem.model.info.architecture.laid_out and recipe.batch_size != "all":
            enough = max(ENOUGH_ROWS, 2 * len(problem.model.info.classes))
            batch_size = min(recipe.batch_size, enough, max(32, MOST_BATCH_VALUES // problem.train.rows.width))
            changed |= {"batch_size": batch_size, "epochs": FRESH_STEPS * batch_size / rows}
        recipe, depth = recipe.model_copy(update=changed), network.depth
        super().__init__(problem, "decoder", "classifier", recipe, network.decoder, depth, depth)
        tied = set(network.encoders.parameters())  # which are the encoder's to set
        self.trained = [parameter for parameter in self.trained if parameter not in tied]

    def begin(self, generator: torch.Generator) -> None:
        model, train, held_out = self.model, self.problem.train, self.problem.held_out
        if model.layout is not None:
            assert train.classes is not None and held_out is not None
            model.layout = fit_layout(
                train.rows.within(model.inputs.low, model.inputs.high),
                train.classes,
                model.logits,
                held_out.places,
                held_out.logits,
                model.code_width,
                torch.Generator().manual_seed(generator.initial_seed()),
                self.problem.target.detail,
                self.problem.effort,
            )
        super().begin(generator)
