from pathlib import Path

import mne
import numpy as np
import pytest
import yaml
from scipy.io import savemat

from layerwise.common.errors import InputError
from layerwise.data.eeg import Eeg
from layerwise.data.recordings.channels import eeg_channels
from layerwise.data.source import Source

TRIALS = [(0, 1, "T0"), (1, 1.1, "T1"), (2.5, 0.5, "T2")]


def record(path, annotations=TRIALS, rate=20, seconds=4, bads=()):
    """Sample n of channel c is 1000 c + n microvolts."""
    microvolts = np.add.outer([0, 1000, 2000], np.arange(seconds * rate))
    info = mne.create_info(["F3..", "EEG CZ-REF", "Pulse"], rate, ["eeg", "eeg", "ecg"])
    raw = mne.io.RawArray(microvolts * 1e-6, info, first_samp=7 * rate, verbose="error")
    raw.info["bads"] = list(bads)
    if annotations:
        raw.set_annotations(mne.Annotations(*zip(*annotations, strict=True)))
    path.parent.mkdir(exist_ok=True)
    raw.save(path, fmt="double", verbose="error")
    return path


def eeg(path, **options):
    return Eeg(**{"path": path, "window": 0.25} | options)


def test_windows_are_stacked_channel_after_channel(tmp_path):
    dataset = eeg(record(tmp_path / "a.fif"), channels=["cz", "F3"], label={"T1": "left", "T2": "right"}).load()
    table = dataset.train
    assert table.channels == ["Cz", "F3"]
    assert table.features[4:6] == ["Cz@200ms", "F3@0ms"]
    np.testing.assert_allclose(table.values[0], [1020, 1021, 1022, 1023, 1024, 20, 21, 22, 23, 24])
    np.testing.assert_allclose(table.values[:, 5], [20, 25, 30, 35, 50, 55])
    assert table.labels.tolist() == ["left"] * 4 + ["right"] * 2
    assert table.groups.tolist() == ["a.fif#1"] * 4 + ["a.fif#2"] * 2
    assert "left out: 'T0'" in dataset.notes[-1]


def test_each_file_has_its_map(tmp_path):
    for name in "one/R04", "one/R06", "two/R04":
        record(tmp_path / f"{name}.fif")
    label = {"R04|R08": {"T2": "fist"}, "r06": {"T2": "feet"}}
    source = eeg(tmp_path / "one", test_path=tmp_path / "t*/*", label=label, group="file")
    dataset = Eeg(**source.model_dump(mode="json")).load()
    assert dataset.train.labels.tolist() == ["fist", "fist", "feet", "feet"]
    assert (set(dataset.train.groups), set(dataset.test.groups)) == ({"one/R04.fif", "one/R06.fif"}, {"two/R04.fif"})
    assert dataset.train.channels == ["F3", "Cz"] and "'Pulse'" in " ".join(dataset.notes)


def test_markers_take_a_duration_and_bad_stretches_are_left_out(tmp_path):
    path = record(tmp_path / "a.fif", [(1, 0, "769"), (1.3, 0.1, "BAD_blink")])
    with pytest.raises(InputError, match=r"data\.duration"):
        eeg(path, label={769: "left"}).load()
    dataset = eeg(path, label={769: "left"}, duration=1).load()
    np.testing.assert_allclose(dataset.train.values[:, 0], [20, 30, 35])
    assert "BAD annotation are left out: 1" in dataset.notes[-1]


def test_a_recording_without_annotations(tmp_path):
    table = eeg(record(tmp_path / "a.fif", [], seconds=25)).load().train
    assert (len(table), table.labels, len(set(table.groups))) == (100, None, 3)


def test_new_recordings_are_windowed_likewise(tmp_path):
    source = eeg(record(tmp_path / "a.fif"), label={"T2": "right"})
    train = source.load().train
    again = source.load_new(tmp_path / "a.fif", train.features)
    np.testing.assert_array_equal(again.values[np.isin(again.ids, train.ids)], train.values)
    (tmp_path / "a.fif").unlink()
    plain = source.load_new(record(tmp_path / "b.fif", []), train.features)
    np.testing.assert_allclose(plain.values[:, 0], range(0, 80, 5))
    with pytest.raises(InputError, match="sampled at 40 Hz"):
        source.load_new(record(tmp_path / "c.fif", rate=40), train.features)


