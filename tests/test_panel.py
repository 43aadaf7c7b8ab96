import numpy as np
import pytest
import torch
from scipy import sparse
from training_samples import table_of, trained

from layerwise.common.errors import InputError
from layerwise.evaluation.ranking import signed_shares
from layerwise.nn.rows import Rows
from layerwise.training import panel
from layerwise.training.panel import choose_panel


def chosen(values, labels, size, **options):
    return choose_panel(Rows(values.astype(np.float32)), torch.as_tensor(labels), size, **options).tolist()


def marked(labels, features, strength=4):
    """Noise, in which feature c is raised in class c."""
    values = np.random.default_rng(0).normal(size=(len(labels), features))
    values[np.arange(len(labels)), labels] += strength
    return values


def test_markers_are_found_among_thousands_in_any_units_and_in_sparse_rows():
    labels = np.arange(80) % 4
    values = marked(labels, 20_000, 6).clip(0) * np.geomspace(1e-3, 1e3, 20_000)
    assert chosen(values, labels, 4) == chosen(sparse.csr_array(values), labels, 4) == [0, 1, 2, 3]


def test_a_weaker_feature_is_preferred_to_a_copy():
    random, labels = np.random.default_rng(0), np.arange(400) % 4
    values = random.normal(size=(400, 30))
    values[:, :6] = (values[:, 0] + 6 * (labels // 2))[:, None]
    values[:, 6] += 3 * (labels % 2)
    copy, other = chosen(values, labels, 2)
    assert copy < 6
    assert other == 6


def test_features_that_tell_only_together_are_found():
    values = np.random.default_rng(0).normal(size=(1000, 20))
    assert chosen(values, np.int64(values[:, 3] * values[:, 11] > 0), 2) == [3, 11]


def test_a_tiny_class_keeps_its_marker_when_rows_are_sampled(monkeypatch):
    monkeypatch.setattr(panel, "MOST_ROWS", 100)
    labels = np.r_[np.arange(3000) % 2, 2, 2, 2]
    assert chosen(marked(labels, 300, 8), labels, 3) == [0, 1, 2]


@pytest.mark.parametrize("heavy", [0, 1])
def test_heavy_rows_decide(heavy):
    labels, half = np.arange(200) % 2, np.arange(200) // 100
    values = np.random.default_rng(0).normal(size=(200, 5))
    values[np.arange(200), half] += 4 * labels - 2
    assert chosen(values, labels, 1, weights=torch.tensor(np.where(half == heavy, 20.0, 1.0))) == [heavy]


@pytest.mark.parametrize("size", [1, 1090, 1098, 1100])
def test_a_panel_has_its_size_and_takes_constant_features_last(size):
    labels = np.array([0, 0, 1, 1, 2])
    values = marked(labels, 1100)
    values[:, 5:7] = 1
    places = chosen(values, labels, size, effort=0.01)
    assert places == sorted(set(places))
    assert len(places) == size
    assert (5 in places) == (6 in places) == (size == 1100)


def test_the_seed_alone_decides_the_panel():
    labels, state = np.arange(60) % 2, torch.get_rng_state()
    first, again, other = (chosen(marked(labels, 100), labels, 20, seed=seed, effort=0.1) for seed in (0, 0, 1))
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("size", [0, 6])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(InputError, match="from 1 to the number of features, which is 5"):
        chosen(np.eye(5), np.arange(5), size)


@pytest.mark.parametrize("options", [{}, {"classify": True}, {"protocol__anchors": False}], ids=str)
def test_the_ranking_gives_each_class_its_marker_with_its_sign(options):
    labels = np.repeat(range(4), [60, 60, 60, 6])
    values = marked(labels, 40, 6)
    values[:, 1] *= -1
    shares = signed_shares(trained(table_of(values, labels), target="centroid", effort=0.5, **options))
    assert sorted(shares.abs().sum(0).topk(4).indices.tolist()) == [0, 1, 2, 3]
    assert shares[:, :4].abs().argmax(0).tolist() == [0, 1, 2, 3]
    assert shares.diagonal().sign().tolist() == [1, -1, 1, 1]
    assert shares.abs().sum().item() == pytest.approx(1)
