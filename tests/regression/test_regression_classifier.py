"""The classifier: against an exact posterior, and on the labels that users bring."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.special import expit, log_expit
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparse_ard as sa
from sparse_ard.regression.prior import SCALES, SLAB_DOF, scale_costs, size_costs

rng = np.random.default_rng(0)
X, luck = rng.normal(size=(300, 12)), rng.logistic(size=300)
y = 2 * X[:, 0] - 1.5 * X[:, 1] + luck > 0.5


@parametrize_with_checks([sa.SparseARDClassifier(max_sweeps=256)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("slope", [0.9, 100])
def test_one_column_agrees_with_quadrature(slope):
    x = stats.norm.ppf(np.arange(0.5, 30) / 30)
    x, labels = stats.zscore(x), slope * x + np.resize([1.5, -0.4, -1.5, 0.4], 30) > 0
    model = sa.SparseARDClassifier(tol=0, max_sweeps=2**14).fit(x[:, None], labels)

    coef, intercept = np.linspace(-10, 120, 1301), np.linspace(-30, 30, 121)
    scales = np.exp(-scale_costs(29) / 2) * (SCALES <= 4 * 29)
    density = stats.t.pdf(coef[:, None], SLAB_DOF, scale=np.sqrt(SCALES / 7.5)) @ scales / scales.sum()
    margins = (coef[:, None, None] * x + intercept[:, None]) * np.where(labels, 1, -1)
    likelihood = np.exp(log_expit(margins).sum(axis=2)).sum(axis=1)
    weights = 0.1 * density * likelihood / likelihood[100] * np.exp(-np.diff(size_costs(1)) / 2)
    assert model.inclusion_prob_[0] == pytest.approx(weights.sum() / (1 + weights.sum()), abs=0.02)
    upper_quartile = np.interp(0.75, (np.cumsum(weights) + 1) / (1 + weights.sum()), coef + 0.05)
    assert model.intervals(0.5)[0, 0, 1] == pytest.approx(upper_quartile, rel=0.15)


def test_the_true_terms_and_probabilities_are_found():
    exact, covered, errors = [], [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        chance = expit((table := rng.normal(size=(300, 12)))[:, :2] @ [2, -1.5] - 0.5)
        model = sa.SparseARDClassifier().fit(table, rng.random(300) < chance)
        low, high = model.intervals()[0, :2].T
        exact.append(np.flatnonzero(model.support_).tolist() == [0, 1])
        covered.append((low < [2, -1.5]) & (high > [2, -1.5]))
        errors += [np.abs(model.predict_proba(table, average)[:, 1] - chance).mean() for average in (True, False)]
    assert min(np.mean(exact), np.mean(covered)) >= 0.8
    assert np.mean(errors) < 0.04


def test_unrelated_labels_rarely_get_a_sure_term():
    labels = np.random.default_rng(1).random((20, 100)) < 0.3
    assert (
        np.mean([sa.SparseARDClassifier().fit(X[:100], each).inclusion_prob_.max() > 0.95 for each in labels]) <= 0.05
    )


def test_three_named_classes_and_a_factor():
    soil = np.array(["clay", "loam", "sand"])[np.arange(300) % 3]
    scores = np.column_stack([2 * X[:, 0], 3.0 * (soil == "sand"), np.zeros(300)])
    labels = np.array(["oats", "rye", "wheat"])[
        (scores + np.random.default_rng(2).gumbel(size=(300, 3))).argmax(axis=1)
    ]
    model = sa.SparseARDClassifier().fit(pd.DataFrame({"rain": X[:, 0], "wind": X[:, 1], "soil": soil}), labels)
    assert model.support_.tolist() == [True, False, True, True, True]
    assert {("oats", "rain"), ("rye", "soil[sand]")} <= set(model.summary().index)
    assert ("rain",) in model.credible_sets()[0]


def test_units_sparsity_and_repeats_do_not_matter():
    plain = sa.SparseARDClassifier().fit(X, y)
    converted = sa.SparseARDClassifier().fit(sparse.csr_array(1e6 * X + 1e7), y)
    assert_allclose(converted.predict_proba(1e6 * X + 1e7), plain.predict_proba(X), atol=1e-6)
    repeats = np.arange(300) % 3
    counted = sa.SparseARDClassifier().fit(X, y, repeats=repeats)
    copied = sa.SparseARDClassifier().fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(counted.mean_coef_, copied.mean_coef_, atol=0.15)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_codes_for_missing_values_do_not_erase_a_term(form):
    table = X.copy()
    table[::50, 0] = -999
    model, clean = sa.SparseARDClassifier().fit(form(table), y), sa.SparseARDClassifier().fit(X, y)
    assert_allclose(model.coef_[0, :2], clean.coef_[0, :2], rtol=0.25)
    assert "replaced by the median in x0." in str(model.summary())
    typical = np.where(table == -999, np.median(X[:, 0]), table)
    assert_allclose(model.predict_proba(form(table)), model.predict_proba(typical), atol=0.05)


def test_a_code_that_is_the_sign_of_a_class_is_kept():
    table = X.copy()
    table[y & (np.arange(300) % 2 == 0), 5] = 999
    model = sa.SparseARDClassifier().fit(table, y)
    assert model.support_[5]
    assert "median" not in str(model.summary())


def test_signs_and_always_are_obeyed():
    model = sa.SparseARDClassifier(signs={0: 1, 1: 1}, always=[5]).fit(X, y)
    assert np.flatnonzero(model.support_).tolist() == [0, 5]


def test_constant_columns_give_the_classes_shares():
    assert_allclose(
        sa.SparseARDClassifier().fit(np.ones((300, 2)), y).predict_proba(X[:1, :2])[0, 1], y.mean(), atol=0.02
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros(300), "only 1 class"),
        (X[:, 0], "continuous"),
        (np.arange(300), "use SparseARD"),
        (np.append(y[1:].astype(object), None), "no label, at row 299"),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=message):
        sa.SparseARDClassifier().fit(X, labels)
