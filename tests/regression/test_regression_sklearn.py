"""The regressors behave as scikit-learn's do, also across threads and processes."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparse_ard as sa

MODELS = [sa.SparseARD(), sa.ARD(), sa.STSBL(), sa.WeightedLasso()]
X, y, coef = sa.datasets.gaussian(120, 30)


def declared_exceptions(estimator):
    reason = "sample_weight is a precision, and repeats counts rows"
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks, reason) if isinstance(estimator, sa.SparseARD) else {}


@parametrize_with_checks(MODELS, expected_failed_checks=declared_exceptions)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_and_grid_search():
    pipeline = make_pipeline(StandardScaler(), sa.STSBL())
    search = GridSearchCV(pipeline, {"stsbl__threshold": [4, 1e9]}, cv=3).fit(X, y)
    assert search.best_params_ == {"stsbl__threshold": 4}


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_select_from_model_keeps_the_support(model):
    selector = SelectFromModel(model, importance_getter="support_", threshold=0.5).fit(X, y)
    assert_array_equal(selector.get_support(), selector.estimator_.support_)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_several_targets_are_separate_fits(model, backend):
    Y = np.column_stack([y, 5 + X[:, 0] + y[::-1] / 10])
    with parallel_config(backend):
        both = clone(model).set_params(n_jobs=2).fit(X, Y)
    for target in range(2):
        alone = clone(model).fit(X, Y[:, target])
        assert_allclose(both.predict(X)[:, target], alone.predict(X), atol=1e-6)
        assert_allclose(both.summary().loc[target], alone.summary(), atol=1e-5)
        if hasattr(alone, "coef_cov_"):
            assert_allclose(both.coef_cov_[target], alone.coef_cov_, atol=1e-9)
            assert_allclose(both.predict(X, True)[1][:, target], alone.predict(X, True)[1], atol=1e-6)


@pytest.mark.parametrize("model", [sa.ARD(solver="reweighted"), sa.WeightedLasso(solver="fista")], ids=repr)
def test_warm_start_saves_work(model):
    model = clone(model).set_params(warm_start=True).fit(X, y)
    first, n_iter = model.coef_, model.n_iter_
    assert_allclose(model.fit(X, y).coef_, first, atol=1e-6)
    assert model.n_iter_ < n_iter / 2


def fitted_coef(model):
    return pickle.loads(pickle.dumps(clone(model).fit(X, y))).coef_


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this platform cannot fork")
def test_threads_and_forked_processes_agree():
    expected = [fitted_coef(model) for model in MODELS] * 3
    for make_pool in ThreadPoolExecutor, multiprocessing.get_context("fork").Pool:
        with make_pool(3) as pool:
            assert_allclose(list(pool.map(fitted_coef, MODELS * 3)), expected, atol=1e-12)
