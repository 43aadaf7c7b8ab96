"""What the estimators share: from arrays to a fit, and from a fitted model to arrays."""

import copy
import numbers
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from torch import Tensor, nn

from layerwise.common.errors import InputError
from layerwise.common.imports import uncollected
from layerwise.config.parameters import KEYS, plain
from layerwise.config.settings import Settings
from layerwise.data.labels import spelled_alike
from layerwise.data.splitting import set_aside
from layerwise.data.table import Matrix, Table, compact
from layerwise.nn.model import Decoder, Model
from layerwise.nn.rows import Rows
from layerwise.nn.storage import save_model

AS_ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float32, np.float64], "ensure_all_finite": "allow-nan"}
NOT_STORED = ("callbacks", "logger")


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A parameter left as None takes the command line's default. docs/python.md describes each."""

    _fixed: ClassVar[dict[str, Any]]
    model_: Model
    random_state: Any
    image_shape: tuple[int, ...] | None
    validation: float | None
    warm_start: bool
    callbacks: list[Any] | None
    logger: Any
    overrides: dict[str, Any] | None
    verbose: bool

    def _remember(self, arguments: dict[str, Any]) -> None:
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Rows of one of `groups` stay together wherever rows are held out."""
        return self._fit_or_keep(X, y, groups, None)

    def transform(self, X: Any) -> np.ndarray:
        return self._map(Model.encode, X)

    def novelty(self, X: Any) -> np.ndarray:
        """For each row, the share of known held-out rows that are less strange. Above 0.99 it is unlike them."""
        return self._map(Model.novelty, X, fill=False)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Decode: to rows like the training data for an autoencoder, and to centroids for a centroid-encoder."""
        check_is_fitted(self)
        codes, decoder = check_array(X, dtype=np.float32), Decoder(self.model_)
        if codes.shape[1] != self._n_features_out:
            raise InputError(f"This model's codes have {self._n_features_out} columns, not {codes.shape[1]}.")
        return Rows(codes, self.model_.device).map(decoder).numpy()

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share in telling the classes apart; for an autoencoder, its share of the variance."""
        check_is_fitted(self)
        return self.model_.feature_importances().cpu().numpy()

    @property
    def selected_features_(self) -> np.ndarray:
        """The places of the panel's features, or of all."""
        check_is_fitted(self)
        panel = self.model_.preprocessing.panel
        return panel.cpu().numpy() if len(panel) else np.arange(self.model_.info.n_features)

    def encoder(self) -> nn.Module:
        """A copy of the model as a torch module, which gives what `transform` does."""
        check_is_fitted(self)
        return copy.deepcopy(self.model_)

    def decoder(self) -> nn.Module:
        """A copy of the model as a torch module, which gives what `inverse_transform` does."""
        check_is_fitted(self)
        return Decoder(copy.deepcopy(self.model_))

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which `load`, `layerwise apply` and `layerwise export` open."""
        check_is_fitted(self)
        parameters = self.get_params(deep=False)
        self.model_.info.parameters = {name: plain(parameters[name]) for name in parameters if name not in NOT_STORED}
        save_model(self.model_, Path(path))

    def _fit_or_keep(self, *arguments: Any) -> Self:
        """A fit that fails leaves the estimator as it was."""
        before = vars(self).copy()
        try:
            self._fit(*arguments)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> None:
        with uncollected():
            from layerwise.config.compose import compose
            from layerwise.training.fit import train
            from layerwise.training.progress import ProgressEstimate, printing
            from layerwise.training.trainer import Hooks

        parameters = self.get_params(deep=False)
        given = {KEYS[name]: plain(parameters[name]) for name in KEYS if parameters.get(name) is not None}
        settings = compose(self._fixed | given | {"seed": self._seed()} | (self.overrides or {}))
        if settings.target.name != "neighborhood" and given.keys() & {KEYS["n_neighbors"], KEYS["radius"]}:
            raise InputError("n_neighbors and radius need target='neighborhood'.")
        if settings.regresses != isinstance(self, RegressorMixin):
            raise InputError("target='outcome' is CentroidRegressor's, which has no other.")
        table, validation = self._table(X, y, groups, settings), None
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, ensure_non_negative=True)
            if weights.shape != (len(table),) or not weights.any():
                raise InputError(f"sample_weight needs one weight for each of the {len(table):,} rows, not all zero.")
            table = replace(table, weights=weights).take(np.flatnonzero(weights))
        if self.validation:
            table, validation = map(table.take, set_aside(table, self.validation, settings.seed))
        hooks = Hooks(
            callbacks=self.callbacks or (),
            loggers=self.logger if isinstance(self.logger, list) else [self.logger] * bool(self.logger),
            monitors=[ProgressEstimate(printing(), 1, settings.restarts)] * bool(self.verbose),
        )
        source = getattr(self, "model_", None) if self.warm_start else None
        training = train(settings, table, validation, hooks, source=source)
        self.model_, self.stages_ = training.model, training.records
        self.model_.info.features = table.features or None
        if table.labels is not None:
            self.classes_ = np.unique(table.labels[table.labelled])

    def _table(self, X: Any, y: Any, groups: Any, settings: Settings) -> Table:
        outcome, mark = None, getattr(self, "unlabelled", None)
        if settings.regresses:
            X, y = validate_data(self, X, y, y_numeric=True, **AS_ROWS)
            outcome, y = check_array(y, ensure_2d=False, input_name="y").astype(float), None
        elif settings.supervised:
            if mark != mark:
                raise InputError("unlabelled=nan equals no label: mark those rows with another value, such as -1.")
            if y is not None:
                y = spelled_alike(column_or_1d(y, warn=True), [])
            X, y = validate_data(self, X, y, **AS_ROWS)
            if y.dtype.kind in "mM" or (y.dtype == object and len(set(map(type, y))) > 1):
                raise InputError("Labels must be all text or all numbers: convert dates to text.")
            if y.dtype.kind != "f" or len(np.unique(y)) > len(y) / 2:  # doses such as 0.5 may be classes
                check_classification_targets(y)
        else:
            X, y = validate_data(self, X, **AS_ROWS), None
        check_consistent_length(X, groups)
        shape = self.image_shape
        if shape and (len(shape) not in (2, 3) or np.prod(shape) != X.shape[1]):
            raise InputError(
                f"image_shape={shape} is not a height and width, with channels for colour, "
                f"that fit rows of {X.shape[1]} features."
            )
        return Table(
            values=compact(_matrix(X)),
            features=list(getattr(self, "feature_names_in_", [])),
            ids=np.arange(X.shape[0]),
            labels=y,
            outcome=outcome,
            unlabelled=None if mark is None else y == mark,
            groups=None if groups is None else np.asarray(groups),
            image_shape=shape and tuple(shape),
        )

    def _map(self, function: Callable[[Model, Tensor], Tensor], X: Any, *, fill: bool = True) -> np.ndarray:
        check_is_fitted(self)
        values = _matrix(validate_data(self, X, reset=False, **AS_ROWS))
        return self.model_.map(lambda rows: function(self.model_, rows), values, fill=fill)

    @property
    def _n_features_out(self) -> int:
        return self.model_.code_width

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        if self.random_state is None:  # and not numpy's global generator, which is the user's
            return int(np.random.default_rng().integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "model_" in state and self.model_.device.type != "cpu":  # so that it unpickles without a GPU
            state["model_"] = copy.deepcopy(self.model_).cpu()
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.target_tags.required = self._fixed["target"] != "input"
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _matrix(values: Any) -> Matrix:
    return sparse.csr_array(values) if sparse.issparse(values) else values
