import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.neighbors import KNeighborsClassifier
from training_samples import table_of

from layerwise.data.splitting import trials
from layerwise.evaluation.evidence import Predictions, error_interval, p_value, verdict


def cross_validated(values, labels, groups):
    parts = trials(table_of(values, labels, groups), None, 0, by_class=True)
    order = np.concatenate([held for _, held in parts])
    predicted = [KNeighborsClassifier(3).fit(values[kept], labels[kept]).predict(values[held]) for kept, held in parts]
    folds = np.repeat(range(len(parts)), [len(held) for _, held in parts])
    return Predictions(labels[order], np.concatenate(predicted), groups[order], folds)


def study(design, effect, seed):
    """Rows of one subject and class are alike, whether or not the classes differ."""
    random = np.random.default_rng(seed)
    blocks = np.repeat(np.arange(40), 1 if design == "rows" else 4)
    groups, labels = blocks // 2 if design == "paired" else blocks, blocks % 2
    values = random.normal(size=(40, 3))[blocks] + 0.1 * random.normal(size=(len(blocks), 3)) + effect * labels[:, None]
    return p_value(cross_validated(values, labels, groups), seed)


@pytest.mark.parametrize("design", ["rows", "subjects", "paired"])
def test_labels_that_mean_nothing_pass_about_one_time_in_twenty(design):
    assert np.mean([study(design, 0, seed) <= 0.05 for seed in range(100)]) <= 0.08


@pytest.mark.parametrize("design", ["rows", "subjects", "paired"])
def test_a_real_difference_is_found(design):
    assert max(study(design, 2, seed) for seed in range(5)) < 0.01


def test_a_large_test_set_keeps_its_rare_class():
    truth = (np.arange(50_000) < 8).astype(int)
    assert p_value(Predictions(truth, truth, np.arange(50_000), np.zeros(50_000, int)), 0) == 0.001


def test_the_interval_is_wilsons_and_widens_with_groups():
    truth, predicted, folds = np.zeros(100, int), (np.arange(100) < 20).astype(int), np.zeros(100, int)
    for groups, (wrong, count) in (np.arange(100), (20, 100)), (np.arange(100) // 10, (2, 10)):
        expected = binomtest(wrong, count).proportion_ci(method="wilson")
        assert error_interval(Predictions(truth, predicted, groups, folds)) == pytest.approx(tuple(expected))


def test_the_verdict_follows_the_p_value():
    assert "no evidence of separation" in verdict(0.4, (0.3, 0.5), 0.5, 0.06)
    assert "no evidence" not in verdict(0.1, (0.05, 0.2), 0.5, 0.001)


def test_leave_one_out_finds_a_perfect_separation():
    truth = np.arange(20) % 2
    assert p_value(Predictions(truth, truth, np.arange(20), np.arange(20)), 0) < 0.01
