"""The pictures that need the trained model, written into the run's folder."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from layerwise.common.files import atomically
from layerwise.common.results import Result, Views
from layerwise.data.table import Table
from layerwise.nn.model import Model
from layerwise.report.sheets import captioned, image_grid, image_sheet
from layerwise.stages.base import Stage
from layerwise.training.orchestrator import Orchestrator

EXAMPLES, FILTERS, PLANE_SIDE = 12, 100, 15
FILTER_EPOCHS = (1, 10)  # as in the report's figures 10 to 15


class EarlyFilters:
    """A watcher that draws the first layer while the first stage trains."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(self, orchestrator: Orchestrator, stage: Stage) -> None:
        shape, epochs = orchestrator.problem.image_shape, stage.record.history["epoch"]
        if shape and epochs and not orchestrator.records and not orchestrator.restart and epochs[-1] in FILTER_EPOCHS:
            _save(_filters(stage.trained[0], shape), self.folder / f"filters_epoch_{epochs[-1]:g}.png")


@torch.no_grad()
def draw_model(folder: Path, model: Model, held_out: Table) -> None:
    """Of images and EEG: what the model's first layer sees and what its decoder makes."""
    decodes = model.card.target != "none"
    if shape := held_out.image_shape:
        _save(_filters(model.network.encoder[0].weight, shape), folder / "filters.png")
        rows = model.rows(held_out.values)
        examples = rows[rows.sample(EXAMPLES)]
        limits = examples.min(), examples.max()
        if decodes:
            strips = {"input": examples, "decoded": model.decode(model.encode(examples)).clamp(*limits)}
            _save(
                image_sheet({name: strip.cpu().numpy() for name, strip in strips.items()}, shape),
                folder / "reconstructions.png",
            )
        if decodes and model.card.architecture.encoder[-1] == 2:
            plane = model.decode(_plane(model.encode(rows[rows.sample(1000)]))).clamp(*limits)
            grid = image_grid(plane.cpu().numpy(), shape, each_own_scale=False)
            _save(captioned([{"Decoded codes: code 1 across, code 2 upwards": grid}]), folder / "decoded_plane.png")
    if decodes and held_out.channels and held_out.labels is not None:
        _draw_scalp_maps(folder / "scalp_maps.png", model, held_out, held_out.channels)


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


def _draw_scalp_maps(path: Path, model: Model, table: Table, channels: list[str]) -> None:
    """The thesis decodes a point picked from each task's cluster; we take the median of its codes."""
    from layerwise.report.figures import draw_scalp_maps

    codes, tasks = model.codes(table.values), np.unique(np.asarray(table.labels))
    points = np.stack([np.median(codes[table.labels == task], axis=0) for task in tasks])
    variances = model.rows(points).map(model.decode).view(len(tasks), len(channels), -1).var(2).numpy()
    draw_scalp_maps(channels, dict(zip(map(str, tasks), variances, strict=True)), path)


def _filters(weight: Tensor, shape: tuple[int, int]) -> Image.Image:
    grid = image_grid(weight.detach().T[:FILTERS].cpu().numpy(), shape, each_own_scale=True)
    return captioned([{"Each tile: a first-layer unit's weights, from lowest (black) to highest (white)": grid}])


def _save(image: Image.Image, path: Path) -> None:
    with atomically(path) as scratch:
        image.save(scratch)
