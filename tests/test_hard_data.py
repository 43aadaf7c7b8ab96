"""Ordinary data on which a classifier is apt to be confidently wrong."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_wine, make_blobs, make_moons
from sklearn.metrics import log_loss

from layerwise import CentroidClassifier, CentroidEncoder, DeepAutoencoder
from layerwise.nn.normalization import normalized

QUICK = {"hidden": (32,), "effort": 0.3, "random_state": 0}


def two_classes(rows, gap, features=8, seed=0):
    labels = np.arange(rows) % 2
    values = np.random.default_rng(seed).normal(size=(rows, features))
    values[:, 0] += gap * labels
    return values, labels


def test_probabilities_are_near_the_true_ones():
    model, (new, labels) = CentroidClassifier(**QUICK).fit(*two_classes(600, 1.5)), two_classes(3000, 1.5, seed=1)
    true = 1 / (1 + np.exp(-1.5 * (new[:, 0] - 0.75)))
    assert log_loss(labels, model.predict_proba(new)) < 1.05 * log_loss(labels, true)


def test_random_labels_give_the_class_shares():
    values, new = np.random.default_rng(0).normal(size=(2, 300, 40))
    probabilities = CentroidClassifier(**QUICK).fit(values, np.arange(300) % 4 == 0).predict_proba(new)
    assert probabilities[:, 1] == pytest.approx(0.25, abs=0.06)


def test_calibration_keeps_groups_whole():
    random, subjects = np.random.default_rng(0), np.arange(360) // 12
    values = random.normal(size=(30, 20))[subjects] + 0.1 * random.normal(size=(360, 20))
    model = CentroidClassifier(**QUICK).fit(values, subjects % 2, groups=subjects)
    assert model.predict_proba(random.normal(size=(100, 20))).max(1).mean() < 0.65


def test_a_rare_class_is_found_and_known():
    random, rare = np.random.default_rng(0), np.arange(2015) < 15
    values, new = random.normal(size=(2015, 12)) + 2.5 * rare[:, None], random.normal(size=(200, 12)) + 2.5
    model = CentroidClassifier(**QUICK).fit(values, rare)
    assert model.predict(new).mean() > 0.95
    assert (model.novelty(new) > 0.99).mean() < 0.25


@pytest.mark.parametrize("protocol", ["tuned", "thesis"])
def test_weights_shift_the_probabilities_by_bayes_rule(protocol):
    values, labels = two_classes(400, 0, features=2)
    options = QUICK | {"protocol": protocol, "target": "none"}
    if protocol == "thesis":  # which is not calibrated
        options["overrides"] = {"protocol.classifier": {"patience": None, "epochs": 30}}
    by_class = CentroidClassifier(class_weight={1: 3}, **options).fit(values, labels)
    by_row = CentroidClassifier(**options).fit(values, labels, sample_weight=1 + 2 * labels)
    np.testing.assert_allclose(by_class.predict_proba(values), by_row.predict_proba(values), atol=1e-3)
    assert by_class.predict_proba(values)[:, 1].mean() == pytest.approx(0.75, abs=0.12)


@pytest.mark.parametrize("fault", ["constant until later", "wild cell", "large offset", "reversed", "gaps"])
def test_one_odd_feature_spoils_nothing(fault):
    (values, labels), (new, truth) = two_classes(400, 5), two_classes(400, 5, seed=1)
    if fault == "constant until later":
        values, new = 1e-3 * values, 1e-3 * new
        values[:, 3], new[:, 3] = 0, 50
    elif fault == "wild cell":
        values[0, 0] = 99999
    elif fault == "large offset":
        values[:, 0] += 1e9
        new[:, 0] += 1e9
    elif fault == "reversed":
        values, new = np.float32(values)[:, ::-1], np.float32(new)[:, ::-1]
    else:
        values[::3, 1:4] = new[::2, 2:6] = np.nan
    assert CentroidClassifier(**QUICK).fit(values, labels).score(new, truth) > 0.97


def test_a_wild_cell_or_an_offset_does_not_spoil_an_autoencoder():
    random = np.random.default_rng(0)
    values = random.normal(size=(600, 2)) @ random.normal(size=(2, 10))
    wild = values[:300].copy()
    wild[0, 0] = 99999
    assert -DeepAutoencoder(2, **QUICK).fit(wild).score(values[300:]) < 0.05 * values.var(0).sum()
    model = DeepAutoencoder(2, **QUICK).fit(1e9 + values[:300])
    np.testing.assert_allclose(model.inverse_transform(model.transform(1e9 + values)) - 1e9, values, atol=0.05)


@pytest.mark.parametrize("kind", [DeepAutoencoder, CentroidEncoder, CentroidClassifier])
def test_strange_rows_are_unknown_and_ordinary_ones_are_not(kind):
    values, labels = make_blobs(1500, 20, centers=4, random_state=0)
    model, ordinary = kind(**QUICK).fit(values[labels < 3][:500], labels[labels < 3][:500]), values[labels < 3][500:]
    assert (model.novelty(ordinary) > 0.99).mean() < 0.03
    assert np.median(model.novelty(ordinary)) == pytest.approx(0.5, abs=0.2)
    noise = np.random.default_rng(0).normal(values.mean(0), values.std(0), (100, 20))
    for strange in values[labels == 3], noise, 0 * ordinary, 100 * ordinary:
        assert (model.novelty(strange) > 0.99).mean() > 0.95


def test_a_failed_refit_leaves_the_estimator_as_it_was():
    values, labels = load_wine(return_X_y=True)
    model = CentroidClassifier(**QUICK).fit(values, labels)
    before = model.predict(values)
    with pytest.raises(ValueError, match="1 class"):
        model.fit(values[:, :4], ["a"] * len(values))
    np.testing.assert_array_equal(model.predict(values), before)


def test_a_row_that_overflows_is_refused():
    values, _ = two_classes(60, 1)
    with pytest.raises(ValueError, match="Row 2 has a value that is far too large"):
        DeepAutoencoder(**QUICK).fit(values).transform(np.where(np.arange(60)[:, None] == 1, 1e300, values))


def test_unlabelled_rows_help_where_classes_form_clusters():
    values, labels = make_moons(1000, noise=0.06, random_state=0)
    told = np.where(np.arange(1000) < 12, labels, -1)
    model = CentroidClassifier(unlabelled=-1, **QUICK | {"effort": 1}).fit(values, told)
    alone = CentroidClassifier(**QUICK | {"effort": 1}).fit(values[:12], labels[:12])
    assert model.classes_.tolist() == [0, 1]
    assert model.score(values, labels) > 0.98 > alone.score(values, labels)
    assert CentroidClassifier(**QUICK).fit(values, told).classes_.tolist() == [-1, 0, 1]


def test_pretraining_sees_the_unlabelled_rows(digits):
    told = np.where(np.arange(300) < 50, digits.labels, -1)
    changed = {"protocol.pseudo_labels": False, "protocol.pretrain.batch_size": 50, "protocol.pretrain.epochs": 10}
    model = CentroidClassifier(unlabelled=-1, pretrain="stacked", overrides=changed, **QUICK).fit(digits.values, told)
    assert model.stages_[0].gradient_evaluations == 3 * 6


def test_small_counts_corrected_for_collisions_are_no_logarithms():
    counts = torch.tensor([[0, 1, 1, 2, 1, 3, 0, 6.0]])
    corrected = -256 * torch.log1p(-counts / 256)
    torch.testing.assert_close(normalized(corrected, "counts"), normalized(counts, "counts"), atol=0.01, rtol=0)


def test_two_features_in_unrelated_units_are_not_drawn_as_a_needle():
    values, labels = two_classes(200, 0, features=2)
    codes = CentroidEncoder(**QUICK).fit_transform(values * [1, 100], labels)
    assert np.linalg.cond(codes) < 3
