"""How surely each feature tells the classes apart."""

import torch
from scipy.special import fdtrc
from torch import Tensor

from layerwise.nn.moments import Moments
from layerwise.nn.scaler import Scaler

MOST_PAIRED = 256  # features


def feature_relevance(moments: Moments, rows: Tensor, classes: Tensor) -> Tensor:
    """One less each feature's false discovery rate, by an F-test of its class means; never quite zero.

    Where the rows allow it, its products with each feature are tested too: some features matter only together.
    """
    count, width = len(moments.class_sizes), rows.shape[1]
    p_values = _f_test(moments.between_class_variance / moments.variance, int(moments.class_sizes.sum()), count)
    if width <= min(MOST_PAIRED, len(rows) / 2):
        standard = Scaler.of(moments.mean, moments.variance.sqrt())(rows)
        paired = width * _f_test(_explained_in_products(standard, classes), len(rows), count)
        p_values = (2 * p_values.minimum(paired)).clamp(max=1)  # Bonferroni's correction
    p_values, order = p_values.sort()
    rates = p_values * width / torch.arange(1, width + 1, device=order.device)
    return (1.02 - rates.flip(0).cummin(0).values.flip(0))[order.argsort()]


def _explained_in_products(rows: Tensor, classes: Tensor) -> Tensor:
    """For each feature, the largest share of variance that the classes explain in its product with any feature."""
    means = rows.T @ rows / len(rows)
    variances = rows.square().T @ rows.square() / len(rows) - means.square()
    members = (rows[classes == number] for number in classes.unique())
    between = sum(len(part) / len(rows) * (part.T @ part / len(part) - means).square() for part in members)
    return (between / (variances + 1e-3)).amax(1)


def _f_test(explained: Tensor, rows: int, classes: int) -> Tensor:
    """The p-values of the shares of variance that the classes explain."""
    freedom, explained = (max(classes - 1, 1), max(rows - classes, 1)), explained.double().nan_to_num().clamp(0, 1)
    ratio = explained / freedom[0] / ((1 - explained) / freedom[1])
    return torch.from_numpy(fdtrc(*freedom, ratio.cpu().numpy())).to(ratio)
