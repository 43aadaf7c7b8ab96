import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.impute import KNNImputer
from training_samples import begun, stages_of, table_of, trained

from layerwise import CentroidClassifier, DeepAutoencoder, load
from layerwise.cli.export import export_onnx
from layerwise.nn.preprocessing import Preprocessing


def correlated(rows=300, features=24):
    random = np.random.default_rng(0)
    causes = random.normal(size=(rows, 4))
    return np.float32(causes @ random.normal(size=(4, features)) + 0.1 * random.normal(size=(rows, features)))


def with_gaps(values, share=0.2):
    return np.where(np.random.default_rng(1).random(values.shape) < share, np.nan, values)


@pytest.fixture(scope="module")
def autoencoder():
    return DeepAutoencoder(hidden=(32,), effort=0.1, random_state=0).fit(with_gaps(correlated())[:200])


@pytest.mark.parametrize("part", [slice(200), slice(200, None)], ids=["training rows", "new rows"])
def test_an_autoencoder_fills_gaps_better_than_the_nearest_rows_do(autoencoder, part):
    truth, given = correlated(), with_gaps(correlated())
    ours = autoencoder.inverse_transform(autoencoder.transform(given[part]))
    theirs = KNNImputer().fit(given[:200]).transform(given[part])
    hidden = np.isnan(given[part])
    assert np.square(ours - truth[part])[hidden].mean() < np.square(theirs - truth[part])[hidden].mean() / 2


@pytest.mark.parametrize("refine", [0, 5])
def test_a_rows_score_skips_its_gaps(autoencoder, monkeypatch, refine):
    monkeypatch.setattr(autoencoder, "refine", refine)
    given = with_gaps(correlated())
    errors = np.square(autoencoder.inverse_transform(autoencoder.transform(given)) - given)
    np.testing.assert_allclose(-autoencoder.score_samples(given), np.nansum(errors, 1), rtol=1e-4)


def test_a_runs_scores_skip_gaps():
    given = with_gaps(correlated())
    training = trained(table_of(given[:200]))
    metrics = training.target.score(training, training.split_of(table_of(given[200:]))).metrics
    model, mean = training.model, training.moments.mean.numpy()
    decoded = model.map(lambda rows: model.decode(model.encode(rows)), given[200:])
    for key, guess in ("test/sse", decoded), ("mean/test/sse", mean):
        assert metrics[key] == pytest.approx(np.nansum(np.square(guess - given[200:]), 1).mean(), rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"pretrain": "stacked"}, {"protocol__loss": "cross_entropy"}], ids=str)
def test_a_loss_skips_gaps(options):
    given = np.random.default_rng(0).random((60, 10))
    given[:30, 0] = np.nan
    stage = begun(stages_of(table_of(given), **options)[0])
    bias = stage.model.network.decoder[0].bias
    lacking, whole = (torch.autograd.grad(stage.loss(stage.draw(rows)), bias)[0] for rows in torch.arange(60).split(30))
    assert lacking[0] == 0
    assert lacking[1:].all()
    assert whole.all()


def test_a_classifier_of_whole_rows_bears_missing_features(digits):
    classifier = CentroidClassifier(effort=0.3, random_state=0).fit(digits.values[:200], digits.labels[:200])
    query, truth = digits.values[200:].copy(), digits.labels[200:]
    whole = classifier.score(query, truth)
    query[:, 3::7] = np.nan
    assert classifier.score(query, truth) > whole - 0.03


def test_a_row_is_filled_alone_as_among_others_and_keeps_its_values():
    given = with_gaps(correlated())
    steps = Preprocessing.fit(given, "none")
    filled = steps.apply_to(given)
    np.testing.assert_array_equal(steps.apply_to(given[7:8]), filled[7:8])
    np.testing.assert_array_equal(steps.apply_to(sparse.csr_array(given)).toarray(), filled)
    np.testing.assert_array_equal(filled[~np.isnan(given)], given[~np.isnan(given)])


@pytest.mark.parametrize("shape", [(1, 3), (40, 1), (10, 3000)], ids=str)
def test_filled_values_stay_in_the_range_that_was_seen(shape):
    values = correlated(*shape)
    query = with_gaps(np.r_[1e30 * values, np.nan * values], 0.5)
    filled = Preprocessing.fit(values, "none").apply_to(query)
    assert ((values.min(0) <= filled) & (filled <= values.max(0)))[np.isnan(query)].all()


def test_a_saved_model_and_its_onnx_graph_fill_alike(autoencoder, tmp_path):
    runtime, given = pytest.importorskip("onnxruntime"), with_gaps(correlated())
    autoencoder.save(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(load(tmp_path / "model.safetensors").transform(given), autoencoder.transform(given))
    export_onnx(tmp_path / "model.safetensors", tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    for rows in given, given[:1], correlated():
        np.testing.assert_allclose(session.run(["codes"], {"rows": rows})[0], autoencoder.transform(rows), atol=1e-4)
