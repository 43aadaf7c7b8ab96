"""The time of a supervised embedding in two dimensions, and of placing new rows, beside UMAP's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from umap import UMAP

from experiments.benchmark.datasets import tasks
from experiments.benchmark.embedding import UMAPS
from experiments.benchmark.timing import header, row, seconds, timed
from layerwise import CentroidEncoder

TIMED = ("MNIST", "USPS", "Landsat", "Sonar", "blood cells", "digits")


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    yield "Each is the faster of two runs, as the first compiles UMAP. In brackets is the peer's time over ours.\n"
    yield header("Work", "Ours", *UMAPS)
    for task in tasks(folder):
        if task.name in TIMED:
            train, test = task.splits[0]
            models = [CentroidEncoder(random_state=0, device=str(device)), *(UMAP(**each) for each in UMAPS.values())]
            classes = np.unique(task.labels[train], return_inverse=True)[1]  # UMAP refuses names.
            fits = [timed(model.fit_transform, task.values[train], classes, repeats=2)[0] for model in models]
            yield _times(f"Fit to {task.name}, {len(train):,} rows", fits)
        if task.name == "MNIST":
            yield _times(
                "`transform`, 10,000 rows",
                [timed(model.transform, task.values[test], repeats=2)[0] for model in models],
            )


def _times(work: str, times: list[float]) -> str:
    ours, *peers = times
    return row(work, seconds(ours), *(f"{seconds(time)} ({time / ours:.2g}×)" for time in peers))
