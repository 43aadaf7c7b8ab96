"""A stage: some layers of the model, trained on augmented batches of the problem's rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from layerwise.common.errors import InputError
from layerwise.common.results import Phase, StageRecord
from layerwise.config.protocol import AUGMENTATIONS, ResolvedRecipe
from layerwise.nn.augmentation import Augmentation
from layerwise.nn.layers import multiplications
from layerwise.nn.products import Products
from layerwise.nn.rows import Index
from layerwise.stages.budget import Budget
from layerwise.stages.inputs import Inputs
from layerwise.stages.loop import Loop, Part
from layerwise.stages.optimizers import build_optimizer, compares_losses
from layerwise.stages.problem import Problem

RECONSTRUCTED_DISTORTION = 0.3  # of the full strength: a code must spend its width on whatever varies
FADING = 0.2  # the last share of the steps


class Batch(NamedTuple):
    inputs: Tensor
    targets: Tensor | None
    classes: Tensor | None
    code_noise: Tensor | None
    gaps: Tensor | None  # true where a row that is its own target lacks a value


class Stage(Loop):
    """Trains the layers `trained`, on the codes at depth `start`, through the encoder as far as `depth`.

    A kind of stage gives `targets`, `loss` and `errors`.
    """

    reconstructs = False  # whether rows are their own targets, and so may be recombined
    backpropagates = uses_labels = True
    basis: Tensor | None = None  # along which its batches' inputs are coordinates

    def __init__(
        self,
        problem: Problem,
        name: str,
        phase: Phase,
        recipe: ResolvedRecipe,
        trained: Iterable[nn.Module],
        start: int,
        depth: int,
    ) -> None:
        self.problem = problem  # from which a kind of stage may tell what it needs
        if problem.unlabelled and not self.uses_labels:
            problem = replace(problem, train=problem.unlabelled)
        record = StageRecord(name=name, phase=phase, history={"epoch": [], "loss": []})
        super().__init__(record, trained, recipe, Budget.of(recipe, len(problem.train), problem.effort))
        self.problem, self.model, self.start, self.depth = problem, problem.model, start, depth
        self.has_validation = problem.validation is not None
        # Alternate-layer sparsity falls on the first, third, ... hidden layers, and never on the code.
        self.sparsity = problem.sparsity if phase == "pretrain" and depth % 2 and depth < problem.network.depth else 0.0
        self.inputs: dict[Part, Inputs] = {}
        if (recipe.blend or recipe.splice) and not self.reconstructs:
            raise InputError(f"blend and splice make up rows that are their own targets, and stage {name} has others.")
        if recipe.precondition and (compares_losses(recipe.optimizer) or not self.backpropagates):
            raise InputError(f"precondition bends a loss's gradient, and stage {name} needs it exact or has none.")

    def targets(self, source: Inputs, index: Index, inputs: Tensor, rows: Tensor | None) -> Tensor | None:
        """What `loss` compares with. `inputs` are clean; `rows` are given if they were distorted or recombined."""
        return None

    def errors(self, source: Inputs, index: Index) -> Tensor:
        """Each row's error, without noise or penalties."""
        raise NotImplementedError

    def passed_layers(self) -> list[nn.Module]:
        """Those that a step runs through, trained or not."""
        return list(self.layers)

    @property
    def operations(self) -> float:
        """An estimate of the arithmetic in its whole budget."""
        recipe, budget = self.recipe, self.budget
        passed = sum(map(multiplications, self.passed_layers()))
        evaluations = 1.33 * recipe.optimizer.options.get("max_iter", 1) if compares_losses(recipe.optimizer) else 1
        a_row = (evaluations + bool(recipe.adversarial)) * (4 * passed + 2 * sum(map(multiplications, self.layers)))
        validated = budget.epochs * len(self.problem.validation or ()) if recipe.patience else 0
        return budget.steps * budget.batch_size * a_row + 2 * validated * passed

    @property
    def shuffles(self) -> bool:
        return super().shuffles or bool(self.recipe.blend or self.recipe.splice) or self.problem.train.odds is not None

    def order(self) -> Tensor:
        odds = self.problem.train.odds
        return super().order() if odds is None else odds.multinomial(len(odds), True, generator=self.generator)

    @property
    def resident(self) -> bool:
        return self.inputs["training"].resident

    def build_optimizer(self) -> torch.optim.Optimizer:
        noisy = self.shuffles or self.problem.distort or any(getattr(self.recipe, name) for name in AUGMENTATIONS)
        head = self.model.network.head  # whose weights, decaying without its biases, would move the class boundaries
        spared = head.parameters() if head else ()
        return build_optimizer(self.recipe.optimizer, self.trained, fixed_objective=not noisy, spared=spared)

    def begin(self, generator: torch.Generator) -> None:
        problem = self.problem
        self.augmentation = Augmentation(self.recipe, problem.network.widths[self.start], generator)
        reused = self.budget.epochs > 1 and not self._changes_rows
        self.inputs["training"] = Inputs(self.model, self.start, problem.train, self.basis, cache=reused)
        if problem.validation:
            self.inputs["validation"] = Inputs(
                self.model, self.start, problem.validation, cache=bool(self.recipe.patience)
            )
        self._strength = torch.ones((), device=generator.device)
        self._probing = Products(self.kernel, frozen=set(self.parameters()))
        super().begin(generator)

    def before_step(self) -> None:
        if self.recipe.splice and self.recipe.schedule == "linear":  # the last steps see real rows
            self._strength.fill_(min(1, (1 - self.steps_done / self.budget.steps) / FADING))

    def release(self) -> None:
        super().release()
        self.inputs.clear()
        vars(self).pop("augmentation", None)

    def draw(self, index: Tensor) -> Batch:
        problem, recipe, source, rows = self.problem, self.recipe, self.inputs["training"], None
        if self._changes_rows:
            rows = problem.train.rows[index]
            if problem.distort and (shape := self.model.info.architecture.image_shape):
                rows = self.augmentation.distort(rows, shape, RECONSTRUCTED_DISTORTION if self.reconstructs else 1)
            rows = self.augmentation.recombine(rows, problem.moments.low, problem.moments.high, self._strength)
        inputs, width = source[index] if rows is None else source.encode(rows), problem.network.widths[self.depth]
        batch = Batch(
            self.augmentation.corrupt(inputs),
            self.targets(source, index, inputs, rows),
            None if problem.train.classes is None else problem.train.classes[index],
            recipe.code_noise * self.augmentation.normal(len(index), width) if recipe.code_noise else None,
            problem.train.unfilled[index].isnan() if problem.train.unfilled and self.reconstructs else None,
        )
        return self._pushed(batch, recipe.adversarial) if recipe.adversarial else batch

    def mean_error(self, part: Part, most: int | None = None) -> float:
        source = self.inputs.get(part)
        if source is None or source.basis is not None:
            source = Inputs(self.model, self.start, self.problem.train, cache=False)
        rows = source.split.rows
        blocks = rows.blocks() if most is None else rows.sample(most).split(rows.block_size)
        with self.measuring():
            return torch.cat([self.errors(source, index) for index in blocks]).mean().item()

    @property
    def filters(self) -> Tensor:
        """The weights of the first layer that it trains."""
        return self.trained[0]

    @property
    def _changes_rows(self) -> bool:
        return bool(self.recipe.blend or self.recipe.splice or self.problem.distort)

    def _pushed(self, batch: Batch, distance: float) -> Batch:
        inputs = batch.inputs.detach().requires_grad_()
        with self._probing.applied():
            (slope,) = torch.autograd.grad(self.loss(batch._replace(inputs=inputs)), inputs)
        uphill = functional.normalize(slope, eps=1e-30)
        return batch._replace(inputs=torch.add(batch.inputs, uphill, alpha=distance * inputs.shape[1] ** 0.5))
