"""Clocks and table rows."""

import time
from collections.abc import Callable
from typing import Any

import torch

EFFORTS = (0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1, 1.5, 2.5)


def timed(work: Callable[..., Any], *arguments: Any, repeats: int = 1) -> tuple[float, Any]:
    """The shortest of `repeats` times, and the last result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work(*arguments)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return min(times), result


def least_effort(error_at: Callable[[float], float], goal: float) -> float:
    """The first that reaches the goal, or else the last. Both errors must be those of validation rows."""
    return next((effort for effort in EFFORTS if error_at(effort) <= goal), EFFORTS[-1])


def matrix_rate(device: torch.device) -> float:
    """Operations a second in a large float32 product: the limit for any training step."""
    matrix = torch.ones(2048, 2048, device=device)
    return 2 * 2048**3 / timed(torch.mm, matrix, matrix, repeats=5)[0]


def header(*titles: str) -> str:
    return f"{row(*titles)}\n{row(*['---'] * len(titles))}"


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 0.1 else f"{1000 * value:.3g} ms"


RACE = header("Work", "Peer", "Peer's time", "Ours", "Ratio", "Target")


def race(work: str, peer: str, theirs: float, ours: float, target: str) -> str:
    return row(work, peer, seconds(theirs), seconds(ours), f"{theirs / ours:.1f}×", target)
