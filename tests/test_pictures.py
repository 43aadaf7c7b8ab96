"""The default picture shows the shape that the data has, and no other."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import silhouette_score
from sklearn.neighbors import KNeighborsClassifier

from layerwise import CentroidEncoder
from layerwise.evaluation.shape import measure_shape

ROWS = 1000


@pytest.fixture
def random():
    return np.random.default_rng(7)


def hidden_in(features, points, noise, random):
    """The points, turned at random into more dimensions, with noise in all of them."""
    axes = np.linalg.qr(random.normal(size=(features, points.shape[1]))).Q
    return points @ axes.T + noise * random.normal(size=(len(points), features))


def drawn(values, labels, width=2, **options):
    """Every row's code, from a fit to the first half; and the two halves."""
    halves = np.split(np.arange(len(labels)), 2)
    model = CentroidEncoder(width, random_state=0, **options).fit(values[halves[0]], labels[halves[0]])
    return model.transform(values), halves


def deviations_apart(these, those):
    axis = these.mean(0) - those.mean(0)
    return axis @ axis / np.sqrt((np.var(these @ axis) + np.var(those @ axis)) / 2)


def longest_step(codes, stops, steps):
    """As a multiple of the usual one. A step joins two stops, which are equally far apart in the data."""
    lengths = [np.linalg.norm(codes[stops == start].mean(0) - codes[stops == end].mean(0)) for start, end in steps]
    return max(lengths) / np.median(lengths)


def test_random_labels_on_wide_rows_give_one_cloud(random):
    labels = random.integers(2, size=200)
    codes, halves = drawn(random.normal(size=(200, 2000)), labels)
    for rows in halves:
        assert deviations_apart(*(codes[rows][labels[rows] == label] for label in (0, 1))) < 1.5


@pytest.mark.parametrize(("rows", "features", "width"), [(600, 40, 3), (200, 2000, 2)])
def test_a_class_with_two_names_is_drawn_once(rows, features, width, random):
    labels = random.integers(4, size=rows)
    codes, halves = drawn(hidden_in(features, 12 * np.eye(3)[labels % 3], 1, random), labels, width)
    for half in halves:
        first, other, _, twin = (codes[half][labels[half] == label] for label in range(4))
        assert deviations_apart(first, twin) < 1.5
        assert deviations_apart(first, other) > 4


@pytest.mark.parametrize("width", [2, 3])
def test_a_ring_cut_into_classes_stays_closed(width, random):
    turns = random.random(ROWS)
    ring = np.c_[np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]
    codes, halves = drawn(hidden_in(25, ring, 0.06, random), (5 * turns).astype(int), width)
    for rows in halves:
        assert longest_step(codes[rows], (20 * turns[rows]).astype(int), [(n, (n + 1) % 20) for n in range(20)]) < 2


def test_a_fork_keeps_its_branches_on_its_stem(random):
    branches, along = random.integers(3, size=ROWS), random.random(ROWS)
    values = hidden_in(25, np.eye(3)[branches] * along[:, None], 0.04, random)
    codes, halves = drawn(values, 2 * branches + (along > 0.5))
    stops = 6 * branches + (6 * along).astype(int)
    steps = [(0, 6), (0, 12), *((n, n + 1) for n in range(18) if n % 6 < 5)]
    for rows in halves:
        assert longest_step(codes[rows], stops[rows], steps) < 2


def test_gaps_keep_their_proportions(random):
    labels = random.integers(4, size=ROWS)
    codes, (_, new) = drawn(hidden_in(12, np.array([[0], [2], [8], [18]])[labels], 1, random), labels)
    classes = [codes[new][labels[new] == label] for label in range(4)]
    gaps = np.array([deviations_apart(*classes[n : n + 2]) for n in range(3)])
    assert gaps / gaps.sum() == pytest.approx(np.array([2, 6, 10]) / 18, rel=0.3)


@pytest.mark.parametrize("target", ["centroid", "neighborhood"])
def test_a_subtype_shows_where_the_first_components_hide_it(target, random):
    labels = random.integers(5, size=ROWS)
    subtype = (labels == 0) & (random.random(ROWS) < 0.25)
    codes, (_, new) = drawn(hidden_in(30, np.c_[14 * np.eye(5)[labels], 8 * subtype], 1, random), labels, target=target)
    rows = new[labels[new] == 0]
    assert silhouette_score(codes[rows], subtype[rows]) > 0.5


def test_dozens_of_classes_keep_apart_and_keep_their_arrangement(random):
    labels = random.integers(24, size=ROWS)
    values = hidden_in(20, (random.normal(size=(24, 6)) * [12, 10, 4, 4, 4, 4])[labels], 1, random)
    codes, (known, new) = drawn(values, labels)
    assert KNeighborsClassifier().fit(codes[known], labels[known]).score(codes[new], labels[new]) > 0.97
    shape = measure_shape(values[new], codes[new], labels[new])
    assert min(shape.triplets, shape.layout) > 0.8


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_the_measures_of_shape_tell_a_copy_from_a_shuffle(kind, random):
    labels = random.integers(12, size=600)
    values = random.normal(size=(12, 2))[labels] + random.normal(size=(600, 2))
    assert measure_shape(kind(values), 3 * values[:, ::-1] + 5, labels) == pytest.approx((1, 1, 1))
    assert measure_shape(kind(values), random.permutation(values), labels) == pytest.approx((0.5, 0, 0), abs=0.3)


def test_a_shape_with_nothing_to_compare_is_not_measured():
    assert measure_shape(np.ones((4, 3)), np.zeros((4, 2)), np.arange(4) % 2) == (None, None, None)
