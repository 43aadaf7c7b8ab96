import mne
import numpy as np
import pytest

from layerwise.common.errors import InputError
from layerwise.data.eeg import Eeg

TRIALS = [(0, 1, "T0"), (1, 1.1, "T1"), (2.5, 0.5, "T2")]


def record(path, annotations=TRIALS, rate=20, seconds=4):
    """Sample n of channel c is 1000 c + n microvolts."""
    microvolts = np.add.outer([0, 1000, 2000], np.arange(seconds * rate))
    info = mne.create_info(["F3..", "EEG CZ-REF", "Pulse"], rate, ["eeg", "eeg", "ecg"])
    raw = mne.io.RawArray(microvolts * 1e-6, info, first_samp=7 * rate, verbose="error")
    if annotations:
        raw.set_annotations(mne.Annotations(*zip(*annotations, strict=True)))
    path.parent.mkdir(exist_ok=True)
    raw.save(path, fmt="double", verbose="error")
    return path


def eeg(path, **options):
    return Eeg(**{"path": path, "window": 0.25, "group": "trial"} | options)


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
