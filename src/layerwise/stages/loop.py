"""The one training loop: optimizer steps until the budget is spent or a rule stops them."""

import bisect
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

from layerwise.common.errors import DivergedError
from layerwise.common.results import StageRecord
from layerwise.config.protocol import ResolvedRecipe
from layerwise.nn.kernels import Kernel
from layerwise.nn.layers import Dense
from layerwise.nn.preconditioner import Preconditioner
from layerwise.nn.products import Products
from layerwise.nn.scg import SCG
from layerwise.stages import stopping
from layerwise.stages.budget import Budget
from layerwise.stages.optimizers import build_scheduler, can_replay, set_rate
from layerwise.stages.replay import Replay, Step

Part = Literal["training", "validation"]

WATCHED_SHARE, FEWEST_WATCHED = 0.05, 32  # rows for a point of a curve that no rule reads, for each that was trained on


class Loop(LightningModule):
    """With `stepwise`, Lightning sees each batch, epoch, backward pass and optimizer step, and every hook fires.

    That costs over a millisecond a step. So where nobody is there to see them, a `training_step` makes all the steps
    up to the history's next point, as one CUDA graph each if it can. The weights are the same either way.
    """

    stepwise = False
    kernel: Kernel = "float32"
    number = 1  # among the stages of its training
    has_validation: bool
    clipping: tuple[float, str] | None = None

    def __init__(
        self, record: StageRecord, layers: Iterable[nn.Module], recipe: ResolvedRecipe, budget: Budget
    ) -> None:
        super().__init__()
        self.automatic_optimization = False  # or an optimizer's trial points would be logged as steps
        self.record, self.recipe, self.budget = record, recipe, budget
        self.layers = nn.ModuleList(layers)
        self.trained = list(self.layers.parameters())
        self.steps_done = 0
        self._best: tuple[float, list[Tensor]] = math.inf, []

    def build_optimizer(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def draw(self, index: Tensor) -> Any:
        """The batch of these rows, with everything random drawn: an optimizer may evaluate its loss many times."""
        raise NotImplementedError

    def loss(self, batch: Any) -> Tensor:
        raise NotImplementedError

    def mean_error(self, part: Part, most: int | None = None) -> float:
        """Of all the rows or a sample of them, without noise or penalties."""
        raise NotImplementedError

    @property
    def shuffles(self) -> bool:
        return self.budget.steps_per_epoch > 1

    def order(self) -> Tensor:
        """The rows of the next epoch."""
        return torch.randperm(self.budget.rows, generator=self.generator, device=self.generator.device)

    def before_step(self) -> None:
        """Change, in place, what the step will read: a captured graph runs no Python."""

    @property
    def resident(self) -> bool:
        """Whether a step finds all that it needs on the device."""
        return False

    def backward_pass(self, batch: Any) -> Tensor:
        """Gradients are taken for `trained` alone, so freezing is no state that must be undone."""
        with self.products.applied():
            loss = self.loss(batch)
        if self.stepwise:
            self.manual_backward(loss, inputs=self.trained)
        else:
            loss.backward(inputs=self.trained)
        return loss.detach()

    def begin(self, generator: torch.Generator) -> None:
        """Set up for the weights as they now are."""
        self.generator, self.optimizer = generator, self.build_optimizer()
        named = self.recipe.scheduler
        self.scheduler = build_scheduler(named, self.optimizer, self.budget) if named else None
        rank, self.record.kernel = self.recipe.precondition, self.kernel
        dense = [layer for layer in self.layers.modules() if rank and isinstance(layer, Dense)]
        self.products = Products(
            self.kernel,
            frozen=set(self.parameters()) - set(self.trained),
            preconditioners={layer: Preconditioner(len(layer.matrix), rank).to(generator.device) for layer in dense},
        )
        self._preconditioners = nn.ModuleList(self.products.preconditioners.values())  # which puts them in its state
        self._order = torch.arange(self.budget.rows, device=generator.device)
        self._losses = torch.zeros((), device=generator.device)  # summed since the last point
        self._stepper: Step | None = None

    @torch.no_grad()
    def end(self) -> None:
        """Restore the best weights."""
        for parameter, best in zip(self.trained, self._best[1], strict=False):
            parameter.copy_(best)
        if not all(parameter.isfinite().all() for parameter in self.trained):
            raise self._diverged()

    def release(self) -> None:
        """Let go of all that was needed to train, also after a failure: a graph freed later may spoil another."""
        self.zero_grad()
        if hasattr(self, "optimizer"):
            self.optimizer.state.clear()
        self._stepper, self._best = None, (math.inf, [])

    def state(self) -> dict[str, Any]:
        """All that is needed to go on exactly as if there had been no break."""
        return {
            "weights": self.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scheduler": self.scheduler and self.scheduler.state_dict(),
            "generator": self.generator.get_state(),
            "progress": (self.steps_done, self._order, self._losses),
            "best": self._best,
            "record": self.record.model_dump(),
        }

    def resume(self, state: dict[str, Any]) -> None:
        self.load_state_dict(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        if self.scheduler:
            self.scheduler.load_state_dict(state["scheduler"])
        self.generator.set_state(state["generator"])
        self.steps_done, *tensors = state["progress"]
        self._order, self._losses = (tensor.to(self.generator.device) for tensor in tensors)
        self._best, self.record = state["best"], StageRecord(**state["record"])

    def configure_optimizers(self) -> Any:
        if self.scheduler and self.recipe.scheduler:
            scheduling = {"scheduler": self.scheduler, "interval": self.recipe.scheduler.interval}
            return {"optimizer": self.optimizer, "lr_scheduler": scheduling}
        return self.optimizer

    def train_dataloader(self) -> range:
        points = self.budget.points
        return range(
            self.budget.steps_per_epoch if self.stepwise else len(points) - bisect.bisect(points, self.steps_done)
        )

    def val_dataloader(self) -> range:
        return range(1)

    def training_step(self, *_: Any) -> Tensor:
        loss = self.go_on()
        if self.stepwise:
            self.log("train_loss", loss, on_step=True, on_epoch=True, prog_bar=True, batch_size=self.budget.batch_size)
            self.log("stage", float(self.number), on_step=True, on_epoch=False)  # a logger sees all stages in one
        self.trainer.should_stop |= bool(self.record.stop_reason)
        return loss

    def go_on(self) -> Tensor:
        """By one step, or up to the next point. Returns the last loss."""
        began, points = time.perf_counter(), self.budget.points
        point = points[bisect.bisect(points, self.steps_done)]
        for _step in range(1 if self.stepwise else point - self.steps_done):
            loss = self._advance()
        if self.steps_done == point:
            self._add_point()
            self.record.stop_reason = self._stop_reason()
        self.record.seconds += time.perf_counter() - began
        return loss

    def validation_step(self, *_: Any) -> None:
        self.log("val_loss", self.mean_error("validation"), prog_bar=True, batch_size=1)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.clipping:
            # Lightning's own refuses a fused optimizer under mixed precision.
            limit, kind = self.clipping
            (nn.utils.clip_grad_norm_ if kind == "norm" else nn.utils.clip_grad_value_)(self.trained, limit)

    def on_train_end(self) -> None:
        if self.steps_done > self._last_point:
            self._add_point()
        self.record.stop_reason = self.record.stop_reason or "a callback or a limit of the trainer stopped it"

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Without dropout, gradients or low precision."""
        self.layers.eval()
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            yield
        self.layers.train()

    def _advance(self) -> Tensor:
        budget = self.budget
        epoch, place = divmod(self.steps_done, budget.steps_per_epoch)
        if place == 0 and self.shuffles:
            self._order = self.order()
        if self.recipe.schedule == "linear":
            set_rate(self.optimizer, self.steps_done, budget.steps)
        self.before_step()
        loss = self._stepper_for(epoch, place)(self._order.narrow(0, place * budget.batch_size, budget.batch_size))
        self._losses += loss
        self.steps_done += 1
        for preconditioner in self.products.preconditioners.values():
            preconditioner.refresh(self.steps_done)
        self.record.gradient_evaluations += self._evaluations  # a replay makes as many as its capture
        if (named := self.recipe.scheduler) and (named.interval == "step" or place + 1 == budget.steps_per_epoch):
            self._step_scheduler()
        return loss

    def _step(self, index: Tensor) -> Tensor:
        batch, self._evaluations = self.draw(index), 1 if self.recipe.adversarial else 0
        optimizer: Any = self.optimizers() if self.stepwise else self.optimizer
        losses = []

        def closure() -> Tensor:
            self.optimizer.zero_grad()
            self._evaluations += 1
            losses.append(self.backward_pass(batch))
            return losses[-1]

        if isinstance(self.optimizer, SCG):
            return optimizer.step(closure, loss_only=lambda: self.loss(batch))
        optimizer.step(closure)
        return losses[0]

    def _stepper_for(self, epoch: int, place: int) -> Step:
        if early := self.recipe.early_momentum:
            for group in self.optimizer.param_groups:
                group["momentum"] = early.value if epoch < early.epochs else self.optimizer.defaults.get("momentum")
            if (epoch, place) == (early.epochs, 0):
                self._stepper = None  # a graph holds the momentum that it was captured with
        if self._stepper is None:
            replays = self.device.type == "cuda" and not self.stepwise and self.resident and can_replay(self.optimizer)
            self._stepper = Replay(self._step, self.optimizer, self.generator) if replays else self._step
        return self._stepper

    def _step_scheduler(self) -> None:
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step(self.mean_error("validation" if self.has_validation else "training"))
        elif self.scheduler:
            self.scheduler.step()

    @property
    def _last_point(self) -> int:
        epochs = self.record.history["epoch"]
        return round(epochs[-1] * self.budget.steps_per_epoch) if epochs else 0

    def _add_point(self) -> None:
        budget, patience, steps = self.budget, self.recipe.patience, self.steps_done - self._last_point
        point = {"epoch": self.steps_done / budget.steps_per_epoch, "loss": self._losses.item() / steps}
        self._losses.zero_()
        if self.has_validation:
            watched = max(FEWEST_WATCHED, math.ceil(WATCHED_SHARE * budget.points[0] * budget.batch_size))
            point["training"] = self.mean_error("training", watched)
            point["validation"] = self.mean_error("validation", None if patience else watched)
        for name, value in point.items():
            self.record.history.setdefault(name, []).append(value)
        if not all(map(math.isfinite, point.values())):
            raise self._diverged()
        if patience and point["validation"] < self._best[0]:
            self._best = point["validation"], [parameter.detach().clone() for parameter in self.trained]

    def _stop_reason(self) -> str:
        recipe, history = self.recipe, self.record.history
        if recipe.tolerance is not None and self.mean_error("training") <= recipe.tolerance:  # Algorithm 1's τ
            self._best = math.inf, []  # it is these weights that meet the tolerance
            return "reached the tolerance"
        if recipe.variation and stopping.has_flattened(history["loss"], recipe.variation):
            return "the error flattened"
        if recipe.patience and stopping.is_overfitting(history["validation"], recipe.patience):
            return "the validation error rose"
        return "used its budget" if self.steps_done == self.budget.steps else ""

    def _diverged(self) -> DivergedError:
        return DivergedError(
            f"The loss of stage {self.record.name} stopped being finite by epoch {self.record.history['epoch'][-1]:g}: "
            "lower that stage's learning rate."
        )
