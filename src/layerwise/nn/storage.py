"""A model as one safetensors file. Opening one never runs code that the user has not named as trusted."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from layerwise.common.checksum import checksum
from layerwise.common.errors import InputError
from layerwise.common.files import atomically
from layerwise.common.results import model_file
from layerwise.config.component import Component
from layerwise.nn.model import Model, ModelInfo

OUR_PAIRS = ("layerwise.nn.pairs.ConvPair",)


def save_model(model: Model, path: Path) -> None:
    info = model.info.model_dump_json(by_alias=True)
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in model.tensors().items()}
    with atomically(path) as scratch:
        scratch.write_bytes(save(tensors, {"layerwise": info, "checksum": _checksum(info, tensors)}))


def load_model(path: Path, trusted: Collection[str] = ()) -> Model:
    """Open a model file, a run's folder, or a folder with one finished run in it, on the CPU."""
    file = model_file(path)
    try:
        with safe_open(file, "pt") as stored:
            metadata = stored.metadata() or {}
            weights = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        if metadata["checksum"] != _checksum(metadata["layerwise"], weights):
            raise ValueError("the checksum differs")
        described = json.loads(metadata["layerwise"])
        if old := described["format"] == 1:
            _migrate_format_1(described, weights)
        info = ModelInfo.model_validate(described)
        if info.architecture.pair:
            _check_trust(info.architecture.pair, trusted, file)
        with torch.random.fork_rng([]):  # from which a pair draws its first weights
            model = Model(info).float()
        unfitted = {name: tensor for name, tensor in model.tensors().items() if old and not tensor.numel()}
        model.set_weights(unfitted | weights)
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{file} is damaged, or is not a model of this or an earlier layerwise.") from error
    return model.eval()


def _check_trust(pair: Component, trusted: Collection[str], file: Path) -> None:
    for path in pair.paths():
        if path not in OUR_PAIRS and not any(f"{path}.".startswith(f"{name}.") for name in trusted):
            module = path.rpartition(".")[0]
            raise InputError(
                f"{file} needs the class {path}, and importing it runs its code. If you trust that, add "
                f"--trust {module} (in Python, trusted=[{module!r}]; beside init_from, network.pair._target_={path})."
            )


def _migrate_format_1(info: dict[str, Any], weights: dict[str, Tensor]) -> None:
    del info["architecture"]["whitened"]
    info["format"], info["decodes_to"] = 2, {"input": "rows", "none": None}.get(info["target"], "centroids")
    info["parameters"] = {"target": info["target"]} | info["parameters"]
    if (info["source"] or {}).get("log"):
        info["normalize"] = info["parameters"]["normalize"] = "log"
    info["classifies"] = bool(info["architecture"]["classes"])
    info["n_features"] = len(center := weights["inputs.center"])
    weights |= {f"preprocessing.filling.{name}": center for name in ("center", "low", "high")}
    weights["preprocessing.filling.loadings"] = torch.zeros(len(center), 1)


def _checksum(info: str, tensors: dict[str, Tensor]) -> str:
    return checksum(info, {name: tensor.numpy() for name, tensor in tensors.items()})
