"""A trained network with its scaling: it takes and returns rows in the user's units, and is stored as one file."""

import zlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from layerwise.common.errors import InputError
from layerwise.common.files import atomically
from layerwise.common.results import MODEL, RESULT
from layerwise.data.table import Matrix
from layerwise.nn.network import ACTIVATIONS, Architecture, Network
from layerwise.nn.rows import Rows


class Card(BaseModel):
    """All of a model but its tensors."""

    format: Literal[1] = 1
    architecture: Architecture
    target: str
    features: list[str] | None = None
    classes: list[bool] | list[int] | list[float] | list[str] = []
    parameters: dict[str, Any] = {}  # of the estimator that would train it again
    source: dict[str, Any] | None = None  # the `data` settings, by which new files are read


class Scaler(nn.Module):
    center: Tensor
    spread: Tensor
    directions: Tensor
    damping: Tensor  # the share of each direction that is taken out

    def __init__(self, width: int, whitened: int = 0) -> None:
        super().__init__()
        self.register_buffer("center", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.register_buffer("directions", torch.zeros(whitened, width))
        self.register_buffer("damping", torch.zeros(whitened))

    @classmethod
    def of(cls, center: Tensor, spread: Tensor) -> "Scaler":
        """A feature without spread is only centred."""
        scaler = cls(len(center))
        scaler.center, scaler.spread = (
            center.to(torch.float32, copy=True),
            torch.where(spread > 1e-30, spread.clamp(max=3e38), 1).float(),
        )
        return scaler.to(center.device)

    def forward(self, rows: Tensor) -> Tensor:
        scaled = (rows - self.center).div_(self.spread)
        return scaled - (scaled @ self.directions.T * self.damping) @ self.directions if len(self.damping) else scaled

    def restore(self, scaled: Tensor) -> Tensor:
        """The inverse, where nothing is damped."""
        return torch.addcmul(self.center, scaled, self.spread)


class Model(nn.Module):
    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card
        self.network = Network(card.architecture)
        self.inputs = Scaler(card.architecture.encoder[0], card.architecture.whitened)
        self.outputs = Scaler(card.architecture.encoder[0])

    @property
    def device(self) -> torch.device:
        return self.inputs.center.device

    def encode(self, rows: Tensor) -> Tensor:
        return self.network.encode(self.inputs(rows))

    def decode(self, codes: Tensor, depth: int | None = None) -> Tensor:
        return self.outputs.restore(ACTIVATIONS[self.card.architecture.output](self.network.decode(codes, depth)))

    def probabilities(self, codes: Tensor) -> Tensor:
        assert self.network.head is not None
        return self.network.head(codes).softmax(1)

    def row_errors(self, rows: Tensor, codes: Tensor | None = None) -> Tensor:
        """Each row's squared reconstruction error, summed over its features."""
        return squared_distances(self.decode(self.encode(rows) if codes is None else codes), rows)

    def rows(self, values: Matrix) -> Rows:
        return Rows(values, self.device)

    def codes(self, values: Matrix) -> np.ndarray:
        return self.rows(values).map(self.encode).numpy()

    def weights(self) -> dict[str, Tensor]:
        """A copy of every tensor. Tied weights appear once."""
        return {name: tensor.detach().clone() for name, tensor in self._tensors().items()}

    @torch.no_grad()
    def set_weights(self, weights: dict[str, Tensor]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(weights[name])

    def save(self, path: Path) -> None:
        card = self.card.model_dump_json()
        with atomically(path) as scratch:
            scratch.write_bytes(
                save(self._tensors(), {"layerwise": card, "checksum": _checksum(card, self._tensors())})
            )

    @classmethod
    def load(cls, path: Path) -> "Model":
        """Open a model file, a run's folder, or a folder with one finished run in it. Nothing is run as code."""
        file = _model_file(path)
        try:
            with safe_open(file, "pt") as stored:
                metadata = stored.metadata() or {}
                weights = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
            if metadata["checksum"] != _checksum(metadata["layerwise"], weights):
                raise ValueError("the checksum differs")
            model = cls(Card.model_validate_json(metadata["layerwise"])).float()
            model.set_weights(weights)
        except (SafetensorError, LookupError, ValueError, RuntimeError) as error:
            raise InputError(f"{file} is damaged, or is not a model of this or an earlier layerwise.") from error
        return model.eval()

    def _tensors(self) -> dict[str, Tensor]:
        return dict(self.named_parameters()) | dict(self.named_buffers())


def squared_distances(rows: Tensor, others: Tensor) -> Tensor:
    """Row by row, and in float64, as huge values overflow float32 when squared."""
    return torch.linalg.vector_norm(rows - others, dim=1, dtype=torch.float64).square()


def _model_file(path: Path) -> Path:
    for file in path, path / MODEL:
        if file.is_file():
            return file
    runs = sorted(result.parent for result in path.glob(f"*/{RESULT}"))
    if len(runs) > 1:
        raise InputError(f"{path} holds {len(runs)} finished runs: name one, such as {runs[0]}.")
    if not runs or not (runs[0] / MODEL).is_file():
        raise InputError(f"There is no model at {path}: give a model file, or the folder of one finished run.")
    return runs[0] / MODEL


def _checksum(card: str, tensors: dict[str, Tensor]) -> str:
    checksum = zlib.crc32(card.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy(force=True).tobytes(), checksum)
    return f"{checksum:08x}"
