"""A classifier's stage on the rows' coordinates in a subspace, where its first layer is several times smaller."""

import torch
from torch import Tensor

from layerwise.common.results import Phase
from layerwise.nn.layers import Dense
from layerwise.stages.classifier import ClassifierStage
from layerwise.stages.loop import Part
from layerwise.stages.problem import Problem


class SubspaceStage(ClassifierStage):
    """A stand-in for the first layer trains. Across the subspace, that layer keeps the weights that it had."""

    basis: Tensor

    def __init__(self, problem: Problem, phase: Phase) -> None:
        super().__init__(problem, phase)
        first = problem.network.encoder[0]
        assert problem.subspace and isinstance(first, Dense)
        features, directions = problem.subspace.basis.shape
        # Magnified, so that Adam's step, which is alike for every weight, moves the layer as far as before.
        self.gain, self.first = (features / directions) ** 0.5, first
        self.basis = self.gain * problem.subspace.basis
        self.recipe = self.recipe.model_copy(
            update={"noise": self.gain * self.recipe.noise, "adversarial": self.gain**2 * self.recipe.adversarial}
        )
        self.layers[0] = self.stand_in = Dense(directions, len(first.bias), first.activation).to(self.basis.device)
        self.stand_in.bias = first.bias
        self.trained = list(self.layers.parameters())

    @property
    def filters(self) -> Tensor:
        self._hand_back()
        return self.first.weight

    def begin(self, generator: torch.Generator) -> None:
        with torch.no_grad():
            self.stand_in.weight.copy_(self.basis.T @ self.first.weight / self.gain**2)
            self.register_buffer("across", self.first.weight - self.basis @ self.stand_in.weight)
        super().begin(generator)

    def go_on(self) -> Tensor:
        loss = super().go_on()
        if self.stepwise:  # a callback may look at the model
            self._hand_back()
        return loss

    def end(self) -> None:
        super().end()
        self._hand_back()

    def codes(self, inputs: Tensor) -> Tensor:
        return self.model.network.encode(self.stand_in(inputs), 1, self.depth)

    def mean_error(self, part: Part, most: int | None = None) -> float:
        """That of the model itself."""
        if self.inputs:  # it is training
            self._hand_back()
        return super().mean_error(part, most)

    @torch.no_grad()
    def _hand_back(self) -> None:
        self.first.weight.copy_(torch.addmm(self.get_buffer("across"), self.basis, self.stand_in.weight))
