"""Opening a file of any format as one annotated signal. Epochs are laid end to end, with a cut between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.data.readers.names import listing
from layerwise.data.recordings.channels import TRIGGER

mne = import_extra("mne", "eeg")


class Signal(NamedTuple):
    raw: Any
    epoch: int | None = None  # the samples in each, if the file holds epochs
    subjects: np.ndarray | None = None  # of each epoch


def open_signal(path: Path, bits: int | None) -> Signal:
    suffix = path.suffix.lower()
    if bits and suffix != ".cnt":
        raise InputError(f"data.bits is for Neuroscan's .cnt files, which {path} is not.")
    with reading(path):
        if suffix == ".npz":
            return _archive(path)
        if suffix in (".edf", ".bdf"):
            return Signal(_edf(path))
        if suffix == ".cnt":
            return Signal(_cnt(path, bits))
        if suffix == ".set":
            try:
                return Signal(mne.io.read_raw_eeglab(path))
            except TypeError:  # that it holds epochs
                return _epochs(mne.read_epochs_eeglab(path))
        if path.name.lower().endswith((".fif", ".fif.gz")) and mne.what(path) == "epochs":
            return _epochs(mne.read_epochs(path, proj=False))
        return Signal(mne.io.read_raw(path))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Keep MNE quiet, and report its failure in one line. Faulty files raise exceptions of every kind."""
    try:
        with mne.use_log_level("error"):
            yield
    except InputError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{path} cannot be read as a recording. The reader says: {reason}") from error


def _edf(path: Path) -> Any:
    header = mne.io.read_raw(path, encoding="latin1")  # in which any byte is text
    triggers = [name for name in header.ch_names if TRIGGER.search(name)] or None
    try:
        return mne.io.read_raw(path, stim_channel=triggers)
    except Exception:  # as MNE reports annotations that are not the standard's UTF-8
        return mne.io.read_raw(path, stim_channel=triggers, encoding="latin1")


def _cnt(path: Path, bits: int | None) -> Any:
    with path.open("rb") as file:
        if file.read(4) in (b"RIFF", b"RF64"):
            return mne.io.read_raw_ant(path)
    if bits:
        return mne.io.read_raw_cnt(path, data_format=f"int{bits}", recompute_n_samples=True)
    try:
        return mne.io.read_raw_cnt(path)
    except RuntimeError as error:
        raise InputError(
            f"The header of {path} does not tell how large a sample is. Set data.bits=16 or data.bits=32."
        ) from error


def _epochs(epochs: Any) -> Signal:
    names = {code: name for name, code in epochs.event_id.items()}
    onset = -epochs.tmin if epochs.tmin < 0 < epochs.tmax else 0  # what precedes the event is not of its class
    return _end_to_end(epochs.get_data(), epochs.info, [names[code] for code in epochs.events[:, 2]], onset)


def _archive(path: Path) -> Signal:
    with np.load(path) as archive:
        arrays = dict(archive)
    if "X" not in arrays or arrays["X"].ndim != 3 or "sfreq" not in arrays:
        raise InputError(
            f"{path} needs the arrays X, of recordings × channels × samples, and sfreq, the sampling rate in Hz. "
            f"It has {listing(f'{name} {array.shape}' for name, array in arrays.items())}."
        )
    count, channels, _ = arrays["X"].shape
    for name, length in ("y", count), ("subject", count), ("channels", channels):
        if name in arrays and arrays[name].shape != (length,):
            raise InputError(f"{path}: {name} has the shape {arrays[name].shape}, where X asks for ({length},).")
    info = mne.create_info(
        arrays.get("channels", np.arange(channels)).astype(str).tolist(), arrays["sfreq"].item(), "eeg"
    )
    volts = arrays["X"].astype(float) * 1e-6 * arrays.get("microvolts_per_unit", 1)
    signal = _end_to_end(volts, info, arrays.get("y", np.full(count, "")).astype(str).tolist(), 0)
    return signal._replace(subjects=arrays.get("subject"))


def _end_to_end(epochs: np.ndarray, info: Any, labels: list[str], onset: float) -> Signal:
    raw, seconds = mne.io.RawArray(np.hstack(list(epochs)), info), epochs.shape[2] / info["sfreq"]
    raw.set_annotations(mne.Annotations(seconds * np.arange(len(epochs)) + onset, seconds - onset, labels))
    return Signal(raw, epochs.shape[2])
