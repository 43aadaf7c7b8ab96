"""Time and peak memory of a default fit, each in a new process, as rows and features grow tenfold."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

import layerwise
from experiments.benchmark.timing import header, row, seconds, timed

SHAPES = ((100_000, 100), (1_000_000, 100), (200, 5000), (200, 50_000))


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    yield header("Estimator", "Rows × features", "Data", "Fit", "Peak memory", "Of which imports")
    for kind in ("CentroidEncoder", "DeepAutoencoder"):
        for shape in SHAPES:
            # A direct child would report this process's peak as its own.
            with ProcessPoolExecutor(1, get_context("forkserver")) as process:
                yield process.submit(_fit, kind, shape, str(device)).result()


def _fit(kind: str, shape: tuple[int, int], device: str) -> str:
    estimator = getattr(layerwise, kind)(random_state=0, device=device)
    getattr(layerwise, kind)(effort=0.01, device=device).fit(np.eye(10), np.arange(10) % 2)
    imports, random = _peak(), np.random.default_rng(0)
    values, labels = random.standard_normal(shape, np.float32), np.arange(shape[0]) % 4
    values[:, :4] += 3 * np.eye(4, dtype=np.float32)[labels]
    time = timed(estimator.fit, values, labels)[0]
    return row(kind, "{:,} × {:,}".format(*shape), f"{values.nbytes / 1e6:.0f} MB", seconds(time), _peak(), imports)


def _peak() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:,.0f} MB"
