"""The estimators' parameters, and the settings that they stand for."""

from typing import Any

import numpy as np

KEYS = {
    "n_components": "network.bottleneck",
    "hidden": "network.hidden",
    "network": "network",
    "target": "target",
    "n_neighbors": "neighborhood.k",
    "radius": "neighborhood.radius",
    "pretrain": "pretrain",
    "protocol": "protocol",
    "class_weight": "class_weight",
    "select": "select",
    "normalize": "normalize",
    "effort": "effort",
    "restarts": "restarts",
    "distort": "distort",
    "device": "device",
}


def plain(value: Any) -> Any:
    """As JSON can hold it: grid searches pass numpy's numbers, and a RandomState has no lasting form."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    return None if isinstance(value, np.random.RandomState) else np.asarray(value).tolist()
