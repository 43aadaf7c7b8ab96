"""Stages that decode: against the final target, or against the previous layer's codes."""

from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.config.settings import Recipe
from layerwise.nn.model import squared_distances
from layerwise.nn.objectives import reconstruction_loss
from layerwise.nn.rows import Index
from layerwise.stages.base import Batch
from layerwise.stages.encoding import EncodingStage
from layerwise.stages.feed import Feed
from layerwise.stages.problem import Problem


class TargetStage(EncodingStage):
    """The network as far as `depth` against its final target: the original input, or a centroid."""

    @property
    def reconstructs(self) -> bool:  # type: ignore[override]
        return self.problem.settings.target == "input"

    @classmethod
    def growing(cls, problem: Problem, depth: int, *, frozen: bool, name: str = "pretrain") -> "TargetStage":
        """Pre-train the pair at `depth`: alone if the outer pairs are `frozen`, otherwise together with them."""
        if problem.settings.target == "none":
            raise InputError(
                f"pretrain={problem.settings.pretrain.name} grows the network against its target here, and target=none "
                "has none. Use pretrain=none, stacked, denoising or rbm, without intermediate fine-tuning."
            )
        network, recipe = problem.network, problem.settings.protocol.pretrain
        trained, start = (network.pair(depth), depth - 1) if frozen else (network.pairs(depth), 0)
        return cls(problem, f"{name}_{depth}", "pretrain", recipe, trained, start, depth)

    def targets(self, feed: Feed, index: Index, inputs: Tensor, rows: Tensor | None) -> Tensor:
        return self.model.outputs(rows if rows is not None and self.reconstructs else feed.split.targets(index))

    def loss(self, batch: Batch) -> Tensor:
        assert batch.targets is not None
        architecture = self.model.card.architecture
        codes, penalty = self.encode(batch)
        affine = self.model.network.decode(codes, self.depth)
        loss = reconstruction_loss(affine, batch.targets, architecture.output, self.problem.settings.protocol.loss)
        # Beside the anchors' own loss, this one must not grow with the number of features.
        return (loss / affine.shape[1] if architecture.anchors else loss) + penalty

    def errors(self, feed: Feed, index: Index) -> Tensor:
        codes = self.model.network.encode(feed[index], self.start, self.depth)
        return squared_distances(self.model.decode(codes, self.depth), feed.split.targets(index))


class ShallowStage(EncodingStage):
    """The pair at `depth` alone, reconstructing its own clean input. Its output keeps the activation that it has."""

    reconstructs, uses_labels = True, False

    def __init__(self, problem: Problem, depth: int, recipe: Recipe) -> None:
        super().__init__(
            problem, f"pretrain_{depth}", "pretrain", recipe, problem.network.pair(depth), depth - 1, depth
        )

    def targets(self, feed: Feed, index: Index, inputs: Tensor, rows: Tensor | None) -> Tensor:
        return inputs if self.start else self.model.outputs(feed.split.rows[index] if rows is None else rows)

    def loss(self, batch: Batch) -> Tensor:
        assert batch.targets is not None
        codes, penalty = self.encode(batch)
        layer = self.model.network.decoder[self.start]
        kind = "squared" if self.start else self.problem.settings.protocol.loss
        return reconstruction_loss(layer.affine(codes), batch.targets, layer.activation, kind) + penalty

    def errors(self, feed: Feed, index: Index) -> Tensor:
        network, inputs = self.model.network, feed[index]
        outputs = network.decoder[self.start](network.encoder[self.start](inputs))
        if self.start:
            return squared_distances(outputs, inputs)
        return squared_distances(self.model.outputs.restore(outputs), feed.split.rows[index])
