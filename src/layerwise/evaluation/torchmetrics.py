"""`metrics.NAME._target_`: the user's own scores, through torchmetrics."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torchmetrics import Metric

from layerwise.common.errors import InputError
from layerwise.config.run import MetricChoice
from layerwise.nn.model import Model
from layerwise.nn.split import Split

Compared = tuple[Tensor, Tensor]  # what the model gives, and the truth


@torch.no_grad()
def measure(name: str, named: MetricChoice, model: Model, split: Split) -> float:
    def compared(block: slice) -> Compared:
        rows, shape = split.rows[block], model.info.architecture.image_shape
        if named.inputs in ("rows", "images"):
            return _shaped(named, model.decode(model.encode(rows)), rows, shape)
        assert split.classes is not None
        return (model.encode if named.inputs == "codes" else model.probabilities)(rows), split.classes[block]

    return _computed(name, named, len(model.info.classes), map(compared, split.rows.blocks()))


def check_metric(name: str, named: MetricChoice, classes: int, image_shape: tuple[int, ...] | None) -> None:
    """Try it on made-up values, so that one that does not fit is refused before the training."""
    if named.inputs == "images" and image_shape is None:
        raise InputError(f"metrics.{name}.inputs=images needs rows that are images.")
    generator = torch.Generator().manual_seed(0)
    if named.inputs in ("rows", "images"):
        decoded, rows = torch.rand(2, 8, torch.Size(image_shape or [8]).numel(), generator=generator)
        sample = _shaped(named, decoded, rows, image_shape)
    else:
        sample = torch.rand(4 * classes, classes, generator=generator).softmax(1), torch.arange(4 * classes) % classes
    _computed(name, named, classes, [sample])


def _computed(name: str, named: MetricChoice, classes: int, batches: Iterable[Compared]) -> float:
    metric = named.build(num_classes=classes) if classes else named.build()
    if not isinstance(metric, Metric):
        raise InputError(f"metrics.{name} is not a torchmetrics.Metric.")
    try:
        for given, truth in batches:
            metric.to(given.device).update(given, truth)
        return float(metric.compute().float().mean())
    except (ValueError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"metrics.{name} cannot be computed from {named.inputs}, and metrics.{name}.inputs chooses among rows, "
            f"images, probabilities and codes. {error}"
        ) from error


def _shaped(named: MetricChoice, decoded: Tensor, rows: Tensor, shape: tuple[int, ...] | None) -> Compared:
    if named.inputs != "images" or shape is None:
        return decoded, rows
    return decoded.view(len(rows), *shape[:2], -1).movedim(-1, 1), rows.view(len(rows), *shape[:2], -1).movedim(-1, 1)
