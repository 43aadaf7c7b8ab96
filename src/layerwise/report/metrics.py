"""What each metric is called, where it goes in a table, and how its values are written."""

import math

from layerwise.common.results import Result

SSE, KNN_ERROR, ACCURACY, P_VALUE = "test/sse", "test/knn_error", "test/accuracy", "test/p_value"
EVALUATIONS, SECONDS = "gradient_evaluations", "seconds"

HEADLINES = {ACCURACY: "test accuracy", KNN_ERROR: "held-out 5-NN error", SSE: "test squared error"}
# Each headline as it stood before fine-tuning, which is where methods of pre-training differ most.
BEFORE_FINETUNING = {SSE: "pretrain/test/sse", ACCURACY: "softmax/test/accuracy"}
MEASURES = HEADLINES | {earlier: f"{HEADLINES[key]} before fine-tuning" for key, earlier in BEFORE_FINETUNING.items()}

Heading = tuple[str, str]  # a group of columns, and a column in it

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
        KNN_ERROR: ("5-NN error", "this model"),
        "pca/test/knn_error": ("5-NN error", "PCA"),
        "autoencoder/test/knn_error": ("5-NN error", "autoencoder"),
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
    },
}
COST: dict[str, Heading] = {EVALUATIONS: ("", "gradient evaluations"), SECONDS: ("", "seconds")}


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


def higher_is_better(metric: str) -> bool:
    return metric.endswith(("accuracy", "auc", "r2", "triplets", "layout", "within"))


def is_fraction(metric: str) -> bool:
    return metric.endswith(("accuracy", "error"))


def written(metric: str, value: float, *, like: float = 0) -> str:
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
