"""The one training loop."""

import math
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional

from layerwise.common.errors import DivergedError
from layerwise.common.results import Phase, StageRecord
from layerwise.config.settings import Recipe
from layerwise.nn.noise import Noise
from layerwise.nn.rows import Index
from layerwise.nn.scg import SCG
from layerwise.stages import stopping
from layerwise.stages.budget import Budget
from layerwise.stages.feed import Feed
from layerwise.stages.optimizers import build_optimizer, can_replay, set_rate
from layerwise.stages.problem import Problem
from layerwise.stages.replay import Replay, Step

WATCHED_SHARE = 0.1  # validation that no rule needs uses this many rows for each that is trained on
RECONSTRUCTED_DISTORTION = 0.3  # of the full strength: a code must spend its width on whatever varies


class Batch(NamedTuple):
    """Everything random is drawn beforehand, so that an optimizer may evaluate the loss again and again."""

    inputs: Tensor
    targets: Tensor | None
    classes: Tensor | None
    offsets: Tensor | None
    code_noise: Tensor | None


class Stage(LightningModule):
    """Trains the layers `trained`, on the codes at depth `start`, through the encoder as far as `depth`.

    Gradients are taken for `trained` alone, so freezing is no state that must be undone.
    """

    reconstructs = False  # whether rows are their own targets, and so may be recombined

    def __init__(
        self,
        problem: Problem,
        name: str,
        phase: Phase,
        recipe: Recipe,
        trained: Iterable[nn.Module],
        start: int,
        depth: int,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.problem, self.model, self.recipe = problem, problem.model, recipe
        self.start, self.depth = start, depth
        self.trained = list(nn.ModuleList(trained).parameters())
        self.budget = Budget.of(recipe, len(problem.train), problem.settings.effort)
        self.record = StageRecord(name=name, phase=phase, history={"epoch": [], "loss": []})
        # Alternate-layer sparsity falls on the first, third, ... hidden layers, and never on the code.
        sparse = phase == "pretrain" and depth % 2 and depth < problem.network.depth
        self.sparsity = problem.settings.pretrain.sparsity if sparse else 0.0
        self._best: tuple[float, list[Tensor]] = math.inf, []

    def targets(self, feed: Feed, index: Index, inputs: Tensor, rows: Tensor | None) -> Tensor | None:
        """What `loss` compares with. `inputs` are clean; `rows` are given if they were distorted or recombined."""
        return None

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def adversary_loss(self, batch: Batch) -> Tensor:
        """What an adversarial push on the inputs raises."""
        return self.loss(batch)

    def errors(self, feed: Feed, index: Index) -> Tensor:
        """Each row's error, without noise or penalties."""
        raise NotImplementedError

    def backward_pass(self, batch: Batch) -> Tensor:
        loss = self.loss(batch)
        loss.backward(inputs=self.trained)
        return loss.detach()

    def begin(self, generator: torch.Generator) -> None:
        """Set up for the weights as they now are."""
        problem, recipe = self.problem, self.recipe
        self.generator = generator
        self.noise = Noise(recipe, self.model.card.architecture.encoder[self.start], self.generator)
        self._recombines = self.reconstructs and bool(recipe.blend or recipe.splice)
        self._changes_rows = self._recombines or problem.settings.distort
        self._shuffles = self.budget.steps_per_epoch > 1 or self._recombines
        self.feed = Feed(self.model, self.start, problem.train, cache=not self._changes_rows and self.budget.rounds > 1)
        self.validation_feed = None
        if problem.validation:
            self.validation_feed = Feed(self.model, self.start, problem.validation, cache=recipe.patience is not None)
        noisy = any(
            [self._shuffles, self._changes_rows, recipe.mask, recipe.noise, recipe.adversarial, recipe.code_noise]
        )
        head = self.model.network.head  # whose weights, decaying without its biases, would move the class boundaries
        spared = head.parameters() if head else ()
        self.optimizer = build_optimizer(recipe.optimizer, self.trained, fixed_objective=not noisy, spared=spared)
        self._stepper: Step | None = None

    @torch.no_grad()
    def end(self) -> None:
        """Restore the best weights, and let go of all that was needed to train."""
        for parameter, best in zip(self.trained, self._best[1], strict=False):
            parameter.copy_(best)
        if not all(parameter.isfinite().all() for parameter in self.trained):
            raise self._diverged()
        self.optimizer.zero_grad()
        self.optimizer.state.clear()
        del self.feed, self.validation_feed, self.noise, self._stepper, self._best

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimizer

    def train_dataloader(self) -> range:
        return range(self.rounds_done, self.budget.rounds)

    @property
    def rounds_done(self) -> int:
        return len(self.record.history["epoch"])

    def training_step(self, round_: int) -> None:
        began, steps = time.perf_counter(), self.budget.steps_of(round_)
        step = self._step_for(epoch=steps.start // self.budget.steps_per_epoch)
        total = torch.zeros((), device=self.model.device)
        batches = self.budget.batches(len(steps), self.generator, shuffle=self._shuffles)
        for number, index in zip(steps, batches, strict=True):
            if self.recipe.schedule == "linear":
                set_rate(self.optimizer, number, self.budget.steps)
            total += step(index)
            self.record.gradient_evaluations += self._evaluations  # a replay makes as many as its capture
        self._conclude_round(steps.stop / self.budget.steps_per_epoch, total.item() / len(steps))
        self.trainer.should_stop = bool(self.record.stop_reason)
        self.record.seconds += time.perf_counter() - began

    def draw(self, index: Tensor) -> Batch:
        problem, rows = self.problem, None
        if self._changes_rows:
            rows = problem.train.rows[index]
            if problem.settings.distort and problem.image_shape:
                rows = self.noise.distort(
                    rows, problem.image_shape, RECONSTRUCTED_DISTORTION if self.reconstructs else 1
                )
            if self._recombines:
                rows = self.noise.recombine(rows, problem.moments.low, problem.moments.high)
        inputs = self.feed[index] if rows is None else self.feed.encode(rows)
        width = self.model.card.architecture.encoder[self.depth]
        batch = Batch(
            self.noise.corrupt(inputs),
            self.targets(self.feed, index, inputs, rows),
            None if problem.train.classes is None else problem.train.classes[index],
            None if problem.train.offsets is None else problem.train.offsets[index],
            self.recipe.code_noise * self.noise.normal(len(index), width) if self.recipe.code_noise else None,
        )
        return self._pushed(batch, self.recipe.adversarial) if self.recipe.adversarial else batch

    @torch.no_grad()
    def mean_error(self, feed: Feed, most: int | None = None) -> float:
        rows = feed.split.rows
        parts = rows.blocks() if most is None else rows.sample(most).split(rows.block_size)
        return torch.cat([self.errors(feed, index) for index in parts]).mean().item()

    def state(self) -> dict[str, Any]:
        """All that is needed to go on after this round exactly as if there had been no break."""
        return {
            "weights": self.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "generator": self.generator.get_state(),
            "best": self._best,
            "record": self.record.model_dump(),
        }

    def resume(self, state: dict[str, Any]) -> None:
        self.load_state_dict(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.generator.set_state(state["generator"])
        self._best, self.record = state["best"], StageRecord(**state["record"])

    def _step(self, index: Tensor) -> Tensor:
        batch, self._evaluations = self.draw(index), 1 if self.recipe.adversarial else 0

        def closure() -> Tensor:
            self.optimizer.zero_grad()
            self._evaluations += 1
            return self.backward_pass(batch)

        if isinstance(self.optimizer, SCG):
            return self.optimizer.step(closure, loss_only=lambda: self.loss(batch))
        return torch.as_tensor(self.optimizer.step(closure))  # type: ignore[arg-type]

    def _step_for(self, epoch: int) -> Step:
        if early := self.recipe.early_momentum:
            for group in self.optimizer.param_groups:
                group["momentum"] = early.value if epoch < early.epochs else self.optimizer.defaults.get("momentum")
            if epoch == early.epochs:
                self._stepper = None  # a graph holds the momentum that it was captured with
        if self._stepper is None:
            replays = self.model.device.type == "cuda" and self.feed.resident and can_replay(self.optimizer)
            self._stepper = Replay(self._step, self.optimizer, self.generator) if replays else self._step
        return self._stepper

    def _pushed(self, batch: Batch, distance: float) -> Batch:
        inputs = batch.inputs.detach().requires_grad_()
        (slope,) = torch.autograd.grad(self.adversary_loss(batch._replace(inputs=inputs)), inputs)
        uphill = functional.normalize(slope, eps=1e-30)
        return batch._replace(inputs=torch.add(batch.inputs, uphill, alpha=distance * inputs.shape[1] ** 0.5))

    def _conclude_round(self, epoch: float, loss: float) -> None:
        recipe, history = self.recipe, self.record.history
        history["epoch"].append(epoch)
        history["loss"].append(loss)
        if self.validation_feed:
            watched = math.ceil(WATCHED_SHARE * self.budget.steps_per_round * self.budget.batch_size)
            error = self.mean_error(self.validation_feed, None if recipe.patience else watched)
            history.setdefault("validation", []).append(error)
        if not all(math.isfinite(values[-1]) for values in history.values()):
            raise self._diverged()
        if recipe.patience and history["validation"][-1] < self._best[0]:
            self._best = history["validation"][-1], [parameter.detach().clone() for parameter in self.trained]
        self.record.stop_reason = self._stop_reason()

    def _stop_reason(self) -> str:
        recipe, history = self.recipe, self.record.history
        if recipe.tolerance is not None and self.mean_error(self.feed) <= recipe.tolerance:  # Algorithm 1's τ
            self._best = math.inf, []  # it is these weights that meet the tolerance
            return "reached the tolerance"
        if recipe.variation and stopping.has_flattened(history["loss"], recipe.variation):
            return "the error flattened"
        if recipe.patience and stopping.is_overfitting(history["validation"], recipe.patience):
            return "the validation error rose"
        return "used its budget" if self.rounds_done == self.budget.rounds else ""

    def _diverged(self) -> DivergedError:
        return DivergedError(
            f"The loss of stage {self.record.name} stopped being finite by epoch {self.record.history['epoch'][-1]:g}: "
            "lower that stage's learning rate."
        )
