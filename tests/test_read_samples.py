"""What becomes of a table's columns: features of every kind, labels and outcomes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from layerwise.common.errors import InputError
from layerwise.data.file import File

RANDOM = np.random.default_rng(0)
PATIENTS = pd.DataFrame(
    {
        "weight": RANDOM.normal(70, 9, 40).round(2),
        "smoker": ["yes", "no", "No", ""] * 10,
        "height": RANDOM.normal(170, 9, 40).round(2),
        "illness": ["flu"] * 20 + ["cold"] * 20,
    }
)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(frame, **options):
    frame.to_csv("rows.csv", index=False)
    return File(path="rows.csv", **options).load()


def test_categories_become_features_in_training_and_in_new_rows():
    dataset = load(PATIENTS, label="illness")
    features = dataset.train.features
    assert features == ["weight", "height", "smoker=no", "smoker=yes"]
    np.testing.assert_array_equal(dataset.train.values[:4, 2:], [[0, 1], [1, 0], [1, 0], [np.nan, np.nan]])
    assert "20 values (12.50%) are missing" in dataset.notes[-1]

    Path("new.csv").write_text("Smoker,height\nYES,160\nformerly,170\n")
    notes = []
    new = File(path="rows.csv").load_new(Path("new.csv"), features, notes)
    np.testing.assert_array_equal(new.values, [[np.nan, 160, 0, 1], [np.nan, 170, 0, 0]])
    assert "'formerly'" in notes[0]


@pytest.mark.parametrize(
    "name, entries",
    [
        ("severity", ["bad"] * 20 + ["mild"] * 20),
        ("strain", ["A"] * 10 + ["B"] * 10 + ["rhino"] * 20),
        ("batch", ["b1", "b2"] * 20),
        ("visit", pd.date_range("2020", periods=40).strftime("%d.%m.%Y")),
        ("diagnosis", ["flu", "cold"] * 20),
    ],
)
def test_annotations_and_forms_of_the_label_are_not_features(name, entries):
    dataset = load(PATIENTS.assign(**{name: entries}), label="illness", drop="smoker")
    assert dataset.train.features == ["weight", "height"]
    assert repr(name) in dataset.notes[-1]
    assert len(load(PATIENTS.assign(**{name: entries}), label="illness", columns=name).train.features) > 1


def test_a_forgotten_label_is_not_a_feature():
    dataset = load(PATIENTS)
    assert dataset.train.features == ["weight", "height", "smoker=no", "smoker=yes"]
    assert any("data.label would use: 'illness'" in note for note in dataset.notes)


def test_labels_have_one_spelling_across_files():
    PATIENTS.assign(illness="FLU ").head(3).to_csv("test.csv", index=False)
    assert load(PATIENTS, label="illness", test_path="test.csv").test.labels.tolist() == ["flu"] * 3


def test_an_outcome():
    table = load(PATIENTS, outcome="weight", where={"illness": "flu"}, drop="smoker").train
    assert (table.features, table.labels) == (["height"], None)
    np.testing.assert_array_equal(table.outcome, PATIENTS.weight[:20])
    with pytest.raises(InputError, match=r"data\.outcome=weight"):
        load(PATIENTS, label="weight")
    with pytest.raises(InputError, match="row 2, column 'illness': 'flu' is not a number"):
        load(PATIENTS, outcome="illness")
    with pytest.raises(InputError, match=r"no row has 'flue' as its 'illness'\. Did you mean 'flu'"):
        load(PATIENTS, where={"illness": ["cold", "flue"]})


def test_rows_and_features_without_any_value_are_left_out():
    gaps = pd.DataFrame({"a": [1, None, 3], "b": None, "c": [None, None, 2], "id": list("pqr"), "kind": list("xyz")})
    table = load(gaps, label="kind").train
    assert (table.features, table.ids.tolist()) == (["a", "c"], ["p", "r"])


@pytest.mark.parametrize("offset, dtype", [(0, np.float32), (1e9, np.float64)])
@pytest.mark.parametrize("name", ["rows.csv", "genes.csv", "rows.parquet", "rows.npy"])
def test_a_column_on_an_offset_survives(monkeypatch, name, offset, dtype):
    monkeypatch.setattr("layerwise.data.readers.delimited._CHUNK", 1)  # no block varies in itself
    frame = pd.DataFrame({"a": [0.5, 1.25, 0.75], "b": np.array([0.25, 0.5, 0.125]) + offset}, ["p", "q", "r"])
    frame.to_csv("rows.csv"), frame.T.to_csv("genes.csv"), frame.to_parquet("rows.parquet"), np.save("rows.npy", frame)
    values = File(path=name, transpose=name == "genes.csv").load().train.values
    assert values.dtype == dtype
    np.testing.assert_array_equal(values, frame)
