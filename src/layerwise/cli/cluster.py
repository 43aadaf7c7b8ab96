"""Hand runs to one of Hydra's launchers. The machines must share the working directory and the `out` folder."""

import logging
import os
import shutil
import subprocess
import sys
import time
import traceback
import uuid
from functools import partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.config_loader import ConfigLoader
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from layerwise.cli.overrides import quoted, uninterpolated
from layerwise.common.errors import InputError
from layerwise.sweep.pool import train_in_pool
from layerwise.sweep.runs import Run
from layerwise.sweep.slots import PoolSettings

QUEUE_SECONDS = 10


def train_on_cluster(runs: list[Run], config: DictConfig, loader: ConfigLoader) -> None:
    """Leave a result or a failure in the folder of each run."""
    runs = [run for run in runs if not run.finished]
    if not runs:
        return
    directory = str(runs[0].folder.parent.resolve())
    config.hydra.sweep.dir = uninterpolated(directory)
    config.hydra.overrides.hydra = []  # a job reads its settings from its run's folder, and needs no others
    jobs = [[f"hydra.sweep.dir={quoted(directory)}", f"+folder={quoted(str(run.folder))}"] for run in runs]
    on_slurm = config.hydra.launcher._target_.endswith("SlurmLauncher")
    if on_slurm:
        if not shutil.which("sbatch"):
            raise InputError("Slurm's sbatch is not on the PATH: run this command on your cluster's login node.")
        config.hydra.launcher.name += f"-{uuid.uuid4().hex[:8]}"  # to find this command's jobs by, and no others
    context = HydraContext(loader, Callbacks(config))
    launcher = Plugins.instance().instantiate_launcher(context, partial(_job, Path.cwd()), config)

    logging.disable(logging.WARNING)  # submitit's and Ray's running commentary
    try:
        try:
            for returned in launcher.launch(jobs, initial_job_idx=0):
                _ = returned.return_value  # raises what the job raised
        except Exception as error:
            # The launcher gives up at the first job that it loses, while the others go on.
            while on_slurm and _slurm("squeue", config, "--noheader"):
                time.sleep(QUEUE_SECONDS)
            _blame(error, runs)
    except KeyboardInterrupt:
        if on_slurm:
            _slurm("scancel", config)
        raise
    finally:
        logging.disable(logging.NOTSET)


def _job(working_directory: Path, ticket: DictConfig) -> None:
    os.chdir(working_directory)
    sys.path.append(str(working_directory))
    # Through a worker here too: when that is killed for its memory, this process lives to say so.
    train_in_pool([Run.reopen(Path(ticket.folder))], PoolSettings())


def _blame(error: Exception, runs: list[Run]) -> None:
    reason = f"{type(error).__name__} in the launcher: " + str(error).strip().partition("\n")[0]
    for run in runs:
        if not run.finished and run.failure() is None:
            run.record_failure(reason, "".join(traceback.format_exception(error)))


def _slurm(command: str, config: DictConfig, *options: str) -> bytes:
    return subprocess.run([command, "--name", config.hydra.launcher.name, *options], capture_output=True).stdout
