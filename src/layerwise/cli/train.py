"""`layerwise train`: check every run, train those that are not finished, and report on them all."""

import argparse
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from layerwise.cli.cluster import train_on_cluster
from layerwise.cli.compose import Composer, Request
from layerwise.common.results import FAILURE
from layerwise.config.run import RunConfig
from layerwise.sweep.attempt import attempt
from layerwise.sweep.display import showing_progress
from layerwise.sweep.pool import train_in_pool
from layerwise.sweep.runs import Run, plan
from layerwise.sweep.slots import PoolSettings

MOST_NAMED = 6


def train(args: argparse.Namespace) -> int:
    sys.path.append(str(Path.cwd()))  # where a user's own `_target_` lies; workers inherit the path
    composer = Composer(args.config_dir)
    requests = composer.requests(args.overrides, args.multirun)
    if args.cfg:
        composer.show(requests[0], args.cfg, args.resolve)
        return 0
    launch = _launcher(composer, requests[0])
    runs = plan((RunConfig.parse(composer.settings(request)), request.swept) for request in requests)

    print(_opening(runs), flush=True)
    try:
        with _sigterm_as_ctrl_c(), showing_progress(runs):
            launch(runs)
    except (KeyboardInterrupt, SystemExit):  # Lightning turns the one into the other
        finished = sum(run.finished for run in runs)
        print(f"Stopped with {finished} of {len(runs)} finished. The same command goes on from here.", file=sys.stderr)
        return 130
    try:
        for directory, group in _by_directory(runs).items():
            _report(directory, group)
    finally:
        _list_failures(runs)
    return 0 if all(run.finished for run in runs) else 1


def _launcher(composer: Composer, request: Request) -> Callable[[list[Run]], None]:
    config = composer.whole(request.overrides)
    launcher = config.hydra.launcher
    if config.hydra.runtime.choices["hydra/launcher"] == "basic":
        return _train_in_this_process
    if "_target_" in launcher:
        return partial(train_on_cluster, config=config, loader=composer.loader)
    return partial(train_in_pool, settings=PoolSettings.parse(dict(launcher)))


def _train_in_this_process(runs: list[Run]) -> None:
    for run in runs:
        attempt(run, wait=True)


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _by_directory(runs: list[Run]) -> dict[Path, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.folder.parent].append(run)
    return groups


def _opening(runs: list[Run]) -> str:
    finished = sum(run.finished for run in runs)
    if len(runs) == 1:
        return f"{'Already finished:' if finished else 'Training'} {runs[0].folder}"
    places = ", ".join(map(str, _by_directory(runs)))
    return f"{len(runs)} runs in {places}" + (f", {finished} already finished" if finished else "")


def _report(directory: Path, runs: list[Run]) -> None:
    folders = [run.folder for run in runs if run.finished]
    if not folders:
        return
    from layerwise.report import write_report
    from layerwise.report.summary import closing_table

    print(f"\n{closing_table(folders)}\n", flush=True)
    if len(runs) == 1:
        print(f"Run:    {folders[0]}\nReport: {write_report(folders[0])}", flush=True)
    else:
        print(f"Runs:   {directory}\nReport: {write_report(directory, [run.folder for run in runs])}", flush=True)


def _list_failures(runs: list[Run]) -> None:
    by_reason = defaultdict(list)
    for run in runs:
        if not run.finished:
            by_reason[run.failure() or "It has not finished: another command may be training it."].append(run)
    if len(runs) > 1 and by_reason:
        failed = sum(map(len, by_reason.values()))
        print(f"\n{failed} of {len(runs)} runs failed. The same command tries them again.", file=sys.stderr)
    for reason, failed_runs in by_reason.items():
        names = [run.label for run in failed_runs]
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        subject = f" in {', '.join(names[:MOST_NAMED])}{more}" if len(runs) > 1 else ""
        print(f"Error{subject}: {reason} (see {failed_runs[0].folder / FAILURE})", file=sys.stderr)
