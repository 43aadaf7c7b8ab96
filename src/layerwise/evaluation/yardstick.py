"""The plain method that a user would try first, on the same rows: logistic regression on standardised features."""

import warnings

import numpy as np

from layerwise.data.table import Table
from layerwise.evaluation.scores import Scores
from layerwise.nn.rows import Rows

MOST_ROWS = 20_000


def logistic_regression(known: Table, classes: np.ndarray, held_out: Table, truth: np.ndarray) -> Scores:
    """The tables' values are preprocessed, and `classes` and `truth` number their labels."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    sample = np.union1d(Rows(known.values).sample(MOST_ROWS), np.unique(classes, return_index=True)[1])
    values = known.values[sample]
    model = make_pipeline(StandardScaler(with_mean=isinstance(values, np.ndarray)), LogisticRegression(max_iter=200))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(values, classes[sample])
    probabilities = np.concatenate(
        [model.predict_proba(held_out.values[rows]) for rows in Rows(held_out.values).blocks()]
    )
    log_loss = -np.log(probabilities[np.arange(len(truth)), truth].clip(1e-30)).mean()
    return Scores({"logistic/test/log_loss": float(log_loss)}, outputs={"logistic/": probabilities})
