"""What `data=eeg` loads: windows that do not overlap, each a row of one channel's samples after another's."""

from collections import Counter
from pathlib import Path

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.eeg import Eeg
from layerwise.data.readers.grid import BLOCK_CELLS, require_memory
from layerwise.data.readers.names import counted, listing, repeated
from layerwise.data.readers.paths import recordings
from layerwise.data.readers.recording import open_recordings
from layerwise.data.readers.trials import Trial, covering_trials, training_trials
from layerwise.data.table import Dataset, Table


def read_dataset(source: Eeg) -> Dataset:
    train_paths, test_paths = recordings(source.path), recordings(source.test_path)
    if shared := {path.resolve() for path in train_paths} & {path.resolve() for path in test_paths}:
        raise InputError(f"data.path and data.test_path both name {listing(map(str, sorted(shared)))}.")
    first, *_ = opened = open_recordings(train_paths + test_paths)
    for other in opened:
        if other.rate != first.rate:
            raise InputError(
                f"{other.path} is sampled at {other.rate:g} Hz, {first.path} at {first.rate:g}. Resample one."
            )
    size = round(source.window * first.rate)
    if not size:
        raise InputError(f"data.window={source.window:g} is shorter than a sample at {first.rate:g} Hz.")

    channels = [first.channels[pick] for pick in first.pick(source.channels or first.good_channels)]
    if not channels or repeated(channels):
        raise InputError(f"Name the channels of {first.path} in data.channels, each once: {listing(first.channels)}.")
    notes = [
        f"A row holds {size} samples at {first.rate:g} Hz from each of {counted(len(channels), 'channel')}, in µV. "
        "What fills no window at the end of a trial is left out."
    ]
    if not source.channels and (others := [name for name in first.channels if name not in channels]):
        notes.append(f"Channels that are marked bad or are not EEG are left out: {listing(others)}.")
    trials = training_trials(opened, source, size, notes)

    def table(paths: list[Path]) -> Table:
        return _stack([trial for trial in trials if trial.recording.path in paths], channels, size, source)

    return Dataset(table(train_paths), test=table(test_paths) if test_paths else None, notes=notes)


def read_new(source: Eeg, path: Path, features: list[str]) -> Table:
    channels = list(dict.fromkeys(feature.rpartition("@")[0] for feature in features))
    size = len(features) // len(channels)
    trials = []
    for recording in open_recordings(recordings([path])):
        if _features(channels, size, recording.rate) != features:
            raise InputError(
                f"{recording.path} is sampled at {recording.rate:g} Hz, but the model takes {size} samples in "
                f"{source.window:g} s. Resample it to the rate of the training recordings."
            )
        trials += covering_trials(recording, source, size)
    return _stack(trials, channels, size, source)


def _features(channels: list[str], size: int, rate: float) -> list[str]:
    return [f"{channel}@{1000 * sample / rate:.6g}ms" for channel in channels for sample in range(size)]


def _stack(trials: list[Trial], channels: list[str], size: int, source: Eeg) -> Table:
    first = trials[0].recording
    length, width = sum(len(trial.starts) for trial in trials), len(channels) * size
    if not length:
        raise InputError(f"No trial of {first.path} holds a window of {source.window:g} s. Shorten data.window.")
    require_memory(first.path, length * width)
    values = np.empty((length, width), np.float32)
    ids: list[str] = []
    labels, groups, numbers = [], [], Counter[str]()
    for recording, label, starts in trials:
        picks = recording.pick(channels)
        numbers[recording.name] += 1
        group = recording.name if source.group == "file" else f"{recording.name}#{numbers[recording.name]}"
        step = BLOCK_CELLS // width + 1
        for block in (starts[at : at + step] for at in range(0, len(starts), step)):
            values[len(ids) : len(ids) + len(block)] = recording.windows(picks, block, size).reshape(len(block), width)
            ids += [f"{recording.name}@{start / recording.rate:.4f}s" for start in block]
        labels += [label] * len(starts)
        groups += [group] * len(starts)
    return Table(
        values=values,
        features=_features(channels, size, first.rate),
        ids=np.array(ids),
        labels=np.array(labels) if any(labels) else None,
        groups=np.array(groups),
        channels=channels,
    )
