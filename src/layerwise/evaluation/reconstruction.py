"""How well an autoencoder gives its rows back."""

from collections.abc import Callable

from torch import Tensor

from layerwise.evaluation.scores import Scores, TrainedModel
from layerwise.nn.model import Model
from layerwise.nn.objectives import squared_distances
from layerwise.nn.refine import refined_codes
from layerwise.nn.split import Split

COLLAPSE = 0.98  # of the error of predicting the mean


def score_reconstruction(trained: TrainedModel, test: Split) -> Scores:
    parts, mean = {"train": trained.train} | trained.held_out(test), trained.moments.mean.float()
    pca, filled = trained.pca, trained.model.preprocessing.filled
    metrics: dict[str, float] = {}
    if "pretrain" in trained.snapshots:
        pretrained = trained.model_after("pretrain")
        metrics |= {f"pretrain/{part}/sse": _sse(parts[part], pretrained.row_errors) for part in ("train", "test")}
    metrics |= {f"{part}/sse": _sse(split, trained.model.row_errors) for part, split in parts.items()}
    metrics["pca/test/sse"] = _sse(test, lambda rows: squared_distances(pca.reconstruct(filled(rows)), rows))
    metrics["mean/test/sse"] = _sse(test, lambda rows: squared_distances(mean, rows))
    return Scores(metrics, collapsed=metrics["test/sse"] >= COLLAPSE * metrics["mean/test/sse"])


def refined_sse(model: Model, test: Split, steps: int) -> float:
    return _sse(test, lambda rows: model.row_errors(rows, refined_codes(model, rows, steps)))


def _sse(split: Split, row_errors: Callable[[Tensor], Tensor]) -> float:
    return split.observed.map(row_errors).mean().item()
