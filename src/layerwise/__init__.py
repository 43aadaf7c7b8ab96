"""Layer-wise pre-training of deep autoencoders, and the supervised centroid-encoder."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from layerwise.common.imports import uncollected

if TYPE_CHECKING:
    from layerwise.estimators import CentroidClassifier, CentroidEncoder, CentroidRegressor, DeepAutoencoder, load
    from layerwise.nn.scg import SCG

__all__ = ["SCG", "CentroidClassifier", "CentroidEncoder", "CentroidRegressor", "DeepAutoencoder", "load"]


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without torch.
    if name not in __all__:
        raise AttributeError(f"module 'layerwise' has no attribute {name!r}")
    with uncollected():
        return getattr(import_module("layerwise.nn.scg" if name == "SCG" else "layerwise.estimators"), name)
