"""What each metric is called, where it goes in a table, and how its values are written.

A key reads [model or phase/]rows/measure, such as pca/test/sse.
"""

import math
import re
from collections.abc import Iterable

from layerwise.common.results import Result

SSE, KNN_ERROR, ACCURACY, P_VALUE = "test/sse", "test/knn_error", "test/accuracy", "test/p_value"
EVALUATIONS, SECONDS = "gradient_evaluations", "seconds"

MEASURES = {"accuracy": "accuracy", "knn_error": "5-NN error", "sse": "squared error", "rmse": "RMSE"}
FRACTIONS = ("accuracy", "balanced_accuracy", "trial_accuracy", "knn_error", "chance_error")
BASELINES = {"pca": "PCA", "logistic": "logistic regression", "ridge": "ridge regression", "pls": "PLS"}
# Each headline as it stood before fine-tuning, which is where methods of pre-training differ most.
BEFORE_FINETUNING = {SSE: "pretrain/test/sse", ACCURACY: "softmax/test/accuracy"}
IN_VERDICT = ("test/error_low", "test/error_high")

Heading = tuple[str, str]  # a group of columns, and a column in it


def _beside(baselines: list[str], **measures: str) -> dict[str, Heading]:
    models = {"": "this model"} | {f"{baseline}/": baseline for baseline in baselines}
    return {
        f"{prefix.lower()}test/{measure}": (name, model)
        for measure, name in measures.items()
        for prefix, model in models.items()
    }


SECTIONS: dict[str, dict[str, Heading]] = {
    "Squared error of a row (sse)": {
        "pretrain/train/sse": ("pre-trained", "train"),
        "pretrain/test/sse": ("pre-trained", "test"),
        "train/sse": ("fine-tuned", "train"),
        "validation/sse": ("fine-tuned", "validation"),
        SSE: ("fine-tuned", "test"),
        "test/refined_sse": ("refined codes", "test"),
        "pca/test/sse": ("PCA", "test"),
        "mean/test/sse": ("mean row", "test"),
    },
    "Error on held-out rows": {
        "validation/knn_error": ("5-NN error", "validation"),
        **_beside(["PCA", "autoencoder"], knn_error="5-NN error"),
        "test/chance_error": ("chance", "error"),
        P_VALUE: ("chance", "p-value"),
    },
    "Accuracy": {
        "softmax/train/accuracy": ("after softmax", "train"),
        "softmax/validation/accuracy": ("after softmax", "validation"),
        "softmax/test/accuracy": ("after softmax", "test"),
        "train/accuracy": ("fine-tuned", "train"),
        "validation/accuracy": ("fine-tuned", "validation"),
        ACCURACY: ("fine-tuned", "test"),
        "test/trial_accuracy": ("whole trials", "test"),
    },
    "Held-out predictions beside logistic regression": {
        "logistic/test/accuracy": ("accuracy", "logistic"),
        **_beside(["logistic"], balanced_accuracy="balanced accuracy", auc="AUC", log_loss="log loss"),
    },
    "Error in the outcome, on held-out rows": {
        "validation/rmse": ("RMSE", "validation"),
        **_beside(["ridge", "PLS"], rmse="RMSE", r2="R²"),
    },
    "Distances that the code preserves (1 is best)": _beside(
        ["PCA"], triplets="triplets", layout="between classes", within="within classes"
    ),
}
COST: dict[str, Heading] = {EVALUATIONS: ("", "gradient evaluations"), SECONDS: ("", "seconds")}


def sections_of(metrics: Iterable[str]) -> dict[str, dict[str, Heading]]:
    """The tables that show these metrics. A user's own go by their keys."""
    left = dict.fromkeys(metric for metric in metrics if metric not in (*COST, *IN_VERDICT))
    depths = {key: found[1] for key in left if (found := re.fullmatch(r"probe/depth_(\d+)/test/accuracy", key))}
    known = SECTIONS | {"Test accuracy of a linear probe": {key: ("", f"depth {n}") for key, n in depths.items()}}
    sections = {title: {key: columns[key] for key in columns if key in left} for title, columns in known.items()}
    sections["Other metrics"] = {key: ("", key) for key in left if not any(key in each for each in known.values())}
    return {title: columns for title, columns in sections.items() if columns}


def headline_of(result: Result) -> str:
    if result.headline:
        return result.headline
    if result.config.get("classify"):  # format 1 records none
        return ACCURACY
    return KNN_ERROR if result.config.get("target") in ("centroid", "neighborhood") else SSE


def on_validation(metric: str) -> str:
    return metric.replace("test/", "validation/")


def validation_score(result: Result) -> float | None:
    """The headline metric on validation rows, if the run had any."""
    return result.metrics.get(on_validation(headline_of(result)))


def baselines_of(metrics: dict[str, float], metric: str) -> dict[str, float]:
    """Each baseline's score on `metric`, by its name. An accuracy and an error rate convert into each other."""
    complement = {ACCURACY: KNN_ERROR, KNN_ERROR: ACCURACY}.get(metric)
    return {
        name: metrics[f"{key}/{metric}"] if f"{key}/{metric}" in metrics else 1 - metrics[f"{key}/{complement}"]
        for key, name in BASELINES.items()
        if {f"{key}/{metric}", f"{key}/{complement}"} & metrics.keys()
    }


def name_of(metric: str) -> str:
    *phase, rows, measure = ["", *metric.split("/")]
    return f"{rows} {MEASURES.get(measure, measure)}".strip() + " before fine-tuning" * any(phase)


def higher_is_better(metric: str) -> bool:
    return metric.endswith(("accuracy", "auc", "r2", "triplets", "layout", "within"))


def is_fraction(metric: str) -> bool:
    return metric.rpartition("/")[2] in FRACTIONS


def range_of(metric: str) -> tuple[float, float]:
    """The values that a metric can take."""
    measure = metric.rpartition("/")[2]
    if measure in (*FRACTIONS, "auc", "error_low", "error_high"):
        return 0, 1
    return (0 if measure in ("sse", "refined_sse", "rmse", "log_loss", *COST) else -math.inf), math.inf


def format_value(metric: str, value: float, *, like: float = 0) -> str:
    """A spread is written to as many decimals as its mean, which it is `like`."""
    if is_fraction(metric):
        return f"{value:.2%}"
    if metric == P_VALUE:
        return f"{value:.2g}"
    if metric in COST:
        return f"{value:,.{int(metric == SECONDS)}f}"
    size = max(abs(value), abs(like)) or 1
    if not 1e-3 <= size < 1e6:
        return f"{value:.2e}"
    return f"{value:.{max(2, 2 - math.floor(math.log10(size)))}f}"