@pytest.mark.parametrize(
    "options, second, message",
    [
        ({}, {"rate": 40}, "sampled at 40 Hz"),
        ({}, {"annotations": [(0, 2, "T1"), (1, 2, "T2")]}, "overlap at 1 s"),
        ({"channels": ["O1"]}, {}, "no channel 'O1'"),
        ({"channels": ["F3", "f3"]}, {}, "each once"),
        ({"band": [10, 12]}, {}, "above 10 Hz"),
        ({"group": "subject"}, {}, "names no subjects"),
        ({"bits": 16}, {}, "for Neuroscan"),
        ({"window": 3}, {}, "Shorten data.window"),
        ({"window": 0.001}, {}, "shorter than a sample"),
        ({"label": {"T1": "a", "T9": "b"}}, {}, "names 'T9'"),
        ({"label": {"R1.": {"T1": "a"}}}, {}, "no map for R10.fif"),
        ({"label": {"R1": {"T1": "a"}, "R10": {"T1": "b"}}}, {}, "two classes in R10.fif"),
    ],
)
def test_refusals(tmp_path, options, second, message):
    paths = [record(tmp_path / "R1.fif"), record(tmp_path / "R10.fif", **second)]
    with pytest.raises(InputError, match=message):
        eeg(paths, **options).load()


def test_files_must_exist_be_whole_and_not_be_both_trained_and_tested_on(tmp_path):
    with pytest.raises(InputError, match="no recording"):
        eeg(tmp_path).fingerprint()
    with pytest.raises(InputError, match="both name"):
        eeg(tmp_path, test_path=record(tmp_path / "a.fif")).load()
    (tmp_path / "b.edf").write_text("not a recording")
    with pytest.raises(InputError, match="cannot be read"):
        eeg(tmp_path / "b.edf").load()


def test_the_yaml_lists_every_option():
    options = yaml.safe_load((Path(__file__).parents[1] / "conf/data/eeg.yaml").read_text())
    assert set(options) | set(Source.model_fields) == set(Eeg.model_fields)
    assert Eeg(**options | {"path": "a.edf"}) == eeg("a.edf")


def write_edf(path, signals, annotation=b""):
    """One record of one second at 20 Hz, in whole microvolts."""
    notes = (b"+0\x14\x14\x00" + annotation).ljust(40, b"\0")
    names = [*signals, "EDF Annotations"]
    fields = [(16, names), (80, ""), (8, "uV"), *[(8, -32768), (8, 32767)] * 2, (80, ""), (8, 20), (32, "")]
    header = f"{0:<168}01.01.2000.00.00{256 * (len(names) + 1):<8}{'EDF+C':<44}{1:<8}{1:<8}{len(names):<4}"
    for width, value in fields:
        header += "".join(f"{each:<{width}}" for each in (value if value is names else [value] * len(names)))
    path.write_bytes(header.encode() + np.array(list(signals.values()), "<i2").tobytes() + notes)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_annotations_in_either_encoding(tmp_path, encoding):
    path = write_edf(tmp_path / "a.edf", {"Cz": range(20)}, "+0\x151\x14fermé\x14\x00".encode(encoding))
    assert eeg(path).load().train.labels.tolist() == ["fermé"] * 4


@pytest.mark.parametrize("resting", [0, 0x0F00])
def test_a_trigger_channel_gives_trials_and_is_never_a_feature(tmp_path, resting):
    codes = np.repeat([2, 1, 0, 2], 5) + resting
    path = write_edf(tmp_path / "a.edf", {"EEG C3": range(20), "ECG I": codes, "DIG DTRIG": codes})
    dataset = eeg(path, duration=0.25).load()
    assert (dataset.train.channels, dataset.train.labels.tolist()) == (["C3"], ["2", "1", "2"])
    np.testing.assert_allclose(dataset.train.values[:, 0], [0, 5, 15], atol=1e-6)
    assert "not EEG are left out: 'ECG I', 'DIG DTRIG'" in dataset.notes[0]
    with pytest.raises(InputError, match="trigger channel"):
        eeg(path, channels=["C3", "DIG DTRIG"]).load()


@pytest.mark.parametrize(
    "kept, others",
    [
        (["Fp1-F7", "EEG Fpz-Cz", "FFC1h"], ["DC01", "EXG1", "VEOG", "EKG"]),
        (["A1", "B1", "B2"], ["LOC", "Chin EMG", "Marker", "STI 014", "Resp nasal"]),
    ],
)
def test_other_sensors_are_known_by_name(kept, others):
    assert eeg_channels(mne.create_info(kept + others, 20, "eeg")) == kept


def test_a_channel_that_any_recording_marks_as_bad_is_left_out(tmp_path):
    good, bad = record(tmp_path / "a.fif"), record(tmp_path / "b.fif", bads=["F3.."])
    dataset = eeg([good, bad]).load()
    assert dataset.train.channels == ["Cz"] and "bad are left out: 'F3'" in dataset.notes[1]
    with pytest.raises(InputError, match="marks 'F3' as bad"):
        eeg(good).load_new(bad, eeg(good).load().train.features)


