"""New rows on a fitted map: where they land, and whether they belong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import sparse_ard as sa
from sparse_ard.embedding import placement

X, y = (part[np.random.default_rng(0).permutation(1797)] for part in load_digits(return_X_y=True))
X = X / 3  # So that rounding to single precision changes the rows


@pytest.fixture(scope="module", params=["labels", "some labels", "no labels"])
def model(request):
    labels = {"labels": y[:500], "some labels": np.where(np.arange(500) % 5, -1, y[:500]), "no labels": None}
    return sa.ClassNeRV().fit(X[:500], labels[request.param])


def test_rounding_hardly_moves_a_row(model):
    for rows in X[:500], X[500:1000]:
        moves = model.transform(rows.astype(np.float32) + 1e-6) - model.transform(rows)
        assert np.abs(moves).max() < 1e-3 * np.ptp(model.embedding_)


def test_the_largest_jump_along_a_path_shrinks_with_the_step(model):
    largest = []
    for ends in X[[0, 1]], X[[2, 600]], X[[601, 602]]:
        for _ in range(3):
            path = np.linspace(*ends, 101)
            jumps = np.linalg.norm(np.diff(model.transform(path), axis=0), axis=1)
            ends = path[jumps.argmax() :][:2]
        largest.append(jumps.max() / np.ptp(model.embedding_))
    assert np.median(largest) < 1e-3
    assert max(largest) < 1e-2  # Across a tear the rule is steep


def test_new_rows_land_in_their_class_as_often_as_a_vote_in_the_data_finds_it():
    fitted = sa.ClassNeRV().fit(X[:500], y[:500])
    on_map = KNeighborsClassifier(10).fit(fitted.embedding_, y[:500]).score(fitted.transform(X[500:]), y[500:])
    assert on_map > KNeighborsClassifier(10).fit(X[:500], y[:500]).score(X[500:], y[500:])


@pytest.mark.parametrize(("n", "metric"), [(300, "euclidean"), (1140, "euclidean"), (1140, "cosine")])
def test_new_points_are_placed_independently_and_well(n, metric, monkeypatch):
    monkeypatch.setattr(placement, "_MOST_SEARCHED_IN_FULL", 1000)
    data, labels = make_blobs(n + 300, 150, centers=6, random_state=0)
    model = sa.ClassNeRV(metric=metric).fit(data[:n], labels[:n])
    placed = model.transform(data[n:])
    assert_allclose(model.transform(data[-20:]), placed[-20:], atol=1e-6)
    assert_allclose(model.transform(data[-1:]), placed[-1:], atol=1e-6)
    assert_array_equal(model.transform(data[:50]), model.embedding_[:50])
    assert KNeighborsClassifier().fit(model.embedding_, labels[:n]).score(placed, labels[n:]) == 1
    assert 0.4 < model.novelty(data[n:]).mean() < 0.6


def test_every_unseen_digit_is_novel_and_known_ones_are_uniform():
    areas, false_alarms = [], []
    for unseen in range(10):
        fitted = np.flatnonzero(y[:500] != unseen)
        novelty = sa.ClassNeRV(multiscale=False).fit(X[fitted], y[fitted]).novelty(X[500:1000])
        areas.append(roc_auc_score(y[500:1000] == unseen, novelty))
        false_alarms.append(np.mean(novelty[y[500:1000] != unseen] > 0.9))
    assert np.mean(areas) > 0.95
    assert min(areas) > 0.85
    assert 0.05 < np.mean(false_alarms) < 0.16


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_blends_of_two_classes_are_stranger_than_blends_within_one(metric):
    fitted, (first, second) = sa.ClassNeRV(metric=metric).fit(X[:400], y[:400]), np.split(np.arange(400, 1796), 2)
    novelty, is_mixed = fitted.novelty((X[first] + X[second]) / 2), y[first] != y[second]
    assert roc_auc_score(is_mixed, novelty) > 0.85


@pytest.mark.filterwarnings("error")
def test_rows_in_other_units_are_novel_and_warned_of(model):
    model.transform(X[500:])
    assert (model.novelty(1000 * X[500:520]) == 1).all()
    with pytest.warns(UserWarning, match="20 of 21 rows lie far outside") as caught:
        model.transform(np.vstack([1000 * X[500:520], X[520]]))
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore:perplexity", "ignore:.*far outside", "error::RuntimeWarning")
@pytest.mark.parametrize("data", [np.eye(2), np.ones((40, 2)), np.eye(2).repeat(40, axis=0)])
def test_few_distinct_rows_give_finite_answers(data):
    model, new = sa.ClassNeRV().fit(data, np.arange(len(data)) % 2), [data[0], [0.5, 0.5], [1e9, 0]]
    assert np.isfinite(model.transform(new)).all()
    assert model.novelty(new)[[0, 2]].tolist() == [0, 1]


def test_other_tables_give_the_same_map():
    polars, xarray = pytest.importorskip("polars"), pytest.importorskip("xarray")
    expected, names = sa.ClassNeRV().fit(X[:80], y[:80]), [f"pixel{i}" for i in range(64)]
    for table, column in [
        (xarray.DataArray, xarray.DataArray),
        (lambda rows: polars.DataFrame(rows, names), lambda labels: polars.Series(labels.astype(str))),
        (lambda rows: pd.DataFrame(rows, columns=names), pd.Series),
    ]:
        model = sa.ClassNeRV().fit(table(X[:80]), column(y[:80]))
        assert_array_equal(model.transform(table(X[80:90])), expected.transform(X[80:90]))
        assert_array_equal(model.novelty(table(X[80:90])), expected.novelty(X[80:90]))
        assert sa.embedding_quality(table(X[:80]), model.embedding_, column(y[:80])) == expected.quality()
