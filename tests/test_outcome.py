"""A continuous outcome, from the estimator and from the command line."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from cli_samples import IN_PROCESS
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_friedman1
from sklearn.decomposition import PCA

from layerwise import CentroidEncoder, CentroidRegressor, load
from layerwise.cli import main
from layerwise.common.errors import InputError
from layerwise.common.results import Result, Views
from layerwise.evaluation.outcome import _pls

QUICK = {"hidden": (16,), "effort": 0.15, "random_state": 0}


def words(path, *more):
    return ["train", IN_PROCESS, "device=cpu", "data=file", f"data.path={path}", "data.outcome=yield", *more]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """The outcome is not linear, and lies on an offset that float32 would not bear. Some values are missing."""
    values, outcome = make_friedman1(150, 6, noise=0.3, random_state=0)
    values[::10, 5] = np.nan
    frame, path = pd.DataFrame(values, columns=list("abcdef")), tmp_path_factory.mktemp("data") / "rows.csv"
    frame.assign(**{"yield": 1e9 + outcome}).to_csv(path, index=False)
    return path, frame, 1e9 + outcome


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert main(words(table[0], "target=outcome", "folds=1", "effort=0.1", "data.validation=15", f"out={out}")) == 0
    return next(out.glob("*/result.json")).parent


def test_the_verdict_stands_beside_ridge_and_pls(run):
    result, held = Result.read(run), pd.read_csv(run / "predictions.csv")
    metrics, squares = result.metrics, (held.prediction - held.outcome) ** 2
    assert metrics["test/rmse"] == pytest.approx(squares.mean() ** 0.5, rel=1e-4)
    assert metrics["test/r2"] == pytest.approx(1 - squares.mean() / held.outcome.var(ddof=0), rel=1e-4)
    assert max(metrics["test/rmse"], metrics["validation/rmse"]) < 0.6 * metrics["pls/test/rmse"]
    assert min(metrics["ridge/test/r2"], metrics["pls/test/r2"]) > 0.5
    assert "p = 0.001, so the association is unlikely to be luck" in result.verdict
    points = Views.model_validate_json((run / "views.json").read_text()).models[0].held_out
    assert points.labels is None
    assert np.corrcoef(np.array(points.codes)[:, 0], points.factors["outcome"])[0, 1] > 0.9


def test_the_model_holds_no_row(run, table):
    model = load(run).model_
    kernel, rows = model.regression.kernel, model.rows(table[1].to_numpy(np.float32))[:]
    assert torch.cdist(model.regression.scaler(rows).double() @ kernel.projection, kernel.points).min() > 1e-3


def test_apply_load_and_onnx_agree(run, table, tmp_path):
    path, frame, _ = table
    model = load(run)
    for _ in range(2):  # the second time, it knows the file for its own
        assert main(["apply", str(run), str(path), "-o", str(tmp_path / "new.csv")]) == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "new.csv").outcome - model.predict(frame), 0, atol=1e-3)
    assert main(["export", str(run), "-o", str(tmp_path / "model.onnx")]) == 0
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    codes, outcome = session.run(["codes", "outcome"], {"rows": frame.to_numpy(np.float32)})
    np.testing.assert_allclose(outcome - model.predict(frame), 0, atol=1e-2)
    np.testing.assert_allclose(codes, model.transform(frame), atol=1e-2)


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        (["target=centroid"], "set target=outcome"),
        (["target=outcome", "classify=true"], "classify needs classes"),
        (["target=outcome", "class_weight=balanced"], "class_weight needs classes"),
        (["target=outcome", "protocol=thesis"], "protocol.anchors=true"),
        (["target=outcome", "data.outcome=null"], "data.outcome"),
    ],
)
def test_what_makes_no_sense_is_refused(more, complaint, table, tmp_path, capsys):
    assert main(words(table[0], *more, f"out={tmp_path}")) != 0
    assert complaint in "".join(capsys.readouterr())


def test_estimators_refuse_what_they_cannot_learn():
    values = np.arange(20.0).reshape(10, 2)
    with pytest.raises(InputError, match="outcome that varies"):
        CentroidRegressor().fit(values, np.ones(10))
    with pytest.raises(InputError, match="CentroidRegressor"):
        CentroidEncoder(target="outcome").fit(values, values[:, 0])


def test_a_random_outcome_gives_the_mean_and_the_picture_of_pca():
    random = np.random.default_rng(0)
    values, outcome = random.normal(size=(300, 200)) * np.r_[9, 6, np.ones(198)], random.normal(size=80)
    model = CentroidRegressor(**QUICK).fit(values[:80], outcome)
    assert np.abs(model.predict(values[80:]) - outcome.mean()).mean() < 0.1
    components = PCA(2, random_state=0).fit_transform(values[:80])
    assert np.abs(np.corrcoef(model.transform(values[:80]).T, components.T)[[0, 1], [3, 2]]).min() > 0.9


def test_a_panel_predicts_and_rows_decode_to_those_of_a_like_outcome():
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 40))
    outcome = values[:, 3] - values[:, 7] + 0.1 * random.normal(size=400)
    model = CentroidRegressor(select=2, **QUICK | {"effort": 0.3}).fit(values[:150], outcome[:150])
    assert model.selected_features_.tolist() == np.flatnonzero(model.feature_importances_).tolist() == [3, 7]
    assert model.score(values[150:], outcome[150:]) > 0.98
    decoded = model.inverse_transform(model.transform(values[150:]))
    assert np.corrcoef(decoded @ [1, -1], outcome[150:])[0, 1] > 0.9


def test_the_picture_of_a_continuum_has_no_bands():
    values = np.random.default_rng(0).normal(size=(1500, 40))  # too wide for the kernel, and the outcome is not linear
    outcome = np.abs(values[:, 0]) + values[:, 1]
    model = CentroidRegressor(hidden=(32,), random_state=0).fit(values[:1000], outcome[:1000])
    assert model.score(values[1000:], outcome[1000:]) > 0.95
    drawn, true = (np.quantile(each, np.linspace(0.02, 0.98, 17)) for each in (model.transform(values)[:, 0], outcome))
    assert np.diff(drawn) == pytest.approx(np.diff(true) / outcome.std(), rel=0.35)


def test_groups_are_no_evidence():
    """Each subject has an outcome of its own, which its rows give away only to those who know the subject."""
    random, subjects = np.random.default_rng(0), np.arange(160) // 8
    people, outcome = random.normal(size=(40, 30)), random.normal(size=20)[subjects]
    values = people[subjects] + 0.1 * random.normal(size=(160, 30))
    model = CentroidRegressor(**QUICK).fit(values, outcome, groups=subjects)
    assert model.predict(people[20:]).std() < 0.2


def test_heavy_rows_count_more():
    values = np.random.default_rng(0).normal(size=(120, 3))
    heavy = np.arange(120) % 2 == 0
    outcome = np.where(heavy, 1, -1) * values[:, 0]
    model = CentroidRegressor(**QUICK).fit(values, outcome, sample_weight=np.where(heavy, 100, 1))
    assert model.score(values, values[:, 0]) > 0.9


def test_one_fit_of_pls_gives_every_number_of_components():
    rows = np.random.default_rng(0).normal(size=(30, 9))
    values, outcome = np.split(rows - rows.mean(0), [8], axis=1)
    expected = PLSRegression(3, scale=False).fit(values, outcome).coef_[0]
    np.testing.assert_allclose(_pls(values, outcome[:, 0])[:, 3], expected)