def test_a_boundary_is_a_cut_and_no_class(tmp_path):
    source = eeg(record(tmp_path / "a.fif", [(0, 1, "T1"), (0.3, 2, "boundary"), (0.75, 0, "New Segment/")]))
    table = source.load().train
    assert set(table.labels) == {"T1"}
    np.testing.assert_allclose(table.values[:, 0], [0, 10, 15])
    np.testing.assert_allclose(source.load_new(tmp_path / "a.fif", table.features).values[:3, 0], [0, 6, 15])


def save_epochs(path, microvolts):
    """Three epochs, of the classes a, b and a, that begin a quarter of a second before their events."""
    if path.suffix == ".fif":
        events, info = np.array([[10, 0, 1], [50, 0, 2], [90, 0, 1]]), mne.create_info(["C3", "C4"], 20, "eeg")
        return mne.EpochsArray(microvolts * 1e-6, info, events, -0.25, {"a": 1, "b": 2}).save(path, verbose="error")
    fields = {"data": microvolts.transpose(1, 2, 0), "nbchan": 2, "pnts": 15, "trials": 3, "srate": 20}
    fields |= {"xmin": -0.25, "xmax": 0.45, "chanlocs": np.rec.fromarrays([["C3", "C4"]], names="labels")}
    fields["event"] = np.rec.fromarrays([list("aba"), [6, 21, 36]], names="type,latency")
    return savemat(path, fields | {"epoch": np.rec.fromarrays([list("aba")], names="eventtype")})


@pytest.mark.parametrize("name", ["a.fif", "a.set"])
def test_each_epoch_is_a_trial_from_its_event_to_its_end(tmp_path, name):
    save_epochs(tmp_path / name, np.arange(90.0).reshape(3, 2, 15))
    table = eeg(tmp_path / name, duration=9).load().train
    assert ("".join(table.labels), len(set(table.trials))) == ("aabbaa", 3)
    np.testing.assert_allclose(table.values[:, 0], [5, 10, 35, 40, 65, 70], rtol=1e-6)


def test_an_archive_of_recordings_is_grouped_by_subject(tmp_path):
    arrays = {
        "X": np.arange(80).reshape(4, 2, 10),
        "y": list("abab"),
        "subject": [7, 7, 9, 9],
        "channels": ["f3", "O1"],
    }
    np.savez(tmp_path / "a.npz", **arrays, sfreq=20, microvolts_per_unit=0.5)
    table = eeg(tmp_path / "a.npz").load().train
    assert (table.channels, "".join(table.labels)) == (["F3", "O1"], "aabbaabb")
    assert (table.groups.tolist(), len(set(table.trials))) == (["subject 7"] * 4 + ["subject 9"] * 4, 4)
    np.testing.assert_allclose(table.values[2, [0, 5]], [10, 15])
    np.savez(tmp_path / "b.npz", **arrays)
    with pytest.raises(InputError, match="sfreq, the sampling rate"):
        eeg(tmp_path / "b.npz").load()


def test_the_tuned_protocol_filters_each_stretch_by_itself_in_training_and_afterwards(tmp_path):
    time = np.arange(2000) / 100
    rhythm = np.sin(2 * np.pi * 12 * time)
    signal = rhythm + 1000 * (time >= 10) + np.sin(2 * np.pi * 45 * time)
    raw = mne.io.RawArray(signal[None] * 1e-6, mne.create_info(["Cz"], 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([0, 10], [19, 0], ["T1", "boundary"]))
    raw.save(tmp_path / "a.fif", fmt="double", verbose="error")
    raw[0, 1950] = np.nan  # beyond the trial
    raw.save(tmp_path / "b.fif", fmt="double", verbose="error")

    source = eeg(tmp_path / "b.fif").resolved(tuned=True)
    table = source.load().train
    assert table.band_power and table.rate == 100
    errors = np.abs(table.values.ravel() - rhythm[:1900])
    assert np.median(errors) < 0.02 and errors.max() < 1.5
    again = Eeg(**source.plain()).load_new(tmp_path / "a.fif", table.features)
    np.testing.assert_allclose(again.values[:70], table.values[:70], atol=1e-4)
    for unfiltered in eeg(source.path).resolved(tuned=False), eeg(source.path, features="samples").resolved(tuned=True):
        np.testing.assert_allclose(unfiltered.load().train.values.ravel(), signal[:1900], atol=1e-4)
    with pytest.raises(InputError, match=r"'Cz' at 19\.5 s"):
        source.load_new(tmp_path / "b.fif", table.features)
