"""Small jobs, through the interfaces that users call, each beside its floor or a library's bare call."""

import cProfile
import io
import pstats
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import torch

from experiments.benchmark.timing import header, matrix_rate, row, seconds, timed
from layerwise import CentroidEncoder, DeepAutoencoder, cli, load
from layerwise.config.compose import compose
from layerwise.data.file import File
from layerwise.data.mnist import Mnist
from layerwise.targets.neighborhood import local_centroids

COMMAND = Path(sys.executable).with_name("layerwise")
ON_A_TABLE = ["train", "data=file", "data.label=kind", "target=centroid"]


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    values, labels = np.random.default_rng(0).normal(size=(100, 20)), np.arange(100) % 2
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        pd.DataFrame(values).add_prefix("x").assign(kind=labels).to_csv(scratch / "rows.csv", index=False)
        yield header("Work", "Time", "Floor", "The floor is")
        yield from _commands(scratch)
        yield from _reading(scratch / "large.csv")
        time, encoder = timed(CentroidEncoder(device=str(device)).fit, values, labels, repeats=3)
        yield _line("`CentroidEncoder.fit` on 100 rows, warm", time)
        yield _line("`transform` of one row", timed(encoder.transform, values[:1], repeats=100)[0])
        yield from _on_mnist(device)

        yield "\n" + header("Run, without its imports", "TensorBoard, figures and page", "Target")
        runs = {
            "One chunk of the main job": ["train", "+experiment=sae_freeze_chunks", "data.chunk=0"],
            "MNIST in 2-D": ["train", "target=centroid"],
            "100 rows, cross-validated": [*ON_A_TABLE, f"data.path={scratch / 'rows.csv'}"],
        }
        for title, words in runs.items():
            share = _share_of_logging([*words, f"device={device}", f"out={scratch / 'logged'}"])
            yield row(title, f"{share:.1%}", "10%")


def _line(work: str, time: float, floor: float | None = None, reason: str = "") -> str:
    return row(work, seconds(time), seconds(floor) if floor else "", reason)


def _commands(scratch: Path) -> Iterator[str]:
    def time(*words: object, repeats: int = 2, check: bool = True) -> float:
        call = partial(subprocess.run, list(map(str, words)), cwd=scratch, capture_output=True, check=check)
        return timed(call, repeats=repeats)[0]

    def importing(modules: str) -> tuple[float, str]:
        return time(sys.executable, "-c", f"import {modules}"), f"`import {modules}`"

    yield _line("`layerwise --help`", time(COMMAND, "--help"), *importing("argparse"))
    refusal = time(COMMAND, "train", "network.botleneck=2", check=False)
    yield _line("A config error", refusal, *importing("hydra, pydantic.main"))
    training = time(COMMAND, *ON_A_TABLE, "data.path=rows.csv", "out=out", repeats=1)
    yield _line("`layerwise train` on 100 rows: six fits, figures and page", training, *importing("lightning"))
    run = next(scratch.glob("out/*/result.json")).parent
    yield _line("`layerwise report` of that run", time(COMMAND, "report", run))
    applying = time(COMMAND, "apply", run, "rows.csv", "-o", "codes.csv")
    yield _line("`layerwise apply` to 100 rows", applying, *importing("torch"))
    loading = time(sys.executable, "-c", f"import layerwise; layerwise.load({str(run)!r})")
    yield _line("`load`, in a new process", loading, *importing("torch, sklearn.base"))
    yield _line("`load`, warm", timed(load, run, repeats=5)[0])


def _reading(path: Path) -> Iterator[str]:
    for rows, width in (1_000_000, 100), (200, 50_000):
        columns = np.random.default_rng(0).standard_normal((width, rows), np.float32)
        pyarrow.csv.write_csv(pyarrow.table(list(columns), names=[f"g{place}" for place in range(width)]), path)
        in_large_blocks = pyarrow.csv.ReadOptions(block_size=2**26)
        floor = timed(pyarrow.csv.read_csv, path, in_large_blocks)[0]
        work = f"Reading a CSV of {rows:,} × {width:,} ({path.stat().st_size / 1e9:.2f} GB)"
        yield _line(work, timed(File(path=path).load)[0], floor, "`pyarrow.csv.read_csv`")


def _on_mnist(device: torch.device) -> Iterator[str]:
    mnist, reason = Mnist().load().train, "its matrix products"
    time = timed(local_centroids, mnist, mnist, torch.ones(784), compose({}).neighborhood)[0]
    floor = 2 * 784 * float(np.square(np.bincount(mnist.labels)).sum()) / matrix_rate(torch.device("cpu"))
    yield _line("Neighbourhood targets of 60,000 MNIST rows", time, floor, reason)
    model = DeepAutoencoder(30, hidden=(1000, 500, 250), effort=0.01, refine=100, device=str(device))
    time = timed(model.fit(mnist.values[:3000]).transform, mnist.values[:1000])[0]
    floor = 1000 * 100 * 2 * model.model_.info.architecture.weights / matrix_rate(device)
    yield _line("Refining 1,000 MNIST codes by 100 steps", time, floor, reason)


def _share_of_logging(words: list[str]) -> float:
    """Under a profiler, which slows drawing more than it slows training: so an upper bound."""
    with cProfile.Profile() as profile, redirect_stdout(io.StringIO()):
        assert cli.main([*words, "hydra/launcher=basic"]) == 0
    stats = pstats.Stats(profile)

    def shows(function: tuple[str, int, str]) -> bool:
        return any(part in function[0] for part in ("layerwise/report/", "run/tensorboard.py", "run/pictures.py"))

    entries = [
        timing[3]
        for function, (*_, callers) in stats.stats.items()
        for caller, timing in callers.items()
        if shows(function) and not shows(caller) and "layerwise/" in caller[0]
    ]
    return sum(entries) / stats.total_tt
