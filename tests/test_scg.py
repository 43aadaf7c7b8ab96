import copy
from itertools import pairwise

import pytest
import torch

from layerwise import SCG

CURVATURES = torch.logspace(0, 3, 12, dtype=torch.float64)
PROBLEMS = {
    "rosenbrock": (lambda x: (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2, [-1.2, 1], [1, 1]),
    "beale": (
        lambda x: sum((c - x[0] + x[0] * x[1] ** k) ** 2 for k, c in enumerate([1.5, 2.25, 2.625], 1)),
        [1, 1],
        [3, 0.5],
    ),
    "narrow bowl": (lambda x: (CURVATURES * (x - 2) ** 2).sum(), [0] * 12, [2] * 12),
    "concave start": (lambda x: ((x**2 - 1) ** 2).sum(), [0.1], [1]),
    "undefined past a wall": (lambda x: (x - x.log()).sum(), [30], [1]),
    "at the minimum": (lambda x: (x**2).sum(), [0, 0], [0, 0]),
}


def descend(function, optimizer, steps, loss_only=False):
    (point,) = optimizer.param_groups[0]["params"]

    def closure():
        optimizer.zero_grad()
        loss = function(point)
        loss.backward()
        return loss

    return [optimizer.step(closure, (lambda: function(point)) if loss_only else None).item() for _ in range(steps)]


def start_at(values, dtype=torch.float64):
    return torch.tensor(values, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("loss_only", [False, True])
@pytest.mark.parametrize("fixed_objective", [False, True])
@pytest.mark.parametrize("name", PROBLEMS)
def test_finds_known_minima_and_never_raises_the_loss(name, fixed_objective, loss_only):
    function, start, minimum = PROBLEMS[name]
    point = start_at(start)
    losses = descend(function, SCG([point], fixed_objective=fixed_objective), 200, loss_only)
    assert point.tolist() == pytest.approx(minimum, abs=1e-5)
    assert all(later <= earlier for earlier, later in pairwise(losses))
    assert losses[-1] == function(point).item()


def test_works_in_float32():
    function, start, minimum = PROBLEMS["rosenbrock"]
    point = start_at(start, torch.float32)
    descend(function, SCG([point], max_iter=100), 3)
    assert point.tolist() == pytest.approx(minimum, abs=1e-2)


def test_follows_an_objective_that_changes_between_steps():
    point = start_at([0.0])
    optimizer = SCG([point], max_iter=20)
    descend(lambda x: ((x - 1) ** 2).sum(), optimizer, 1)
    descend(lambda x: ((x - 5) ** 2).sum() + 100, optimizer, 2)
    assert point.item() == pytest.approx(5, abs=1e-5)


def test_a_restored_state_goes_on_identically():
    function, start, _ = PROBLEMS["rosenbrock"]
    point = start_at(start, torch.float32)
    optimizer = SCG([point], fixed_objective=True)
    descend(function, optimizer, 7)
    restored = SCG([point.detach().clone().requires_grad_()])
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert descend(function, restored, 9) == descend(function, optimizer, 9)
