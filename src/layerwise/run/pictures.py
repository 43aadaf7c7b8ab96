"""The pictures that need the trained model, written into the run's folder."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from PIL import Image
from torch import Tensor

from layerwise.common.files import atomically
from layerwise.common.results import Result, Views
from layerwise.data.table import Table
from layerwise.nn.model import Model
from layerwise.nn.rows import Rows
from layerwise.report.sheets import captioned, image_grid, image_sheet
from layerwise.stages.base import Stage
from layerwise.training.orchestrator import Orchestrator

EXAMPLES, FILTERS, PLANE_SIDE, MOST_PATTERNS = 12, 100, 15, 8
FILTER_EPOCHS = (1, 10)  # as in the report's figures 10 to 15


class EarlyFilters(Callback):
    """Draws the first layer while the first stage trains."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def on_train_batch_end(self, trainer: Trainer, stage: LightningModule, *_: Any) -> None:
        assert isinstance(stage, Stage)
        epoch, shape = stage.steps_done / stage.budget.steps_per_epoch, stage.model.info.architecture.image_shape
        if shape and epoch in FILTER_EPOCHS and not Orchestrator.of(trainer).finished:
            _draw_filters(stage.filters, shape, self.folder / f"filters_epoch_{epoch:g}.png")


@torch.no_grad()
def draw_model(folder: Path, model: Model, held_out: Table) -> None:
    """Of images and EEG: what the model's first layer sees and what its decoder makes."""
    decodes = model.info.decodes_to is not None
    if shape := model.info.architecture.image_shape:
        _draw_filters(next(model.network.encoder[0].parameters()), shape, folder / "filters.png")
        rows = model.rows(held_out.values)
        examples = rows[rows.sample(EXAMPLES)]
        limits = examples.min(), examples.max()
        if decodes:
            strips = {"input": examples, "decoded": model.decode(model.encode(examples)).clamp(*limits)}
            _save(
                image_sheet({name: strip.cpu().numpy() for name, strip in strips.items()}, shape),
                folder / "reconstructions.png",
            )
        if decodes and model.code_width == 2:
            plane = model.decode(_plane(model.encode(rows[rows.sample(1000)]))).clamp(*limits)
            grid = image_grid(plane.cpu().numpy(), shape, each_own_scale=False)
            _save(captioned([{"Decoded codes: code 1 across, code 2 upwards": grid}]), folder / "decoded_plane.png")
    if held_out.channels and held_out.labels is not None and (decodes or model.info.spatial):
        from layerwise.report.figures import draw_scalp_maps

        draw_scalp_maps(
            held_out.channels,
            _scalp_maps(model, held_out, len(held_out.channels)),
            folder / "scalp_maps.png",
            signed=model.info.spatial,
        )


def draw_result(folder: Path, result: Result, views: Views) -> None:
    from layerwise.report.embedding import draw_embedding
    from layerwise.report.figures import draw_confusion

    draw_embedding(views, folder / "embedding.png")
    if result.confusion:
        draw_confusion(result.classes, result.confusion, folder / "confusion.png")


def _plane(codes: Tensor) -> Tensor:
    """A grid over the codes' range, row by row from the top left."""
    (left, bottom), (right, top) = codes.quantile(0.005, 0).tolist(), codes.quantile(0.995, 0).tolist()
    return (
        torch.cartesian_prod(torch.linspace(top, bottom, PLANE_SIDE), torch.linspace(left, right, PLANE_SIDE))
        .flip(1)
        .to(codes)
    )


def _scalp_maps(model: Model, table: Table, channels: int) -> dict[str, np.ndarray]:
    """The spatial filters' patterns; without them, as in the thesis, what each task's median code decodes to."""
    if (filters := model.preprocessing.filters) is not None:
        return {
            f"pattern {number}": pattern
            for number, pattern in enumerate(filters.patterns[:MOST_PATTERNS].cpu().numpy(), 1)
        }
    codes, tasks = model.map(model.encode, table.values), np.unique(np.asarray(table.labels))
    points = np.stack([np.median(codes[table.labels == task], axis=0) for task in tasks])
    variances = Rows(points, model.device).map(model.decode).view(len(tasks), channels, -1).var(2).numpy()
    return dict(zip(map(str, tasks), variances, strict=True))


def _draw_filters(weight: Tensor, shape: tuple[int, ...], path: Path) -> None:
    if weight.ndim == 4:  # a convolution's kernels
        tiles, shape = weight.movedim(1, -1).flatten(1), (*weight.shape[2:], *shape[2:])
    elif weight.ndim == 2 and len(weight) == math.prod(shape):
        tiles = weight.T
    else:
        return
    grid = image_grid(tiles[:FILTERS].detach().cpu().numpy(), shape, each_own_scale=True)
    _save(captioned([{"Each tile: a first-layer unit's weights, from lowest (black) to highest (white)": grid}]), path)


def _save(image: Image.Image, path: Path) -> None:
    with atomically(path) as scratch:
        image.save(scratch)
