"""`metrics.NAME._target_`: the user's own scores, through torchmetrics."""

import torch
from torch import Tensor
from torchmetrics import Metric

from layerwise.common.errors import InputError
from layerwise.config.run import MetricChoice
from layerwise.nn.model import Model
from layerwise.nn.rows import Index
from layerwise.nn.split import Split


def build_metric(name: str, named: MetricChoice, classes: int) -> Metric:
    metric = named.build(num_classes=classes) if classes else named.build()
    if not isinstance(metric, Metric):
        raise InputError(f"metrics.{name} is not a torchmetrics.Metric.")
    return metric


@torch.no_grad()
def measure(name: str, named: MetricChoice, model: Model, split: Split) -> float:
    metric = build_metric(name, named, len(model.info.classes)).to(model.device)
    try:
        for block in split.rows.blocks():
            metric.update(*_compared(named, model, split, block))
        return float(metric.compute().mean())
    except (ValueError, RuntimeError, AttributeError) as error:
        raise InputError(f"metrics.{name} cannot be computed from {named.inputs}: {error}") from error


def _compared(named: MetricChoice, model: Model, split: Split, block: Index) -> tuple[Tensor, Tensor]:
    rows = split.rows[block]
    if named.inputs in ("probabilities", "codes"):
        assert split.classes is not None
        return (model.encode if named.inputs == "codes" else model.probabilities)(rows), split.classes[block]
    decoded = model.decode(model.encode(rows))
    if named.inputs == "rows":
        return decoded, rows
    if (shape := model.info.architecture.image_shape) is None:
        raise ValueError("the rows are not images")
    return decoded.view(len(rows), *shape[:2], -1).movedim(-1, 1), rows.view(len(rows), *shape[:2], -1).movedim(-1, 1)
