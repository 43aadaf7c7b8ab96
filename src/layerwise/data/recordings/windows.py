"""What `data=eeg` loads: windows that do not overlap, each a row of one channel's samples after another's."""

from pathlib import Path

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.memory import require_memory
from layerwise.data.readers.names import counted, listing, repeated
from layerwise.data.recordings.files import find_recordings
from layerwise.data.recordings.options import Options
from layerwise.data.recordings.recording import Recording, open_recordings
from layerwise.data.recordings.trials import Trials, covering_trials, training_trials
from layerwise.data.table import Dataset, Table

RHYTHMS = (7, 30)  # Hz: alpha and beta, above the eyes' artefacts and below most of the muscles'


def read_dataset(source: Options) -> Dataset:
    train_paths, test_paths = find_recordings(source.path), find_recordings(source.test_path)
    if shared := {path.resolve() for path in train_paths} & {path.resolve() for path in test_paths}:
        raise InputError(f"data.path and data.test_path both name {listing(map(str, sorted(shared)))}.")
    first, *_ = opened = open_recordings(train_paths + test_paths, source.bits)
    for other in opened:
        if other.rate != first.rate:
            raise InputError(
                f"{other.path} is sampled at {other.rate:g} Hz, {first.path} at {first.rate:g}. Resample one."
            )
        if source.group == "subject" and other.subjects is None:
            raise InputError(f"{other.path} names no subjects. If each file is one subject, set data.group=file.")
    size = round(source.window * first.rate)
    if not size:
        raise InputError(f"data.window={source.window:g} is shorter than a sample at {first.rate:g} Hz.")
    if size == 1 and source.features == "power":
        raise InputError(f"data.window={source.window:g} is one sample, which has no power. Lengthen it.")

    notes: list[str] = []
    channels, band = _channels(opened, source, notes), _band(source, first.rate)
    notes.append(
        f"A row holds {size} samples at {first.rate:g} Hz from each of {counted(len(channels), 'channel')}, in µV"
        + (f", filtered to {band[0]:g} to {band[1]:g} Hz" if band else "")
        + ". What fills no window at the end of a trial is left out."
    )
    if source.features == "power":
        notes.append("The model sees band power. For evoked responses, set data.features=samples.")
    trials = training_trials(opened, source, size, notes)

    def table(paths: list[Path]) -> Table:
        return _stack({each: trials[each] for each in opened if each.path in paths}, channels, size, source)

    return Dataset(table(train_paths), test=table(test_paths) if test_paths else None, notes=notes)


def read_new(source: Options, path: Path, features: list[str]) -> Table:
    channels = list(dict.fromkeys(feature.rpartition("@")[0] for feature in features))
    size = len(features) // len(channels)
    opened = open_recordings(find_recordings([path]), source.bits)
    for recording in opened:
        if _features(channels, size, recording.rate) != features:
            raise InputError(
                f"{recording.path} is sampled at {recording.rate:g} Hz, but the model takes {size} samples in "
                f"{source.window:g} s. Resample it to the rate of the training recordings."
            )
        if not source.channels and (bad := recording.bad_channels.intersection(channels)):
            raise InputError(
                f"{recording.path} marks {listing(sorted(bad))} as bad, and the model needs every channel that it was "
                "trained on. Interpolate the bad ones, as MNE's interpolate_bads does."
            )
    return _stack({each: covering_trials(each, source, size) for each in opened}, channels, size, source)


def _channels(opened: list[Recording], source: Options, notes: list[str]) -> list[str]:
    first, bad = opened[0], {name for recording in opened for name in recording.bad_channels}
    wanted = source.channels or [name for name in first.eeg if name not in bad]
    channels = [first.channels[pick] for pick in first.pick(wanted)]
    if not channels or repeated(channels):
        raise InputError(f"Name the channels of {first.path} in data.channels, each once: {listing(first.channels)}.")
    if others := [] if source.channels else [name for name in first.channels if name not in first.eeg]:
        notes.append(f"Channels that are not EEG are left out: {listing(others, 20)}.")
    if marked := sorted(bad.intersection(channels if source.channels else first.eeg)):
        fate = "used, as data.channels names them" if source.channels else "left out"
        notes.append(f"Channels that a recording marks as bad are {fate}: {listing(marked, 20)}.")
    return channels


def _band(source: Options, rate: float) -> tuple[float, float] | None:
    if source.band is None:
        return RHYTHMS if source.features == "power" and rate > 2 * RHYTHMS[1] else None
    if source.band[0] >= rate / 2:
        raise InputError(f"data.band begins above {rate / 2:g} Hz, the highest frequency at a rate of {rate:g} Hz.")
    return source.band


def _features(channels: list[str], size: int, rate: float) -> list[str]:
    return [f"{channel}@{1000 * sample / rate:.6g}ms" for channel in channels for sample in range(size)]


def _stack(trials: dict[Recording, Trials], channels: list[str], size: int, source: Options) -> Table:
    first = next(iter(trials))
    length = sum(len(starts) for each in trials.values() for _, starts in each)
    if not length:
        raise InputError(f"No trial of {first.path} holds a window of {source.window:g} s. Shorten data.window.")
    require_memory(first.path, length * len(channels) * size, "Use fewer recordings, or fewer data.channels.")
    values = np.empty((length, len(channels), size), np.float32)
    rows: list[tuple[str, str, str, str]] = []
    for recording, each in trials.items():
        windows = [(number, label, start) for number, (label, starts) in enumerate(each, 1) for start in starts]
        if windows:
            part = values[len(rows) : len(rows) + len(windows)]
            recording.read(channels, np.array([start for *_, start in windows]), _band(source, recording.rate), part)
        for number, label, start in windows:
            trial = f"{recording.name}#{number}"
            group = _group(recording, trial, start, source)
            rows.append((f"{recording.name}@{start / recording.rate:.4f}s", label, trial, group))
    ids, labels, trial_names, groups = map(np.array, zip(*rows, strict=True))
    return Table(
        values=values.reshape(length, -1),
        features=_features(channels, size, first.rate),
        ids=ids,
        labels=labels if any(labels) else None,
        groups=groups,
        trials=trial_names,
        channels=channels,
        rate=first.rate,
        band_power=source.features == "power",
    )


def _group(recording: Recording, trial: str, start: int, source: Options) -> str:
    if source.group in (None, "subject") and recording.epoch and recording.subjects is not None:
        return f"subject {recording.subjects[start // recording.epoch]}"
    return recording.name if source.group == "file" else trial
