"""The sampled posterior: against exact sums, and on inputs where one best model misleads."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

import sparse_ard as sa
from sparse_ard.regression.posterior import inverse_cholesky
from sparse_ard.regression.prior import SCALES, SLAB_DOF, SupportPrior, scale_costs
from sparse_ard.regression.problem import Problem
from sparse_ard.regression.sampling import sample_supports
from sparse_ard.regression.search import from_least_squares
from sparse_ard.regression.supports import probable_supports

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X, noise = rng.normal(size=(200, 20)), rng.normal(size=200)
y = X[:, :3] @ [1.0, -2.0, 3.0] + noise


def rate(holds, n_tables=10):
    """How often `holds(X, noise)` on tables like the one above."""
    draws = (np.random.default_rng(seed).normal(size=(200, 21)) for seed in range(n_tables))
    return np.mean([holds(table[:, 1:], table[:, 0]) for table in draws])


def summed_over_supports(problem, prior, noise_var, n_draws=20_000):
    """Inclusion probabilities and means, with each support's evidence averaged over draws of the ridges' prior."""
    rng, n, dof = np.random.default_rng(1), prior.n_columns, problem.dof
    scale = rng.choice(SCALES, (n_draws, 1), p=np.exp(-scale_costs(dof) / 2))
    ridges = (rng.gamma(SLAB_DOF / 2, 2 / SLAB_DOF, (n_draws, n)) / scale)[:, prior.term] * np.bincount(prior.term)[
        prior.term
    ]
    total, inclusion = 0.0, np.zeros(n)
    for mask in map(np.array, product([False, True], repeat=n)):
        if not np.array_equal(mask, prior.whole(columns := np.flatnonzero(mask)) | prior.held):
            continue
        precision = problem.gram.matrix[np.ix_(columns, columns)] + ridges[:, columns, None] * np.eye(len(columns))
        inverse = np.linalg.inv(precision)
        mean = inverse @ problem.moment[columns]
        misfit = 1 - mean @ problem.moment[columns]
        weight = np.sqrt(ridges[:, columns].prod(axis=1) / np.linalg.det(precision))
        weight *= np.exp(-misfit / (2 * noise_var)) if noise_var else misfit ** (-dof / 2)
        for a in np.flatnonzero(prior.sign[columns]):  # There is one at most
            z = prior.sign[columns[a]] * mean[:, a] / np.sqrt(inverse[:, a, a] * (noise_var or misfit / dof))
            weight *= 2 * stats.t.cdf(z, 1e9 if noise_var else dof)
        weight = weight.mean() * np.exp(-prior.cost(columns) / 2)
        total, inclusion = total + weight, inclusion + weight * mask
    return inclusion / total


@pytest.mark.parametrize(
    ("options", "noise_var"),
    [
        ({}, None),
        ({"expected_terms": 1, "extra_cost": np.array([0, 2.0, 0, -1])}, 0.03),
        ({"groups": [[2, 3]]}, None),
        ({"signs": {0: 1}, "always": [3]}, None),
        ({"signs": {2: 1}}, 0.03),
    ],
)
def test_the_chains_agree_with_a_sum_over_every_support(options, noise_var):
    table = X[:25, :4] @ [[1, 1, 0, 0], [0, 0.3, 0, 0], [0, 0, 1, 0.5], [0, 0, 0, 1]]
    problem, prior = Problem.from_rows(table, table @ [0.7, 0, -0.35, 0] + noise[:25]), SupportPrior(4, **options)
    start = from_least_squares(problem, np.flatnonzero(prior.held))
    draws = sample_supports([start], prior, noise_var, tol=0, max_sweeps=2**15)
    assert_allclose(draws.inclusion, summed_over_supports(problem, prior, noise_var), atol=0.02)


def test_a_plain_answer_stops_early_and_a_fit_repeats():
    first, again, other = (sa.SparseARD(random_state=seed).fit(X, y - 0.9 * noise) for seed in (0, 0, 1))
    assert first.n_sweeps_ == 64
    assert_array_equal(first.mean_coef_, again.mean_coef_)
    assert_allclose(first.inclusion_prob_, other.inclusion_prob_, atol=0.05)
    assert not np.array_equal(first.inclusion_prob_, other.inclusion_prob_)


def test_chains_that_have_not_settled_say_so(monkeypatch):
    monkeypatch.setattr("sparse_ard.regression.sampled._UNSETTLED", 0.03)
    table = X[:, :1] + 0.01 * X[:, 1:3]
    with pytest.warns(ConvergenceWarning, match="Raise max_sweeps"):
        sa.SparseARD(max_sweeps=1).fit(table, X[:, 0] + noise)
    assert sa.SparseARD(tol=0.02).fit(table, X[:, 0] + noise).inclusion_error_ <= 0.02


def test_copies_of_a_true_column_form_one_set():
    table = np.hstack([X[:, :1] * np.linspace(-3, 3, 24) + np.arange(24), X[:, 1:]])
    model = sa.SparseARD().fit(table, X[:, 0] + noise)
    (found,) = model.credible_sets()
    assert sorted(found) == list(range(24))
    assert found.probability > 0.99
    assert model.support_[:24].sum() == 1
    assert np.std(model.predict(table) - model.predict(table, average=False)) < 0.2
    assert "At least one of these 24 belongs, with probability 1.00" in str(model.summary())


def test_the_two_dummies_of_a_factor_form_one_set():
    table = pd.get_dummies(pd.DataFrame({"sex": np.where(X[:, 0] > 0, "f", "m"), "age": X[:, 1]}))
    (found,) = sa.SparseARD().fit(table, 3 * (X[:, 0] > 0) + noise).credible_sets()
    assert set(found) == {"sex_f", "sex_m"}


def test_terms_planted_in_smooth_spectra_are_not_overclaimed():
    sure, held = [], []
    kernel = np.exp(-0.5 * ((np.arange(20)[:, None] - np.linspace(0, 19, 60)) / 2) ** 2)
    table = X @ kernel + 0.01 * np.random.default_rng(1).normal(size=(200, 60))
    for seed in range(12):
        rng = np.random.default_rng(seed)
        true = rng.choice(60, 3, replace=False)
        model = sa.SparseARD().fit(table, table[:, true].sum(axis=1) + rng.normal(size=200) * (0.1, 1)[seed % 2])
        sure += list(np.isin(np.flatnonzero(model.inclusion_prob_ > 0.95), true))
        held += [np.isin(true, found).any() for found in model.credible_sets()]
    assert len(held) > len(sure) > 5
    assert np.mean(sure + held) >= 0.85  # They claim 0.95, and this is three standard errors below


def test_levels_of_a_factor_have_tight_error_bars():
    level = np.arange(200) % 3
    model = sa.SparseARD().fit(pd.DataFrame({"dose": np.array(list("abc"))[level], "x": X[:, 0]}), 5.0 * level + noise)
    assert_allclose(model.coef_[:3], [-5, 0, 5], atol=0.3)
    assert_allclose(model.coef_std_[:3], 0.1, rtol=0.2)
    assert_allclose(np.diff(model.intervals()[:3]), 0.4, rtol=0.2)


def test_dependent_columns_may_keep_more_rounding_than_their_ridge():
    """As the levels of a factor do when they come in turn, and a filter for seasons nearly cancels them."""
    gram = np.eye(3) - (1 + 1e-13) / 3
    root = inverse_cholesky(gram)
    assert_allclose(gram @ root.T @ (root @ [1, 0, -1]), [1, 0, -1], atol=1e-6)


def test_a_factor_within_another_leaves_its_levels_finite_error_bars():
    maker = np.arange(200) % 10
    table = pd.DataFrame({"maker": pd.Categorical(maker), "foreign": maker < 4, "x": X[:, 0]})
    model = sa.SparseARD().fit(table, 2 * np.sin(maker) + 3 * (maker < 4) + noise)
    assert np.abs(model.intervals()).max() < 10


def test_always_signs_and_groups_are_obeyed():
    table = pd.DataFrame(X).add_prefix("x")
    model = sa.SparseARD(always="x9", signs={"x0": 1, 1: 1}, column_groups=[["x2", "x5"]]).fit(table, y + 2 * X[:, 0])
    assert model.support_[[0, 1, 2, 5, 9]].tolist() == [True, False, True, True, True]
    assert model.inclusion_prob_[[0, 2, 5, 9]].min() > 0.99
    assert model.mean_coef_[1] >= 0
    assert model.intervals()[1, 0] >= 0
    assert ("x2", "x5") in model.credible_sets()


def test_a_column_held_in_against_its_sign_is_pressed_to_zero():
    model = sa.SparseARD(always=[1], signs={1: 1}).fit(X, y)
    assert model.inclusion_prob_[1] == 1
    assert model.coef_[1] == 0
    assert 0 < model.mean_coef_[1] < 0.05


def test_expected_terms_moves_the_doubtful_columns():
    few, many = (sa.SparseARD(expected_terms=size).fit(X, y).inclusion_prob_ for size in (1, 15))
    assert few[:3].min() > 0.99
    assert many[3:].sum() > 3 * few[3:].sum()


def test_predictions_average_unless_asked_not_to():
    model = sa.SparseARD().fit(X[:30], y[:30])
    assert_allclose(model.predict(X[:30]), X[:30] @ model.mean_coef_ + model.mean_intercept_)
    assert_allclose(model.predict(X, average=False), X @ model.coef_ + model.intercept_)
    assert np.count_nonzero(model.mean_coef_) > np.count_nonzero(model.coef_)


def test_a_glitch_in_an_idle_column_does_not_move_a_prediction_but_a_true_one_extrapolates():
    model = sa.SparseARD().fit(X[:60], y[:60])
    idle = np.abs(model.mean_coef_ * ~model.support_).argmax()
    plain, glitch, far = model.predict(np.array([np.zeros(20), -99999.0 * np.eye(20)[idle], 1000 * np.eye(20)[2]]))
    assert abs(model.mean_coef_[idle]) * 99999 > 100
    assert glitch == pytest.approx(plain, abs=0.5)
    assert far == pytest.approx(3000, rel=0.1)


def test_rows_are_not_lost_to_a_code_in_an_idle_column():
    def holds(X, noise):
        X[::8, 10] = -999
        model = sa.SparseARD().fit(X, X[:, :3].sum(axis=1) + noise)
        return np.flatnonzero(model.support_).tolist() == [0, 1, 2] and not len(model.noise_.wild_rows)

    assert rate(holds) >= 0.7


def test_a_column_that_never_varied_widens_the_prediction_of_a_row_where_it_does():
    inside = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table, effects = np.eye(30)[np.arange(90) % 30], 3 * rng.normal(size=30)
        target, seen = table @ effects + rng.normal(size=90), ~table[:, 25:].any(axis=1)
        mean, std = sa.SparseARD().fit(table[seen], target[seen]).predict(table[~seen], return_std=True)
        inside += list(np.abs(target[~seen] - mean) < 1.96 * std)
    assert np.mean(inside) >= 0.85


def test_a_huge_term_does_not_hide_small_ones():
    def holds(X, noise):
        model = sa.SparseARD().fit(X, 1e6 * X[:, 0] + 0.5 * X[:, 1:4].sum(axis=1) + noise)
        return np.flatnonzero(model.support_).tolist() == [0, 1, 2, 3]

    assert rate(holds) >= 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"always": ["height"]}, "always names 'height'"),
        ({"signs": [1, -1]}, "signs must map"),
        ({"signs": {0: 0}}, "must be \\+1 or -1"),
        ({"signs": {0: 1}, "column_groups": [[0, 1]]}, "in a group"),
        ({"column_groups": [0, 1]}, "list of lists"),
        ({"column_groups": [[0, 1], [1, 2]]}, "names 'x1' twice"),
        ({"expected_terms": 0}, "expected_terms"),
        ({"random_state": "now"}, "random_state"),
    ],
)
def test_a_bad_prior_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        sa.SparseARD(**options).fit(X, y)


@pytest.mark.parametrize("level", [1e-2, 1e-7, 0])
@pytest.mark.parametrize("with_table", [False, True])
def test_products_alone_give_the_support_of_collinear_powers(level, with_table):
    table = np.vander(1 + X[:, 0] / 3, 7, increasing=True) * np.logspace(-3, 3, 7)
    target = table[:, 1] * 100 - table[:, 3] + level * noise
    rows = np.column_stack([table, target]) if with_table else None
    found = probable_supports(table.T @ table, table.T @ target, target @ target, 200, table=rows)
    assert found[0].columns == (1, 3)
    odds = np.exp([(found[0].cost - each.cost) / 2 for each in found])
    assert np.average([len(each.columns) for each in found], weights=odds) < 2.2


@pytest.mark.parametrize(
    ("shape", "n_terms", "n_tables", "most"),
    [((60, 20), 20, 10, 0.85), ((400, 150), 150, 2, 0.85), ((60, 20), 2, 30, 1.6)],
)
def test_a_dense_part_helps_where_every_column_matters_and_costs_little_elsewhere(
    shape, n_terms, n_tables, most, monkeypatch
):
    def error():
        rng, total = np.random.default_rng(0), 0.0
        for _ in range(n_tables):
            X, coef = rng.normal(size=shape), (np.arange(shape[1]) < n_terms) * np.sqrt(2 / n_terms)
            model = sa.SparseARD(max_sweeps=128).fit(X, X @ coef + rng.normal(size=len(X)))
            total += np.sum((model.mean_coef_ - coef) ** 2)
        return total, model.inclusion_prob_

    with warnings.catch_warnings(action="ignore"):
        with_it, probabilities = error()
        monkeypatch.setattr("sparse_ard.regression.sparse.dense_part", lambda *_: (0.0, None))
        without, same = error()
    assert with_it < most * without
    assert_array_equal(probabilities, same)
