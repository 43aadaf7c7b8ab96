"""Scaled conjugate gradients: M. F. Møller, Neural Networks 6 (1993), with Netlab's rules for λ.

Along a conjugate direction d, a finite difference of gradients gives the curvature, and the step goes to the minimum of
that parabola, damped by λ. How well the parabola predicted the loss then steers λ. There is no line search and no
learning rate. Every decision is a `torch.where`, so a step never reads from the device and can be replayed as a graph.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

LAMBDA_LIMITS = (1e-15, 1e100)

Closure = Callable[[], Any]


class SCG(torch.optim.Optimizer):
    """Like `torch.optim.LBFGS`, it steps on a closure that clears the gradients, runs backward and returns the loss.

    The closure must give the same loss for the same parameters within a step, so draw noise outside it. A step makes
    `max_iter` iterations, never raises the loss, and returns the loss that it ends with. Set `fixed_objective` if the
    closure is also the same from step to step, and nothing else moves the parameters: it saves one evaluation a step.
    """

    def __init__(self, params: ParamsT, max_iter: int = 1, fixed_objective: bool = False) -> None:
        super().__init__(params, {"max_iter": max_iter, "fixed_objective": fixed_objective})
        if len(self.param_groups) != 1:
            raise ValueError("SCG takes one group of parameters")
        if max_iter < 1:
            raise ValueError(f"max_iter must be at least 1, not {max_iter}")

    @property
    def _params(self) -> list[Tensor]:
        return self.param_groups[0]["params"]

    @torch.no_grad()
    def step(self, closure: Closure, loss_only: Closure | None = None) -> Tensor:  # type: ignore[override]
        """`loss_only` returns the same loss without a backward pass, and then measures the curvature more cheaply."""
        group, state = self.param_groups[0], self.state[self._params[0]]
        point = torch.cat([parameter.reshape(-1) for parameter in self._params])
        if not state:
            loss, gradient = self._evaluate(closure)
            state.update(loss=loss, gradient=gradient, direction=-gradient, progress=0.01 * loss.abs())
            state.update(damping=torch.ones_like(loss), successes=torch.zeros_like(loss))
        elif not group["fixed_objective"]:
            loss, gradient = self._evaluate(closure)
            # Conjugacy means nothing for a new objective.
            state["direction"].copy_(torch.where(loss == state["loss"], state["direction"], -gradient))
            state["loss"].copy_(loss)
            state["gradient"].copy_(gradient)
        for _ in range(group["max_iter"]):
            point = self._iterate(closure, loss_only, point, **state)
        self._move_to(point)
        return state["loss"].to(point.dtype, copy=True)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        first = self._params[0]
        # torch rounds all state to the parameters' type, but our scalars are float64.
        saved = state_dict["state"].get(0, {})
        self.state[first] = {name: value.to(first.device, copy=True) for name, value in saved.items()}

    def _iterate(
        self,
        closure: Closure,
        loss_only: Closure | None,
        point: Tensor,
        *,
        loss: Tensor,
        gradient: Tensor,
        direction: Tensor,
        damping: Tensor,
        successes: Tensor,
        progress: Tensor,
    ) -> Tensor:
        """Return the next point, and update the state's tensors in place."""
        direction.copy_(torch.where(_dot(direction, gradient) < 0, direction, -gradient))
        slope, length_squared = _dot(direction, gradient), _dot(direction, direction)
        rounding = torch.finfo(point.dtype).eps

        if loss_only is None:  # Netlab's probe of 1e-4 drowns in float32 rounding, which grows with the point
            probe = (rounding**0.5 * (1 + _dot(point, point).sqrt()) / length_squared.sqrt()).nan_to_num(posinf=0)
            self._move_to(point + probe * direction)
            curvature = _dot(direction, self._evaluate(closure)[1] - gradient) / probe
        else:  # a difference of losses needs a probe about as long as a step
            probe = (progress.maximum(rounding**0.5 * loss.abs()) / -slope).nan_to_num(posinf=0, neginf=0)
            self._move_to(point + probe * direction)
            curvature = 2 * (loss_only().double() - loss - probe * slope) / probe**2

        indefinite = curvature + damping * length_squared <= 0
        damped = damping * length_squared + torch.where(indefinite, 0, curvature)
        damping.copy_(torch.where(indefinite, damping - curvature / length_squared, damping))
        size = (-slope / damped).nan_to_num(posinf=0)

        trial = point + size * direction
        self._move_to(trial)
        trial_loss, trial_gradient = self._evaluate(closure)
        ratio = 2 * (trial_loss - loss) / (size * slope)
        trial_norm = _dot(trial_gradient, trial_gradient)
        accepted = (ratio >= 0) & (trial_loss + trial_norm).isfinite()
        factor = torch.where(~accepted | (ratio < 0.25), 4.0, torch.where(ratio > 0.75, 0.5, 1.0))
        # At a minimum, rounding rejects every step. Raising λ for that would leave it useless for the next objective.
        measurable = -size * slope > rounding * loss.abs()
        damping.mul_(torch.where(measurable, factor, 0.5)).nan_to_num_(1).clamp_(*LAMBDA_LIMITS)

        successes.add_(accepted)
        conjugacy = (_dot(gradient, trial_gradient) - trial_norm) / slope
        conjugacy = torch.where(successes % len(point) == 0, 0, conjugacy)  # as many steps as dimensions: start afresh
        direction.copy_(torch.where(accepted, conjugacy * direction - trial_gradient, direction))
        gradient.copy_(torch.where(accepted, trial_gradient, gradient))
        progress.copy_(torch.where(accepted, loss - trial_loss, progress / 4))
        loss.copy_(torch.where(accepted, trial_loss, loss))
        return torch.where(accepted, trial, point)

    def _evaluate(self, closure: Closure) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            loss = closure()
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._params]
        return loss.detach().reshape(()).to(torch.float64, copy=True), torch.cat([g.reshape(-1) for g in gradients])

    def _move_to(self, point: Tensor) -> None:
        for parameter, values in zip(self._params, point.split([p.numel() for p in self._params]), strict=True):
            parameter.copy_(values.view_as(parameter))


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.dot(a, b).double()
