"""How a machine's GPUs and cores are shared out among workers."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import loky
import psutil
from pydantic import PositiveInt

from layerwise.common.schema import Schema

BYTES_A_WORKER = 700 * 2**20  # torch, Lightning and a small job


class PoolSettings(Schema):
    runs_per_gpu: PositiveInt = 1
    cpu_workers: PositiveInt | None = None


@dataclass(frozen=True)
class Slot:
    """What one worker holds for its whole life."""

    threads: int
    gpu: str | None = None  # an entry of CUDA_VISIBLE_DEVICES; None leaves that as it is

    def environment(self) -> dict[str, str]:
        threads = {f"{library}_NUM_THREADS": str(self.threads) for library in ("OMP", "MKL", "OPENBLAS")}
        return threads if self.gpu is None else threads | {"CUDA_VISIBLE_DEVICES": self.gpu}


def share_out(runs: int, device: str, settings: PoolSettings) -> list[Slot]:
    """The slots for a sweep of `runs` runs.

    Count the finished runs too: sums depend on the number of threads, which must be the same when a sweep resumes.
    """
    cores = min(loky.cpu_count(), _count_in("SLURM_CPUS_PER_TASK") or sys.maxsize)
    threads = _count_in("OMP_NUM_THREADS")
    gpus: list[str | None]
    if device.startswith("cuda:"):
        gpus = [None] * settings.runs_per_gpu
    elif device != "cpu" and runs > 1 and (visible := visible_gpus()):
        gpus = [*visible] * settings.runs_per_gpu
    else:
        affordable = min(cores // (threads or 1), psutil.virtual_memory().total // BYTES_A_WORKER)
        gpus = [None] * (settings.cpu_workers or max(1, affordable))
    gpus = gpus[:runs]
    return [Slot(threads or max(1, cores // len(gpus)), gpu) for gpu in gpus]


def visible_gpus() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    has_driver = Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi") or shutil.which("rocm-smi")
    if listed == "" or not has_driver:
        return []
    # Only torch knows whether its build can use them. A child asks, so that this process stays small.
    ask = [sys.executable, "-c", "import torch; print(torch.cuda.device_count())"]
    count = int(subprocess.run(ask, capture_output=True, check=True).stdout.split()[-1])
    return [name.strip() for name in listed.split(",")[:count]] if listed else [str(index) for index in range(count)]


def _count_in(variable: str) -> int:
    value = os.environ.get(variable, "").partition(",")[0]
    return int(value) if value.isdecimal() else 0
