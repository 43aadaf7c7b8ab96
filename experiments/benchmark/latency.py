"""Small jobs, through the interfaces that users call."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import torch

from experiments.benchmark.timing import header, row, seconds, timed
from layerwise import CentroidEncoder, DeepAutoencoder, load
from layerwise.data.file import File
from layerwise.data.mnist import Mnist
from layerwise.presets import compose
from layerwise.training.neighborhoods import local_centroids

COMMAND = Path(sys.executable).with_name("layerwise")


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    random = np.random.default_rng(0)
    values, labels = random.normal(size=(100, 20)), np.arange(100) % 2
    yield header("Work", "Time")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def command(title: str, *words: object, repeats: int = 2) -> str:
            def call() -> None:
                subprocess.run(list(map(str, words)), cwd=scratch, capture_output=True, check="error" not in title)

            return row(title, seconds(timed(call, repeats=repeats)[0]))

        pd.DataFrame(values).add_prefix("x").assign(kind=labels).to_csv(scratch / "rows.csv", index=False)
        yield command("`layerwise --help`", COMMAND, "--help")
        yield command("A config error", COMMAND, "train", "network.botleneck=2")
        words = "data=file data.path=rows.csv data.label=kind target=centroid out=out".split()  # noqa: SIM905
        yield command("`layerwise train` on 100 rows: six fits, figures and page", COMMAND, "train", *words, repeats=1)
        run = next(scratch.glob("out/*/result.json")).parent
        yield command("`layerwise report` of that run", COMMAND, "report", run)
        yield command("`layerwise apply` to 100 rows", COMMAND, "apply", run, "rows.csv", "-o", "codes.csv")
        yield command(
            "`load`, in a new process", sys.executable, "-c", f"import layerwise; layerwise.load({str(run)!r})"
        )
        yield command("The floor of both: `import torch`", sys.executable, "-c", "import torch")
        yield row("`load`, warm", seconds(timed(load, run, repeats=5)[0]))
        for shape in (1_000_000, 100), (200, 50_000):
            path = scratch / "large.csv"
            columns = random.standard_normal(shape[::-1], np.float32)
            pyarrow.csv.write_csv(pyarrow.table(list(columns), names=[f"g{place}" for place in range(shape[1])]), path)
            size = path.stat().st_size / 1e9
            yield row(
                "Reading a CSV of {:,} × {:,} ({:.2f} GB)".format(*shape, size), seconds(timed(File(path=path).load)[0])
            )
    time, encoder = timed(CentroidEncoder(device=str(device)).fit, values, labels, repeats=3)
    yield row("`CentroidEncoder.fit` on 100 rows, warm", seconds(time))
    yield row("`transform` of one row", seconds(timed(encoder.transform, values[:1], repeats=100)[0]))
    mnist = Mnist().load().train
    time = timed(local_centroids, mnist, mnist, torch.ones(784), compose({}).neighborhood)[0]
    yield row("Neighbourhood targets of 60,000 MNIST rows", seconds(time))
    model = DeepAutoencoder(30, hidden=(1000, 500, 250), effort=0.01, refine=100, device=str(device)).fit(
        mnist.values[:3000]
    )
    yield row("Refining 1,000 MNIST codes by 100 steps", seconds(timed(model.transform, mnist.values[:1000])[0]))
