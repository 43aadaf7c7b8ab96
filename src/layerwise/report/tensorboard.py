"""A run's row in TensorBoard's HParams table.

TensorBoard opens on the first five hyperparameters that differ between runs, and on the first five metrics by name.
We declare no columns, because one run's declaration would overrule every other sweep under the same --logdir.
"""

from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from layerwise.common.files import atomically
from layerwise.report.metrics import headline_of, on_validation
from layerwise.report.study import FinishedRun, Value

HEADLINE = "(headline)"  # sorts before every other tag


def write_hparams(path: Path, run: FinishedRun, hparams: dict[str, Value]) -> None:
    headline = headline_of(run.result)
    leading = {
        f"{HEADLINE}/{key}": run.metrics[key] for key in (headline, on_validation(headline)) if key in run.metrics
    }
    scalars = Summary(
        value=[Summary.Value(tag=tag, simple_value=value) for tag, value in (leading | run.metrics).items()]
    )
    with atomically(path) as scratch, scratch.open("wb") as file:
        for summary in (hparams_pb(hparams, trial_id=run.folder.resolve().name), scalars):
            RecordWriter(file).write(Event(wall_time=run.folder.stat().st_mtime, summary=summary).SerializeToString())
