"""How a machine's GPUs and cores are shared out among workers."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import loky
import psutil
from pydantic import PositiveInt

from layerwise.common.errors import InputError
from layerwise.common.schema import Schema

BYTES_A_WORKER = 700 * 2**20  # torch, Lightning and a small job
ASK_TORCH = "import torch; print(torch.cuda.device_count(), torch.cuda.is_available())"
UNUSABLE_GPU = (
    "torch sees a GPU that it cannot use: the driver is probably too old for this build of torch. "
    "Update the driver, install an older build, or set device=cpu."
)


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


def allot_slots(runs: int, device: str, settings: PoolSettings) -> list[Slot]:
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
    count, usable = _output(sys.executable, "-c", ASK_TORCH).split()[-2:]
    if usable != "True":
        if count != "0":
            raise InputError(UNUSABLE_GPU)
        return []
    # A process can use one MIG slice only, so torch's count leaves out the others.
    if listed is None:
        return _mig_devices() or [str(index) for index in range(int(count))]
    names = [name.strip() for name in listed.split(",")]
    return [name for place, name in enumerate(names) if place < int(count) or name.startswith("MIG-")]


def _mig_devices() -> list[str]:
    """The UUIDs of the MIG slices and of the GPUs that are whole, if any GPU is divided."""
    listing = _output("nvidia-smi", "-L") if shutil.which("nvidia-smi") else ""
    uuids = re.findall(r"UUID: ([^)]+)", listing)  # each GPU, followed by its slices
    if not any(uuid.startswith("MIG-") for uuid in uuids):
        return []
    return [uuid for uuid, after in pairwise([*uuids, ""]) if uuid.startswith("MIG-") or not after.startswith("MIG-")]


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _count_in(variable: str) -> int:
    value = os.environ.get(variable, "").partition(",")[0]
    return int(value) if value.isdecimal() else 0
