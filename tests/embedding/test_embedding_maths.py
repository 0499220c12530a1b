"""Calibration, stress and classical scaling against the published program and against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist, pdist
from scipy.special import entr, kl_div, softmax
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import scale

import sparse_ard as sa
from sparse_ard.embedding.affinity import calibrate, trace_calibration
from sparse_ard.embedding.forces import Stress
from sparse_ard.embedding.neighbors import nearest_columns
from sparse_ard.embedding.pairs import all_pairs
from sparse_ard.embedding.points import as_points
from sparse_ard.embedding.start import classical_mds
from sparse_ard.embedding.stress import Tails, pair_costs
from sparse_ard.embedding.tiles import nearby_pairs

seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)
GRID = np.mgrid[:9, :9].reshape(2, -1).T * 0.1


def memberships(distances, scales):
    exponents = -0.5 * (distances / np.reshape(scales, (-1, 1))) ** 2
    np.fill_diagonal(exponents, -np.inf)
    return softmax(exponents, axis=1)


def perplexities(distances, scales):
    return np.exp(entr(memberships(distances, scales)).sum(axis=1))


def test_scales_agree_with_the_published_program(reference):
    assert_allclose(sa.calibrate_perplexity(reference["points"], 8).scales, reference["scales"], rtol=1e-7)
    assert_allclose(sa.ClassNeRV(perplexity=8).fit(reference["points"]).scales_, reference["scales"], rtol=1e-5)


@pytest.mark.parametrize(("real", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-4)])
def test_stress_and_gradient_agree_with_the_published_program(reference, real, tolerance):
    points = as_points(reference["points"])
    scales, labels = reference["scales"] / points.unit, reference["labels"].astype(np.int32)
    stress = Stress(all_pairs(points.squared_matrix()), scales, scales, labels, pair_costs(0.8, 0.3))
    stresses, gradient = stress(reference["positions"] / points.unit, real)
    assert_allclose(stresses.mean(), reference["stress"], rtol=tolerance)
    assert_allclose(gradient / points.unit / len(points), reference["stress_gradient"], atol=tolerance)


def test_final_stress_is_mostly_within_a_percent_of_the_published():
    digits, wine = load_digits(), load_wine()
    for X, y, published in (digits.data[:200], digits.target[:200], 0.2667), (scale(wine.data), wine.target, 0.3737):
        stresses = np.array([sa.ClassNeRV(random_state=seed).fit(X, y).stress_ for seed in range(5)])
        assert np.mean(stresses < 1.01 * published) >= 0.6


@pytest.mark.parametrize("scale_out", [None, 7.0, np.linspace(5, 9, 60)])
def test_reported_stress_is_that_of_the_definition(scale_out):
    rng = np.random.default_rng(0)
    X, y = 10 * rng.normal(size=(60, 5)), rng.choice([0, 1, 2, np.nan], 60)
    options = {"tradeoff_intra": 0.9, "tradeoff_inter": 0.2, "weight_intra": 3.0, "weight_inter": 0.5}
    model = sa.ClassNeRV(3, 10, scale_out=scale_out, **options).fit(X, y)
    p = memberships(cdist(X, X), model.scales_)
    q = memberships(cdist(model.embedding_, model.embedding_), model.scales_ if scale_out is None else scale_out)
    kinds = [np.isnan(y + y[:, None]), y == y[:, None]]
    tradeoff, weight = np.select(kinds, [0.55, 0.9], 0.2), np.select(kinds, [1.75, 3.0], 0.5)
    expected = (weight * (tradeoff * kl_div(p, q) + (1 - tradeoff) * kl_div(q, p))).sum(axis=1)
    assert_allclose(model.point_stress_, expected, rtol=1e-4)
    assert_allclose([model.stress_, model.history_.stress.iloc[-1]], expected.mean(), rtol=1e-5)


def test_students_stress_is_that_of_the_definition():
    X, y = load_wine(return_X_y=True)
    model, others = sa.ClassNeRV(perplexity=10, scale_out=3.0, kernel="student").fit(scale(X), y), 1 - np.eye(178)
    p = np.maximum(memberships(cdist(scale(X), scale(X)), model.scales_), 0.05 / 178)
    q = (1 / 15 + 2 / 178) / (1 + cdist(model.embedding_, model.embedding_) ** 2 / 18)
    expected = (others * np.where(y == y[:, None], kl_div(p, q), 0.75 * kl_div(p, q) + 0.25 * kl_div(q, p))).sum(axis=1)
    assert_allclose(model.point_stress_, expected, rtol=1e-4)


def random_problem(n_components, n_shared, student=False):
    rng = np.random.default_rng(0)
    points, positions = as_points(rng.normal(size=(150, 4))), rng.normal(size=(150, n_components))
    squared = points.squared_matrix()
    lists = nearest_columns(squared.astype(float), 12)
    listed = np.take_along_axis(squared, lists, axis=1)
    order, pairs = nearby_pairs(points, positions, lists, listed, n_shared or 150, 3 * student)
    pairs = pairs if n_shared else all_pairs(points[order].squared_matrix())
    scales, labels = calibrate(squared, 6.0).scales[order], rng.integers(-1, 3, 150, dtype=np.int32)
    on_map, tails = scales * rng.uniform(1, 2, 150), Tails.of(6.0, 150) if student else None
    return Stress(pairs, scales, on_map, labels, pair_costs(0.8, 0.1, 2, 1), 1, tails), positions[order]


@pytest.mark.parametrize("student", [False, True])
@pytest.mark.parametrize("n_shared", [None, 40])
@pytest.mark.parametrize("n_components", [1, 2, 3])
def test_gradient_agrees_with_finite_differences(n_components, n_shared, student):
    stress, positions = random_problem(n_components, n_shared, student)
    expected = approx_fprime(positions.ravel(), lambda x: stress(x.reshape(positions.shape), float)[0].sum(), 1e-7)
    assert_allclose(stress(positions, float)[1].ravel(), expected, atol=1e-3)


@pytest.mark.parametrize("student", [False, True])
def test_lists_that_hold_every_pair_give_the_exact_stress(student):
    (listed, positions), (exact, _) = random_problem(2, 150, student), random_problem(2, None, student)
    for ours, expected in zip(listed(positions, float), exact(positions, float), strict=True):
        assert_allclose(ours, expected, atol=1e-5)


@seeded
@given(st.integers(0, 10**6), st.integers(4, 60), st.floats(0.001, 0.999), st.integers(-150, 150), st.booleans())
def test_calibration_reaches_its_target_or_the_ties(seed, n, share, exponent, rounded):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((n, 2))
    X, target = X.round() if rounded else X, 1 + share * (n - 2)
    distances = cdist(X, X)
    others = distances + np.diag(np.full(n, np.inf))
    n_tied = (others == others.min(axis=1, keepdims=True)).sum(axis=1)
    found = sa.calibrate_perplexity(X * 2.0**exponent, target)
    assert_allclose(found.perplexities, np.maximum(target, n_tied), rtol=1e-5)
    assert_allclose(perplexities(distances, found.scales / 2.0**exponent), found.perplexities, rtol=1e-5)


@seeded
@given(st.permutations(range(30)), st.permutations(range(4)))
def test_scales_do_not_depend_on_order(rows, columns):
    X = np.random.default_rng(0).normal(size=(30, 4))
    assert_allclose(sa.calibrate_perplexity(X[rows][:, columns], 5).scales, sa.calibrate_perplexity(X, 5).scales[rows])


@pytest.mark.parametrize("target", [1.1, 98.99])
def test_extreme_perplexities_are_calibrated(target):
    X = np.random.default_rng(0).normal(size=(100, 5))
    assert_allclose(perplexities(cdist(X, X), sa.calibrate_perplexity(X, target).scales), target, rtol=1e-8)
    assert_allclose(perplexities(cdist(X, X), sa.ClassNeRV(perplexity=target).fit(X).scales_), target, rtol=1e-4)


def test_rounding_does_not_break_the_ties_of_a_grid():
    found = sa.calibrate_perplexity(GRID + 1 / 3, 3)
    assert_allclose(found.perplexities[40], 4, rtol=1e-6)
    assert found.scales.min() > 0.01


@pytest.mark.parametrize("to_input", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "correlation", "seuclidean", "mahalanobis"])
def test_metrics_are_those_of_scikit_learn(metric, to_input):
    X = np.random.default_rng(0).normal(size=(540, 6)) * np.arange(1, 7)
    scales = sa.calibrate_perplexity(to_input(X), 10, metric).scales
    assert_allclose(perplexities(pairwise_distances(X, metric=metric), scales), 10, rtol=1e-6)


@pytest.mark.parametrize("to_input", [np.asarray, sparse.csr_array])
def test_angles_ignore_lengths_and_zero_is_at_right_angles_to_all(to_input):
    rows = np.pad([[0, 0], [1e-200, 3e-200], [1e200, 3e200], [-3, 1], [-1, -3]], [(0, 0), (0, 300_000)])
    points, first = as_points(to_input(rows), "cosine"), np.zeros((5, 1), np.int32)
    expected = [[0, 1, 1, 1, 1], [1, 0, 0, 1, 2]]
    for new in rows[:2], sparse.csr_array(rows[:2]):
        assert_allclose(np.sqrt(points.like(new).squared_to(points)) * points.unit, expected)
    assert_allclose(np.sqrt(points.squared_to_listed(points, first))[:, 0] * points.unit, expected[0])


def test_the_trace_is_the_calibration():
    X = np.random.default_rng(0).normal(size=(50, 3)) * 1e3
    search = trace_calibration(as_points(X), 7, 12)
    assert_allclose(search.scales[-1], sa.calibrate_perplexity(X, 12).scales[7])
    assert_allclose(search.memberships, memberships(cdist(X, X), search.scales[-1])[7])
    low, high = search.perplexity_at(search.bracket)
    assert low < 12 < high


def test_classical_scaling():
    def scaled_distances(*data):
        points = as_points(*data)
        return pdist(classical_mds(points, points.squared_matrix(), 2, np.random.RandomState(0))) * points.unit

    assert_allclose(scaled_distances([[0, 3, 4], [3, 0, 5], [4, 5, 0]], "precomputed"), [3, 4, 5], rtol=1e-6)
    X = load_digits().data[:300]
    for data in (X,), (cdist(X, X), "precomputed"):
        assert_allclose(scaled_distances(*data), pdist(PCA(2).fit_transform(X)), atol=1e-2)
    with_outlier = np.vstack([GRID, [1e3, 50]])
    assert_allclose(scaled_distances(with_outlier), pdist(with_outlier))
