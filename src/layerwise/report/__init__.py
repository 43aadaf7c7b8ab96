"""Tables, figures and pages, computed from the files that runs leave in their folders."""

from pathlib import Path


def write_report(directory: Path) -> Path:
    """Report on every run in or below `directory`, and return the page to open."""
    from layerwise.report.update import update_report  # a run imports this package only to draw

    return update_report(directory)
