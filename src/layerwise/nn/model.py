"""A trained network with all that a new row needs. Called, it takes rows in the user's units and gives their codes."""

import copy
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional

from layerwise.common.errors import InputError
from layerwise.config.settings import Decoded
from layerwise.data.table import Matrix
from layerwise.nn.layers import activate
from layerwise.nn.network import Architecture, Network
from layerwise.nn.objectives import squared_distances
from layerwise.nn.preprocessing import Normalization, Preprocessing
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler

LEAST_BATCH = 32  # fewer rows take other kernels, which round otherwise


class ModelInfo(BaseModel):
    """All of a model but its tensors."""

    format: Literal[2] = 2
    architecture: Architecture
    normalize: Normalization = "none"
    target: str
    decodes_to: Decoded | None
    features: list[str] | None = None
    classes: list[bool] | list[int] | list[float] | list[str] = []
    parameters: dict[str, Any] = {}  # of the estimator that would train it again
    source: dict[str, Any] | None = None  # the `data` settings, by which new files are read
    row_digests: list[int] = []  # of some training rows, so that a model started from this one is not scored on them

    @property
    def reconstructs(self) -> bool:
        return self.decodes_to == "rows"


class Model(nn.Module):
    """Apart from `forward`, `rows` and `map`, its methods take and give preprocessed rows."""

    def __init__(self, info: ModelInfo) -> None:
        super().__init__()
        self.info = info
        self.preprocessing = Preprocessing(info.normalize)
        self.network = Network(info.architecture)
        self.inputs, self.outputs = (Scaler.of(torch.zeros(info.architecture.encoder[0])) for _ in range(2))

    @property
    def device(self) -> torch.device:
        return self.inputs.center.device

    @property
    def n_features(self) -> int:
        return len(self.preprocessing.means)

    @property
    def code_width(self) -> int:
        return self.info.architecture.encoder[-1]

    def forward(self, rows: Tensor) -> Tensor:
        return self.encode(self.preprocessing(rows))

    def encode(self, rows: Tensor) -> Tensor:
        return self.network.encode(self.inputs(rows))

    def decode(self, codes: Tensor, depth: int | None = None) -> Tensor:
        return self.outputs.restore(activate(self.network.decode(codes, depth), self.info.architecture.output))

    def probabilities(self, rows: Tensor) -> Tensor:
        assert self.network.head is not None
        return self.network.head(self.encode(rows)).softmax(1)

    def row_errors(self, rows: Tensor, codes: Tensor | None = None) -> Tensor:
        """Each row's squared reconstruction error, summed over its features."""
        return squared_distances(self.decode(self.encode(rows) if codes is None else codes), rows)

    def rows(self, values: Matrix) -> Rows:
        return Rows(self.preprocessing.apply_to(values), self.device)

    def map(self, function: Callable[[Tensor], Tensor], values: Matrix) -> np.ndarray:
        """`function` of the user's rows, once preprocessed. A row gets the same result alone as among others."""

        def padded(rows: Tensor) -> Tensor:
            missing = LEAST_BATCH - len(rows)
            return function(functional.pad(rows, (0, 0, 0, missing)))[: len(rows)] if missing > 0 else function(rows)

        results = self.rows(values).map(padded).numpy()
        if not (finite := np.isfinite(results).reshape(len(results), -1).all(1)).all():
            raise InputError(f"Row {finite.argmin() + 1} has a value that is far too large for this model.")
        return results

    def without_shortcut(self) -> "Model":
        """A view that shares the layers."""
        if not self.network.shortcut:
            return self
        layers = [*self.network.encoder, *self.network.decoder]
        view = copy.deepcopy(self, {id(layer): layer for layer in layers})
        view.network.shortcut = None
        return view

    def tensors(self) -> dict[str, Tensor]:
        """Tied weights appear once."""
        return dict(self.named_parameters()) | dict(self.named_buffers())

    def weights(self) -> dict[str, Tensor]:
        return {name: tensor.detach().clone() for name, tensor in self.tensors().items()}

    @torch.no_grad()
    def set_weights(self, weights: dict[str, Tensor]) -> None:
        if weights.keys() != self.tensors().keys():
            raise ValueError("these are not the tensors of this model")
        for name, parameter in self.named_parameters():
            parameter.copy_(weights[name].view(parameter.shape))
        for name, _ in list(self.named_buffers()):  # whose sizes may follow from the data
            owner, _, attribute = name.rpartition(".")
            setattr(self.get_submodule(owner), attribute, weights[name].to(self.device, copy=True))


class Decoder(nn.Module):
    """From codes to rows in the user's units."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        if model.info.decodes_to is None:
            raise InputError(f"A model trained with target='{model.info.target}' has no decoder.")
        self.model = model

    def forward(self, codes: Tensor) -> Tensor:
        return self.model.preprocessing.inverse(self.model.decode(codes))
