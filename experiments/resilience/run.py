"""Measure what a sweep costs and what it survives, on a small made-up table.

python experiments/resilience/run.py [--runs 100] [--kills 20]
"""

import argparse
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from safetensors.numpy import load_file

from layerwise.common.results import MODEL, RESULT, Result
from layerwise.sweep.runs import STATUS

TRAIN = [sys.executable, "-c", "import sys, layerwise.cli; sys.exit(layerwise.cli.main())", "train", "-m"]
SMALL = ["data=file", "data.path=rows.csv", "network.hidden=[16,8]", "network.bottleneck=2", "device=cpu"]


def start(*overrides: str) -> psutil.Popen:
    return psutil.Popen(
        [*TRAIN, *SMALL, *overrides], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )


def complete(*overrides: str) -> float:
    began = time.perf_counter()
    subprocess.run([*TRAIN, *SMALL, *overrides], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def largest_child(sweep: psutil.Popen) -> psutil.Process:
    """A worker: the pool's other processes never import torch."""
    return max(sweep.children(), key=lambda child: child.memory_info().rss)


def results(out: str) -> list[Path]:
    return sorted(Path(out).glob(f"*/{RESULT}"), key=lambda path: path.stat().st_mtime)


def measure_cost(runs: int) -> dict[str, str]:
    overrides = [f"seed=range(0,{runs})", "effort=0.02", "folds=1", "hydra.launcher.cpu_workers=1", "out=cost"]
    sweep = start(*overrides)
    memory, workers = {}, set()
    while sweep.poll() is None:
        time.sleep(0.05)
        if 0 < (finished := len(results("cost"))) < runs:
            with suppress(psutil.Error, ValueError):
                worker = largest_child(sweep)
                # The least during each run: drawing its figures takes some 30 MB for a moment.
                memory[finished] = min(memory.get(finished, math.inf), worker.memory_info().rss / 2**20)
                workers.add(worker.pid)
    again = complete(*overrides)

    first, *later = results("cost")
    elapsed = later[-1].stat().st_mtime - first.stat().st_mtime
    records = [Result.read(path.parent) for path in later]
    training = sum(stage.seconds for record in records for stage in record.stages)
    early, late = min(count for count in memory if count >= runs // 10), max(memory)
    return {
        "Time a run outside its training stages, after start-up": f"{(elapsed - training) / len(later):.3f} s",
        f"Recognising {runs} finished runs and writing their report": f"{again:.1f} s",
        f"A worker's memory after {early} and after {late} runs": f"{memory[early]:.0f} MB, {memory[late]:.0f} MB",
        "Worker processes used": str(len(workers)),
    }


def outcomes(out: str) -> dict[str, tuple[dict[str, float], dict[str, bytes]]]:
    return {
        folder.name: (
            {name: value for name, value in Result.read(folder).metrics.items() if "seconds" not in name},
            {name: tensor.tobytes() for name, tensor in load_file(folder / MODEL).items()},
        )
        for folder in (path.parent for path in results(out))
    }


def wait_for_training(sweep: psutil.Popen, since: float) -> None:
    """Until a run of this attempt has trained a little: a kill during imports would prove nothing."""
    while sweep.poll() is None:
        time.sleep(0.02)
        with suppress(FileNotFoundError):
            for status in Path("broken").glob(f"*/{STATUS}"):
                if status.stat().st_mtime > since and '"starting"' not in status.read_text():
                    return


def measure_kills(kills: int, effort: float) -> dict[str, str]:
    overrides = ["pretrain=freeze,stacked,rbm", "seed=0,1,2,3", f"effort={effort}", "checkpoint_seconds=0.1"]
    complete(*overrides, "out=unbroken")
    ends = [path.stat().st_mtime for path in results("unbroken")]
    chance = random.Random(0)
    kept: dict[Path, bytes] = {}
    landed = 0
    for kill in range(kills):
        began, finished = time.time(), len(results("broken"))
        sweep = start(*overrides, "out=broken")
        wait_for_training(sweep, began)
        while kill % 5 == 0 and len(results("broken")) == finished and sweep.poll() is None:
            time.sleep(0.02)  # so that there are finished runs to lose
        time.sleep(chance.uniform(0, (ends[-1] - ends[0]) / kills))
        if sweep.poll() is not None or len(results("broken")) == len(ends):
            sweep.wait()
            break
        family = sweep.children()
        match chance.choice(["everything", "parent", "worker"]):
            case "everything":
                os.killpg(sweep.pid, signal.SIGKILL)
            case "parent":
                sweep.kill()
            case "worker":
                largest_child(sweep).kill()
                time.sleep(0.2)
                sweep.terminate()
        sweep.wait()
        psutil.wait_procs(family, timeout=2)
        landed += 1
        kept = {path: path.read_bytes() for path in results("broken")} | kept
    complete(*overrides, "out=broken")

    lost = sum(not path.exists() or path.read_bytes() != content for path, content in kept.items())
    expected, found = outcomes("unbroken"), outcomes("broken")
    equal = sum(found.get(name) == outcome for name, outcome in expected.items())
    return {
        "Kills during training": str(landed),
        "Finished runs lost or trained again": f"{lost} of {len(kept)}",
        "Runs with the metrics and weights of an unbroken sweep": f"{equal} of {len(expected)}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--effort", type=float, default=0.3, help="of the runs that are killed")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        random_state = np.random.default_rng(0)
        rows = np.tanh(random_state.normal(size=(300, 2)) @ random_state.normal(size=(2, 12)))
        np.savetxt("rows.csv", rows, delimiter=",", header=",".join(f"x{i}" for i in range(12)), comments="")
        measured = measure_cost(args.runs) | measure_kills(args.kills, args.effort)
    print("| | measured |\n| --- | --- |")
    for name, value in measured.items():
        print(f"| {name} | {value} |")


if __name__ == "__main__":
    main()
