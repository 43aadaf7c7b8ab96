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
from layerwise.nn.devices import exact_products
from layerwise.nn.discriminant import Discriminant
from layerwise.nn.layers import activate
from layerwise.nn.layout import Layout
from layerwise.nn.network import Architecture, Network
from layerwise.nn.normalization import Normalization
from layerwise.nn.novelty import Novelty
from layerwise.nn.objectives import squared_distances
from layerwise.nn.preprocessing import Preprocessing
from layerwise.nn.regression import Regression
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.nn.spatial import SpatialFilters
from layerwise.nn.stack import Stack

LEAST_BATCH = 32  # fewer rows take other kernels, which round otherwise


class ModelInfo(BaseModel):
    """All of a model but its tensors."""

    format: Literal[2] = 2
    architecture: Architecture
    n_features: int  # of the user's rows
    normalize: Normalization = "none"
    spatial: bool = False  # whether rows are EEG windows, of which spatial filters take the band power
    target: str
    decodes_to: Decoded | None
    features: list[str] | None = None
    classes: list[bool] | list[int] | list[float] | list[str] = []
    classifies: bool = False
    regresses: bool = False  # then `classes` are the upper ends of the outcome's bins
    parameters: dict[str, Any] = {}  # of the estimator that would train it again
    source: dict[str, Any] | None = None  # the `data` settings, by which new files are read
    row_digests: list[int] = []  # of some training rows, so that a model started from this one is not scored on them

    @property
    def reconstructs(self) -> bool:
        return self.decodes_to == "rows"


class Model(nn.Module):
    """Apart from `forward`, `rows` and `map`, its methods take and give preprocessed rows."""

    ranking: Tensor  # classes × preprocessed features: signed shares, whose magnitudes sum to 1

    def __init__(self, info: ModelInfo) -> None:
        super().__init__()
        self.info = info
        self.preprocessing = Preprocessing(info.normalize, SpatialFilters() if info.spatial else None)
        self.network = Network(info.architecture)
        self.inputs, self.outputs = (Scaler.of(torch.zeros(info.architecture.encoder[0])) for _ in range(2))
        self.discriminant, self.stack, self.strangeness = Discriminant(), Stack(), Novelty()
        self.register_buffer("ranking", torch.zeros(0))
        self.layout = Layout() if info.architecture.laid_out and not info.regresses else None
        self.regression = Regression() if info.regresses else None

    @property
    def device(self) -> torch.device:
        return self.inputs.center.device

    @property
    def code_width(self) -> int:
        return self.info.architecture.encoder[-1]

    def forward(self, rows: Tensor) -> Tensor:
        return self.encode(self.preprocessing(rows))

    def encode(self, rows: Tensor) -> Tensor:
        return self.activations(rows, self.network.depth)

    def activations(self, rows: Tensor, depth: int) -> Tensor:
        if self.regression is not None and depth == self.network.depth:
            return self.regression.codes(rows, self.outcome(rows))
        if self.layout is not None and depth == self.network.depth:
            bounded = self.inputs.bounded(rows)
            return self.layout(bounded, self.stack(self._votes(self.inputs.scale(bounded))))
        return self.network.encode(self.inputs(rows), stop=depth)

    def decode(self, codes: Tensor, depth: int | None = None) -> Tensor:
        return self.outputs.restore(activate(self.network.decode(codes, depth), self.info.architecture.output))

    def votes(self, rows: Tensor) -> Tensor:
        """Rows × classes × classifiers: the network's logits and, in a calibrated model, the discriminant's."""
        return self._votes(self.inputs(rows))

    def _votes(self, scaled: Tensor) -> Tensor:
        assert self.network.head is not None
        others = [self.discriminant(scaled)] if self.info.architecture.calibrated else []
        return torch.stack([self.network.head(self.network.encode(scaled)), *others], 2)

    def logits(self, rows: Tensor) -> Tensor:
        return self.stack(self.votes(rows)) if self.info.architecture.calibrated else self.votes(rows)[..., 0]

    def probabilities(self, rows: Tensor) -> Tensor:
        return self.logits(rows).softmax(1)

    def estimates(self, rows: Tensor) -> Tensor:
        """Rows × estimators: how far the outcome lies above its mean."""
        assert self.regression is not None and self.network.readout is not None
        return self.regression.estimates(rows, self.network.readout(self.network.encode(self.inputs(rows))))

    def outcome(self, rows: Tensor) -> Tensor:
        assert self.regression is not None
        return self.regression(self.estimates(rows))

    def novelty(self, rows: Tensor) -> Tensor:
        """The share of known held-out rows that are less strange than each of these, which may have gaps."""
        if not self.strangeness.is_fitted:
            raise InputError("This model was stored before models could measure novelty: train it again.")
        filled, shares = self.preprocessing.filled(rows), self.ranking.abs().sum(0)
        novelty = self.strangeness(filled, self.logits(filled) if self.info.architecture.calibrated else None)
        return novelty.masked_fill(rows.isnan().float() @ shares > 0.5, 1)  # what is filled in always looks ordinary

    def row_errors(self, rows: Tensor, codes: Tensor | None = None) -> Tensor:
        """Each row's squared reconstruction error, summed over the features that it has."""
        codes = self.encode(self.preprocessing.filled(rows)) if codes is None else codes
        return squared_distances(self.decode(codes), rows)

    def rows(self, values: Matrix, *, fill: bool = True) -> Rows:
        return Rows(self.preprocessing.apply_to(values, fill=fill), self.device)

    def map(self, function: Callable[[Tensor], Tensor], values: Matrix, *, fill: bool = True) -> np.ndarray:
        """`function` of the user's rows, once preprocessed. A row gets the same result alone as among others."""

        def padded(rows: Tensor) -> Tensor:
            missing = LEAST_BATCH - len(rows)
            return function(functional.pad(rows, (0, 0, 0, missing)))[: len(rows)] if missing > 0 else function(rows)

        with exact_products(self.device):
            results = self.rows(values, fill=fill).map(padded).numpy()
        if not (finite := np.isfinite(results).reshape(len(results), -1).all(1)).all():
            raise InputError(f"Row {finite.argmin() + 1} has a value that is far too large for this model.")
        return results

    def feature_importances(self) -> Tensor:
        """Shares of 1, one for each of the user's features. Where there is no ranking of those, they are equal."""
        panel, shares = self.preprocessing.panel, torch.ones(self.info.n_features, device=self.device)
        if len(self.ranking) and not self.info.spatial:
            shares = self.ranking.abs().sum(0) + 1e-30
            shares = shares.new_zeros(self.info.n_features).index_put((panel,), shares) if len(panel) else shares
        return shares / shares.sum()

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
