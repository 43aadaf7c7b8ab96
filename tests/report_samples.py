"""Made-up runs for the report's tests."""

import numpy as np
import pandas as pd

from layerwise.common.results import Fingerprints, Points, Result, StageRecord, View, Views

AWKWARD = ["<b>", "$x$", "_a", "a|b", "50%", "=1+1", r"$\oops$", "</script><script>window.ran=1</script>"]


def write_run(
    folder, metrics, *, chunk=0, width=30, method="freeze", code="c0", data_print=None, fields=None, **config
):
    config = {
        "experiment": None,
        "data": {"name": "mnist", "chunk": chunk, "split_seed": 0},
        "network": {"hidden": [1000, 500, 250], "bottleneck": width, "decoder": None},
        "pretrain": {"name": method, "_target_": f"methods.{method}"},
        "target": "input",
        "classify": False,
        "protocol": {"name": "tuned", "finetune": {"epochs": 5}},
        "effort": 1.0,
        "seed": 0,
        "distort": False,
        "refine": 0,
        "device": "cpu",
        "out": str(folder),
        "published": [],
    } | config
    epochs = np.arange(1.0, 21 + (chunk or 0))
    curve = metrics.get("test/sse", 1) + 40 / epochs
    curves = {"epoch": epochs, "loss": 12 * curve, "training": 0.8 * curve, "validation": curve}
    history = {name: values.tolist() for name, values in curves.items()}
    stages = [
        StageRecord(name=name, phase=phase, stop_reason="budget", gradient_evaluations=600, seconds=2, history=history)
        for name, phase in (("layer 1", "pretrain"), ("fine-tuning", "finetune"))
    ]
    folder.mkdir(parents=True)
    result = Result(
        config=config,
        resolved={},
        seeds={"model": config["seed"]},
        fingerprints=Fingerprints(config=folder.name, data=data_print or f"rows{chunk}", code=code),
        versions={"layerwise": "0.1.0"},
        hardware="2 cores",
        rows={"train": 3000, "validation": 3000, "test": 10000},
        stages=stages,
        seconds=4.5,
        metrics=metrics,
    )
    result.model_copy(update=fields).write(folder)
    return folder


def write_sweep(directory, errors, metric="test/sse", **config):
    """A run for each method and chunk, from {method: [its error on each chunk]}."""
    start = len(list(directory.glob("run*")))
    runs = [(method, chunk, error) for method, each in errors.items() for chunk, error in enumerate(each)]
    return [
        write_run(directory / f"run{start + index}", {metric: error}, chunk=chunk, method=method, **config)
        for index, (method, chunk, error) in enumerate(runs)
    ]


def make_views(classes, dimensions, *, rows=200, folds=1, factors=()):
    random = np.random.default_rng(0)
    centres = 5 * random.normal(size=(max(len(classes), 1), dimensions))

    def points(name, spread):
        members = np.arange(rows) % len(centres)
        labels = [classes[member] for member in members] if classes else None
        return Points(
            codes=(centres[members] + spread * random.normal(size=(rows, dimensions))).tolist(),
            ids=[f"<i>{name}{row}" for row in range(rows)],
            labels=labels,
            predicted=labels and [classes[-1] if row % 20 == 0 else label for row, label in enumerate(labels)],
            unknown=[name == "held" and row % 50 == 1 for row in range(rows)],
            total=10 * rows if name == "train" else rows,
            factors={factor: random.uniform(0, 360 / (n + 1), rows).tolist() for n, factor in enumerate(factors)},
        )

    def view(title, spread):
        return View(title=title, train=points("train", spread), held_out=points("held", 2 * spread))

    return Views(models=[view(f"fold {fold + 1}", 0.3) for fold in range(folds)], baselines=[view("PCA", 1.5)])


def write_classifier(folder, views, metrics=None, *, fields=None, **config):
    """A supervised run whose confusion matrix and predictions are those of its picture's held-out rows."""
    points = views.models[0].held_out
    rows = pd.DataFrame({"id": points.ids, "fold": 1, "label": points.labels, "prediction": points.predicted})
    classes = list(dict.fromkeys(points.labels or []))
    confusion = pd.crosstab(rows["label"], rows["prediction"]).reindex(index=classes, columns=classes, fill_value=0)
    fields = {"headline": "test/knn_error", "classes": classes, "confusion": confusion.to_numpy().tolist()} | (
        fields or {}
    )
    write_run(folder, metrics or {"test/knn_error": 0.125}, fields=fields, **config)
    rows.assign(probability=np.linspace(0.5, 1, len(rows))).to_csv(folder / "predictions.csv", index=False)
    (folder / "views.json").write_text(views.model_dump_json(), encoding="utf-8")
    return folder
