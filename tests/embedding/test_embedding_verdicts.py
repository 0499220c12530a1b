"""The verdict on each class and pair, and the pictures that name classes."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.datasets import load_iris

import sparse_ard as sa


def clouds(sizes, seed, twins=None):
    """Classes far apart, except that the last two, if `twins`, are one cloud."""
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    cloud = codes.clip(max=len(sizes) - 2) if twins else codes
    return 3 * rng.normal(size=(len(sizes), 30))[cloud] + rng.normal(size=(len(codes), 30)), codes


def forged(codes):
    """A map that parts every class from every other."""
    return np.column_stack([codes, codes**2]) + np.random.default_rng(0).normal(0, 0.01, (len(codes), 2))


def new_axes():
    return Figure((6.4, 5.2), layout="constrained").subplots()


@pytest.mark.parametrize("sizes", [[25] * 10, [60] * 4 + [12, 12]], ids=["split by a coin", "rare"])
def test_the_one_pair_that_the_data_do_not_separate_is_named(sizes):
    names, n_right = np.array([f"<{letter}>" for letter in "abcdefghijklmnop"])[: len(sizes)], 0
    for seed in range(5):
        X, codes = clouds(sizes, seed, twins=True)
        quality = sa.ClassNeRV().fit(X, names[codes]).quality()
        assert not any(name in quality.verdict for name in names[:-2])
        assert (quality.classes.verdict[:-2] == "real").all()
        assert f"{names[-2]} and {names[-1]}" in quality.verdict
        parted = sa.embedding_quality(X, forged(codes), names[codes])
        n_right += f"flatters {names[-2]} and {names[-1]}" in parted.verdict and parted.pairs.verdict[0] == "invented"
    assert n_right >= 4


def test_maps_that_never_saw_the_labels_are_seldom_said_to_flatter():
    rng, n_alarms = np.random.default_rng(0), 0
    for _ in range(40):
        X, labels = rng.normal(size=(150, 5)), rng.choice(5, 150, p=[0.5, 0.2, 0.15, 0.1, 0.05])
        n_alarms += sa.embedding_quality(X, X[:, :2], labels).flatters
    assert n_alarms <= 5


def test_guessing_scores_a_half_whatever_the_sizes():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [280, 20])
    scores = [sa.embedding_quality(X, X, labels).pairs.data_accuracy[0] for X in rng.normal(size=(30, 300, 2))]
    assert abs(np.mean(scores) - 0.5) < 0.04


def test_among_many_small_classes_luck_is_seldom_called_real():
    (X, codes), rng = clouds([5] * 60, 0), np.random.default_rng(0)
    assert (sa.embedding_quality(X, X, codes).pairs.verdict == "real").all()
    shuffled = [sa.embedding_quality(X, X, rng.permutation(codes)).pairs.verdict for _ in range(5)]
    assert np.mean([(verdicts == "mixed").all() for verdicts in shuffled]) >= 0.6


def test_a_tight_class_that_is_near_to_everybody_does_not_hide_a_real_separation():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [100, 15])
    X = rng.normal(size=(115, 100)) * np.where(labels, 0.5, 1)[:, None] + 9 * np.outer(labels, np.eye(100)[0])
    assert sa.embedding_quality(X, X[:, :2], labels).pairs.verdict.tolist() == ["real"]


@pytest.mark.filterwarnings("ignore:perplexity")
def test_small_classes_can_win_their_votes():
    quality = sa.ClassNeRV().fit(*(part[45:55] for part in load_iris(return_X_y=True))).quality()
    assert quality.verdict.startswith("Accuracy is 100% on the map and 100% in the data. The map does not overstate")
    X, codes = clouds([200, 200, 2, 4], 0)
    assert sa.embedding_quality(X, forged(codes), codes).data_balanced_accuracy == 1


def test_ties_in_a_table_sorted_by_class_do_not_go_to_the_first_class():
    X, labels = np.repeat([0.0, 1, 0, 1], [180, 20, 20, 180])[:, None], np.repeat([0, 1], 200)
    assert sa.embedding_quality(X, X, labels).data_accuracy == pytest.approx(0.9)


def test_classes_too_rare_for_the_sample_are_judged():
    X, codes = clouds([1500, 1500, 20, 20], 0, twins=True)
    quality = sa.embedding_quality(X, forged(codes), codes, max_samples=160)
    assert quality.pairs.loc[0, ["first", "second", "verdict"]].tolist() == [2, 3, "invented"]
    assert pickle.loads(pickle.dumps(quality)).verdict == quality.verdict


def test_a_class_split_many_ways_is_named_as_one_group_and_a_long_list_is_cut():
    X, codes = clouds([40] * 12, 0)
    for n_parts, ending in (4, "flatters 0, 1, 2 and 3: the data"), (11, " more: the data"):
        X[codes < n_parts] = np.random.default_rng(0).normal(size=(40 * n_parts, 30))
        assert ending in sa.embedding_quality(X, forged(codes), codes).verdict


def test_the_picture_of_separations_leads_with_the_gravest_pair():
    X, codes = clouds([30] * 4, 0, twins=True)
    quality = sa.embedding_quality(X, forged(codes), np.array(["a", "b", "$x^$", "_y"])[codes])
    ax = sa.plot.separation(quality, ax=new_axes())
    for each in ax, sa.plot.class_map(forged(codes), codes, quality, new_axes()):
        each.figure.draw_without_rendering()
    assert ax.get_yticklabels()[0].get_text() == r"\$x^\$ | _y"
    with pytest.raises(ValueError, match="without labels"):
        sa.plot.separation(sa.embedding_quality(X, X))


def test_many_long_names_lie_on_the_map_and_outliers_do_not_shrink_it():
    rng, codes = np.random.default_rng(0), np.repeat(np.arange(26), 20)
    positions = rng.normal(size=(26, 2))[codes] + rng.normal(0, 0.05, (520, 2))
    positions[:3] += [1e4, -1e3]
    ax = sa.plot.class_map(positions, [f"population {code} of the northern shore" for code in codes], ax=new_axes())
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(name) for name in ax.texts if name.get_visible()]
    assert len({name.get_text() for name in ax.texts}) == len(boxes) == 26
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert np.ptp(ax.transData.transform(positions[3:]), axis=0).max() > 400
    assert ax.get_title("right") == "3 far points beyond the edge"
