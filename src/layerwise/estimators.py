"""scikit-learn estimators, on the same training loop and defaults as the command line."""

import numbers
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from layerwise.common.errors import InputError
from layerwise.common.imports import uncollected
from layerwise.config.parameters import KEYS, plain
from layerwise.data.table import Matrix, Table
from layerwise.nn.model import Model
from layerwise.nn.refine import refined_codes

AS_ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float32}


class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A parameter left as None takes the command line's default. docs/python.md describes each."""

    _fixed: ClassVar[dict[str, Any]]
    model_: Model
    random_state: Any
    image_shape: tuple[int, int] | None
    overrides: dict[str, Any] | None
    verbose: bool

    def fit(self, X: Any, y: Any = None) -> Self:
        with uncollected():
            from layerwise.config.presets import compose
            from layerwise.training.fit import train
            from layerwise.training.pace import Pace, printing

        given = {
            KEYS[name]: plain(value) for name, value in self.get_params().items() if name in KEYS and value is not None
        }
        settings = compose(self._fixed | given | {"seed": self._seed()} | (self.overrides or {}))
        if settings.target != "neighborhood" and given.keys() & {KEYS["n_neighbors"], KEYS["radius"]}:
            raise InputError("n_neighbors and radius need target='neighborhood'.")
        if settings.supervised:
            X, y = validate_data(self, X, y, **AS_ROWS)
            if y.dtype.kind in "mM" or (y.dtype == object and len(set(map(type, y))) > 1):
                raise InputError("Labels must be all text or all numbers, with none missing: convert dates to text.")
            if y.dtype.kind != "f" or len(np.unique(y)) > len(y) / 2:  # doses such as 0.5 may be classes
                check_classification_targets(y)
            self.classes_ = np.unique(y)
        else:
            X, y = validate_data(self, X, **AS_ROWS), None
        if self.image_shape and (len(self.image_shape) != 2 or np.prod(self.image_shape) != X.shape[1]):
            raise InputError(
                f"image_shape={self.image_shape} is not a height and width that fit rows of {X.shape[1]} features."
            )
        table = Table(values=_matrix(X), features=[], ids=np.arange(X.shape[0]), labels=y, image_shape=self.image_shape)
        training = train(settings, table, watchers=[Pace(printing())] if self.verbose else [])
        self.model_, self.stages_ = training.model, training.records
        return self

    def transform(self, X: Any) -> np.ndarray:
        values = self._values(X)
        return self.model_.codes(values)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Decode: to rows like the training data for an autoencoder, and to centroids for a centroid-encoder."""
        check_is_fitted(self)
        codes = check_array(X, dtype=np.float32)
        if self.model_.card.target == "none":
            raise InputError("A model trained with target='none' has no decoder.")
        if codes.shape[1] != self._n_features_out:
            raise InputError(f"This model's codes have {self._n_features_out} columns, not {codes.shape[1]}.")
        return self.model_.rows(codes).map(self.model_.decode).numpy()

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `load`, `layerwise apply` and `layerwise export` open."""
        check_is_fitted(self)
        card = self.model_.card
        card.features = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        card.parameters = {name: plain(value) for name, value in self.get_params().items()}
        self.model_.save(Path(path))

    @property
    def _n_features_out(self) -> int:
        return self.model_.card.architecture.encoder[-1]

    def _values(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return _matrix(validate_data(self, X, reset=False, **AS_ROWS))

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        if self.random_state is None:  # and not numpy's global generator, which is the user's
            return int(np.random.default_rng().integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = self._fixed["target"] != "input"
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class DeepAutoencoder(_Estimator):
    """Codes of `n_components` numbers from which the rows can be reconstructed."""

    _fixed: ClassVar = {"target": "input"}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        hidden: tuple[int, ...] | None = None,
        pretrain: str | None = None,
        protocol: str | None = None,
        effort: float | None = None,
        restarts: int | None = None,
        refine: int = 0,
        distort: bool | None = None,
        image_shape: tuple[int, int] | None = None,
        overrides: dict[str, Any] | None = None,
        device: str | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components, self.hidden, self.pretrain, self.protocol = n_components, hidden, pretrain, protocol
        self.effort, self.restarts, self.refine = effort, restarts, refine
        self.distort, self.image_shape, self.overrides = distort, image_shape, overrides
        self.device, self.random_state, self.verbose = device, random_state, verbose

    def transform(self, X: Any) -> np.ndarray:
        values = self._values(X)
        return self.model_.rows(values).map(lambda rows: refined_codes(self.model_, rows, self.refine)).numpy()

    def score_samples(self, X: Any) -> np.ndarray:
        """Minus each row's squared reconstruction error, summed over its features."""
        values, model = self._values(X), self.model_
        return (
            -model.rows(values)
            .map(lambda rows: model.row_errors(rows, refined_codes(model, rows, self.refine)))
            .numpy()
        )

    def score(self, X: Any, y: Any = None) -> float:
        """Minus `sse`, so that a grid search prefers the lower error."""
        return float(self.score_samples(X).mean())


class CentroidEncoder(_Estimator):
    """A supervised embedding, from which each row's class centroid can be decoded."""

    _fixed: ClassVar = {"target": "centroid"}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        hidden: tuple[int, ...] | None = None,
        target: str = "centroid",
        n_neighbors: int | None = None,
        radius: float | None = None,
        pretrain: str | None = None,
        protocol: str | None = None,
        effort: float | None = None,
        restarts: int | None = None,
        distort: bool | None = None,
        image_shape: tuple[int, int] | None = None,
        overrides: dict[str, Any] | None = None,
        device: str | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components, self.hidden, self.pretrain, self.protocol = n_components, hidden, pretrain, protocol
        self.target, self.n_neighbors, self.radius = target, n_neighbors, radius
        self.effort, self.restarts = effort, restarts
        self.distort, self.image_shape, self.overrides = distort, image_shape, overrides
        self.device, self.random_state, self.verbose = device, random_state, verbose


class CentroidClassifier(ClassifierMixin, CentroidEncoder):
    """A centroid-encoder with a softmax layer on its code, fine-tuned to classify."""

    _fixed: ClassVar = {"target": "centroid", "classify": True}

    def predict_proba(self, X: Any) -> np.ndarray:
        values, model = self._values(X), self.model_
        return model.rows(values).map(lambda rows: model.probabilities(model.encode(rows))).numpy()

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


def load(path: str | Path) -> DeepAutoencoder | CentroidEncoder:
    """The fitted estimator in a saved file or a run's folder. It works on the CPU."""
    model = Model.load(Path(path))
    card = model.card
    kind = (
        CentroidClassifier
        if card.architecture.classes
        else DeepAutoencoder
        if card.target == "input"
        else CentroidEncoder
    )
    estimator = kind()
    card.parameters |= {name: tuple(value) for name, value in card.parameters.items() if isinstance(value, list)}
    estimator.set_params(
        **{name: card.parameters[name] for name in estimator.get_params().keys() & card.parameters.keys()}
    )
    estimator.model_, estimator.n_features_in_ = model, card.architecture.encoder[0]
    if card.features is not None:
        estimator.feature_names_in_ = np.array(card.features, dtype=object)
    if card.classes:
        estimator.classes_ = np.array(card.classes)
    return estimator


def _matrix(values: Any) -> Matrix:
    return sparse.csr_array(values) if sparse.issparse(values) else values
