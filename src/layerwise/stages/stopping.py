"""The thesis's stopping rules that read a stage's history."""

from itertools import groupby
from statistics import fmean, stdev

WINDOW = 5


def has_flattened(losses: list[float], variation: float) -> bool:
    """The last five errors' coefficient of variation is small. A rejected SCG step repeats an error, and is skipped."""
    recent = [loss for loss, _ in groupby(losses)][-WINDOW:]
    return len(recent) == WINDOW and stdev(recent) <= variation * abs(fmean(recent))


def is_overfitting(validation_errors: list[float], patience: int) -> bool:
    """The last `patience` validation errors are worse, on average, than those before them."""
    recent = validation_errors[-2 * patience :]
    return len(recent) == 2 * patience and fmean(recent[patience:]) > fmean(recent[:patience])
