import random

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_methods_subset_invariance, parametrize_with_checks

from layerwise import CentroidClassifier, CentroidEncoder, DeepAutoencoder, load
from layerwise.common.errors import InputError

QUICK = {"hidden": (16,), "effort": 0.15, "random_state": 0}
KINDS = [DeepAutoencoder, CentroidEncoder, CentroidClassifier]


@pytest.fixture(scope="module")
def iris():
    data = load_iris(as_frame=True)
    return data.data, data.target_names[data.target]


# As for scikit-learn's own stochastic estimators, a weight of 2 gives a like model to a repeated row, not the same.
UNEQUAL = {f"check_sample_weight_equivalence_on_{form}_data": "training is random" for form in ("dense", "sparse")}


@parametrize_with_checks([kind(**QUICK) for kind in KINDS], expected_failed_checks=lambda _: UNEQUAL)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_row_gets_the_same_code_alone_as_among_others():
    check_methods_subset_invariance("DeepAutoencoder", DeepAutoencoder())


def test_a_grid_search_over_a_pipeline(iris):
    pipeline = make_pipeline(CentroidEncoder(random_state=0), KNeighborsClassifier()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"centroidencoder__n_components": np.array([1, 2])}, cv=2, error_score="raise").fit(
        *iris
    )
    assert search.best_score_ > 0.9
    assert search.best_estimator_[0].transform(iris[0]).columns[0] == "centroidencoder0"


@pytest.mark.parametrize("kind", KINDS)
def test_sparse_rows_give_what_dense_ones_do(kind, digits):
    dense, thin = (
        kind(**QUICK).fit(form(digits.values), digits.labels).transform(form(digits.values))
        for form in (np.asarray, sparse.csc_matrix)
    )
    np.testing.assert_array_equal(dense, thin)


def test_fit_is_silent_and_leaves_no_trace(iris, tmp_path, monkeypatch, capfd, recwarn):
    def globals_():
        settings = torch.get_num_threads(), torch.get_float32_matmul_precision(), torch.is_grad_enabled()
        return random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist(), settings

    monkeypatch.chdir(tmp_path)
    with torch.no_grad():
        before = globals_()
        CentroidClassifier(pretrain="rbm", effort=0.05).fit(*iris)
        assert globals_() == before
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    assert not recwarn.list
    DeepAutoencoder(**QUICK, verbose=True).fit(iris[0])
    assert "finetune" in capfd.readouterr().out


@pytest.mark.parametrize(
    "labels", [["007", "None", "=1+1"], [-5, 2**40, 3], [1.0, 2.0, 7.0], [0.5, 1.5, 2.25], [True, False, True]], ids=str
)
def test_labels_come_back_as_given_even_from_a_file(iris, tmp_path, labels):
    given = np.repeat(labels, 50)
    CentroidClassifier(**QUICK | {"effort": 1}).fit(iris[0], given).save(tmp_path / "model")
    predicted = load(tmp_path / "model").predict(iris[0])
    assert predicted.dtype == given.dtype
    assert load(tmp_path / "model").score(iris[0], given) == (predicted == given).mean() > 0.93


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_is_the_same_estimator(kind, iris, tmp_path):
    fitted = kind(**QUICK, overrides={"protocol.tied": True}).fit(*iris)
    fitted.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is kind
    assert loaded.get_params() == fitted.get_params()
    codes = fitted.transform(iris[0])
    np.testing.assert_array_equal(loaded.transform(iris[0]), codes)
    np.testing.assert_array_equal(loaded.inverse_transform(codes), fitted.inverse_transform(codes))


def test_damaged_and_foreign_files_are_refused(iris, tmp_path):
    DeepAutoencoder(**QUICK).fit(iris[0]).save(tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-9])
    (tmp_path / "flipped").write_bytes(whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:])
    (tmp_path / "later").write_bytes(whole.replace(b'format\\":2', b'format\\":9'))
    torch.save(torch.nn.Linear(2, 2), tmp_path / "pickled")
    save_file({"weight": torch.ones(2)}, tmp_path / "foreign")
    for name in "cut", "flipped", "later", "pickled", "foreign":
        with pytest.raises(InputError, match="damaged, or is not a model"):
            load(tmp_path / name)


@pytest.mark.parametrize("kind", KINDS)
def test_constant_and_huge_features_give_no_nan(kind, iris):
    values = iris[0].assign(constant=7.0, huge=1e30 * iris[0].iloc[:, 0], tiny=1e-35 * iris[0].iloc[:, 1])
    for rows in values, pd.DataFrame(np.ones((150, 3))):
        fitted = kind(**QUICK).fit(rows, iris[1])
        assert np.isfinite(fitted.inverse_transform(fitted.transform(rows))).all()


def test_an_autoencoder_of_a_table_is_no_worse_than_pca():
    values = load_breast_cancer().data
    pca = PCA(3).fit(values[::2])
    best_linear = np.square(pca.inverse_transform(pca.transform(values[1::2])) - values[1::2]).sum(1).mean()
    assert -DeepAutoencoder(3, random_state=0).fit(values[::2]).score(values[1::2]) < best_linear


def test_refined_codes_make_no_row_worse(digits):
    model = DeepAutoencoder(6, hidden=(32,), random_state=0).fit(digits.values[:200])

    def errors(steps):
        codes = model.set_params(refine=steps).transform(digits.values[200:])
        return np.square(model.inverse_transform(codes) - digits.values[200:]).sum(1)

    plain, refined = errors(0), errors(50)
    assert (refined <= plain + 1e-6).all()
    assert refined.mean() < 0.95 * plain.mean()


def test_a_users_default_dtype_is_no_obstacle(iris):
    torch.set_default_dtype(torch.float64)
    try:
        assert CentroidEncoder(**QUICK).fit_transform(*iris).dtype == np.float32
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (CentroidEncoder(), ["a", "b", None], "has no label"),
        (CentroidEncoder(), np.array(["2020", "2021", "2022"], "datetime64[Y]"), "dates"),
        (CentroidEncoder(n_neighbors=3), [0, 1, 2], "target='neighborhood'"),
        (CentroidEncoder(image_shape=(4,)), [0, 1, 2], "height and width"),
        (DeepAutoencoder(refine=-3, **QUICK), [0, 1, 2], "refine=-3"),
    ],
)
def test_bad_arguments_are_named(iris, estimator, labels, message):
    with pytest.raises(InputError, match=message):
        estimator.fit_transform(iris[0], np.repeat(labels, 50))
