"""Which stretches of recordings are trials, of which class, and where their windows start."""

import fnmatch
from collections import Counter
from itertools import pairwise

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.readers.names import listing
from layerwise.data.recordings.options import Options
from layerwise.data.recordings.recording import Recording, Span

_UNANNOTATED_TRIAL = 10  # seconds; neighbouring windows are too alike for one to test the other


Trials = list[tuple[str, np.ndarray]]  # each one's class, or "", and the first samples of its windows


def training_trials(opened: list[Recording], source: Options, size: int, notes: list[str]) -> dict[Recording, Trials]:
    if source.label is None and not any(_events(recording, source) for recording in opened):
        notes.append(
            f"No annotation has a duration, so there are no labels, and every {_UNANNOTATED_TRIAL} s count as a trial. "
            "data.duration makes trials of markers."
        )
        spans = {recording: _even_spans(recording, size) for recording in opened}
    else:
        spans = _labelled_spans(opened, source, notes)

    trials: dict[Recording, Trials] = {recording: [] for recording in opened}
    spoilt = 0
    for recording, stretches in spans.items():
        gaps = np.array(recording.gaps)
        for span in stretches:
            starts = np.arange(span.start, span.stop - size + 1, size)
            touching = ((starts[:, None] < gaps[:, 1]) & (starts[:, None] + size > gaps[:, 0])).any(axis=1)
            spoilt += touching.sum()
            trials[recording].append((span.annotation, starts[~touching]))
    if spoilt:
        notes.append(f"Windows that cross a cut or touch a BAD annotation are left out: {spoilt:,}.")
    if empty := sum(not len(starts) for each in trials.values() for _, starts in each):
        notes.append(f"Trials that hold no whole window are left out: {empty:,}.")
    return trials


def covering_trials(recording: Recording, source: Options, size: int) -> Trials:
    """The whole recording, divided at its cuts and its trials' edges, so that windows lie as they do in training."""
    edges = {edge for span in _events(recording, source) for edge in (span.start, span.stop)}
    edges |= {start for start, stop in recording.gaps if start == stop} | {recording.length}
    return [("", np.arange(start, stop - size + 1, size)) for start, stop in pairwise(sorted(edges))]


def _markers(recording: Recording, source: Options) -> list[Span]:
    """The annotations, and the trigger channel's codes where no annotation would do."""
    wanted = {name for classes in (source.label or {}).values() for name in classes}
    annotated = any(span.annotation in wanted or not wanted for span in recording.annotations)
    return recording.annotations + ([] if annotated else recording.triggers)


def _events(recording: Recording, source: Options) -> list[Span]:
    spans = _markers(recording, source)
    if not source.duration:
        return [span for span in spans if span.stop - span.start > 1]  # some formats give a marker one sample
    samples = round(source.duration * recording.rate)
    return [
        span._replace(stop=min(span.start + samples, span.stop if recording.epoch else recording.length))
        for span in spans
    ]


def _even_spans(recording: Recording, size: int) -> list[Span]:
    step = size * max(round(_UNANNOTATED_TRIAL * recording.rate / size), 1)
    return [Span("", start, min(start + step, recording.length)) for start in range(0, recording.length, step)]


def _labelled_spans(opened: list[Recording], source: Options, notes: list[str]) -> dict[Recording, list[Span]]:
    """Each recording's trials, with their classes in place of their annotations."""
    labelled, used, left_out = {}, set(), Counter[str]()
    for recording in opened:
        events = _events(recording, source)
        classes = _classes(recording, source.label) if source.label else {e.annotation: e.annotation for e in events}
        trials = [span for span in events if span.annotation in classes]
        if not trials:
            raise InputError(
                f"{recording.path} has no trials. Its annotations are {_annotations([recording], source)}: "
                "name them in data.label, and set data.duration if they are markers without one."
            )
        for one, later in pairwise(trials):
            if later.start < one.stop - 1:  # onsets are rounded to samples
                raise InputError(
                    f"{recording.path}: the trials {one.annotation!r} and {later.annotation!r} overlap at "
                    f"{later.start / recording.rate:g} s. Choose annotations with data.label, or set data.duration."
                )
        labelled[recording] = [span._replace(annotation=classes[span.annotation]) for span in trials]
        used |= {span.annotation for span in trials}
        left_out += Counter(span.annotation for span in _markers(recording, source))
        left_out -= Counter(span.annotation for span in trials)
    if unknown := {name for classes in (source.label or {}).values() for name in classes} - used:
        raise InputError(
            f"data.label names {listing(sorted(unknown))}, which its files have no trial of. "
            f"The annotations are {_annotations(opened, source)}."
        )
    if left_out:
        notes.append(f"Annotations without a class or a duration are left out: {listing(sorted(left_out))}.")
    return labelled


def _classes(recording: Recording, maps: dict[str, dict[str, str]]) -> dict[str, str]:
    """The union of the maps whose keys are part of the recording's name. A key may list parts, as R04|R08."""
    classes: dict[str, str] = {}
    for key, entries in maps.items():
        if any(
            fnmatch.fnmatchcase(recording.name.casefold(), f"*{part.strip().casefold()}*") for part in key.split("|")
        ):
            for annotation, name in entries.items():
                if classes.setdefault(annotation, name) != name:
                    raise InputError(
                        f"data.label gives {annotation!r} two classes in {recording.name}. Use longer keys."
                    )
    if not classes:
        raise InputError(f"data.label has no map for {recording.name}: none of {listing(maps)} is part of that name.")
    return classes


def _annotations(opened: list[Recording], source: Options) -> str:
    return listing(sorted({span.annotation for each in opened for span in _markers(each, source)}), 20) or "none"
