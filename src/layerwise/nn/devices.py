"""The device that trains: which it is, and what it can hold."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from layerwise.common.errors import InputError

COPIES = 5  # of the weights: themselves, their gradients, an optimizer's two moments and a snapshot
PRODUCTS_A_THREAD = 4_000_000


def choose_device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index, count = int(name.partition(":")[2] or 0), torch.cuda.device_count()
    if index >= count:
        raise InputError(f"device={name} is not here: torch sees {count} GPUs. Set device=auto or device=cpu.")
    return torch.device("cuda", index)


def check_room(device: torch.device, weights: int, activations: int) -> None:
    needed = 4 * (COPIES * weights + 2 * activations)
    total = torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else psutil.virtual_memory().total
    if needed > total:
        raise InputError(
            f"Training {weights:,} weights on batches of this size needs about {needed / 1e9:.0f} GB, and "
            f"the {device.type} has {total / 1e9:.0f} GB. Narrow the network, or use smaller batches."
        )


@contextmanager
def threads_for(products: int) -> Iterator[None]:
    """No more threads than a step of this many multiplications keeps busy.

    Spare ones gain nothing. On a busy machine they spin while they wait for each other, at ten times the cost.
    """
    users = torch.get_num_threads()
    torch.set_num_threads(min(users, max(1, products // PRODUCTS_A_THREAD)))
    try:
        yield
    finally:
        torch.set_num_threads(users)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads, name = torch.get_num_threads(), f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}"
    return f"{name} CPU, {threads} thread{'s' * (threads > 1)}"
