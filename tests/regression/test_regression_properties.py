"""What must hold for any input."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

import sparse_ard as sa

quick = settings(derandomize=True, deadline=None, database=None, max_examples=25)
seeds = st.integers(0, 2**31)
problems = st.builds(
    sa.datasets.gaussian,
    n_rows=st.integers(30, 120),
    n_features=st.integers(3, 25),
    n_terms=st.integers(1, 3),
    correlation=st.floats(0, 0.9),
    noise=st.floats(0.01, 1),
    random_state=seeds,
)


@quick
@given(problems, seeds)
def test_default_ignores_units_and_order(data, seed):
    rng = np.random.default_rng(seed)
    (n_rows, n_features), y_unit = data.X.shape, 10 ** rng.uniform(-9, 9)
    rows, columns, x_unit = rng.permutation(n_rows), rng.permutation(n_features), 10 ** rng.uniform(-9, 9, n_features)
    plain = sa.SparseARD().fit(data.X, data.y)
    changed = sa.SparseARD().fit((data.X[rows][:, columns] + 7) * x_unit, -y_unit * data.y[rows])
    assert_allclose(-changed.coef_ * x_unit / y_unit, plain.coef_[columns], atol=1e-6)
    assert_allclose(changed.inclusion_prob_, plain.inclusion_prob_[columns], atol=1e-4)


@quick
@given(problems, seeds, st.sampled_from(["cd", "fista"]))
def test_lasso_is_optimal(data, seed, solver):
    penalty = np.random.default_rng(seed).exponential(5, data.X.shape[1])
    model = sa.WeightedLasso(penalty, solver, tol=1e-12).fit(data.X, data.y)
    pull, kept = data.X.T @ (data.y - model.predict(data.X)), model.support_
    assert_allclose(pull[kept], (penalty * np.sign(model.coef_))[kept], atol=1e-3)
    assert np.all(np.abs(pull) <= penalty + 1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@settings(quick, max_examples=80)
@given(
    st.tuples(st.integers(1, 8), st.integers(2, 8)).flatmap(
        lambda shape: arrays(
            float, shape, elements=st.floats(-1e9, 1e9) | st.integers(-2, 2) | st.floats(-1e300, 1e300)
        )
    ),
    st.booleans(),
)
def test_finite_input_gives_a_finite_fit_or_a_clear_error(table, fit_intercept):
    for model in (
        sa.SparseARD(),
        sa.ARD(),
        sa.ARD(2, 1, solver="reweighted", max_iter=50),
        sa.STSBL(),
        sa.WeightedLasso(),
    ):
        try:
            outcome = model.set_params(fit_intercept=fit_intercept).fit(table[:, 1:], table[:, 0])
        except ValueError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert "Change its units" in outcome
        else:
            assert np.isfinite(outcome.predict(table[:, 1:])).all()
            assert np.isfinite(outcome.summary().to_numpy(float)).all()
