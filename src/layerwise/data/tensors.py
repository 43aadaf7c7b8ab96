"""Reading a torch Dataset or a LightningDataModule into tables."""

import inspect
import pkgutil
import random
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from layerwise.common.errors import InputError
from layerwise.data.table import Dataset, Table, compact

BATCH_SIZE = 256
COLOURS = (1, 3, 4)  # how many channels an image may have


def read_dataset(target: str, arguments: dict[str, Any], seed: int) -> Dataset:
    # The user's code may shuffle, split or augment, and every process must see the same rows.
    random.seed(seed)
    np.random.seed(seed % 2**32)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        made = _instantiate({"_target_": target} | arguments)
        return Dataset(**{part: _table(loader, target) for part, loader in _loaders(made, target).items()}, notes=[])


def _instantiate(node: Any) -> Any:
    """Arguments may name a `_target_` too, as a transform does."""
    if isinstance(node, list):
        return [_instantiate(item) for item in node]
    if not isinstance(node, dict):
        return node
    arguments = {key: _instantiate(value) for key, value in node.items() if key != "_target_"}
    if "_target_" not in node:
        return arguments
    try:
        make = pkgutil.resolve_name(node["_target_"])
        inspect.signature(make).bind(**arguments)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"_target_ {node['_target_']} cannot be called: {error}.") from error
    return make(**arguments)


def _loaders(made: Any, target: str) -> dict[str, Iterable[Any]]:
    if not hasattr(made, "train_dataloader"):
        if not hasattr(made, "__getitem__"):
            raise InputError(f"{target} gives a {type(made).__name__}, not a Dataset or a LightningDataModule.")
        return {"train": DataLoader(made, BATCH_SIZE)}
    made.prepare_data()
    made.setup("fit")
    loaders = {"train": made.train_dataloader()}
    if _is_overridden(made.val_dataloader):
        loaders["validation"] = made.val_dataloader()
    if _is_overridden(made.test_dataloader):
        made.setup("test")
        loaders["test"] = made.test_dataloader()
    if any(isinstance(loader, list | tuple | dict) for loader in loaders.values()):
        raise InputError(f"{target} gives several loaders for one part of its data. Join them with ConcatDataset.")
    return loaders


def _is_overridden(hook: Any) -> bool:
    return not getattr(hook, "__qualname__", "").startswith("DataHooks.")


def _table(loader: Iterable[Any], target: str) -> Table:
    try:
        batches = [batch if isinstance(batch, list | tuple) else [batch] for batch in loader]
    except (TypeError, RuntimeError) as error:  # as torch's collation raises them
        raise InputError(f"The items of {target} must be tensors of one shape ({error}).") from error
    if not batches or len(batches[0]) > 2 or not isinstance(batches[0][0], Tensor):
        raise InputError(f"{target} must have items, each a tensor or a pair of a tensor and its label.")
    inputs, *targets = (np.concatenate([_array(part) for part in parts]) for parts in zip(*batches, strict=True))
    if inputs.ndim == 4 and inputs.shape[1] in COLOURS:
        inputs = inputs.transpose(0, 2, 3, 1)
    shape = inputs.shape[1:3] if inputs.shape[3:] == (1,) else inputs.shape[1:]
    is_image = len(shape) == 2 or (len(shape) == 3 and shape[2] in COLOURS)
    values = inputs.reshape(len(inputs), -1)
    if np.isinf(values).any():
        raise InputError(f"Item {np.isinf(values).any(1).argmax()} of {target} holds an infinite value.")
    return Table(
        values=np.divide(values, 255, dtype=np.float32) if is_image and values.dtype == np.uint8 else compact(values),
        features=[f"x{column}" for column in range(values.shape[1])],
        ids=np.arange(len(values)),
        image_shape=shape if is_image else None,
        **(_labels_or_outcome(targets[0], target) if targets else {}),
    )


def _array(batch: Any) -> np.ndarray:
    return batch.numpy(force=True) if isinstance(batch, Tensor) else np.asarray(batch)


def _labels_or_outcome(targets: np.ndarray, target: str) -> dict[str, Any]:
    if targets.size != len(targets):
        raise InputError(f"Each label of {target} has the shape {targets.shape[1:]}. Give one class or one number.")
    targets = targets.ravel()
    if targets.dtype.kind != "f":
        return {"labels": targets}
    whole = np.isfinite(targets).all() and not (targets % 1).any()
    return {"outcome": targets.astype(float), "labels": targets.astype(int) if whole else None}
