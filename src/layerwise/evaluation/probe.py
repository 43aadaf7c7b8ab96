"""`probe=true`: how well a linear classifier reads the labels from the activations at each depth."""

import warnings

import numpy as np

from layerwise.data.table import Table
from layerwise.nn.model import Model
from layerwise.nn.rows import Rows

MOST_ROWS = 10_000


def probe_accuracies(model: Model, train: Table, test: Table) -> dict[str, float]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    labelled = train.take(np.flatnonzero(train.labelled))
    known = labelled.take(Rows(labelled.values).sample(MOST_ROWS).numpy())

    def accuracy(depth: int) -> float:
        known_codes, test_codes = (
            model.map(lambda rows: model.activations(rows, depth), table.values) for table in (known, test)
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=200))
            probe.fit(known_codes, np.asarray(known.labels).astype(str))
        return float(probe.score(test_codes, np.asarray(test.labels).astype(str)))

    return {f"probe/depth_{depth}/test/accuracy": accuracy(depth) for depth in range(1, model.network.depth + 1)}
