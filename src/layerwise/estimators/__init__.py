"""scikit-learn estimators, on the same training loop and defaults as the command line."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from layerwise.estimators.base import Estimator
from layerwise.nn.model import Model
from layerwise.nn.refine import refined_codes
from layerwise.nn.storage import load_model


class DeepAutoencoder(Estimator):
    """Codes of `n_components` numbers from which the rows can be reconstructed."""

    _fixed: ClassVar = {"target": "input"}
    refine: int

    def __init__(
        self,
        n_components: int | None = None,
        *,
        hidden: tuple[int, ...] | None = None,
        network: str | None = None,
        pretrain: str | None = None,
        protocol: str | None = None,
        normalize: str | None = None,
        effort: float | None = None,
        restarts: int | None = None,
        refine: int = 0,
        distort: bool | None = None,
        image_shape: tuple[int, ...] | None = None,
        validation: float | None = None,
        warm_start: bool = False,
        callbacks: list[Any] | None = None,
        logger: Any = None,
        overrides: dict[str, Any] | None = None,
        device: str | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._remember(locals())

    def transform(self, X: Any) -> np.ndarray:
        return self._map(self._codes, X, fill=False)

    def score_samples(self, X: Any) -> np.ndarray:
        """Minus each row's squared reconstruction error, summed over the features that it has."""
        return -self._map(lambda model, rows: model.row_errors(rows, self._codes(model, rows)), X, fill=False)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus `sse`, so that a grid search prefers the lower error."""
        return float(self.score_samples(X).mean())

    def _codes(self, model: Model, rows: Tensor) -> Tensor:
        return refined_codes(model, rows, self.refine)


class CentroidEncoder(Estimator):
    """A supervised embedding, from which each row's class centroid can be decoded."""

    _fixed: ClassVar = {"target": "centroid"}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        hidden: tuple[int, ...] | None = None,
        network: str | None = None,
        target: str = "centroid",
        n_neighbors: int | None = None,
        radius: float | None = None,
        select: int | None = None,
        class_weight: str | dict[Any, float] | None = None,
        unlabelled: Any = None,
        pretrain: str | None = None,
        protocol: str | None = None,
        normalize: str | None = None,
        effort: float | None = None,
        restarts: int | None = None,
        distort: bool | None = None,
        image_shape: tuple[int, ...] | None = None,
        validation: float | None = None,
        warm_start: bool = False,
        callbacks: list[Any] | None = None,
        logger: Any = None,
        overrides: dict[str, Any] | None = None,
        device: str | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._remember(locals())

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        return self._fit_or_keep(X, y, groups, sample_weight)


class CentroidClassifier(ClassifierMixin, CentroidEncoder):
    """A centroid-encoder with a softmax layer on its code, fine-tuned to classify."""

    _fixed: ClassVar = {"target": "centroid", "classify": True}

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._map(Model.probabilities, X)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. scikit-learn's own refuses classes such as doses of 0.5 and 1.5."""
        check_is_fitted(self)
        if self.classes_.dtype.kind != "f":
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        return float(np.average(predicted == np.reshape(y, predicted.shape), weights=sample_weight))


class CentroidRegressor(RegressorMixin, Estimator):
    """Predicts a continuous outcome. From a row's code, the centroid of the rows with a like outcome can be decoded."""

    _fixed: ClassVar = {"target": "outcome"}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        hidden: tuple[int, ...] | None = None,
        network: str | None = None,
        select: int | None = None,
        pretrain: str | None = None,
        protocol: str | None = None,
        normalize: str | None = None,
        effort: float | None = None,
        restarts: int | None = None,
        distort: bool | None = None,
        image_shape: tuple[int, ...] | None = None,
        validation: float | None = None,
        warm_start: bool = False,
        callbacks: list[Any] | None = None,
        logger: Any = None,
        overrides: dict[str, Any] | None = None,
        device: str | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._remember(locals())

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        return self._fit_or_keep(X, y, groups, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        return self._map(Model.outcome, X)


def load(path: str | Path, trusted: Collection[str] = ()) -> DeepAutoencoder | CentroidEncoder | CentroidRegressor:
    """The fitted estimator in a saved file or a run's folder. It works on the CPU.

    A model with layers of the user's own needs their module's name among `trusted`.
    """
    model = load_model(Path(path), [trusted] if isinstance(trusted, str) else trusted)
    info = model.info
    kind = CentroidClassifier if info.classifies else CentroidEncoder if info.classes else DeepAutoencoder
    estimator = CentroidRegressor() if info.regresses else kind()
    stored = {name: tuple(value) if isinstance(value, list) else value for name, value in info.parameters.items()}
    estimator.set_params(**{name: stored[name] for name in estimator.get_params().keys() & stored.keys()})
    estimator.model_, estimator.n_features_in_ = model, info.n_features
    if info.features is not None:
        estimator.feature_names_in_ = np.array(info.features, dtype=object)
    if info.classes and not info.regresses:
        estimator.classes_ = np.array(info.classes)
    return estimator
