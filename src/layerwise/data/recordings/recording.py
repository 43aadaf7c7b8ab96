"""One recording: its channels, its events, the stretches that no window may touch, and its windows."""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.readers.names import Lookup
from layerwise.data.recordings.channels import TRIGGER, clean_name, eeg_channels
from layerwise.data.recordings.formats import mne, open_signal, reading

BLOCK_VALUES = 2**20
CUTS = ("boundary", "new segment/")  # as EEGLAB and BrainVision mark a jump in time
BAD = ("bad", "edge")  # MNE's convention


class Span(NamedTuple):
    annotation: str
    start: int  # in samples, from the recording's first
    stop: int


class Recording:
    def __init__(self, path: Path, name: str, bits: int | None) -> None:
        raw, self.epoch, self.subjects = open_signal(path, bits)
        self._raw, self.path, self.name = raw, path, name
        self.rate, self.length = float(raw.info["sfreq"]), int(raw.n_times)
        self.channels = [clean_name(stored) for stored in raw.ch_names]
        self.eeg, self.bad_channels = eeg_channels(raw.info), {clean_name(stored) for stored in raw.info["bads"]}
        self._stim = mne.pick_types(raw.info, stim=True, exclude=())

        onsets = raw.annotations.onset - raw.first_time
        edges = np.round(np.stack([onsets, onsets + raw.annotations.duration], 1) * self.rate).clip(0, self.length)
        self.annotations: list[Span] = []
        self.gaps = [(cut, cut) for cut in range(0, self.length, self.epoch or self.length)]
        for text, (start, stop) in zip(map(str.strip, raw.annotations.description), edges.astype(int), strict=True):
            if text.lower() in CUTS:
                self.gaps.append((start, start))  # its duration is that of what was removed
            elif text.lower().startswith(BAD) and not self.epoch:
                self.gaps.append((start, stop))
            else:
                self.annotations.append(Span(text, start, stop))

    @cached_property
    def triggers(self) -> list[Span]:
        """A marker wherever a trigger channel takes a new code."""
        if not len(self._stim) or self.epoch:
            return []
        with reading(self.path):
            resting = np.bitwise_and.reduce(self._raw.get_data(self._stim).astype(int), axis=None)
            mask = 0xFFFF & ~(resting & 0xFF00)  # BioSemi keeps its status above 16 bits, and unwired lines high
            events = mne.find_events(self._raw, consecutive=True, shortest_event=1, initial_event=True, mask=int(mask))
        return [Span(str(code), at, at) for at, _, code in events - [self._raw.first_samp, 0, 0] if code]

    def pick(self, channels: list[str]) -> list[int]:
        lookup = Lookup(self.channels)
        picks = [lookup.require(clean_name(name), f"{self.path} has no channel {name!r}.") for name in channels]
        for pick in picks:
            if pick in self._stim or TRIGGER.search(self.channels[pick]):
                raise InputError(f"{self.channels[pick]!r} is a trigger channel, which would give the labels away.")
        return picks

    def read(self, channels: list[str], starts: np.ndarray, band: tuple[float, float] | None, out: np.ndarray) -> None:
        """Fill `out`, of windows × channels × samples, in microvolts."""
        picks = self.pick(channels)
        with reading(self.path):
            raw = mne.io.RawArray(self._raw.get_data(picks), mne.create_info(len(picks), self.rate, "eeg"))
            if band:
                # Each stretch is filtered by itself, so that no jump, artefact or missing value spreads.
                missing = np.flatnonzero(np.diff(np.isfinite(raw.get_data()).all(0))) + 1
                raw.set_annotations(mne.Annotations(np.union1d(self.gaps, missing) / self.rate, 0, "edge"))
                raw.filter(band[0] or None, band[1] if band[1] < self.rate / 2 else None)
            events = np.column_stack([starts, np.zeros_like(starts), np.ones_like(starts)])
            windows = mne.Epochs(raw, events, tmin=0, tmax=(out.shape[2] - 1) / self.rate, baseline=None)
            step = BLOCK_VALUES // out[0].size + 1
            with np.errstate(over="ignore"):
                for at in range(0, len(out), step):
                    out[at : at + step] = windows[at : at + step].get_data(units="uV")
        for window, channel, sample in np.argwhere(~np.isfinite(out))[:1]:
            raise InputError(
                f"{self.path}, channel {channels[channel]!r} at {(starts[window] + sample) / self.rate:g} s: "
                "the value is missing or infinite. Repair it or, for training, annotate that stretch as BAD."
            )


def open_recordings(paths: list[Path], bits: int | None) -> list[Recording]:
    """Each is named by as much of its path as tells it from the others."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (resolve would rename links)
    shared = os.path.commonpath([path.parent for path in whole])
    return [Recording(path, full.relative_to(shared).as_posix(), bits) for path, full in zip(paths, whole, strict=True)]
