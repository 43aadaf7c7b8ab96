"""The device that trains: which it is, what it can hold, and how torch is set while it does."""

import platform
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil
import torch

from layerwise.common.errors import InputError
from layerwise.nn.kernels import exact_kernel, instruction_set
from layerwise.nn.products import Products

COPIES = 5  # of the weights: themselves, their gradients, an optimizer's two moments and a snapshot
PRODUCTS_A_THREAD = 4_000_000


def choose_device(name: str) -> torch.device:
    count = 0 if name == "cpu" else torch.cuda.device_count()
    if count and not torch.cuda.is_available():
        raise InputError(
            "torch sees a GPU that it cannot use: the driver is probably too old for this build of torch. "
            "Update one of them, or set device=cpu."
        )
    if name in ("cpu", "auto") and not count:
        return torch.device("cpu")
    if (index := int(name.partition(":")[2] or 0)) >= count:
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


class _Float32:
    """True float32, whatever the user has set: TF32 swamps SCG's curvature.

    These switches are the whole process's, so of several fits in threads the last to end puts them back.
    """

    def __init__(self) -> None:
        self._lock, self._fits, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._fits += 1
            if self._fits > 1:
                return
            self._undo.callback(torch.set_default_dtype, torch.get_default_dtype())
            for backend in torch.backends.cuda.matmul, torch.backends.mkldnn.matmul:  # type: ignore[attr-defined]
                self._undo.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
            with suppress(RuntimeError):  # which it raises once the switches above have been used
                self._undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_default_dtype(torch.float32)
            torch.set_float32_matmul_precision("highest")

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._fits -= 1
            if not self._fits:
                self._undo.close()


_in_float32 = _Float32()


@contextmanager
def exact_products(device: torch.device) -> Iterator[None]:
    """By the device's fastest kernel that has float32's accuracy."""
    with _in_float32, Products(exact_kernel(device)).applied():
        yield


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads, name = torch.get_num_threads(), f"{platform.machine()} {instruction_set()}"
    return f"{name} CPU, {threads} thread{'s' * (threads > 1)}"
