"""EEG recordings, opened through MNE."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.data.readers.grid import reading
from layerwise.data.readers.names import Lookup


class Span(NamedTuple):
    annotation: str
    start: int  # in samples, from the recording's first
    stop: int


class Recording:
    def __init__(self, path: Path, name: str) -> None:
        mne = import_extra("mne", "eeg")
        with reading(path):
            raw = self._raw = mne.io.read_raw(path, verbose="error")
        self.path, self.name = path, name
        self.rate, self.length = float(raw.info["sfreq"]), int(raw.n_times)
        self.channels = [_clean(stored) for stored in raw.ch_names]
        self.good_channels = [self.channels[pick] for pick in mne.pick_types(raw.info, eeg=True, exclude="bads")]
        onsets = raw.annotations.onset - raw.first_time
        edges = np.round(np.stack([onsets, onsets + raw.annotations.duration], 1) * self.rate).clip(0, self.length)
        self.spans = [
            Span(str(text).strip(), int(start), int(stop))
            for text, (start, stop) in zip(raw.annotations.description, edges, strict=True)
        ]

    def pick(self, channels: list[str]) -> list[int]:
        lookup = Lookup(self.channels)
        return [lookup.require(_clean(name), f"{self.path} has no channel {name!r}.") for name in channels]

    def windows(self, picks: list[int], starts: np.ndarray, size: int) -> np.ndarray:
        """Windows × channels × samples, in microvolts."""
        with reading(self.path):
            volts = self._raw.get_data(picks, int(starts[0]), int(starts[-1]) + size, verbose="error")
        microvolts = 1e6 * volts[:, np.add.outer(starts - starts[0], range(size))].swapaxes(0, 1)
        for window, channel, sample in np.argwhere(~(np.abs(microvolts) <= np.finfo(np.float32).max))[:1]:
            seconds = (starts[window] + sample) / self.rate
            raise InputError(
                f"{self.path}, channel {self.channels[picks[channel]]!r} at {seconds:g} s: "
                "the value is missing or infinite. Repair it or, for training, annotate that stretch as BAD."
            )
        return microvolts


def open_recordings(paths: list[Path]) -> list[Recording]:
    """Each is named by as much of its path as tells it from the others."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (resolve would rename links)
    shared = os.path.commonpath([path.parent for path in whole])
    return [Recording(path, full.relative_to(shared).as_posix()) for path, full in zip(paths, whole, strict=True)]


def _clean(name: str) -> str:
    """`Fc5.` and `EEG FC5-REF` become `FC5`, as the 10-20 montage spells it."""
    name = name.strip(". ")
    return _electrodes().get(re.sub(r"^eeg[ _-]|-(ref|le)$", "", name.casefold()), name)


@cache
def _electrodes() -> dict[str, str]:
    return {name.casefold(): name for name in standard_montage().ch_names}


def standard_montage() -> Any:
    """The 10-20 system's positions, which MNE 1.13 renamed."""
    channels = import_extra("mne", "eeg").channels
    renamed = "colin27_1020" in channels.get_builtin_montages()
    return channels.make_standard_montage("colin27_1020" if renamed else "standard_1020")
