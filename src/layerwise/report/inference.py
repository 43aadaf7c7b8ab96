"""Student's t interval and test, and Holm's correction."""

import math
from statistics import fmean, stdev

from scipy.special import stdtr, stdtrit  # scipy.stats takes three times as long to import

from layerwise.common.results import SIGNIFICANCE


def half_interval(values: list[float]) -> float:
    """Half the width of the mean's 95% interval; NaN for a single value."""
    if len(values) < 2:
        return math.nan
    return float(stdtrit(len(values) - 1, 1 - SIGNIFICANCE / 2)) * stdev(values) / math.sqrt(len(values))


def paired_p_value(differences: list[float]) -> float:
    """Two-sided, against a mean difference of zero."""
    mean, spread, count = fmean(differences), stdev(differences), len(differences)
    if spread <= 1e-6 * abs(mean):
        # Counts of errors can tie exactly. That makes t infinite, but is only as strong as a sign test.
        return 2.0 ** (1 - count) if mean else 1.0
    return 2 * float(stdtr(count - 1, -abs(mean) / spread * math.sqrt(count)))


def holm(p_values: list[float]) -> list[float]:
    corrected, floor = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return corrected
