import numpy as np
import pytest
from report_samples import write_run, write_sweep
from scipy import stats

from layerwise.report.comparison import Comparison
from layerwise.report.conclusion import compare_methods, conclude
from layerwise.report.statistics import confidence_interval, holm, paired_p_value
from layerwise.report.study import read_study

CHUNKS = np.array([5.0, 9.0, 7.0, 12.0, 6.0])  # far more varied than the methods, so only a paired test sees a gap
NOISE = np.array([0.02, -0.01, 0.0, 0.01, -0.02])


def compare(folders):
    study = read_study(folders)
    return Comparison(study, study.setting_axes, study.headline)


def conclusions(folders):
    study = read_study(folders)
    comparison = Comparison(study, study.task_axes, study.headline)
    return [conclude(comparison, group) for group in comparison.groups]


@pytest.mark.parametrize("count", [2, 3, 10, 50])
def test_interval_and_p_value_agree_with_scipy(count):
    values = np.random.default_rng(count).normal(0.5, 1, count)
    expected = stats.ttest_1samp(values, 0)
    assert paired_p_value(values.tolist()) == pytest.approx(expected.pvalue)
    assert confidence_interval(values.tolist()) == pytest.approx(expected.confidence_interval())


def test_holm_known_answer():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]


def test_tied_differences_prove_no_more_than_their_signs():
    assert paired_p_value([0.9851 - 0.9850, 0.9861 - 0.9860]) == 0.5
    assert paired_p_value([0.0, 0.0, 0.0]) == 1


def test_a_small_steady_gap_wins(tmp_path):
    assert conclusions(write_sweep(tmp_path, {"stacked": CHUNKS, "none": CHUNKS + 0.3 + NOISE})) == [
        "pretrain=stacked is best, with a mean test squared error of 7.80 (95% interval 4.35 to 11.25) on 10,000 "
        "held-out rows and 5 chunks; it significantly beats pretrain=none (8.10). "
        "Without validation rows it was chosen on the test rows, which flatters its score."
    ]


def test_higher_accuracy_wins(tmp_path):
    scores = {"freeze": CHUNKS / 20, "none": (CHUNKS + 1 + NOISE) / 20}
    assert conclusions(write_sweep(tmp_path, scores, "test/accuracy", classify=True))[0].startswith("pretrain=none is")


@pytest.mark.parametrize(
    ("errors", "doubt"),
    [
        ({"a": CHUNKS, "b": CHUNKS + NOISE}, "is not shown to beat"),
        ({"a": CHUNKS, "b": CHUNKS + NOISE + 0.001, "c": CHUNKS + 1 - NOISE}, "not shown to beat pretrain=b (7.80)."),
        ({"a": [1], "b": [9]}, "one seed; a test against the next best, pretrain=b (9.00), needs two"),
        ({"a": CHUNKS}, "The model has a mean test squared error of 7.80"),
    ],
)
def test_no_winner_is_named_without_evidence(tmp_path, errors, doubt):
    (conclusion,) = conclusions(write_sweep(tmp_path, errors))
    assert doubt in conclusion
    assert "significantly" not in conclusion


def test_the_best_width_is_chosen_on_validation_rows_and_set_beside_the_baselines(tmp_path):
    scores = {2: (0.3, 0.1), 3: (0.1, 0.2)}
    baselines = {"pca/test/knn_error": 0.15, "logistic/test/accuracy": 0.75}
    folders = [
        write_run(
            tmp_path / f"{width}-{seed}",
            {"validation/knn_error": validation, "test/knn_error": test} | baselines,
            width=width,
            seed=seed,
            fields={"headline": "test/knn_error"},
        )
        for width, (validation, test) in scores.items()
        for seed in range(2)
    ]
    assert conclusions(folders) == [
        "bottleneck=3 is best, with a mean test 5-NN error of 20.00% on 10,000 held-out rows and 2 seeds; it is not "
        "shown to beat bottleneck=2 (10.00%); PCA does better (15.00%); logistic regression does worse (25.00%). "
        "It was chosen on validation rows."
    ]


def test_unswept_settings_and_unequal_compute_are_named(tmp_path):
    def run(method, chunk, shortcut, seconds):
        protocol = {"shortcut": shortcut, "finetune": {"noise": chunk}, "softmax": {"epochs": seconds}}
        fields = {
            "resolved": {"pretrain": {"name": method, "_target_": method}, "protocol": protocol},
            "seconds": seconds,
        }
        return write_run(tmp_path / f"{method}{chunk}", {"test/sse": 1}, method=method, chunk=chunk, fields=fields)

    fair = [run(method, chunk, False, 40) for method in ("freeze", "rbm") for chunk in range(2)]
    assert conclusions(fair)[0].endswith("flatters its score.")
    assert conclusions([*fair, run("none", 0, True, 20)])[0].endswith(
        "not swept: protocol.shortcut (false, true). Compute is unequal: a run takes 20.0 to 40.0 seconds. "
        "Set budget=equal to compare the methods on one budget."
    )


def test_pairs_use_only_the_chunks_that_both_finished(tmp_path):
    folders = write_sweep(tmp_path, {"a": [1, 2, 3], "b": [2, 4, 6]})
    (test,) = compare(folders[1:]).tests
    assert test.differences == [-2, -3]


def test_widths_and_distortions_are_settings_not_rivals(tmp_path):
    folders = []
    for setting in ({"width": 3}, {"width": 10}, {"width": 10, "distort": True}):
        folders += write_sweep(tmp_path, {"a": CHUNKS, "b": CHUNKS + 1 + NOISE}, **setting)
    comparison = compare(folders)
    single = stats.ttest_1samp(1 + NOISE, 0).pvalue
    assert [test.p_value / single for test in comparison.tests] == pytest.approx([3, 3, 3])
    assert compare_methods(comparison)[0] == "Of 3 settings compared on test squared error, pretrain=a won in 3."
    assert compare_methods(comparison)[-1].startswith("At distort=true, bottleneck=10, pretrain=a won")
    assert [sentence.partition(", ")[0] for sentence in conclusions(folders)] == ["At distort=false", "At distort=true"]


@pytest.mark.parametrize(("methods", "pairs"), [(["a1", "a2", "b1", "b2"], 4), (["a1", "b2"], 1)])
def test_pairs_differ_in_one_axis_unless_axes_move_together(tmp_path, methods, pairs):
    folders = [
        write_run(tmp_path / f"{method}{effort}{seed}", {"test/sse": seed}, method=method, effort=effort, seed=seed)
        for method, effort in methods
        for seed in range(2)
    ]
    assert len(compare(folders).tests) == pairs
