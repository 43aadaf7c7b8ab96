import numpy as np
import pytest
from training_samples import table_of

from layerwise.common.errors import InputError
from layerwise.data.arms import draw_arms
from layerwise.data.mnist import Mnist
from layerwise.data.splitting import trials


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
    shoulder, elbow = np.radians(arms.factors["shoulder angle"]), np.radians(arms.factors["elbow angle"])
    near_tip = 20 * np.exp(1j * shoulder) + 18 * np.exp(1j * (shoulder + elbow))
    images = arms.values.reshape(50, 100, 100)
    assert images[np.arange(50), (50 - near_tip.imag).astype(int), (50 + near_tip.real).astype(int)].all()
    assert images.sum((1, 2)) == pytest.approx(200, abs=30)
    assert np.abs(arms.factors["elbow angle"]).max() <= 105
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
