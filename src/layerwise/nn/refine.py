"""Better codes than the encoder's, found by descending on each row's own error with the decoder fixed."""

from numbers import Integral

import torch
from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.nn.layers import Dense, activate
from layerwise.nn.model import Model
from layerwise.nn.objectives import squared_distances
from layerwise.nn.products import frozen

FIRST_STEP = 0.1  # in the units of the code's sensitivity; see _step_sizes


@torch.enable_grad()
def refined_codes(model: Model, rows: Tensor, steps: int) -> Tensor:
    """Each row keeps the best code that it has met, so none gets worse. Rows do not influence one another."""
    if not isinstance(steps, Integral) or steps < 0:
        raise InputError(f"refine={steps} should be a whole number of steps, from 0 up.")
    with torch.no_grad():
        codes = model.encode(model.preprocessing.filled(rows))
    if not steps:
        return codes
    targets, gaps = model.outputs(rows), rows.isnan()
    best, lowest = codes.clone(), torch.full((len(rows),), torch.inf, dtype=torch.float64, device=rows.device)
    sizes = _step_sizes(model)
    shift = torch.zeros_like(codes, requires_grad=True)
    optimizer = torch.optim.Adam([shift], betas=(0.8, 0.99))
    for step in range(steps + 1):
        trial = codes + shift * sizes
        with frozen(model.parameters()):
            outputs = activate(model.network.decode(trial), model.info.architecture.output)
        with torch.no_grad():
            errors = squared_distances(model.outputs.restore(outputs), rows)
            best, lowest = torch.where((errors < lowest)[:, None], trial, best), torch.fmin(errors, lowest)
        if step < steps:
            optimizer.param_groups[0]["lr"] = FIRST_STEP * (1 - step / steps)
            optimizer.zero_grad()
            (outputs - targets).masked_fill(gaps, 0).square().sum().backward(inputs=[shift])
            optimizer.step()
    return best


def _step_sizes(model: Model) -> Tensor:
    """For each coordinate of the code, the move that changes the decoder's first layer by one, in root mean square."""
    layer = model.network.decoder[-1]
    assert isinstance(layer, Dense)
    return layer.matrix.detach().square().mean(1).clamp(min=1e-12).rsqrt()
