"""TensorBoard's view of a run. It only displays: every number here is in result.json too."""

from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import summary_v2
from torch.utils.tensorboard import SummaryWriter

from layerwise.common.results import Points, Result, StageRecord
from layerwise.stages.base import Stage
from layerwise.training.orchestrator import Orchestrator


class Board:
    """A watcher. Each stage has its own charts, with the round as their step."""

    def __init__(self, folder: Path) -> None:
        for earlier in [*folder.glob("events.out.tfevents.*"), *folder.glob("projector_config.pbtxt")]:
            earlier.unlink()  # an interrupted attempt's; its history is written again from the checkpoint
        self.writer = SummaryWriter(str(folder), max_queue=1000, flush_secs=10)
        self._written: dict[str, int] = {}

    def __call__(self, orchestrator: Orchestrator, stage: Stage) -> None:
        prefix = f"restart_{orchestrator.restart + 1}_" if orchestrator.problem.settings.restarts > 1 else ""
        for number, record in enumerate([*orchestrator.records, stage.record], 1):
            self._add_curves(f"{prefix}stage_{number:02}_{record.name}", record)

    def add_picture(self, path: Path) -> None:
        picture = Summary.Image(encoded_image_string=path.read_bytes())  # add_image would compress it all over again
        self._add(Summary(value=[Summary.Value(tag=path.stem, image=picture)]))

    def add_embedding(self, points: Points) -> None:
        labels = points.labels or [""] * len(points.ids)
        metadata = [[" ".join(text.split()) for text in row] for row in zip(labels, points.ids, strict=True)]
        codes = np.pad(points.codes, [(0, 0), (0, 3 - len(points.codes[0]))])  # it draws nothing with fewer than three
        self.writer.add_embedding(codes, metadata, tag="held_out", metadata_header=["label", "id"])

    def add_result(self, result: Result) -> None:
        self._add(summary_v2.hparams_pb(_hparams(result), trial_id=Path(self.writer.log_dir).name))
        self._add(_declaration(result))
        for name, value in result.metrics.items():
            self.writer.add_scalar(name, value)

    def close(self) -> None:
        self.writer.close()

    def _add(self, summary: Summary) -> None:
        assert self.writer.file_writer is not None
        self.writer.file_writer.add_summary(summary)

    def _add_curves(self, title: str, record: StageRecord) -> None:
        rounds = len(record.history["epoch"])
        for round_ in range(self._written.get(title, 0), rounds):
            for curve in record.history.keys() - {"epoch"}:
                self.writer.add_scalar(f"{title}/{curve}", record.history[curve][round_], round_ + 1)
        self._written[title] = rounds


def _hparams(result: Result) -> dict[str, Any]:
    """The same keys for every run, as TensorBoard takes its columns from whichever run it meets first."""
    config, resolved = result.config, result.resolved
    recipe = resolved["protocol"]["classifier" if config["target"] == "none" else "finetune"]
    return {
        "pretrain": config["pretrain"]["name"],
        "chunk": str(config["data"].get("chunk")),
        "seed": config["seed"],
        "bottleneck": resolved["network"]["bottleneck"],
        "target": config["target"],
        "protocol": config["protocol"]["name"],
        "data": config["data"]["name"],
        "hidden": str(resolved["network"]["hidden"]),
        **{key: config[key] for key in ("classify", "effort", "restarts", "distort")},
        "activation": resolved["protocol"]["activation"],
        "optimizer": recipe["optimizer"]["_target_"].rpartition(".")[2],
        "lr": float(recipe["optimizer"].get("lr") or 0),
        "batch_size": str(recipe["batch_size"]),
    }


def _declaration(result: Result) -> Any:
    metrics = ("test/sse", "train/sse", "pretrain/test/sse", "test/knn_error", "test/accuracy")
    return summary_v2.hparams_config_pb(
        list(map(summary_v2.HParam, _hparams(result))), list(map(summary_v2.Metric, metrics))
    )
