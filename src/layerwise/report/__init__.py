"""Tables, figures and pages, computed from the files that runs leave in their folders."""

from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.common.results import FAILURE, RESULT


def write_report(directory: Path, folders: list[Path] | None = None) -> Path:
    """Report on the run in `directory`, or on the sweep of `folders` (by default all below it). Return the page."""
    if (directory / RESULT).is_file():
        from layerwise.report.run_report import write_run_report

        return write_run_report(directory)

    from layerwise.report.study import read_study

    if folders is None:
        folders = sorted({path.parent for name in (RESULT, FAILURE) for path in directory.rglob(name)})
    study = read_study(folders)
    if not study.runs:
        advice = next(iter(study.failure_lines), "Name the folder of a run or of a sweep.")
        raise InputError(f"There is no finished run in {directory}. {advice}")

    from layerwise.report.sweep_report import write_sweep_report

    return write_sweep_report(directory, study)
