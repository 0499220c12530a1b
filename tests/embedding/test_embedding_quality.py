"""The scores of a map, and the warning that it flatters, in every place where they show."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import sparse_ard as sa


@pytest.fixture
def cloud():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 6))
    return X, X[:, :2], np.digitize(X[:, 0] + X[:, 2], [-1, 1])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("k", [1, 32, 149])
def test_scores_agree_with_scikit_learn(cloud, k):
    X, positions, y = cloud
    quality = sa.embedding_quality(X, positions, y, k)
    assert_allclose(quality.trustworthiness, trustworthiness(X, positions, n_neighbors=k))
    assert_allclose(quality["continuity"], trustworthiness(positions, X, n_neighbors=k))
    assert_allclose(quality.data_accuracy, np.mean(KNeighborsClassifier(10).fit(X, y).predict(None) == y))
    assert_allclose(quality.map_accuracy, np.mean(KNeighborsClassifier(10).fit(positions, y).predict(None) == y))


def test_class_aware_scores_follow_their_definition(cloud):
    X, positions, y = cloud
    in_data, on_map = (cdist(Z, Z).argsort().argsort() for Z in (X, positions))
    same, worst = y == y[:, None], 300 * 32 * (600 - 96 - 1) / 2
    quality = sa.embedding_quality(X, positions, y)
    false, missed = (in_data - 32).clip(0) * (on_map <= 32), (on_map - 32).clip(0) * (in_data <= 32)
    assert_allclose(quality.between_class_trustworthiness, 1 - false[~same].sum() / worst)
    assert_allclose(quality.within_class_continuity, 1 - missed[same].sum() / worst)


def test_unlabelled_points_neither_vote_nor_count(cloud):
    X, positions, y = cloud
    partly = sa.embedding_quality(X, positions, np.where(np.arange(300) < 200, y, np.nan))
    assert partly.data_accuracy == sa.embedding_quality(X[:200], positions[:200], y[:200]).data_accuracy
    assert list(sa.embedding_quality(X, positions)) == ["trustworthiness", "continuity"]


def test_a_sample_estimates_the_whole(cloud):
    whole, sampled = sa.embedding_quality(*cloud), sa.embedding_quality(*cloud, max_samples=150)
    assert sampled != whole
    assert_allclose([sampled.trustworthiness, sampled.continuity], [whole.trustworthiness, whole.continuity], atol=0.02)


def test_ties_neither_spoil_a_perfect_map_nor_excuse_a_collapsed_one(cloud):
    grid = np.mgrid[:12, :12].reshape(2, -1).T
    assert list(sa.embedding_quality(grid, grid).values()) == [1, 1]
    assert max(sa.embedding_quality(cloud[0], np.zeros((300, 2))).values()) < 0.6


def test_bad_input_is_named(cloud):
    X, positions, y = cloud
    for name, arguments in [
        ("positions", (X, positions[:-1])),
        ("positions", (X, positions * np.nan)),
        ("labels", (X, positions, y[:-1])),
        ("n_neighbors", (X, positions, y, 0)),
    ]:
        with pytest.raises(ValueError, match=name):
            sa.embedding_quality(*arguments)
    with pytest.warns(UserWarning, match="n_neighbors"):
        assert sa.embedding_quality(X[:20], X[:20]).trustworthiness == 1


@pytest.mark.parametrize("share_of_heads", [0.5, 0.04])
def test_a_map_of_noise_is_said_to_flatter(share_of_heads):
    rng = np.random.default_rng(0)
    model = sa.ClassNeRV().fit(rng.normal(size=(400, 50)), rng.random(400) < share_of_heads)
    captions = [model.plot(color).get_xlabel() for color in ("class", "distortion")]
    for text in str(model.summary()), model._repr_html_(), *captions:
        assert "the data do not show this separation" in text


def test_a_map_of_real_classes_is_not():
    digits = load_digits()
    model = sa.ClassNeRV().fit(digits.data[:500], digits.target[:500])
    assert model.quality() == sa.embedding_quality(digits.data[:500], model.embedding_, digits.target[:500])
    assert "flatter" not in str(model.summary()) + sa.plot.embedding(model).get_xlabel()


@pytest.mark.parametrize("n_components", [1, 2, 3])
def test_the_legend_shows_labels_as_typed(n_components):
    positions = np.random.default_rng(0).normal(size=(40, n_components))
    ax = sa.plot.class_map(positions, ["$x^$", "_a", "a<b>", None] * 10)
    ax.figure.canvas.draw()
    shown = [text.get_text().lstrip("\N{ZERO WIDTH SPACE}") for text in ax.get_legend().get_texts()]
    assert shown == [r"\$x^\$", "_a", "a<b>", "no label"]
    assert len(ax.collections[0].get_offsets()) == 40


def test_real_classes_that_overlap_are_not_called_invented():
    labels = np.repeat([0, 1, 2], 40)
    points = np.random.default_rng(0).normal(size=(120, 5)) + 2 * np.eye(5)[labels]
    assert "they are real, but overlap" in sa.ClassNeRV().fit(points, labels).quality().verdict


def test_a_column_that_rules_the_map_is_named():
    points = np.random.default_rng(0).normal(size=(60, 4))
    assert "rules the map" not in str(sa.ClassNeRV().fit(points).summary())
    assert "Column 2 holds" in str(sa.ClassNeRV().fit(points * [1, 1, 300, 1]).summary())


def test_a_numbered_column_that_rules_the_map_keeps_its_number():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)) * [1, 300, 1], columns=[450, 550, 650])
    assert "Column 550 holds" in str(sa.ClassNeRV().fit(table).summary())


def test_numbers_under_a_mask_are_not_used_as_positions_or_scales():
    points = np.random.default_rng(0).uniform(1, 2, size=(60, 2))
    masked = np.ma.masked_greater(points, 1.9)
    with pytest.raises(ValueError, match="positions contains NaN"):
        sa.embedding_quality(points, masked)
    with pytest.raises(ValueError, match="init contains NaN"):
        sa.ClassNeRV(init=masked).fit(points)
    with pytest.raises(ValueError, match="scale_out must be"):
        sa.ClassNeRV(scale_out=masked[:, 0]).fit(points)
