"""The estimators' parameters, and the settings that they stand for."""

from typing import Any

import numpy as np

from layerwise.settings import Settings

KEYS = {
    "n_components": "network.bottleneck",
    "hidden": "network.hidden",
    "target": "target",
    "n_neighbors": "neighborhood.k",
    "radius": "neighborhood.radius",
    "pretrain": "pretrain",
    "protocol": "protocol",
    "effort": "effort",
    "restarts": "restarts",
    "distort": "distort",
    "device": "device",
}


def plain(value: Any) -> Any:
    """As JSON can hold it: grid searches pass numpy's numbers, and a RandomState has no lasting form."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return None if isinstance(value, np.random.RandomState) else np.asarray(value).tolist()


def parameters_of(settings: Settings) -> dict[str, Any]:
    """The parameters with which an estimator trains as the command line did."""
    values = settings.plain()
    parameters = {"random_state": settings.seed}
    for name, key in KEYS.items():
        group, _, part = key.partition(".")
        parameters[name] = values[group][part or "name"] if isinstance(values[group], dict) else values[group]
    details = {f"{group}.{key}": value for group in ("pretrain", "protocol") for key, value in values[group].items()}
    return parameters | {"device": None, "overrides": details | {"network.decoder": values["network"]["decoder"]}}
