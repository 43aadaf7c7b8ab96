"""Stages that decode: against the final target, or against the previous layer's codes."""

import torch
from torch import Tensor, nn

from layerwise.common.errors import InputError
from layerwise.config.protocol import ResolvedRecipe
from layerwise.nn.objectives import reconstruction_loss, squared_distances, without_gaps
from layerwise.nn.rows import Index
from layerwise.stages.base import Batch
from layerwise.stages.encoding import EncodingStage
from layerwise.stages.inputs import Inputs
from layerwise.stages.problem import Problem


class TargetStage(EncodingStage):
    """The network as far as `depth` against its final target: the original input, or a centroid."""

    @property
    def reconstructs(self) -> bool:  # type: ignore[override]
        return self.problem.model.info.reconstructs

    @property
    def uses_labels(self) -> bool:  # type: ignore[override]
        return not self.reconstructs

    @classmethod
    def growing(cls, problem: Problem, depth: int, *, frozen: bool, name: str = "pretrain") -> "TargetStage":
        """Pre-train the pair at `depth`: alone if the outer pairs are `frozen`, otherwise together with them."""
        if problem.model.info.decodes_to is None:
            raise InputError(
                f"This method grows the network against its target, and target={problem.model.info.target} has none. "
                "Use pretrain=none, stacked, denoising, rbm or supervised, without intermediate fine-tuning."
            )
        network, recipe = problem.network, problem.protocol.pretrain
        trained, start = (network.pair(depth), depth - 1) if frozen else (network.pairs(depth), 0)
        return cls(problem, f"{name}_{depth}", "pretrain", recipe, trained, start, depth)

    def targets(self, source: Inputs, index: Index, inputs: Tensor, rows: Tensor | None) -> Tensor:
        return self.model.outputs(rows if rows is not None and self.reconstructs else source.split.targets(index))

    def loss(self, batch: Batch) -> Tensor:
        assert batch.targets is not None
        architecture = self.model.info.architecture
        codes, penalty = self.encode(batch)
        outputs = self.model.network.decode(codes, self.depth)
        outputs, targets = without_gaps(outputs, batch.targets, batch.gaps, architecture.output)
        return self.problem.target.loss(outputs, targets, architecture.output, self.problem.protocol.loss) + penalty

    def errors(self, source: Inputs, index: Index) -> Tensor:
        codes = self.model.network.encode(source[index], self.start, self.depth)
        targets = source.split.observed[index] if self.reconstructs else source.split.targets(index)
        return squared_distances(self.model.decode(codes, self.depth), targets)

    def passed_layers(self) -> list[nn.Module]:
        return self.model.network.pairs(self.depth)[self.start :]


class FinetuneStage(TargetStage):
    """The whole network against its final target."""

    def __init__(self, problem: Problem, *, fresh: bool) -> None:
        depth = problem.network.depth
        super().__init__(
            problem, "finetune", "finetune", problem.protocol.finetune, problem.network.pairs(depth), 0, depth
        )
        self.fresh = fresh

    def begin(self, generator: torch.Generator) -> None:
        network = self.model.network
        if network.shortcut and self.fresh:  # which joins the layers now: together they start near PCA
            network.encoder[-1].shrink(0.1)
            network.decoder[0].shrink(0.1)
        super().begin(generator)


class ShallowStage(EncodingStage):
    """The pair at `depth` alone, reconstructing its own clean input. Its output keeps the activation that it has."""

    reconstructs, uses_labels = True, False

    def __init__(self, problem: Problem, depth: int, recipe: ResolvedRecipe) -> None:
        super().__init__(
            problem, f"pretrain_{depth}", "pretrain", recipe, problem.network.pair(depth), depth - 1, depth
        )

    def targets(self, source: Inputs, index: Index, inputs: Tensor, rows: Tensor | None) -> Tensor:
        return inputs if self.start else self.model.outputs(source.split.rows[index] if rows is None else rows)

    def loss(self, batch: Batch) -> Tensor:
        assert batch.targets is not None
        codes, penalty = self.encode(batch)
        layer = self.model.network.decoder[self.start]
        kind, gaps = ("squared", None) if self.start else (self.problem.protocol.loss, batch.gaps)
        outputs, targets = without_gaps(layer.preactivate(codes), batch.targets, gaps, layer.activation)
        return reconstruction_loss(outputs, targets, layer.activation, kind) + penalty

    def errors(self, source: Inputs, index: Index) -> Tensor:
        network, inputs = self.model.network, source[index]
        outputs = network.decoder[self.start](network.encoder[self.start](inputs))
        if self.start:
            return squared_distances(outputs, inputs)
        return squared_distances(self.model.outputs.restore(outputs), source.split.observed[index])
