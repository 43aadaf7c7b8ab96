"""A tiny table and ways to train on it, for the tests of the command line and of sweeps."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from layerwise.common.checksum import checksum
from layerwise.common.results import MODEL, RESULT, VIEWS, Result, Views

TINY = ["data=file", "data.path=rows.csv", "network.hidden=[6]", "network.bottleneck=2", "effort=0.01", "folds=1"]
TINY += ["device=cpu"]
IN_PROCESS = "hydra/launcher=basic"
# Like the installed script, this has no working directory on its import path. It fails if it has imported torch.
MAIN = "import sys, layerwise.cli as cli; status = cli.main(); sys.exit(99 if 'torch' in sys.modules else status)"


def write_rows(path, seed=0, label=None):
    random = np.random.default_rng(seed)
    codes = random.normal(size=(60, 2))
    rows = [[f"{value:.4f}" for value in row] for row in 1 + np.tanh(codes @ random.normal(size=(2, 8)))]
    lines = [[f"x{column}" for column in range(8)], *rows]
    if label:
        kinds = [label, *np.where(codes[:, 0] > 0, "up", "down")]
        lines = [[*line, kind] for line, kind in zip(lines, kinds, strict=True)]
    Path(path).write_text("".join(",".join(line) + "\n" for line in lines), encoding="utf-8")


def finish_untrained(config, folder, fingerprints, **fields):
    """Leave the files of a finished run."""
    tensors = {"weight": np.ones(3, np.float32)}
    save_file(tensors, folder / MODEL, {"layerwise": "{}", "checksum": checksum("{}", tensors)})
    (folder / VIEWS).write_text(Views(models=[]).model_dump_json())
    nothing = {"seeds": {}, "versions": {}, "hardware": "", "rows": {}, "stages": [], "seconds": 0, "resolved": {}}
    Result(config=config.plain(), fingerprints=fingerprints, **nothing, **fields).write(folder)


def start(*words):
    return subprocess.Popen(
        [sys.executable, "-P", "-c", MAIN, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )


def finish(process):
    try:
        out, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    return process.returncode, out, errors


def results(directory):
    """By the readable part of each folder's name."""
    return {path.parent.name[:-11]: Result.read(path.parent) for path in Path(directory).glob(f"*/{RESULT}")}
