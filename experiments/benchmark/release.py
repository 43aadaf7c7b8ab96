"""This checkout beside release 0.1.0, each through its own command line. It needs the repository's history."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import numpy as np
import pandas as pd
import psutil
import torch

from experiments.benchmark.timing import header, row, seconds

RELEASE, HERE = "25f5020", Path(__file__).parents[2]
ITERATIONS = 30


@dataclass(frozen=True)
class Command:
    seconds: float
    peak_bytes: int  # the resident sets of all its processes, summed
    results: list[dict]

    @property
    def sse(self) -> float:
        return fmean(result["metrics"]["test/sse"] for result in self.results)


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        release, table = Path(name), Path(name, "rows.csv")
        archive = subprocess.run(["git", "archive", RELEASE], cwd=HERE, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=release, input=archive, check=True)

        def both(*words: str) -> list[Command]:
            return [_train(checkout, *words, f"device={device}") for checkout in (release, HERE)]

        yield header("Work", "The release", "Now", "Ratio", "Test `sse`: the release; now")
        jobs = both("+experiment=sae_freeze_chunks", "-m")
        yield _line("The main job", [job.seconds for job in jobs], jobs)
        fits = both("+experiment=mnist_autoencoder")
        yield _line("All of MNIST, at the default effort", [fit.seconds for fit in fits], fits)

        recipe = f"protocol.finetune.epochs={ITERATIONS}", "protocol.finetune.patience=null"
        fits = both("+experiment=mnist_autoencoder", "data.chunk=0", "protocol=thesis", *recipe)
        iterations = [fit.results[0]["stages"][-1]["seconds"] / ITERATIONS for fit in fits]
        yield _line("An SCG iteration on a chunk", iterations, fits)

        values = np.random.default_rng(0).normal(size=(100, 20))
        pd.DataFrame(values).add_prefix("x").assign(kind=np.arange(100) % 2).to_csv(table, index=False)
        runs = [both("data=file", f"data.path={table}", "data.label=kind", "target=centroid") for _ in range(3)]
        imports = median(_python(HERE, "-c", "import hydra, lightning, sklearn.neighbors")[0] for _ in range(3))
        times = [median(run.seconds for run in each) - imports for each in zip(*runs, strict=True)]
        yield _line(f"100 rows, less {seconds(imports)} of imports", times)
        yield "\nThe main job's peak memory: {:.2f} GB; now {:.2f} GB.".format(*(job.peak_bytes / 1e9 for job in jobs))


def _line(work: str, times: list[float], commands: list[Command] | None = None) -> str:
    errors = "; ".join(f"{command.sse:.2f}" for command in commands or ())
    return row(work, *map(seconds, times), f"{times[0] / times[1]:.2f}×", errors)


def _train(checkout: Path, *words: str) -> Command:
    with tempfile.TemporaryDirectory() as out:
        cost = _python(checkout, "-m", "src.train", *words, f"out={out}")
        return Command(*cost, [json.loads(path.read_bytes()) for path in Path(out).glob("*/result.json")])


def _python(checkout: Path, *arguments: str) -> tuple[float, int]:
    """Its seconds and its peak memory."""
    environment, began, peak = os.environ | {"PYTHONPATH": str(checkout / "src")}, time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], cwd=checkout, env=environment, stdout=subprocess.DEVNULL)
    while True:
        try:
            if process.wait(0.25):
                raise RuntimeError(f"python {' '.join(arguments)} failed in {checkout}")
            return time.perf_counter() - began, peak
        except psutil.TimeoutExpired:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
