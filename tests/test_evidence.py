import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.neighbors import KNeighborsClassifier
from training_samples import table_of

from layerwise.data.splitting import trials, units
from layerwise.evaluation.evidence import Predictions, error_interval, outcome_p_value, p_value, trial_error, verdict


def cross_validated(values, labels, groups):
    parts = trials(table := table_of(values, labels, groups), None, 0, by_class=True)
    order = np.concatenate([held for _, held in parts])
    predicted = [KNeighborsClassifier(3).fit(values[kept], labels[kept]).predict(values[held]) for kept, held in parts]
    folds = np.repeat(range(len(parts)), [len(held) for _, held in parts])
    return Predictions(labels[order], np.concatenate(predicted), units(table)[order], folds)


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


def test_noise_that_is_present_twice_is_no_evidence():
    random = np.random.default_rng(0)
    values, labels = np.tile(random.normal(size=(150, 20)), (2, 1)), np.tile(random.integers(0, 2, 150), 2)
    assert p_value(cross_validated(values, labels, None), 0) > 0.05


@pytest.mark.parametrize("design", ["200 rows", "12 even groups", "40 uneven groups"])
def test_the_interval_covers_under_cross_validation(design):
    simulation = runpy.run_path(Path(__file__).parents[1] / "experiments/benchmark/coverage.py")
    covered, width = simulation["coverage"](design, 1.5, simulation["nearest_centroid"], studies=100)
    assert covered >= 0.93 and width < 0.5


def test_a_collapsed_model_is_never_evidence():
    assert "collapsed, so there is no evidence" in verdict(0.1, (0.05, 0.2), 0.5, 0.001, collapsed=True)


def test_a_rare_class_is_judged_by_its_recall():
    found = verdict(0.02, (0.01, 0.03), 0.005, 0.001, recalls=[0.98, 1])
    assert "too weak" not in found and "the model's is 99.0%" in found
    assert "recognised in 1 of the 3 classes" in verdict(0.01, (0, 0.02), 0.5, 0.001, recalls=[1, 1, 0])


def outcome_study(design, effect, seed):
    """Rows of one subject are alike. Their outcome is the subject's, or drifts from row to row as their features do."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(30), 1 if design == "rows" else 5)
    columns = random.normal(size=(30, 4))[groups]
    if design == "drift":
        columns += np.linspace(-2, 2, 5)[np.arange(150) % 5, None] * random.normal(size=(30, 4))[groups]
    truth, values = columns[:, 0], columns[:, 1:] + effect * columns[:, :1]
    folds = groups % 5
    distances = np.where(folds[:, None] == folds, np.inf, ((values[:, None] - values) ** 2).sum(2))
    return outcome_p_value(Predictions(truth, truth[distances.argmin(1)], groups, folds), seed)


@pytest.mark.parametrize("design", ["rows", "subjects", "drift"])
def test_an_outcome_passes_only_if_it_can_be_predicted(design):
    assert np.mean([outcome_study(design, 0, seed) <= 0.05 for seed in range(100)]) <= 0.08
    assert max(outcome_study(design, 2, seed) for seed in range(5)) < 0.01


def test_a_trial_needs_the_most_votes_of_its_windows():
    truth, predicted = np.array([0, 0, 0, 1, 1, 2, 2, 2]), np.array([0, 1, 0, 1, 0, 1, 1, 2])
    assert trial_error(Predictions(truth, predicted, truth, truth), np.array(list("aaabbccc"))) == pytest.approx(
        1.5 / 3
    )
