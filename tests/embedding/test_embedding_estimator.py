"""ClassNeRV as users call it: its options, awkward data and bad input."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_diabetes, load_digits, make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparse_ard as sa
from sparse_ard.embedding.labels import encode_labels

DIGITS, CLASSES = load_digits(return_X_y=True)
X, y = DIGITS[:150], CLASSES[:150]
# Each method, with enough points for the neighbour lists to be used.
both_methods = pytest.mark.parametrize(("method", "n"), [("exact", 200), ("neighbors", 1140)])


def score(data, positions, n_neighbors=10, **options):
    quality = sa.embedding_quality(data, positions, None, n_neighbors, max_samples=200, **options)
    return (quality.trustworthiness + quality.continuity) / 2


def digits_map(method, n, kernel="gaussian", metric="euclidean"):
    return _digits_map(method, n, kernel, metric)  # With every argument, so that equal calls share a fit


@cache
def _digits_map(method, n, kernel, metric):
    return sa.ClassNeRV(method=method, kernel=kernel, metric=metric).fit(DIGITS[:n], CLASSES[:n])


@pytest.mark.filterwarnings("ignore:perplexity")
@parametrize_with_checks([sa.ClassNeRV(multiscale=False), sa.ClassNeRV(multiscale=False, metric="precomputed")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@both_methods
def test_units_and_origin_do_not_matter(method, n):
    model, data = sa.ClassNeRV(method=method), DIGITS[:n]
    expected, scales = score(data, digits_map(method, n).embedding_), digits_map(method, n).scales_
    for factor, shift in (1e-8, 1), (1e200, 0):
        assert score(data, model.fit_transform(data * factor + shift, CLASSES[:n])) > expected - 0.005
        assert_allclose(np.median(model.scales_ / scales), factor, rtol=0.01)


@both_methods
@pytest.mark.parametrize("kind", ["copies", "grid", "equidistant", "constant"])
@pytest.mark.parametrize("kernel", ["gaussian", "student"])
def test_ties_give_a_finite_map(method, n, kind, kernel):
    data = {
        "copies": np.vstack([DIGITS[: n // 2], np.tile(DIGITS[0], (n // 2, 1))]),
        "grid": np.mgrid[: n // 20, :20].reshape(2, -1).T * 0.1,
        "equidistant": sparse.eye_array(n),
        "constant": np.ones((n, 3)),
    }[kind]
    model = sa.ClassNeRV(method=method, perplexity=3 if kind == "grid" else 32, kernel=kernel).fit(data, CLASSES[:n])
    assert np.isfinite([*model.embedding_.ravel(), *model.scales_, model.stress_]).all()
    if kind == "copies":
        assert score(data[: n // 2], model.embedding_[: n // 2]) > 0.9
    if kind == "grid":
        assert score(data, model.embedding_) > (0.99 if kernel == "gaussian" else 0.97)


@both_methods
@pytest.mark.parametrize("kernel", ["gaussian", "student"])
def test_outliers_leave_the_rest_of_the_map_alone(method, n, kernel):
    data, n_wild = DIGITS[:n].copy(), n // 20
    data[range(n_wild), np.random.default_rng(0).integers(64, size=n_wild)] = np.geomspace(1e3, 1e9, n_wild)
    model = sa.ClassNeRV(method=method, kernel=kernel).fit(data, CLASSES[:n])
    expected = score(data[n_wild:], digits_map(method, n, kernel).embedding_[n_wild:])
    assert score(data[n_wild:], model.embedding_[n_wild:]) > expected - 0.01


def test_outliers_are_named_and_drawn_at_their_distance():
    frame = pd.DataFrame(X[:60], index=range(100, 160))
    frame.iloc[[7, 30], 20] = 1e5, -1e7
    model = sa.ClassNeRV().fit(frame)
    assert "not counted in its stress: 107, 130." in str(model.summary())
    assert_allclose(np.linalg.norm(model.embedding_[[7, 30]], axis=1), [1e5, 1e7], rtol=0.01)


def test_a_loose_cluster_beside_a_tight_one_is_no_set_of_outliers():
    rng = np.random.default_rng(0)
    model = sa.ClassNeRV(multiscale=False).fit(np.vstack([rng.normal(0, 0.01, (135, 5)), rng.normal(3, 1, (15, 5))]))
    assert "outliers" not in str(model.summary())


@both_methods
def test_clusters_far_apart_each_keep_their_shape(method, n):
    data = np.random.default_rng(0).normal(size=(n, 2))
    data[::2] += 1e6
    positions = sa.ClassNeRV(method=method).fit_transform(data)
    assert min(score(data[half::2], positions[half::2]) for half in (0, 1)) > 0.995


def test_large_flat_data_are_not_enlarged():
    data = np.random.default_rng(0).normal(size=(2300, 2))
    assert_allclose(pdist(sa.ClassNeRV().fit_transform(data)[:200]), pdist(data[:200]), atol=0.05)


def test_a_small_group_stays_apart_whole_and_spread_out():
    data, labels = make_blobs([1150, 1144, 6], 20, random_state=0)
    positions = sa.ClassNeRV().fit_transform(data)
    assert cdist(positions[labels == 2], positions[labels != 2]).min() > pdist(positions[labels == 2]).mean() > 1


def test_wide_data_keep_more_groups_apart_than_their_sketch_has_directions():
    data, labels = make_blobs(1200, 300, centers=170, cluster_std=4, random_state=0)
    for kernel in "gaussian", "student":
        positions = sa.ClassNeRV(perplexity=6, kernel=kernel).fit_transform(data.astype(np.float32))
        assert sa.embedding_quality(data, positions, labels, 5, max_samples=200).trustworthiness > 0.99


def test_wide_data_get_nearly_the_scales_of_all_pairs():
    rng = np.random.default_rng(0)
    data = DIGITS[:1140] @ rng.normal(size=(64, 400)) + rng.normal(0, 12, (1140, 400))
    ratios = sa.ClassNeRV().fit(data).scales_ / sa.calibrate_perplexity(data).scales
    assert np.mean(np.abs(ratios - 1) < 0.15) > 0.95


@pytest.mark.parametrize("kernel", ["gaussian", "student"])
def test_copies_that_overfill_the_lists_are_not_drawn_as_lobes(kernel):
    data = (np.random.default_rng(0).random((1140, 4)) < 0.2) * np.arange(2.0, 6)
    positions = pd.DataFrame(sa.ClassNeRV(method="neighbors", kernel=kernel).fit_transform(data))
    assert (positions.groupby(data.dot(10.0 ** np.arange(4))).nunique() == 1).all(axis=None)
    assert len(positions.drop_duplicates()) == len(np.unique(data, axis=0))


def test_flat_data_keep_their_distances_and_units():
    data = np.random.default_rng(0).normal(size=(100, 2)) * 300
    model = sa.ClassNeRV().fit(data[:80], y[:80])
    assert_allclose(pdist(model.embedding_), pdist(data[:80]), atol=0.1)
    assert np.median(np.abs(cdist(model.transform(data[80:]), model.embedding_) - cdist(data[80:], data[:80]))) < 1


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.floats(-1e300, 1e300)))
@pytest.mark.filterwarnings("ignore:perplexity")
def test_finite_input_gives_a_finite_map_or_a_clear_error(data):
    model, complaint = sa.ClassNeRV(perplexity=3, multiscale=False), None
    try:
        model.fit(data, np.arange(len(data)) % 2)
    except ValueError as error:
        complaint = str(error)
    if complaint:
        assert "1 sample" in complaint or "outliers" in complaint
    else:
        assert np.isfinite([*model.embedding_.ravel(), model.stress_, *model.quality().values()]).all()


def test_perplexity_is_lowered_to_fit():
    with pytest.warns(UserWarning, match="perplexity=32 is too large for 20 points"):
        assert sa.ClassNeRV().fit(X[:20], y[:20]).perplexity_ < 19


def test_labels_of_any_kind_give_the_same_map():
    names = np.array(list("jihgfedcba"))[y]
    expected = sa.ClassNeRV(multiscale=False).fit_transform(X, y)
    mixed = [name if name < "e" else ord(name) for name in names.tolist()]
    for labels in list(y), y[:, None], y - 2, names, pd.Categorical(names), pd.Series(names), mixed:
        assert_array_equal(sa.ClassNeRV(multiscale=False).fit_transform(X, labels), expected)


def test_missing_labels_of_any_kind_give_the_same_map():
    floats = np.where(np.arange(150) % 3, y, np.nan)
    texts = [[gap if np.isnan(label) else str(label) for label in floats] for gap in (None, np.nan, pd.NA)]
    expected = sa.ClassNeRV(multiscale=False).fit(X, floats)
    assert (expected.class_index_ == -1).sum() == 50
    for labels in *texts, pd.array(floats, "Int64"), pd.Series(floats, dtype="category"), np.nan_to_num(floats, nan=-1):
        assert_array_equal(sa.ClassNeRV(multiscale=False).fit_transform(X, labels), expected.embedding_)


@pytest.mark.parametrize(
    ("values", "classes"),
    [(range(-1, 10), range(10)), ([-1, 0, 1],) * 2, ([-1, 1],) * 2, (range(-2, 3),) * 2, ([-1, 0.5, 2],) * 2],
)
def test_minus_one_is_unknown_only_beside_numbered_classes(values, classes):
    labels = np.resize(values, 40)
    for column in labels, pd.Categorical(labels, list(values)[::-1]):
        codes, found = encode_labels(column, 40)
        assert sorted(found) == list(classes)
        assert_array_equal(np.append(found, -1)[codes], labels)


def test_a_continuous_target_is_refused_and_repeated_levels_are_not():
    rng = np.random.default_rng(0)
    for target in rng.normal(size=150), rng.normal(size=150).round(2), load_diabetes().target[:150]:
        with pytest.raises(ValueError, match=r"continuous.*pd\.qcut\(y, 4\)"):
            sa.ClassNeRV().fit(X, target)
    assert len(sa.ClassNeRV().fit(X, pd.qcut(target, 4)).quality().pairs) == 6
    assert len(encode_labels(np.geomspace(0.1, 9, 50).repeat(3), 150)[1]) == 50
    assert len(encode_labels(rng.zipf(1.5, 2000), 2000)[1]) > 100


def test_no_labels_is_nerv_at_the_mean_tradeoff():
    quick = partial(sa.ClassNeRV, multiscale=False)
    expected = quick().fit_transform(X)
    assert_array_equal(quick().fit_transform(X, [None] * 150), expected)
    assert_array_equal(quick(tradeoff_intra=0.5, tradeoff_inter=0.5).fit_transform(X, y), expected)
    assert_array_equal(quick(tradeoff_intra=0.5).fit(X, ["one"] * 150).classes_, ["one"])


@pytest.mark.parametrize("method", ["exact", "neighbors"])
def test_heavy_tails_part_the_digits_without_their_labels(method):
    model = sa.ClassNeRV(method=method, kernel="student").fit(DIGITS[:1400])
    quality = sa.embedding_quality(DIGITS[:1400], model.embedding_, CLASSES[:1400])
    assert quality.map_accuracy > quality.data_accuracy - 0.01
    assert quality.trustworthiness + quality.continuity > 2 * 0.965
    voter = KNeighborsClassifier(10).fit(model.embedding_, CLASSES[:1400])
    assert voter.score(model.transform(DIGITS[1400:]), CLASSES[1400:]) > 0.93


def test_under_heavy_tails_labels_cost_little_unless_asked_to_part_the_classes():
    scores, gains = np.empty((2, 4, 3))
    for seed in range(4):
        data, labels = make_blobs(200, 20, centers=4, cluster_std=12, random_state=seed)
        for column, (told, tradeoff) in enumerate([(None, "auto"), (labels, "auto"), (labels, 0)]):
            positions = sa.ClassNeRV(kernel="student", tradeoff_inter=tradeoff).fit_transform(data, told)
            quality = sa.embedding_quality(data, positions, labels, 10)
            scores[seed, column] = (quality.trustworthiness + quality.continuity) / 2
            gains[seed, column] = quality.map_accuracy - quality.data_accuracy
    (plain, gentle, _), (plain_gain, gentle_gain, harsh_gain) = scores.mean(axis=0), gains.mean(axis=0)
    assert gentle > plain - 0.01
    assert plain_gain < gentle_gain < harsh_gain / 2


def test_labels_help_the_classes():
    with_labels, without = (sa.ClassNeRV().fit_transform(DIGITS[:500], labels) for labels in (CLASSES[:500], None))
    helped, plain = (sa.embedding_quality(DIGITS[:500], each, CLASSES[:500]) for each in (with_labels, without))
    assert helped.between_class_trustworthiness > plain.between_class_trustworthiness
    assert helped.within_class_continuity > plain.within_class_continuity


@both_methods
def test_precomputed_distances(method, n):
    distances = cdist(DIGITS[:n], DIGITS[:n], "cityblock")
    distances.flags.writeable = False
    model = sa.ClassNeRV(metric="precomputed", method=method)
    positions = model.fit_transform(distances, CLASSES[:n])
    assert score(distances, positions, metric="precomputed") > 0.95
    assert_allclose(digits_map(method, n, metric="cityblock").stress_, model.stress_, rtol=0.1)
    placed = model.transform(cdist(DIGITS[n : n + 50], DIGITS[:n], "cityblock"))
    assert KNeighborsClassifier().fit(positions, CLASSES[:n]).score(placed, CLASSES[n : n + 50]) > 0.8


def test_distances_that_no_space_has_give_a_finite_map():
    distances = np.triu(np.random.default_rng(0).exponential(size=(60, 60)) ** 3, 1)
    assert np.isfinite(sa.ClassNeRV(metric="precomputed").fit_transform(distances + distances.T)).all()


@pytest.mark.parametrize(
    ("method", "n", "metric"),
    [
        *(("exact", 200, metric) for metric in ("euclidean", "cosine", "chebyshev")),
        *(("neighbors", 1140, metric) for metric in ("euclidean", "cosine")),
    ],
)
def test_sparse_input_is_as_good_as_dense(method, n, metric):
    empty_columns = 100 if metric == "chebyshev" else 20_000
    wide = sparse.hstack([DIGITS[: n + 20], sparse.csr_array((n + 20, empty_columns))], "csr")
    model = sa.ClassNeRV(metric=metric, method=method)
    expected = score(DIGITS[:n], digits_map(method, n, metric=metric).embedding_)
    assert score(DIGITS[:n], model.fit_transform(wide[:n], CLASSES[:n])) > expected - 0.02
    assert np.isfinite(model.transform(wide[n:])).all()


@pytest.mark.filterwarnings("ignore:delta_grad")
@pytest.mark.parametrize(
    "options",
    [
        *({"optimizer": name, "multiscale": False} for name in ("CG", "TNC", "BFGS", "SLSQP", "trust-constr")),
        {"init": "random"},
        {"init": np.random.default_rng(0).normal(size=(40, 2))},
        {"multiscale": False},
        {"kernel": "student"},
        {"kernel": "student", "init": "random", "n_components": 3},
        {"n_components": 70},
        {"metric": lambda a, b: np.abs(a - b).sum()},
        {"metric": "jaccard"},
        {"metric": "nan_euclidean"},
        {"scale_out": 1e-3},
        {"weight_intra": 1e-12, "weight_inter": 1e-12},
    ],
    ids=lambda options: next(iter(options)),
)
def test_options_give_a_good_map(options):
    positions = sa.ClassNeRV(perplexity=8, **options).fit_transform(X[:40], y[:40])
    assert score(X[:40], positions, n_neighbors=5) > 0.85


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"tradeoff_intra": 1.5}, X, "tradeoff_intra"),
        ({"tradeoff_inter": np.nan}, X, "tradeoff_inter"),
        ({"tradeoff_inter": "half"}, X, "tradeoff_inter"),
        ({"weight_inter": -1}, X, "weight_inter"),
        ({"weight_intra": 0, "weight_inter": 0}, X, "weight_intra"),
        ({"perplexity": 1}, X, "perplexity"),
        ({"perplexity": "32"}, X, "perplexity"),
        ({"n_components": 0}, X, "n_components"),
        ({"kernel": "cauchy"}, X, "kernel"),
        ({"method": "fast"}, X, "method"),
        ({"optimizer": "adam"}, X, "optimizer"),
        ({"metric": "nearness"}, X, "metric"),
        ({"init": "spectral"}, X, "init"),
        ({"init": np.zeros((150, 3))}, X, "init"),
        ({"scale_out": np.ones(149)}, X, "scale_out"),
        ({"scale_out": 0}, X, "scale_out"),
        ({"progress": "yes"}, X, "progress"),
        ({}, X[:149], "y must hold one label for each"),
        ({}, np.where(X == 3, np.nan, X), "NaN"),
        ({}, np.ma.masked_equal(X, 3), "NaN"),
        ({}, pd.DataFrame(X).assign(name="a"), "does not hold numbers, 'name'"),
        ({}, np.vstack([X[1:], np.full(64, 1e30)]), "outliers"),
        ({"metric": "correlation"}, np.vstack([X[1:], np.ones(64)]), "undefined"),
        ({"metric": "chebyshev"}, sparse.eye_array(150, 10**7), "dense rows"),
        ({"metric": "precomputed"}, X, "square"),
        ({"metric": "precomputed"}, np.triu(cdist(X, X)), "symmetric"),
        ({"metric": "precomputed"}, X @ X.T, "diagonal"),
        ({"metric": "precomputed"}, -cdist(X, X), "Negative"),
        ({"metric": "precomputed"}, sparse.csr_array(cdist(X, X)), "dense"),
    ],
)
def test_bad_input_is_named(options, data, message):
    with pytest.raises(ValueError, match=message):
        sa.ClassNeRV(**options).fit(data, y)


def test_history_follows_the_schedule():
    history = digits_map("exact", 200).history_
    assert history.perplexity.tolist() == [100, 50, 32]
    assert (history[["stress", "iterations", "seconds"]] > 0).all(axis=None)


def test_neighbour_lists_are_as_good_as_all_pairs():
    exact, listed = digits_map("exact", 1140), digits_map("neighbors", 1140)
    assert listed.history_.points.nunique() > 1
    assert score(DIGITS[:1140], listed.embedding_) > score(DIGITS[:1140], exact.embedding_) - 0.005


def test_the_model_does_not_share_memory_with_its_input():
    data = X.copy()
    model = sa.ClassNeRV().fit(data, y)
    expected = model.transform(DIGITS[-5:])
    data[:] = 0
    assert_array_equal(model.transform(DIGITS[-5:]), expected)


def test_frames_keep_their_index():
    frame = pd.DataFrame(X, index=range(1000, 1150)).add_prefix("pixel")
    positions = sa.ClassNeRV().set_output(transform="pandas").fit_transform(frame, y)
    assert positions.columns.tolist() == ["classnerv0", "classnerv1"]
    assert positions.index.equals(frame.index)
