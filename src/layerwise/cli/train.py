"""`layerwise train`: check every run, train those that are not finished, and report on them all."""

import argparse
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from omegaconf import OmegaConf

from layerwise.cli.compose import Composer, Request, Sweep
from layerwise.cli.launchers import Launch, launcher
from layerwise.cli.search import Search
from layerwise.cli.values import resolved
from layerwise.common.errors import InputError
from layerwise.common.results import FAILURE
from layerwise.config.run import RunConfig
from layerwise.sweep.display import showing_progress
from layerwise.sweep.fingerprints import Fingerprinter
from layerwise.sweep.runs import Run, prepare_runs

MOST_NAMED = 6


def train(args: argparse.Namespace) -> int:
    sys.path.append(str(Path.cwd()))  # where a user's own `_target_` lies; workers inherit the path
    composer = Composer(args.config_dir)
    first, *others = sweeps = composer.sweeps(args.overrides, args.multirun)
    if others and any(sweep.is_search or sweep.hydra.launcher != first.hydra.launcher for sweep in sweeps):
        raise InputError("Experiments that search, or that differ in their launcher, need a command each.")
    search = Search(first, composer) if first.is_search else None
    if args.cfg or args.info:
        _show(args, composer, first, search.propose()[1] if search else first.grid()[0])
        return 0
    if args.resolve:
        raise InputError("--resolve has no effect without --cfg.")
    requests = [] if search else [request for sweep in sweeps for request in sweep.grid()]
    wanted = [(RunConfig.parse(composer.settings(request)), request.swept) for request in requests]

    with _sigterm_as_ctrl_c(), launcher(first.config, composer.loader) as launch:
        batches = _Batches(launch, announced=search is None)
        try:
            if search:
                search.run(batches.train)
            else:
                batches.train(wanted)
        except (KeyboardInterrupt, SystemExit):  # Lightning turns the one into the other
            count = f"{sum(run.finished for run in batches.runs)} of {len(batches.runs)}"
            print(f"Stopped with {count} finished. The same command goes on from here.", file=sys.stderr)
            return 130
    try:
        if search:
            _report_search(search)
        else:
            for directory, group in _by_directory(batches.runs).items():
                _report(directory, group)
    finally:
        _list_failures(batches.runs)
    return 0 if all(run.finished for run in batches.runs) else 1


class _Batches:
    """The runs of one command. A grid is one batch, and a search has many."""

    def __init__(self, launch: Launch, announced: bool) -> None:
        self._launch, self._announced = launch, announced
        self._fingerprint = Fingerprinter()
        self._shown_notes: set[str] = set()
        self._runs: dict[Path, Run] = {}

    @property
    def runs(self) -> list[Run]:
        return list(self._runs.values())

    def train(self, wanted: list[tuple[RunConfig, dict[str, str]]]) -> list[Run]:
        """Return the run of each config."""
        runs = prepare_runs(wanted, self._fingerprint)
        distinct = list(dict.fromkeys(runs))
        self._runs |= {run.folder: run for run in distinct}
        if self._announced:
            print(_opening(distinct), flush=True)
        for reason, count in Counter(run.retrained_because for run in distinct if run.retrained_because).items():
            print(f"Training {count} run{'s' * (count > 1)} again, because {reason}.", flush=True)
        if distinct:
            with showing_progress(distinct, self._shown_notes):
                self._launch(distinct)
        return runs


def _show(args: argparse.Namespace, composer: Composer, sweep: Sweep, request: Request) -> None:
    if args.info:
        composer.show_info(request, args.info)
    if args.cfg in ("hydra", "all"):
        shown = {
            key: resolved(sweep.hydra[key], sweep.hydra) if args.resolve else sweep.hydra[key]
            for key in ("launcher", "sweeper")
        }
        print(OmegaConf.to_yaml({"hydra": shown}), end="")
    if args.cfg in ("job", "all"):
        print(OmegaConf.to_yaml(composer.settings(request) if args.resolve else composer.config(request)), end="")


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
        print(f"Runs:   {directory}\nReport: {write_report(directory)}", flush=True)


def _report_search(search: Search) -> None:
    """Test figures are printed for the best run alone, once it has been chosen."""
    if conclusion := search.conclusion():
        from layerwise.report import write_report
        from layerwise.report.summary import closing_table

        best, text = conclusion
        print(f"\n{closing_table([best.folder])}\n\n{text}\nRun:    {best.folder}", flush=True)
        print(f"Report: {write_report(best.folder.parent)}", flush=True)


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
