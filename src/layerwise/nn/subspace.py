"""The directions along which a classifier can learn anything from its noisy inputs. They are often few."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.moments import Moments
from layerwise.nn.products import gram, product
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler

FEWEST_FEATURES, LONGEST_SIDE = 128, 2048  # beyond these, finding the directions costs more than it saves
MOST_VALUES, SAMPLED_ROWS, PROBED_FEATURES = 2**25, 5000, 256
FAINT, ROUNDING = 0.25, 1e-3  # of a feature's mean variance


@dataclass(frozen=True)
class Subspace:
    basis: Tensor  # features × directions, orthonormal

    @classmethod
    def of(cls, rows: Rows, scaler: Scaler, moments: Moments, noise: float) -> "Subspace | None":
        """The principal directions that are not both faint and under the `noise`, and those between the classes.

        None, unless they are under half as many as the features.
        """
        count, width = min(len(rows), SAMPLED_ROWS), rows.width
        if width < FEWEST_FEATURES or min(count, width) > LONGEST_SIDE or count * width > MOST_VALUES:
            return None
        sample = scaler(rows[rows.sample(count)])
        if count > width / 2 and not _looks_redundant(sample):
            return None
        variances, vectors = torch.linalg.eigh(gram(sample) / count)
        usual = variances.sum() / width
        kept = vectors[:, variances > (FAINT * usual).clamp(max=noise**2).maximum(ROUNDING * usual)]
        if not 0 < kept.shape[1] < width / 2 - len(moments.class_sizes):
            return None
        basis = functional.normalize(product(sample.T, kept), dim=0) if width > count else kept
        means = scaler(moments.class_means.float()).T
        missed, sizes, _ = torch.linalg.svd(means - basis @ (basis.T @ means), full_matrices=False)
        return cls(torch.cat([basis, missed[:, sizes.square() > ROUNDING * usual]], 1))


def _looks_redundant(sample: Tensor) -> bool:
    """Whether a few of the features already have many faint directions. It spares most tables the whole analysis."""
    some = torch.randperm(sample.shape[1], generator=torch.Generator().manual_seed(0))[:PROBED_FEATURES]
    variances = torch.linalg.eigvalsh(gram(sample[:, some]))
    return bool(variances.quantile(0.25) < FAINT * variances.mean())
