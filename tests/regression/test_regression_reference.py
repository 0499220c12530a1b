"""Agreement with the published program, with closed forms, and with the conditions for an optimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import lasso_path as sklearn_lasso_path

import sparse_ard as sa
from sparse_ard.regression.prune import greedy_map

SOLVERS = ["sequential", "reweighted"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_plain_ard_matches_the_published_program(reference, solver):
    model = sa.ARD(noise_var=float(reference["noise_var"]), solver=solver, fit_intercept=False)
    model.fit(reference["X"], reference["y"])
    for name in "coef", "prior_var", "evidence_cost", "aicc":
        assert_allclose(getattr(model, f"{name}_"), reference[f"ard_{name}"], atol=1e-6)
    assert_allclose(model.coef_cov_, reference["ard_cov"], atol=1e-7)


@pytest.mark.parametrize(
    ("key", "model"),
    [
        *[("inflation4", sa.ARD(inflation=4, solver=solver)) for solver in SOLVERS],
        *[("penalty100_cap01", sa.ARD(penalty=100, penalty_cap=0.1, solver=solver)) for solver in SOLVERS],
        ("magnitude01", sa.STSBL("magnitude", 0.1)),
        ("likelihood01", sa.STSBL("likelihood", 0.1)),
        ("map2", sa.STSBL("map", 2)),
    ],
)
def test_variants_match_the_published_program(reference, key, model):
    model.set_params(noise_var=float(reference["noise_var"]), fit_intercept=False).fit(reference["X"], reference["y"])
    assert_allclose(model.coef_, reference[f"{key}_coef"], atol=1e-6)


@pytest.mark.parametrize("solver", ["cd", "fista"])
def test_lasso_matches_the_published_program(reference, solver):
    model = sa.WeightedLasso(reference["lasso_penalty"], solver, fit_intercept=False)
    assert_allclose(model.fit(reference["X"], reference["y"]).coef_, reference["lasso_coef"], atol=1e-6)


def test_orthogonal_closed_forms():
    rng = np.random.default_rng(0)
    length, b, noise_var = rng.uniform(0.5, 3, 200), rng.normal(0, 1.5, 200), 0.7
    X = np.linalg.qr(rng.normal(size=(230, 200)))[0] * length
    v = noise_var / length**2
    z2 = b**2 / v
    ard = b * np.maximum(1 - 1 / z2, 0)
    u = (np.sqrt(1 + 4 * (2 / noise_var) * b**2) - 1) / (2 * 2 / noise_var)
    density = np.exp(-(z2 - 1) / 2) / np.sqrt(2 * np.pi * v * np.abs(1 - 1 / z2))
    cases = [
        (sa.ARD(), ard),
        (sa.ARD(inflation=3), b * np.maximum(1 - 3 / z2, 0)),
        (sa.ARD(penalty=2, penalty_cap=1.5), np.where(b**2 - v >= 1.5, ard, b * np.maximum(1 - v / u, 0))),
        (sa.STSBL("magnitude", 0.5), ard * (np.abs(b) > (0.5 + np.sqrt(0.25 + 4 * v)) / 2)),
        (sa.STSBL("likelihood", 0.2), ard * (density < 0.2)),
        (sa.STSBL("map", 1.5), ard * (z2 >= 4)),
        (sa.STSBL("map-greedy", 1.5), ard * (z2 >= 4)),
    ]
    for model, expected in cases:
        model.set_params(noise_var=noise_var, fit_intercept=False).fit(X, X @ b)
        assert_allclose(model.coef_, expected, atol=1e-9, err_msg=repr(model))


@pytest.mark.parametrize("solver", SOLVERS)
def test_noise_update_counts_only_the_active_terms(solver):
    model = sa.ARD(fit_intercept=False, solver=solver).fit(np.eye(12)[:, :10], [10, *[0.1] * 9, 1, 1])
    assert model.noise_var_ == pytest.approx(0.19, rel=1e-5)


def test_greedy_map_stops_when_the_cost_rises_and_can_step_back():
    assert_array_equal(greedy_map(np.array([0.1, 1.6, 5]), np.eye(3), 1)[1], [False, True, True])
    # The first term is the cheapest to discard alone, and the dearest once the other two have gone.
    precision = np.array([[1.0, 0.35, 0.35], [0.35, 1.1, -0.3], [0.35, -0.3, 1.1]])
    assert_array_equal(greedy_map(np.ones(3), precision, 1)[1], [True, False, False])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("inflation", "penalty"), [(1, 0), (3, 0), (1, 20), (2, 20)])
@pytest.mark.parametrize(("shape", "correlation"), [((90, 30), 0), ((90, 30), 0.9), ((40, 600), 0.5)])
def test_ard_is_stationary(shape, correlation, inflation, penalty, solver):
    X, y, _ = sa.datasets.gaussian(*shape, correlation=correlation, noise=0.2, random_state=1)
    wide = shape[1] > shape[0]
    model = sa.ARD(inflation, penalty, 0.3, 0.2 if wide else None, solver, fit_intercept=False).fit(X, y)
    prior_var, noise_var = model.prior_var_, model.noise_var_
    inverse = np.linalg.inv(inflation * noise_var * np.eye(len(y)) + X * prior_var @ X.T)
    pull = X.T @ inverse @ y
    ratio = pull**2 / (np.sum(X * (inverse @ X), axis=0) + penalty / noise_var * (prior_var < 0.3))
    assert_allclose(ratio[model.support_], 1, rtol=1e-4)
    assert ratio[~model.support_].max() <= 1 + 1e-4
    assert_allclose(model.coef_, prior_var * pull, atol=1e-8)
    plain = np.linalg.inv(noise_var * np.eye(len(y)) + X * prior_var @ X.T)
    assert model.evidence_cost_ == pytest.approx(y @ plain @ y - np.linalg.slogdet(plain)[1])
    if not wide:
        assert np.trace(plain) == pytest.approx(np.sum((plain @ y) ** 2), rel=1e-4)


def test_ard_is_the_lasso_with_its_own_weights():
    X, y, _ = sa.datasets.gaussian(correlation=0.6)
    for model in sa.ARD().fit(X, y), sa.ARD(2, 5, 0.1).fit(X, y):
        assert_allclose(sa.WeightedLasso(model.lasso_weights_).fit(X, y).coef_, model.coef_, atol=1e-5)


@pytest.mark.parametrize("solver", ["cd", "fista"])
@pytest.mark.parametrize("shape", [(100, 20), (40, 300), (60, 900)])
def test_lasso_path_matches_scikit_learn(shape, solver):
    X, y, _ = sa.datasets.gaussian(*shape, correlation=0.7)
    weights = np.random.default_rng(0).uniform(0.5, 2, shape[1])
    path = sa.lasso_path(X, y, weights, n_penalties=30, solver=solver, tol=1e-12)
    expected = sklearn_lasso_path(X / weights, y, alphas=path.penalties / len(y), tol=1e-13, max_iter=10**5)[1]
    assert_allclose(path.coefs, expected.T / weights, atol=1e-6)
    assert not path.coefs[0].any()
    assert path.coefs[1].any()


def test_lasso_path_on_given_penalties():
    X, y, _ = sa.datasets.gaussian()
    path = sa.lasso_path(X, y, penalties=[1, 30, 30, 5])
    assert_array_equal(path.penalties, [30, 30, 5, 1])
    assert_allclose(path.coefs[2], sa.WeightedLasso(5, fit_intercept=False).fit(X, y).coef_, atol=1e-7)


def test_lasso_path_with_free_and_barred_columns():
    X, y, coef = sa.datasets.gaussian(correlation=0.5)
    weights = np.ones(50)
    weights[:3], weights[3 + np.argmax(np.abs(coef[3:]))] = 0, np.inf
    path = sa.lasso_path(X, y, weights)
    assert_allclose(path.coefs[0], np.append(np.linalg.lstsq(X[:, :3], y)[0], np.zeros(47)), atol=1e-8)
    assert path.coefs[1, 3:].any()
    assert not path.coefs[:, np.isinf(weights)].any()


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (sa.ARD(inflation="aicc"), "inflation"),
        (sa.ARD(penalty="aicc", penalty_cap=0.1), "penalty"),
        *[(sa.STSBL(rule), "threshold") for rule in ("magnitude", "likelihood", "map", "map-greedy")],
    ],
)
def test_sweep_keeps_the_lowest_aicc_and_its_value_gives_the_same_model(model, name):
    X, y, coef = sa.datasets.gaussian(100, 60, noise=0.3)
    model.fit(X, y)
    assert model.aicc_ == pytest.approx(model.selection_.aicc.min(), abs=1e-5)
    assert sa.support_error(model, coef).added < sa.support_error(sa.ARD().fit(X, y), coef).added
    swept = model.coef_
    assert_array_equal(model.set_params(**{name: getattr(model, f"{name}_")}).fit(X, y).coef_, swept)


def test_scores():
    table = sa.compare({"guess": [1.0, 3.0, 0.0, 0.0]}, [1.0, 0.0, 4.0, 0.0])
    assert table.loc["guess"].to_dict() == {"l1": 7, "l2": 5, "added": 1, "missed": 1, "total": 2}
    with pytest.raises(ValueError, match="shape"):
        sa.support_error([1.0], [1.0, 2.0])
