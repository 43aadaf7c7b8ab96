import subprocess
import sys

import numpy as np
import pytest
import torch
from lightning import LightningDataModule
from PIL import Image
from torch.utils.data import DataLoader, SubsetRandomSampler, TensorDataset
from training_samples import table_of

from layerwise.common.errors import InputError
from layerwise.common.schema import Schema
from layerwise.data.loading import load_dataset
from layerwise.data.sources import AnySource
from layerwise.data.splitting import set_aside
from layerwise.data.unlabelled import hide_labels


class Settings(Schema):
    data: AnySource


def source_of(**data):
    """As a run stores it and reads it back."""
    return Settings.parse(Settings.parse({"data": data}).plain()).data


def load(**data):
    source = source_of(**data)
    return load_dataset(source, source.fingerprint(), ())


def custom(name, **data):
    return load(_target_=f"{__name__}.{name}", **data)


def items(rows=60, shape=(3, 4, 5), labels=(0, 0, 1), inner=None):
    return inner or TensorDataset(torch.rand(rows, *shape), torch.tensor(labels).repeat(rows // len(labels)))


def painted():
    return [(torch.arange(3.0)[:, None, None].expand(3, 4, 5), "cat")] * 2


class Module(LightningDataModule):
    def setup(self, stage):
        self.rows = TensorDataset(torch.eye(12), torch.tensor([0, 1, -1]).repeat(4))

    def train_dataloader(self):
        return DataLoader(self.rows, 4, sampler=SubsetRandomSampler(range(9)))

    def test_dataloader(self):
        return DataLoader(self.rows, 4, sampler=range(6, 12))


def test_sources_import_no_numerical_library():
    code = "import sys, layerwise.data.sources; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_target_added_to_the_default_source_gets_only_its_own_arguments():
    added = load(_target_=f"{__name__}.items", name="mnist", chunk=None, validation=0, rows=6)
    nested = custom("items", inner={"_target_": f"{__name__}.items", "rows": 6})
    np.testing.assert_array_equal(added.train.values, nested.train.values)
    assert added.train.labels.tolist() == [0, 0, 1] * 2


def test_tensors_become_rows_of_pixels():
    table = custom("painted").train
    assert (table.image_shape, table.values[0, :4].tolist(), table.labels[0]) == ((4, 5, 3), [0, 1, 2, 0], "cat")
    assert custom("items", shape=[1, 4, 5]).train.image_shape == (4, 5)
    table = custom("items", shape=[7], labels=[0.5, 2]).train
    assert (table.image_shape, table.labels, table.outcome[:2].tolist()) == (None, None, [0.5, 2])


def test_a_data_module_keeps_its_split_and_marked_rows_are_never_scored():
    dataset = custom("Module", unlabelled=-1)
    assert sorted(dataset.train.values.argmax(1)) == list(range(9)) and dataset.validation is None
    assert dataset.train.unlabelled.tolist() == (dataset.train.labels == -1).tolist()
    assert dataset.test.labels.tolist() == [0, 1, 0, 1]
    assert "2 of the 4 test rows repeat a training row" in dataset.notes[-1]


@pytest.mark.parametrize("size", [0.25, 15])
def test_validation_rows_are_set_aside_by_class(size):
    dataset = custom("items", validation=size)
    assert np.bincount(dataset.validation.labels).tolist() == [10, 5]
    assert sorted([*dataset.train.ids, *dataset.validation.ids]) == list(range(60))
    assert len(load(name="robot_arm", rows=70, size=40, validation=size).validation) in (15, 16)


def test_validation_takes_whole_groups():
    groups = np.repeat(np.arange(12), np.arange(12) + 1)
    kept, held = set_aside(table_of(np.eye(78), groups % 2, groups), 0.3, 0)
    assert not set(groups[kept]) & set(groups[held])
    assert len(held) == pytest.approx(23, abs=6) and set(groups[held] % 2) == {0, 1}


def test_hidden_labels_are_gone_and_draws_are_nested():
    table = table_of(np.eye(33), np.repeat(["a", "b", "c"], [20, 10, 3]))
    few, more, other = hide_labels(table, 2, 0), hide_labels(table, 5, 0), hide_labels(table, 5, 1)
    assert "".join(more.labels[more.labelled]) == "aaaaabbbbbccc" == "".join(table.labels[more.labelled])
    assert len(set(more.labels[more.unlabelled])) == 1
    assert more.labelled[few.labelled].all() and (more.labelled != other.labelled).any()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("absent", {}, "absent cannot be called"),
        ("items", {"row": 6}, "unexpected keyword argument 'row'"),
        ("items", {"inner": 5}, "gives a int, not a Dataset"),
        ("items", {"inner": [{"image": 1}]}, "a pair of a tensor and its label"),
        ("items", {"validation": 60}, "leaves too little"),
        ("items", {"validation": 1.5}, "neither a share"),
        ("items", {"unlabelled": "?"}, r"no training row. The labels are \[0, 1\]"),
        ("items", {"labels": [0.5], "labels_per_class": 2}, "labels_per_class needs labels"),
    ],
)
def test_refusals(name, data, message):
    with pytest.raises(InputError, match=message):
        custom(name, **data)


def save(path, pixels, dtype=np.uint8):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, dtype)).save(path)
    return path


def test_subfolders_are_classes_and_every_kind_of_image_lies_between_zero_and_one(tmp_path):
    save(tmp_path / "cat/grey.png", np.full((2, 3, 3), 51))
    save(tmp_path / "cat/more/deep.png", np.full((2, 3), 13107), np.uint16)
    save(tmp_path / "dog/clear.png", np.zeros((2, 3, 4)))
    (tmp_path / "dog/._clear.png").write_text("a file manager's own")
    table = load(name="images", path=tmp_path).train
    assert (table.image_shape, table.labels.tolist()) == ((2, 3), ["cat", "cat", "dog"])
    np.testing.assert_allclose(table.values[:, 0], [0.2, 0.2, 1])

    save(tmp_path / "dog/red.png", np.full((8, 8, 3), [255, 0, 0]))
    with pytest.raises(InputError, match=r"red.png has 8 × 8 pixels.*data.size=\[2,3\]"):
        load(name="images", path=tmp_path)
    source = source_of(name="images", path=tmp_path, size=4)
    table = source.load().train
    assert (table.image_shape, table.values[3, :4].tolist()) == ((4, 4, 3), [1, 0, 0, 1])
    np.testing.assert_array_equal(source.load_new(tmp_path / "cat", table.features).values, table.values[:2])

    before = source.fingerprint()
    (tmp_path / "dog").rename(tmp_path / "fox")
    assert source.fingerprint() != before


@pytest.mark.parametrize(
    ("files", "message"),
    [([], "not a folder of images"), (["a/1.png", "2.png"], "has no class"), (["train/a/1.png"], "parts of a split")],
)
def test_folders_that_are_not_classes_are_refused(tmp_path, files, message):
    for file in files:
        save(tmp_path / file, [[0]])
    with pytest.raises(InputError, match=message):
        load(name="images", path=tmp_path)
