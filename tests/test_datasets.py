from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array
from training_samples import table_of

from layerwise.common.errors import InputError
from layerwise.data.arms import draw_arms
from layerwise.data.mnist import Mnist
from layerwise.data.splitting import folds_of, trials, units
from layerwise.data.table import compact


def test_chunks_are_balanced_and_their_training_halves_disjoint():
    training, validation = [], []
    for chunk in range(10):
        dataset = Mnist(chunk=chunk).load()
        for half in dataset.train, dataset.validation:
            assert np.bincount(half.labels).tolist() == [300] * 10
            assert len(set(half.ids)) == 3000
        training.extend(dataset.train.ids)
        validation.extend(dataset.validation.ids)
    assert len(set(training)) == 30_000
    assert not set(training) & set(validation)
    assert len(set(validation)) == 28_862  # all 30,000 but for the digits that have fewer than 6,000 rows


def test_the_papers_split_and_the_mean_images_known_error():
    dataset = Mnist(validation=10_000).load()
    assert (len(dataset.train), len(dataset.validation), len(dataset.test)) == (50_000, 10_000, 10_000)
    assert not set(dataset.train.ids) & set(dataset.validation.ids)
    assert np.square(dataset.test.values - dataset.train.values.mean(0)).sum(1).mean() == pytest.approx(52.90, abs=0.02)


def test_the_arm_is_where_its_angles_say():
    arms = draw_arms(50, 100, seed=1)
    shoulder, elbow = np.radians(arms.factors["shoulder (degrees)"]), np.radians(arms.factors["elbow (degrees)"])
    near_tip = 20 * np.exp(1j * shoulder) + 18 * np.exp(1j * (shoulder + elbow))
    images = arms.values.reshape(50, 100, 100)
    assert images[np.arange(50), (50 - near_tip.imag).astype(int), (50 + near_tip.real).astype(int)].all()
    assert images.sum((1, 2)) == pytest.approx(200, abs=30)
    assert np.abs(arms.factors["elbow (degrees)"]).max() <= 105
    assert np.array_equal(draw_arms(50, 100, seed=1).values, arms.values)


@pytest.mark.parametrize("seed", range(20))
def test_folds_cover_every_row_once_keep_groups_whole_and_train_on_every_class(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(18), random.integers(1, 6, 18))
    labels = groups % 3 if seed % 2 else random.integers(0, 3, len(groups))
    parts = trials(table_of(np.zeros((len(groups), 1)), labels, groups), None, seed, by_class=True)
    assert sorted(np.concatenate([held for _, held in parts])) == list(range(len(groups)))
    for kept, held in parts:
        assert not set(groups[kept]) & set(groups[held])
        assert set(labels[kept]) == {0, 1, 2}


def test_many_rows_get_one_stratified_split():
    labels = np.repeat([0, 1], [2900, 100])
    [(_, held)] = trials(table_of(np.zeros((3000, 1)), labels), None, 0, by_class=True)
    assert np.bincount(labels[held]).tolist() == [580, 20]


@pytest.mark.parametrize(
    ("labels", "groups", "message"),
    [
        ("aabbc", None, r"class 'c' has only one row.*ignore_classes"),
        ("aabbb", "11234", r"class 'a' has only one group"),
        ("aaaaa", None, r"label 'a'.*target=input"),
    ],
)
def test_labels_that_cannot_be_split_are_named(labels, groups, message):
    table = table_of(np.zeros((5, 1)), np.array(list(labels)), groups and np.array(list(groups)))
    with pytest.raises(InputError, match=message):
        trials(table, None, 0, by_class=True)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_values_are_float32_unless_that_erases_a_column(form):
    noise = np.random.default_rng(0).normal(size=(50, 3))
    noise[0, 0] = np.nan
    assert compact(form(noise * [1, 0, 1] + [0, 1e9, 100])).dtype == np.float32
    for column in 1e9 + noise[:, 0], 1e-50 * noise[:, 0], 1e50 * noise[:, 0]:
        assert compact(form(np.column_stack([noise, column]))).dtype == np.float64
    single = form(noise.astype(np.float32))
    assert compact(single) is single


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_copies_of_a_row_stay_in_one_fold(form):
    values = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    table = replace(table_of(values, np.arange(60) % 2), values=form(values)).take(np.arange(120) % 60)
    for kept, held in trials(table, None, 0, by_class=True):
        assert len(held) == 24 and not set(kept % 60) & set(held % 60)


def test_a_copy_joins_two_groups_and_a_blank_row_does_not():
    values = np.random.default_rng(0).normal(size=(40, 9))
    values[::10], values[15] = 0, values[35]
    assert units(table_of(values, None, np.arange(40) // 10))[::10].tolist() == [0, 1, 2, 1]


@pytest.mark.parametrize(("columns", "groups"), [(1, None), (3, None), (3, 20), (12, 20)])
def test_rows_of_few_values_are_equal_by_chance_and_can_be_split(columns, groups):
    values = np.random.default_rng(0).integers(0, 2, (1000, columns))
    table = table_of(values, values[:, 0], groups and np.arange(1000) % groups)
    assert [len(held) for _, held in trials(table, None, 0, by_class=True)] == [200] * 5


@pytest.mark.parametrize(("labels", "sizes"), [("a", []), ("abc", []), ("aab", [1, 1]), ("aaabbb", [2, 2, 2])])
def test_tiny_tables_get_fewer_folds(labels, sizes):
    table = table_of(np.eye(len(labels)), np.array(list(labels)))
    assert [len(held) for _, held in folds_of(table, 5, 0, by_class=True)] == sizes


def test_unlabelled_rows_are_never_held_out_and_leave_training_with_their_group():
    labels, groups = np.array(list("ab?" * 5 + "???")), np.arange(18) // 3
    table = replace(table_of(np.eye(18), labels, groups), unlabelled=labels == "?")
    for kept, held in trials(table, None, 0, by_class=True):
        assert labels[held].tolist() == ["a", "b"]
        assert len(kept) == 15 and groups[held[0]] not in groups[kept]


def test_rows_of_an_array_larger_than_memory_are_not_copied(tmp_path, monkeypatch):
    np.save(tmp_path / "rows.npy", values := np.arange(40, dtype=np.float32).reshape(10, 4))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=100))
    table = replace(table_of(values), values=np.load(tmp_path / "rows.npy", mmap_mode="r"))
    part = table.take(np.array([7, 2, 5])).take(slice(1, None))
    assert part.values.array is table.values and part.values.shape == (2, 4)
    np.testing.assert_array_equal(part.values[np.array([1, 0])], values[[5, 2]])
    assert units(part).tolist() == [0, 1]
