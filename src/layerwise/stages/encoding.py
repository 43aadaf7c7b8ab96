"""What the stages that train an encoder by backpropagation have in common."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.layers import Anchored, activate
from layerwise.nn.objectives import activity, crowding
from layerwise.stages.base import Batch, Stage

OFFSET_WEIGHT = 0.05
OFFSET_ROWS = 2000


class EncodingStage(Stage):
    uses_labels = True

    def encode(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        """The batch's noisy codes at the stage's depth, and the penalties that arise on the way there."""
        penalty: Tensor | float = 0.0
        if anchored := self._anchored_layer():
            hidden = self._hidden(batch)
            logits, offsets = anchored.membership(hidden), anchored.offsets(hidden)
            # Membership learns from the labels alone, so that the decoder cannot bend it.
            shown = offsets if batch.offsets is None else batch.offsets  # so the decoder knows all of each disc
            codes = activate(anchored.place(logits.detach(), shown), anchored.activation)
            penalty = self.class_loss(logits, batch.classes) + crowding(anchored.anchors)
            if batch.offsets is not None:
                penalty = penalty + OFFSET_WEIGHT * functional.mse_loss(offsets, batch.offsets)
        else:
            codes = self.model.network.encode(batch.inputs, self.start, self.depth)
        if self.sparsity:
            penalty = penalty + self.sparsity * activity(codes)
        if batch.code_noise is not None:
            codes = torch.addcmul(codes, batch.code_noise, codes.detach().var(0, correction=0).mean().sqrt())
        return codes, penalty

    def class_loss(self, logits: Tensor, classes: Tensor | None) -> Tensor:
        assert classes is not None
        return functional.cross_entropy(logits, classes, label_smoothing=self.problem.protocol.label_smoothing)

    def adversary_loss(self, batch: Batch) -> Tensor:
        if anchored := self._anchored_layer():  # the class decides nearly all that follows, which need not be run
            return self.class_loss(anchored.membership(self._hidden(batch)), batch.classes)
        return self.loss(batch)

    def end(self) -> None:
        super().end()
        anchored, offsets = self._anchored_layer(), self.problem.train.offsets
        if anchored and offsets is not None and not self.problem.protocol.tied:
            self._fit_offsets(anchored, offsets)

    @torch.no_grad()
    def _fit_offsets(self, layer: Anchored, offsets: Tensor) -> None:
        """Noise and decay shrink the offsets until a class is one dot. Refit them to clean rows, at full size."""
        model, rows = self.model, self.problem.train.rows
        places = rows.sample(OFFSET_ROWS)
        parts = [model.network.encode(model.inputs(rows[part]), stop=-1) for part in places.split(rows.block_size)]
        hidden = torch.cat(parts).double()
        centred = hidden - hidden.mean(0)
        left, sizes, right = torch.linalg.svd(centred, full_matrices=False)
        ridge = 1e-3 * sizes.square().mean() + 1e-12
        weight = right.T @ ((sizes / (sizes.square() + ridge))[:, None] * (left.T @ offsets[places].double()))
        weight *= (offsets.std(0) / (centred @ weight).std(0).clamp(min=1e-6)).clamp(max=10)
        layer.weight.copy_(weight)
        layer.bias.copy_(-hidden.mean(0) @ weight)

    def _anchored_layer(self) -> Anchored | None:
        last = self.model.network.encoder[self.depth - 1]
        return last if isinstance(last, Anchored) and self.uses_labels and self.start < self.depth else None

    def _hidden(self, batch: Batch) -> Tensor:
        return self.model.network.encode(batch.inputs, self.start, self.depth - 1)
