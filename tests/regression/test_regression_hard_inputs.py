"""Inputs that break other tools, and inputs that must be refused."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import sparse_ard as sa

pytestmark = pytest.mark.filterwarnings("error")

BAYESIAN = [sa.SparseARD(), sa.ARD(), sa.ARD(solver="reweighted"), sa.ARD(inflation=4), sa.STSBL()]
rng = np.random.default_rng(0)
X = rng.normal(size=(200, 50))
signal, noise = X[:, :3] @ [1.0, 2.0, 3.0], rng.normal(size=200)
y = signal + 0.5 * noise


@pytest.fixture(params=BAYESIAN, ids=repr)
def bayesian(request):
    return lambda *data, **options: clone(request.param).fit(*data, **options)


@pytest.fixture(params=[*BAYESIAN, sa.WeightedLasso(20), sa.WeightedLasso(20, "fista")], ids=repr)
def fit(request):
    return lambda *data, **options: clone(request.param).fit(*data, **options)


def terms(model):
    return np.flatnonzero(model.support_).tolist()


def test_default_finds_the_three_terms():
    model = sa.SparseARD().fit(X, y)
    assert terms(model) == [0, 1, 2]
    assert model.inclusion_prob_[:3].min() > 0.999
    assert model.inclusion_prob_[3:].max() < 0.5


@pytest.mark.parametrize(
    ("x_unit", "y_unit", "offset"), [(1, 1e-6, 0), (1, 1e6, 0), (np.logspace(-8, 8, 50), 1, 0), (1, 1, 1e8)]
)
def test_units_do_not_matter(bayesian, x_unit, y_unit, offset):
    plain, converted = bayesian(X, y), bayesian(X * x_unit + offset, y * y_unit + offset)
    assert terms(converted) == terms(plain)
    assert_allclose(converted.coef_ * x_unit / y_unit, plain.coef_, atol=1e-5)


@pytest.mark.parametrize("width", [50, 700])
def test_zero_constant_and_repeated_columns_change_nothing(bayesian, width):
    wide = np.hstack([X, np.random.default_rng(1).normal(size=(200, width - 50))])[:60]
    extra = np.column_stack([np.zeros(200), np.full(200, 0.1), X[:, 1], 32 - 1.8 * X[:, 2]])[:60]
    model = bayesian(np.hstack([wide, extra]), y[:60])
    assert model.support_[:3].all()
    assert not model.support_[width:].any()


def test_twins_share_their_probability():
    model = sa.SparseARD().fit(np.column_stack([X, X[:, 1]]), y)
    assert_allclose(model.inclusion_prob_[[1, 50]], 0.5, atol=0.02)
    assert "x50 (0.5" in str(model.summary())


def test_single_column_and_constant_table(bayesian):
    assert bayesian(X[:, [2]], y).coef_ == pytest.approx([3], abs=0.5)
    constant = bayesian(np.ones((200, 2)), y + 5)
    assert terms(constant) == []
    assert constant.intercept_ == pytest.approx(y.mean() + 5)


@pytest.mark.parametrize("n_rows", [200, 30])
def test_exact_data_give_the_exact_terms(bayesian, n_rows):
    model = bayesian(X[:n_rows], signal[:n_rows] + 4)
    assert terms(model) == [0, 1, 2]
    assert_allclose([*model.coef_[:3], model.intercept_], [1, 2, 3, 4], rtol=1e-8)


@pytest.mark.parametrize("level", [1e-4, 1e-6, 1e-8])
def test_faint_noise_is_measured_and_a_faint_term_is_found(level):
    model = sa.SparseARD().fit(X, signal + 2 * level * X[:, 9] + level * noise)
    assert terms(model) == [0, 1, 2, 9]
    assert model.noise_var_ == pytest.approx(level**2 * noise.var(), rel=0.05)


@pytest.mark.parametrize("value", [0.0, 0.3])
def test_constant_target_gives_an_empty_model(fit, value):
    model = fit(X, np.full(200, value))
    assert terms(model) == []
    assert_allclose(model.predict(X), value)
    assert "kept 0 of 50" in str(model.summary())


def test_pure_noise_gives_an_empty_model():
    models = [sa.SparseARD().fit(X, target) for target in np.random.default_rng(2).normal(size=(100, 200))]
    assert np.mean([model.support_.any() for model in models]) <= 0.03
    assert sa.SparseARD().fit(X, noise).noise_var_ == pytest.approx(noise.var(ddof=1), rel=0.02)


def test_forms_of_the_same_numbers(fit):
    counts = np.round(10 * X).astype(np.int16) + 10_000
    expected = fit(counts.astype(float), y).coef_
    frozen = counts.astype(float)
    frozen.flags.writeable = False
    forms = [
        counts,
        counts.astype(np.float32),
        np.asfortranarray(counts),
        frozen,
        counts.tolist(),
        pd.DataFrame(counts),
    ]
    for form in [*forms, sparse.csc_matrix(counts)]:
        assert_allclose(fit(form, y[:, None]).coef_, expected, atol=1e-7)


@pytest.mark.parametrize("offset", [2, 1e8])
def test_the_origin_of_a_wide_table_does_not_matter(offset):
    """Near the origin the table is multiplied as it stands, and far from it a shifted copy is."""
    table, target, _ = sa.datasets.gaussian(60, 700, n_terms=2)
    for model in sa.ARD(inflation=9), sa.WeightedLasso(2):
        assert_allclose(
            clone(model).fit(table + offset, target).coef_, clone(model).fit(table, target).coef_, atol=1e-5
        )


@pytest.mark.parametrize("shape", [(200, 50), (40, 600)])
def test_repeats_are_copies(fit, shape):
    table, target, _ = sa.datasets.gaussian(*shape, n_terms=2, noise=0.3)
    weights = np.resize([0, 2, 1, 1, 1, 1, 1, 1], len(table))
    weighted = fit(table, target, repeats=weights)
    assert_allclose(weighted.coef_, fit(table.repeat(weights, 0), target.repeat(weights)).coef_, atol=1e-5)


def test_a_bootstrap_sample_of_a_wide_table_is_not_interpolated(bayesian):
    table, target, _ = sa.datasets.gaussian(30, 80, n_terms=2, noise=0.3, random_state=5)
    model = bayesian(table.repeat(3, 0), target.repeat(3))
    assert_allclose(model.coef_, bayesian(table, target).coef_, atol=1e-5)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_precisions_are_not_taken_for_counts(unit):
    std = np.random.default_rng(5).uniform(0.05, 0.5, 200)
    model = sa.SparseARD().fit(X, signal + std * noise, sample_weight=unit / std**2)
    assert terms(model) == [0, 1, 2]
    assert model.noise_var_ == pytest.approx(unit, rel=0.2)
    assert_allclose(model.coef_std_[:3], np.sum(X[:, :3].T ** 2 / std**2, axis=1) ** -0.5, rtol=0.15)


@pytest.mark.parametrize("weights", [np.resize([100, 4], 200), np.random.default_rng(6).integers(50, 900, 200)])
def test_whole_weights_are_precisions_too(bayesian, weights):
    target = signal + noise / np.sqrt(weights)
    model = bayesian(X, target, sample_weight=weights)
    assert model.noise_var_ == pytest.approx(1, rel=0.3)
    for factor in 1.0001, 1e-6:
        assert_allclose(bayesian(X, target, sample_weight=factor * weights).coef_, model.coef_, atol=1e-4)


@pytest.mark.parametrize("solver", ["cd", "fista"])
@pytest.mark.parametrize("penalty", [1e-2, 1e-5, 0])
def test_lasso_on_a_vandermonde_matrix_is_optimal_or_warns(solver, penalty):
    x = np.linspace(0, 1, 60)
    table, target = np.vander(x, 6), np.sin(6 * x)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        coef = sa.WeightedLasso(penalty, solver, fit_intercept=False).fit(table, target).coef_
    pull = table.T @ (target - table @ coef)
    optimal = np.allclose(
        np.where(coef, pull - penalty * np.sign(coef), np.maximum(np.abs(pull) - penalty, 0)), 0, atol=1e-7
    )
    assert optimal or (caught and solver == "fista")


@pytest.mark.parametrize("model", [sa.ARD(solver="reweighted"), sa.ARD(inflation=2), sa.WeightedLasso(1e-3)], ids=repr)
def test_an_unconverged_fit_warns(model):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        clone(model).set_params(max_iter=1).fit(
            np.hstack([X.cumsum(axis=1), *(np.roll(X, k, 0) for k in range(1, 6))]), y
        )


def test_ard_converges_with_many_borderline_columns():
    table, target, _ = sa.datasets.gaussian(3000, 1000, n_terms=20, noise=0.2)
    assert sa.ARD(max_iter=20).fit(table, target).converged_


def test_noise_estimate_does_not_collapse_on_a_wide_table(bayesian):
    problems = [sa.datasets.gaussian(60, 400, noise=0.2, random_state=seed) for seed in range(5)]
    ratios = [bayesian(table, target).noise_var_ / np.var(target - table @ coef) for table, target, coef in problems]
    assert np.mean(np.abs(np.log(ratios)) < np.log(5)) >= 0.8


@pytest.mark.parametrize("shape", [(80, 40), (46, 40)])
def test_default_finds_a_dense_model(shape):
    def errors(rng):
        table, coef = rng.normal(size=shape), np.arange(40) < 28
        return sa.support_error(
            sa.SparseARD().fit(table, table @ coef + 0.05 * rng.normal(size=len(table))), coef
        ).total

    assert np.mean([errors(np.random.default_rng(seed)) <= 3 for seed in range(10)]) >= 0.8


def test_default_finds_terms_that_help_only_together():
    common, difference = X[:, :1], X[:, 1:2]
    table = np.hstack([common + 0.02 * difference, common - 0.02 * difference, difference + 0.3 * X[:, 2:12]])
    assert terms(sa.SparseARD().fit(table, table[:, 0] - table[:, 1] + 0.002 * noise)) == [0, 1]


def test_intervals_and_predictions_cover_the_truth():
    covered, inside = [], []
    for seed in range(100):
        errors = np.random.default_rng(seed).normal(0, 0.5, 200)
        model = sa.SparseARD().fit(X[:40, :10], (signal + errors)[:40])
        low, high = model.intervals()[:3].T
        covered += list((low < [1, 2, 3]) & (high > [1, 2, 3]))
        mean, std = model.predict(X[40:, :10], return_std=True)
        inside += list(np.abs((signal + errors)[40:] - mean) < 2 * std)
    assert 0.9 < np.mean(covered) < 0.99
    assert 0.92 < np.mean(inside) < 0.97


@pytest.mark.parametrize(("shape", "allowance"), [((100_000, 60), 0.3), ((50, 20_000), 5), ((1000, 5000), 0.5)])
def test_memory_stays_near_the_size_of_the_table(shape, allowance):
    table, target, _ = sa.datasets.gaussian(*shape, n_terms=2)
    sa.SparseARD().fit(X, y)
    tracemalloc.start()
    sa.SparseARD().fit(table, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < allowance * table.nbytes


def with_value(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((with_value(X, (7, 4), np.nan), y), "'x4', contains NaN at row 7"),
        ((with_value(X, (0, 4), np.inf), y), "'x4', contains infinity at row 0"),
        ((with_value(np.tile(X, 12), (7, 599), np.nan), y), "'x599', contains NaN at row 7"),
        ((X, with_value(y, 3, np.nan)), "y contains NaN at row 3"),
        ((X, np.ma.masked_equal(with_value(y, 3, -999), -999)), "y contains NaN at row 3"),
        ((np.ma.masked_equal(with_value(X, (3, 2), -999), -999), y), "'x2', contains NaN at row 3"),
        ((pd.DataFrame(X).assign(day=pd.date_range("2020", periods=200)), y), "does not hold numbers, 'day'"),
        ((pd.DataFrame(X).assign(name=[f"no. {i}" for i in range(200)]), y), "seldom repeats, 'name'"),
        ((pd.DataFrame(X).assign(mass=[*map(str, y[1:]), "n/a"]), y), "numbers of 'mass', such as 'n/a'"),
        ((pd.DataFrame(X[:, :2], columns=["a", "a"]), y), "two columns named 'a'"),
        ((X * 1e200, y), "Change its units"),
        ((X, y * 1e-200), "Change its units"),
        ((X, y[:-1]), "200 rows but y has shape"),
        ((X[:, 0], y), "Expected 2D array"),
        ((X, y, np.ones(3)), "sample_weight has shape"),
        ((X, y, -np.ones(200)), "sample_weight holds a negative"),
        ((X, y, np.zeros(200)), "sample_weight is zero for every row"),
        ((X, y, None, np.full(200, 0.5)), "repeats must be whole"),
        ((X, y, None, None, ["a", "b"]), "groups has shape"),
        ((X, y, None, None, ["a", None] * 100), "groups has no label at row 1"),
    ],
)
def test_bad_data_are_named(data, message):
    for model in sa.SparseARD(), sa.WeightedLasso():
        with pytest.raises(ValueError, match=message):
            model.fit(*data)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (sa.ARD, "solver", "newton"),
        (sa.ARD, "inflation", 0.5),
        (sa.ARD, "penalty", "bic"),
        (sa.ARD, "penalty_cap", -1),
        (sa.STSBL, "rule", "MAP"),
        (sa.STSBL, "threshold", np.nan),
        (sa.SparseARD, "noise_var", 0),
        (sa.SparseARD, "max_iter", 0),
        (sa.WeightedLasso, "penalty", [1, 2]),
        (sa.WeightedLasso, "penalty", -1),
        (sa.WeightedLasso, "penalty", "aicc"),
    ],
)
def test_bad_options_are_named(kind, name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        kind(**{name: value}).fit(X, y)


def test_column_names_show_as_typed():
    names = ["a<b>", "$x$", "=1+1"]
    model = sa.SparseARD().fit(pd.DataFrame(X[:, :3], columns=names), y)
    assert_array_equal(model.summary().index, names)
    html = model._repr_html_()
    assert "a&lt;b&gt;" in html
    assert "$x$" not in html


@pytest.mark.parametrize("names", [[450, 550, 650], [450, "b", 650]])
def test_numbered_columns_keep_their_names(names):
    table = pd.DataFrame(X[:, :3], columns=names)
    model = sa.SparseARD().fit(table, y)
    assert_array_equal(model.summary().index, list(map(str, names)))
    assert model.score(table, y) > 0.9
    with pytest.raises(ValueError, match="order"):
        model.predict(table[names[::-1]])


@pytest.mark.parametrize("model", [sa.SparseARD(), sa.SparseARDClassifier()], ids=repr)
def test_a_fit_that_fails_leaves_the_model_as_it_was(model):
    table, target = pd.DataFrame(X[:, :3], columns=list("abc")), 1.0 * (y > 0)
    model = clone(model).fit(table, target)
    before = str(model.summary()), model.predict(table).tolist()
    with pytest.raises(ValueError, match="NaN"):
        model.fit(pd.DataFrame(np.nan * X[:, :2], columns=list("de")), target)
    assert (str(model.summary()), model.predict(table).tolist()) == before


def test_targets_keep_their_names_and_a_series_is_matched_by_label():
    table = pd.DataFrame(X[:, :3], columns=list("abc"))
    both = sa.SparseARD(noise_var=np.array(0.25)).fit(table, pd.DataFrame({"height": table.a, "mass": table.c}))
    assert both.summary().index.tolist() == [("height", "a"), ("mass", "c")]
    lasso = sa.WeightedLasso(pd.Series({"c": 1e9, "b": 0, "a": 0})).fit(table, y)
    assert terms(lasso) == [0, 1]
    assert sa.support_error(lasso, pd.Series({"c": 0, "b": 1, "a": 1})).total == 0


@pytest.mark.parametrize("flag", [np.True_, np.False_])
def test_summary_takes_a_flag_from_a_numpy_grid(flag):
    summary = sa.SparseARD(fit_intercept=flag).fit(X, y).summary()
    assert ("Intercept" in repr(summary)) == flag


@pytest.mark.parametrize(
    ("name", "value"), [("noise", np.nan), ("noise", -0.1), ("n_rows", 0), ("n_terms", 51), ("correlation", 2)]
)
def test_a_simulated_problem_refuses_impossible_options(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        sa.datasets.gaussian(**{name: value})
