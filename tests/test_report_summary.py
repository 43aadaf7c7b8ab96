import subprocess
import sys

import pytest
from report_samples import write_run, write_sweep

from layerwise.report import write_report
from layerwise.report.study import read_study
from layerwise.report.summary import closing_table


def line_with(table, text):
    (line,) = [line for line in table.splitlines() if text in line]
    return " ".join(line.split())


def test_each_run_then_mean_and_spread_beside_pca(tmp_path):
    folders = [
        write_run(tmp_path / str(n), {"pretrain/test/sse": 9 + n, "test/sse": 5 + n, "pca/test/sse": 14.2}, chunk=n)
        for n in range(3)
    ]
    table = closing_table(folders)
    assert "protocol=tuned" in table
    assert line_with(table, "chunk=2") == "chunk=2 11.00 7.00 14.20 4.5"
    assert line_with(table, "mean of") == "mean of 3 10.00 6.00 14.20 4.5"
    assert line_with(table, "std. dev.") == "std. dev. 1.00 1.00 0.00 0.0"
    assert "5-NN" not in table


def test_a_supervised_run_gives_its_verdict_and_features_without_escape_codes(tmp_path):
    metrics = {"test/knn_error": 0.125, "test/chance_error": 0.5, "test/p_value": 0.002}
    fields = {"verdict": "The classes separate.", "ranking": {"CD3\x1b[31m": 0.6, "LCK": 0.4}}
    table = closing_table([write_run(tmp_path / "run", metrics, target="centroid", fields=fields)])
    assert line_with(table, "12.50%") == "12.50% 50.00% 0.002 4.5"
    assert "The classes separate." in table
    assert "CD3 [31m (60%), LCK (40%)" in table
    assert "Squared error" not in table


@pytest.mark.parametrize(("p_value", "collapsed"), [(0.3, False), (0.002, True)])
def test_without_evidence_no_feature_is_ranked_and_a_collapse_is_never_called_a_finding(tmp_path, p_value, collapsed):
    fields = {"verdict": "It is unlikely to be luck.", "ranking": {"LCK": 1.0}, "collapsed": collapsed}
    folder = write_run(tmp_path / "run", {"test/sse": 1, "test/p_value": p_value}, fields=fields)
    for text in (closing_table([folder]), write_report(folder).read_text(encoding="utf-8").partition("<script")[0]):
        assert "LCK" not in text
        assert ("luck" in text) != collapsed


def test_every_metric_is_shown_and_only_rates_are_percentages(tmp_path):
    metrics = {"test/rmse": 1.11, "pls/test/r2": 0.92, "probe/depth_2/test/accuracy": 0.5, "test/median_error": 3.25}
    table = closing_table([write_run(tmp_path / "run", metrics)])
    assert all(text in table for text in ("RMSE", "1.11", "PLS", "0.920", "depth 2", "50.00%", "test/median_error"))
    assert table.endswith(" 3.25")


def test_a_key_that_only_a_later_version_has_is_not_swept(tmp_path):
    old, new = (
        write_run(tmp_path / "a", {"test/sse": 1}),
        write_run(tmp_path / "b", {"test/sse": 1}, code="c1", select=None),
    )
    assert read_study([old, new]).axes == ["code version"]


def test_a_long_sweep_shows_means_and_still_names_its_collapses(tmp_path):
    folders = write_sweep(tmp_path, {"freeze": [6] * 25, "none": [8] * 25})
    folders.append(write_run(tmp_path / "flat", {"test/sse": 53}, chunk=25, method="none", fields={"collapsed": True}))
    table = closing_table(folders)
    assert len(table.splitlines()) < 15
    assert line_with(table, "mean of 26").endswith("1 of 26 COLLAPSED")


def test_distortions_are_marked_even_when_every_run_has_them(tmp_path):
    assert "distort=true" in closing_table(write_sweep(tmp_path, {"freeze": [3, 4]}, distort=True))


@pytest.mark.parametrize(
    ("change", "axis"),
    [
        ({"distort": True}, "distort"),
        ({"refine": 100}, "refine"),
        ({"code": "c1"}, "code version"),
        ({"width": 3}, "network.bottleneck"),
        ({"method": "stacked"}, "pretrain"),
        ({"protocol": {"name": "thesis", "finetune": {"epochs": 2500}, "stop": "cv"}}, "protocol"),
        ({"protocol": {"name": "tuned", "finetune": {"epochs": 9}}}, "protocol.finetune.epochs"),
        ({"data_print": "edited"}, "data version"),
        ({"chunk": None}, "data.chunked"),
    ],
)
def test_runs_that_differ_are_never_pooled(tmp_path, change, axis):
    folders = [
        write_run(tmp_path / f"{error}-{seed}", {"test/sse": error}, seed=seed, **options)
        for error, options in ((1, {}), (2, change))
        for seed in range(2)
    ]
    study = read_study(folders)
    assert study.axes == [axis]
    assert sorted(condition.values("test/sse") for condition in study.conditions) == [[1, 1], [2, 2]]


def test_the_same_run_on_another_device_is_no_replicate(tmp_path):
    study = read_study([write_run(tmp_path / device, {"test/sse": 1}, device=device) for device in ("cpu", "cuda")])
    assert [condition.values("test/sse") for condition in study.conditions] == [[1]]


def test_the_closing_table_imports_nothing_heavy():
    heavy = "{'matplotlib', 'scipy', 'torch', 'hydra'}"
    code = f"import sys, layerwise.report.summary; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
