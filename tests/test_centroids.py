import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.datasets import load_wine, make_blobs, make_circles
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from training_samples import table_of, trained

from layerwise import CentroidClassifier, CentroidEncoder
from layerwise.config.settings import Neighborhood
from layerwise.data.table import Table
from layerwise.targets.neighborhood import local_centroids


def knn_error(encoder, values, labels, told=None):
    """Train on the even rows, with the labels `told`, and score `labels` on the odd ones."""
    codes = encoder.fit(values[::2], (labels if told is None else told)[::2]).transform(values)
    return 1 - KNeighborsClassifier().fit(codes[::2], labels[::2]).score(codes[1::2], labels[1::2])


def planted(rows, features, seed=0):
    """Three classes that differ in the first twelve features alone."""
    random, labels = np.random.default_rng(seed), np.arange(rows) // 2 % 3
    values = random.normal(size=(rows, features))
    values[:, :12] += 2 * (np.arange(12) % 3 == labels[:, None])
    return values, labels


KINDS = {
    "mixed units": (lambda: load_wine(return_X_y=True), 0.06),
    "thirty classes": (lambda: make_blobs(1200, 16, centers=30, cluster_std=2.5, random_state=0), 0.03),
    "one centroid for both classes": (lambda: make_circles(400, noise=0.05, factor=0.5, random_state=0), 0.02),
    "few rows, many features": (lambda: planted(120, 2000), 0.07),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_defaults_separate_held_out_rows(kind):
    make, most = KINDS[kind]
    assert knn_error(CentroidEncoder(random_state=0), *make()) <= most


@pytest.mark.parametrize("anchors", [True, False])
def test_codes_decode_to_their_class_centroids(anchors):
    values, labels = make_blobs(300, 8, centers=4, random_state=0)
    encoder = CentroidEncoder(random_state=0, overrides={"protocol.anchors": anchors}).fit(values, labels)
    centroids = np.stack([values[labels == label].mean(0) for label in range(4)])
    error = np.square(encoder.inverse_transform(encoder.transform(values)) - centroids[labels]).sum(1).mean()
    assert error < (0.1 if anchors else 0.02) * centroids.var(0).sum()


@pytest.mark.parametrize("near", [{"n_neighbors": 10}, {"radius": 8.0}])
def test_neighbourhoods_show_sub_clusters_that_centroids_flatten(near):
    values, clusters = make_blobs(600, 20, centers=6, center_box=(-4, 4), random_state=0)
    labels = clusters % 2

    def share_of_spread_between_sub_clusters(encoder):
        assert knn_error(encoder, values, labels) < 0.02
        codes = encoder.transform(values[1::2])
        means = [np.stack([codes[kinds[1::2] == kind].mean(0) for kind in kinds[1::2]]) for kinds in (labels, clusters)]
        return np.square(means[1] - means[0]).sum() / np.square(codes - codes.mean(0)).sum()

    local = CentroidEncoder(target="neighborhood", random_state=0, **near)
    plain = CentroidEncoder(random_state=0, overrides={"protocol.anchors": False})
    assert share_of_spread_between_sub_clusters(plain) < 0.01
    assert share_of_spread_between_sub_clusters(local) > 0.1
    assert knn_error(local, values, clusters, told=labels) < 0.03


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("radius", [None, 1.5])
def test_local_centroids_are_those_of_a_brute_force_search(form, radius):
    random = np.random.default_rng(0)
    values, labels = random.normal(size=(90, 4)).astype(np.float32), random.integers(0, 3, 90)
    table = Table(values=form(values), features=[], ids=np.arange(90), labels=labels)
    found = local_centroids(table, table, torch.ones(4), Neighborhood(k=5, radius=radius))
    assert sparse.issparse(found) == sparse.issparse(table.values)
    for row in range(90):
        own = values[labels == labels[row]]
        search = NearestNeighbors(n_neighbors=5, radius=radius).fit(own)
        near = (search.radius_neighbors if radius else search.kneighbors)(values[[row]], return_distance=False)[0]
        np.testing.assert_allclose(sparse.csr_array(found)[[row]].toarray()[0], own[near].mean(0), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pretrain": "freeze"},
        {"pretrain": "rbm_grow"},
        {"pretrain": "stacked", "target": "none"},
        {"target": "input"},
        {"target": "none"},
    ],
    ids=str,
)
def test_every_route_to_a_classifier_classifies(digits, options):
    classifier = CentroidClassifier(8, hidden=(64,), random_state=0, **options).fit(
        digits.values[:200], digits.labels[:200]
    )
    assert classifier.score(digits.values[200:], digits.labels[200:]) > 0.8


def test_the_ranking_recovers_planted_features_among_thousands():
    training = trained(table_of(*planted(90, 3000)), target="centroid", network__hidden=None, effort=1)
    shares = training.model.feature_importances()
    assert (shares.topk(12).indices < 12).sum() >= 11
    assert shares[:12].sum() > 0.5
    assert shares.sum().item() == pytest.approx(1)
