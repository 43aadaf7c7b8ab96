"""TensorBoard's view of a run. It only displays: every number here is in result.json too."""

from pathlib import Path
from typing import Any

import numpy as np
from lightning import Callback, LightningModule, Trainer
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins import projector
from torch.utils.tensorboard import SummaryWriter

from layerwise.common.results import StageRecord
from layerwise.data.table import Table
from layerwise.training.orchestrator import Orchestrator


class TensorBoard(Callback):
    """A stage's charts go by its name, so that those of different runs overlay. Their axis is the stage's steps."""

    def __init__(self, folder: Path, restarts: int) -> None:
        for earlier in folder.glob("events.out.tfevents.*"):
            earlier.unlink()  # an interrupted attempt's; its history is written again from the checkpoint
        self.folder, self.restarts = folder, restarts
        self.writer = SummaryWriter(str(folder), max_queue=1000, flush_secs=10)
        self._written: dict[str, int] = {}  # points, by tag
        self._steps_per_epoch: dict[str, int] = {}

    def on_train_batch_end(self, trainer: Trainer, stage: LightningModule, *_: Any) -> None:
        orchestrator = Orchestrator.of(trainer)
        self._steps_per_epoch = {each.record.name: each.budget.steps_per_epoch for each in orchestrator.stages}
        prefix = f"restart_{orchestrator.restart + 1}_" if self.restarts > 1 else ""
        for record in orchestrator.records[: orchestrator.finished + 1]:
            self._add_curves(prefix, record)

    def finish(self, kept: list[StageRecord], held_out: Table, codes: np.ndarray) -> None:
        for record in kept:
            self._add_curves("", record)
        assert self.writer.file_writer is not None
        for path in sorted(self.folder.glob("[!.]*.png")):
            picture = Summary.Image(encoded_image_string=path.read_bytes())  # add_image would compress it again
            self.writer.file_writer.add_summary(Summary(value=[Summary.Value(tag=path.stem, image=picture)]))
        self._add_embedding(held_out, codes)

    def close(self) -> None:
        self.writer.close()

    def _add_curves(self, prefix: str, record: StageRecord) -> None:
        epochs, steps = record.history["epoch"], self._steps_per_epoch.get(record.name, 1)
        for name in (*record.history.keys() - {"epoch"}, *record.logged):
            tag = f"{prefix}{record.name}/{name}"
            start = self._written.get(tag, 0)
            fresh = (
                record.logged[name][start:]
                if name in record.logged
                else zip(epochs[start:], record.history[name][start:], strict=True)
            )
            for self._written[tag], (epoch, value) in enumerate(fresh, start + 1):
                self.writer.add_scalar(tag, value, round(epoch * steps))

    def _add_embedding(self, rows: Table, codes: np.ndarray) -> None:
        # As raw float32, since add_embedding takes longer to spell out the numbers than a small run takes to train.
        codes = np.pad(codes, [(0, 0), (0, max(0, 3 - codes.shape[1]))])  # it draws nothing with fewer than three
        codes.astype("<f4").tofile(self.folder / "projector.bytes")
        labels = [""] * len(rows) if rows.labels is None else rows.labels
        lines = ["\t".join(" ".join(str(cell).split()) for cell in row) for row in zip(labels, rows.ids, strict=True)]
        (self.folder / "projector.tsv").write_text("\n".join(["label\tid", *lines, ""]), encoding="utf-8")
        config = projector.ProjectorConfig()
        config.embeddings.add(
            tensor_name="held_out",
            tensor_shape=codes.shape,
            tensor_path="projector.bytes",
            metadata_path="projector.tsv",
        )
        projector.visualize_embeddings(str(self.folder), config)
