"""How well a continuous outcome is predicted, beside ridge regression and partial least squares on the same rows."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from layerwise.common.results import SIGNIFICANCE
from layerwise.data.splitting import FOLDS, folds_of
from layerwise.data.table import Table
from layerwise.evaluation.evidence import Predictions, conclusion, outcome_p_value
from layerwise.evaluation.scores import Scores, TrainedModel
from layerwise.nn.rows import Rows
from layerwise.nn.split import Split

MOST_ROWS, FEWEST_ROWS, MOST_VALUES = 20_000, 2000, 2**24  # from which the peers learn
PENALTIES = np.logspace(7, -6, 27)
MOST_COMPONENTS = 30

# From centred rows and outcomes to features × settings: the coefficients under each, from the simplest on.
Path = Callable[[np.ndarray, np.ndarray], np.ndarray]


def score_outcome(trained: TrainedModel, test: Split) -> Scores:
    parts = trained.held_out(test)
    predicted = {part: split.rows.map(trained.model.outcome).numpy() for part, split in parts.items()}
    metrics = {f"{part}/rmse": _rmse(_outcome_in(split), predicted[part]) for part, split in parts.items()}
    return Scores(metrics, trained.collapsed, _outcome_in(test), predicted["test"], {"": predicted["test"]})


def linear_peers(known: Table, held_out: Table) -> Scores:
    """On standardised features. Cross-validation within `known` chooses the penalty and the number of components."""
    rows = Rows(known.values)
    known = known.take(rows.sample(min(MOST_ROWS, max(FEWEST_ROWS, MOST_VALUES // rows.width))).numpy())
    values, outcome = Rows(known.values)[:].double().numpy(), np.asarray(known.outcome)
    folds, new = folds_of(known, FOLDS, 0, by_class=False), Rows(held_out.values)

    def predictions(path: Path) -> np.ndarray:
        errors = [
            ((_fitted(path, values[kept], outcome[kept])(values[held]) - outcome[held, None]) ** 2).sum(0)
            for kept, held in folds
        ]
        predict, best = _fitted(path, values, outcome), np.argmin(np.sum(errors, 0))
        return np.concatenate([predict(new[block].numpy())[:, best] for block in new.blocks()])

    return Scores(outputs={"ridge/": predictions(_ridge), "pls/": predictions(_pls)})


def conclude(held: Predictions, outputs: dict[str, np.ndarray], collapsed: bool, seed: int) -> dict[str, Any]:
    p, deviation, metrics, figures = outcome_p_value(held, seed), held.truth.std(), {}, {}
    for prefix, predicted in outputs.items():
        metrics[f"{prefix}test/rmse"] = rmse = _rmse(held.truth, predicted)
        metrics[f"{prefix}test/r2"] = r2 = 1 - (rmse / deviation) ** 2 if deviation else np.nan
        figures[prefix] = f"{rmse:.3g} (R² = {r2:.3f})"
    weak = p <= SIGNIFICANCE and not collapsed and metrics["test/r2"] <= 0
    verdict = (
        f"On held-out rows the RMSE is {figures['']}, where always guessing their mean gives {deviation:.3g}; the "
        f"permutation test gives p = {p:.3f}{conclusion(p, collapsed, 'association')}"
        f"{', though too weak to beat that guess' * bool(weak)}. On the same rows ridge regression has an RMSE of "
        f"{figures['ridge/']}, and PLS {figures['pls/']}."
    )
    return {"metrics": metrics | {"test/p_value": p}, "verdict": verdict}


def _fitted(path: Path, values: np.ndarray, outcome: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    from sklearn.preprocessing import StandardScaler

    scaler, mean, unit = StandardScaler().fit(values), outcome.mean(), outcome.std() or 1
    coefficients = unit * path(scaler.transform(values), (outcome - mean) / unit)
    return lambda rows: mean + scaler.transform(rows.astype(float)) @ coefficients


def _ridge(values: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import ridge_regression

    return ridge_regression(values, np.tile(outcome[:, None], len(PENALTIES)), PENALTIES, solver="svd").T


def _pls(values: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """One fit serves every number of components, none included, as each only adds to those before it."""
    from sklearn.cross_decomposition import PLSRegression

    steps = np.zeros((values.shape[1], MOST_COMPONENTS + 1))
    if (values.T @ outcome).any():
        count = min(MOST_COMPONENTS, np.linalg.matrix_rank(values))
        with warnings.catch_warnings(action="ignore"):  # that fewer components leave nothing to explain
            pls = PLSRegression(count, scale=False).fit(values, outcome)
        steps[:, 1 : count + 1] = pls.x_rotations_ * pls.y_loadings_
    return steps.cumsum(1)


def _outcome_in(split: Split) -> np.ndarray:
    assert split.outcome is not None
    return split.outcome.cpu().numpy()


def _rmse(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))
