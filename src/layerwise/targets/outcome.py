"""A continuous outcome: its quantile bins are the classes, so a row decodes to the mean of rows with a like outcome."""

from dataclasses import replace
from typing import Any

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.table import Table
from layerwise.evaluation.evidence import Predictions
from layerwise.evaluation.outcome import conclude, linear_peers, score_outcome
from layerwise.evaluation.scores import Scores, TrainedModel
from layerwise.nn.split import Split
from layerwise.targets.centroid import Centroid

MOST_BINS, ROWS_A_BIN = 10, 25


class Outcome(Centroid):
    title, metric = "centroid regressor", "test/rmse"

    def classes(self, table: Table) -> np.ndarray:
        """Each bin's largest outcome."""
        outcome = _outcome_of(table)
        if len(values := np.unique(outcome)) == 1:
            raise InputError(
                f"Every training row has the outcome {values[0]:g}, which says no more than 1 sample would. "
                "Choose an outcome that varies."
            )
        bins = np.clip(len(outcome) // ROWS_A_BIN, 2, MOST_BINS)
        tops = np.unique(np.quantile(outcome, np.arange(1, bins + 1) / bins, method="inverted_cdf"))
        return tops if len(tops) > 1 else values[-2:]

    def with_labels(self, table: Table, classes: np.ndarray) -> Table:
        return replace(table, labels=classes[classes[:-1].searchsorted(_outcome_of(table))])

    def as_labels(self, predicted: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return predicted

    def score(self, trained: TrainedModel, test: Split) -> Scores:
        return score_outcome(trained, test)

    def yardstick(self, known: Table, held_out: Table, classes: np.ndarray) -> Scores:
        return linear_peers(known, held_out)

    def conclude(
        self, held_out: Predictions, outputs: dict[str, np.ndarray], classes: list[str], collapsed: bool, seed: int
    ) -> dict[str, Any]:
        return conclude(held_out, outputs, collapsed, seed)


def _outcome_of(table: Table) -> np.ndarray:
    if table.outcome is None:
        raise InputError("target=outcome needs a number for every row: name their column with data.outcome.")
    if not (finite := np.isfinite(table.outcome)).all():
        raise InputError(f"Row {table.ids[finite.argmin()]} has no outcome. Fill it in, or remove the row.")
    return table.outcome
