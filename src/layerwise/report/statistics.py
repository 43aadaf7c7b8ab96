"""Student's t interval and test, and Holm's correction."""

import numpy as np
import scipy  # scipy.stats loads on first use, which a single run never makes

from layerwise.common.results import SIGNIFICANCE


def confidence_interval(values: list[float], limits: tuple[float, float] = (-np.inf, np.inf)) -> tuple[float, float]:
    """The mean's 95% interval, cut to the `limits` of what is measured. Equal values give their mean twice."""
    if len(set(values)) == 1:
        return values[0], values[0]
    low, high = scipy.stats.t.interval(1 - SIGNIFICANCE, len(values) - 1, np.mean(values), scipy.stats.sem(values))
    return max(float(low), limits[0]), min(float(high), limits[1])


def paired_p_value(differences: list[float]) -> float:
    """Two-sided, against a mean difference of zero."""
    if not any(differences):
        return 1.0
    if np.allclose(differences, differences[0], rtol=1e-6, atol=0):
        # Counts of errors can tie exactly. That makes t infinite, but is only as strong as a sign test.
        return float(scipy.stats.binomtest(0, len(differences)).pvalue)
    return float(scipy.stats.ttest_1samp(differences, 0).pvalue)


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values)
    ascending = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return ascending.clip(max=1)[order.argsort()].tolist()
