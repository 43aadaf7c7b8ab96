"""Where runs train. On a cluster, the machines must share the working directory and the `out` folder."""

import copy
import logging
import os
import shutil
import subprocess
import sys
import time
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.plugins import Plugins
from hydra.experimental.callback import Callback
from hydra.types import HydraContext
from omegaconf import DictConfig
from pydantic import Field

from layerwise.cli.overrides import LAUNCHER, quoted, uninterpolated
from layerwise.cli.values import resolved
from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.common.schema import Schema
from layerwise.sweep.attempt import attempt
from layerwise.sweep.pool import Pool
from layerwise.sweep.runs import Run
from layerwise.sweep.slots import PoolSettings

QUEUE_SECONDS = 10

Launch = Callable[[list[Run]], None]  # leaves a result or a failure in the folder of each run


class _BasicSettings(Schema):
    target: str = Field(alias="_target_")


class _RaySettings(Schema):
    init: dict[str, Any]
    remote: dict[str, Any]


def launcher(config: DictConfig, loader: ConfigLoader) -> AbstractContextManager[Launch]:
    hydra = config.hydra
    settings = resolved(hydra.launcher, hydra)
    if hydra.runtime.choices[LAUNCHER] == "basic":
        _BasicSettings.parse(settings)
        return nullcontext(_train_in_this_process)
    if settings.keys() - {"_target_"} == {"ray"}:
        import_extra("ray", "ray")
        return nullcontext(partial(_train_on_ray, settings=_RaySettings.parse(settings["ray"])))
    if "_target_" not in settings:
        return Pool(PoolSettings.parse(settings))
    if _is_slurm(hydra) and not shutil.which("sbatch"):
        raise InputError("Slurm's sbatch is not on the PATH: run this command on your cluster's login node.")
    return nullcontext(partial(_train_by_plugin, config=config, loader=loader))


def _train_in_this_process(runs: list[Run]) -> None:
    for run in runs:
        attempt(run, wait=True)


def _train_on_ray(runs: list[Run], settings: _RaySettings) -> None:
    """Not through Hydra's plug-in, which adds an argument that Ray refuses beside an address, and pins old packages."""
    import ray

    if not (runs := [run for run in runs if not run.finished]):
        return
    with _without_commentary():
        try:
            if not ray.is_initialized():
                ray.init(**settings.init)
            task = ray.remote(_train_remotely).options(**settings.remote)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"Ray refuses hydra.launcher.ray: {' '.join(str(error).split())}") from error
        for run, reference in [(run, task.remote(Path.cwd(), run.folder)) for run in runs]:
            try:
                ray.get(reference)
            except ray.exceptions.RayError as error:
                _blame(getattr(error, "cause", None) or error, [run])


def _train_by_plugin(runs: list[Run], config: DictConfig, loader: ConfigLoader) -> None:
    if not (runs := [run for run in runs if not run.finished]):
        return
    directory = str(runs[0].folder.parent.resolve())
    config = copy.deepcopy(config)
    hydra = config.hydra
    hydra.sweep.dir = uninterpolated(directory)
    hydra.overrides.hydra = []  # a job reads its settings from its run's folder, and needs no others
    jobs = [[f"hydra.sweep.dir={quoted(directory)}", f"+folder={quoted(str(run.folder))}"] for run in runs]
    if _is_slurm(hydra):
        hydra.launcher.name += f"-{uuid.uuid4().hex[:8]}"  # to find this command's jobs by, and no others
    context = HydraContext(loader, Callback())  # type: ignore[arg-type]
    plugin = Plugins.instance().instantiate_launcher(context, partial(_train_job, Path.cwd()), config)
    try:
        try:
            with _without_commentary():
                for returned in plugin.launch(jobs, initial_job_idx=0):
                    _ = returned.return_value  # raises what the job raised
        except Exception as error:
            # The plug-in gives up at the first job that it loses, while the others go on.
            while _is_slurm(hydra) and _slurm("squeue", hydra, "--noheader"):
                time.sleep(QUEUE_SECONDS)
            _blame(error, runs)
    except KeyboardInterrupt:
        if _is_slurm(hydra):
            _slurm("scancel", hydra)
        raise


def _train_job(working_directory: Path, job: DictConfig) -> None:
    _train_remotely(working_directory, Path(job.folder))


def _train_remotely(working_directory: Path, folder: Path) -> None:
    os.chdir(working_directory)
    sys.path.append(str(working_directory))
    # Through a worker here too: when that is killed for its memory, this process lives to say so.
    with Pool(PoolSettings()) as launch:
        launch([Run.reopen(folder)])


@contextmanager
def _without_commentary() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _blame(error: Exception, runs: list[Run]) -> None:
    reason = f"{type(error).__name__} in the launcher: " + str(error).strip().partition("\n")[0]
    for run in runs:
        if not run.finished and run.failure() is None:
            run.record_failure(reason, "".join(traceback.format_exception(error)))


def _is_slurm(hydra: DictConfig) -> bool:
    return hydra.launcher._target_.endswith("SlurmLauncher")


def _slurm(command: str, hydra: DictConfig, *options: str) -> bytes:
    return subprocess.run([command, "--name", hydra.launcher.name, *options], capture_output=True).stdout
