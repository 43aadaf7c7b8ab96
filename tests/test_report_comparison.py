import numpy as np
import pytest
from report_samples import write_run, write_sweep
from scipy import stats

from layerwise.report.comparison import Comparison
from layerwise.report.inference import half_interval, holm, paired_p_value
from layerwise.report.study import read_study

CHUNKS = np.array([5.0, 9.0, 7.0, 12.0, 6.0])  # far more varied than the methods, so only a paired test sees a gap
NOISE = np.array([0.02, -0.01, 0.0, 0.01, -0.02])


def compare(folders):
    return Comparison(read_study(folders))


@pytest.mark.parametrize("count", [2, 3, 10, 50])
def test_interval_and_p_value_agree_with_scipy(count):
    values = np.random.default_rng(count).normal(0.5, 1, count)
    expected = stats.ttest_1samp(values, 0)
    assert paired_p_value(values.tolist()) == pytest.approx(expected.pvalue)
    assert values.mean() + half_interval(values.tolist()) == pytest.approx(expected.confidence_interval().high)


def test_holm_known_answer():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]


def test_tied_differences_prove_no_more_than_their_signs():
    assert paired_p_value([0.9851 - 0.9850, 0.9861 - 0.9860]) == 0.5
    assert paired_p_value([0.0, 0.0, 0.0]) == 1


def test_a_small_steady_gap_wins(tmp_path):
    comparison = compare(write_sweep(tmp_path, {"stacked": CHUNKS, "none": CHUNKS + 0.3 + NOISE}))
    assert comparison.sentence.startswith("pretrain=stacked won, with a mean test squared error of 7.80 against 8.10")


def test_higher_accuracy_wins(tmp_path):
    scores = {"freeze": CHUNKS / 20, "none": (CHUNKS + 1 + NOISE) / 20}
    assert compare(write_sweep(tmp_path, scores, "test/accuracy", classify=True)).sentence.startswith(
        "pretrain=none won"
    )


@pytest.mark.parametrize(
    ("errors", "opening"),
    [
        ({"a": CHUNKS, "b": CHUNKS + NOISE}, "No difference in test squared error is shown"),
        ({"a": CHUNKS, "b": CHUNKS + NOISE + 0.001, "c": CHUNKS + 1 - NOISE}, "No method won: pretrain=a leads"),
        ({"a": [1], "b": [9]}, "No difference is shown: a test needs two"),
        ({"a": CHUNKS}, "No methods are compared here; the mean test squared error is 7.80."),
    ],
)
def test_no_winner_is_named_without_evidence(tmp_path, errors, opening):
    assert compare(write_sweep(tmp_path, errors)).sentence.startswith(opening)


def test_pairs_use_only_the_chunks_that_both_finished(tmp_path):
    folders = write_sweep(tmp_path, {"a": [1, 2, 3], "b": [2, 4, 6]})
    (pair,) = compare(folders[1:]).pairs
    assert pair.differences == [-2, -3]


def test_widths_and_distortions_are_settings_not_rivals(tmp_path):
    folders = []
    for setting in ({"width": 3}, {"width": 10}, {"width": 10, "distort": True}):
        folders += write_sweep(tmp_path, {"a": CHUNKS, "b": CHUNKS + 1 + NOISE}, **setting)
    comparison = compare(folders)
    single = stats.ttest_1samp(1 + NOISE, 0).pvalue
    assert [pair.p_value / single for pair in comparison.pairs] == pytest.approx([3, 3, 3])
    assert comparison.sentence == "Of 3 settings compared on test squared error, pretrain=a won in 3."
    assert comparison.outcomes[-1].startswith("At distort=true, bottleneck=10, pretrain=a won")


@pytest.mark.parametrize(("methods", "pairs"), [(["a1", "a2", "b1", "b2"], 4), (["a1", "b2"], 1)])
def test_pairs_differ_in_one_axis_unless_axes_move_together(tmp_path, methods, pairs):
    folders = [
        write_run(tmp_path / f"{method}{effort}{seed}", {"test/sse": seed}, method=method, effort=effort, seed=seed)
        for method, effort in methods
        for seed in range(2)
    ]
    assert len(compare(folders).pairs) == pairs
