"""The regression plots draw what was fitted, on any model and under any names."""

import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sparse_ard as sa

NAMES = ["$x$", "_a", "a<b>", r"$\oops$", "=1+1", "lambda"]


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((80, 20)), columns=NAMES + [f"c{j}" for j in range(14)])
    truth = np.append([6, -5, 4, -3, 2, 1], np.zeros(14))
    return X, X @ truth + 0.5 * rng.standard_normal(80), truth


def shown(ax, texts):
    """What a reader sees, once the figure has been drawn without complaint."""
    with warnings.catch_warnings(action="error"):
        ax.figure.draw_without_rendering()
    return [text.get_text().replace(r"\$", "$").lstrip("\N{ZERO WIDTH SPACE}") for text in texts]


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_coefficients_are_the_fitted_ones_with_their_intervals(data, ax):
    model = sa.SparseARD().fit(*data[:2])
    assert sa.plot.coefficients(model, level=0.8, ax=ax) is ax
    assert shown(ax, ax.get_yticklabels())[:6] == NAMES
    np.testing.assert_allclose(lines(ax)["kept"][:6, 0], model.coef_[:6])
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[:6, :, 0], model.intervals(0.8)[:6])


def test_added_and_missed_terms_are_marked(data, ax):
    X, y, truth = data
    model, wrong = sa.WeightedLasso(30).fit(X, y), np.roll(truth, 2)
    sa.plot.coefficients(model, wrong, ax=ax)
    assert (len(lines(ax)["added"]), len(lines(ax)["missed"])) == sa.support_error(model, wrong)[:2] == (2, 2)


def test_leaving_terms_out_is_declared(data, ax):
    sa.plot.coefficients(sa.ARD().fit(*data[:2]), max_terms=3, ax=ax)
    assert "3 largest" in ax.get_title("left")


def test_path_names_are_as_typed_and_do_not_overlap(data, ax):
    sa.plot.lasso_path(sa.lasso_path(*data[:2], eps=1e-3), max_names=12, ax=ax)
    assert set(NAMES) <= set(shown(ax, ax.texts))
    heights = np.sort([text.xyann[1] for text in ax.texts])
    assert np.diff(heights).min() > 0.06
    assert heights[0] >= -1e-12
    assert heights[-1] <= 1 + 1e-12


@pytest.mark.parametrize("rule", ["map", "map-greedy", "magnitude", "likelihood"])
def test_kept_terms_lie_above_the_threshold_on_the_page(data, ax, rule):
    model = sa.STSBL(rule).fit(*data[:2])
    sa.plot.pruning_rounds(model, ax=ax)
    kept, dropped = (ax.transData.transform(lines(ax)[name])[:, 1] for name in ("kept", "dropped"))
    assert dropped.max() < ax.transData.transform((1, model.threshold_))[1] < kept.min()
    assert len(kept) == sum(each.keep.sum() for each in model.history_)


@pytest.mark.parametrize(
    ("model", "name"),
    [(sa.STSBL("likelihood"), "threshold"), (sa.ARD("aicc"), "inflation"), (sa.ARD("aicc", "aicc"), "penalty")],
)
def test_selection_marks_the_chosen_value_at_the_lowest_point(data, ax, model, name):
    sa.plot.selection(model.fit(*data[:2]), ax=ax)
    curve, star = ax.lines
    assert star.get_xdata() == getattr(model, f"{name}_")
    assert abs(curve.get_ydata().min()) < 1e-5
    assert shown(ax, [ax.xaxis.label]) == [name]


@pytest.mark.parametrize("plot", ["coefficients", "selection", "pruning_rounds", "lasso_path"])
def test_an_empty_model_can_be_drawn(data, ax, plot):
    X, y = data[0], np.zeros(80)
    with warnings.catch_warnings(action="error"):
        getattr(sa.plot, plot)(sa.lasso_path(X, y) if plot == "lasso_path" else sa.STSBL().fit(X, y), ax=ax)
    assert all(shown(ax, [ax.xaxis.label]))


@pytest.mark.parametrize("plot", ["coefficients", "selection", "pruning_rounds"])
def test_one_of_several_targets_is_drawn_as_if_alone(data, plot):
    X, y, _ = data
    draw, (first, second) = getattr(sa.plot, plot), Figure().subplots(2)
    both = sa.STSBL().fit(X, np.column_stack([X["c3"] + 0.01 * y, y]))
    draw(both, target=1, ax=first)
    draw(sa.STSBL().fit(X, y), ax=second)
    for ours, alone in zip(first.lines, second.lines, strict=True):
        np.testing.assert_allclose(ours.get_xydata(), alone.get_xydata(), atol=1e-5)
    with pytest.raises(ValueError, match="target"):
        draw(both)


@pytest.mark.parametrize(
    ("plot", "options", "cause"),
    [
        ("coefficients", {"true_coef": [1, 2]}, "true_coef must hold 20"),
        ("coefficients", {"ax": "left"}, "matplotlib axes"),
        ("selection", {}, "no selection"),
        ("pruning_rounds", {}, "must be an STSBL"),
        ("lasso_path", {}, "sa.lasso_path"),
    ],
)
def test_mistakes_are_named(data, plot, options, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(sa.plot, plot)(sa.ARD().fit(*data[:2]), **options)


def test_new_axes_leave_global_settings_alone(data):
    import matplotlib.pyplot as plt

    before = dict(matplotlib.rcParams)
    plt.close(sa.plot.coefficients(sa.ARD().fit(*data[:2])).figure)
    assert dict(matplotlib.rcParams) == before


def test_columns_that_stand_in_for_each_other_share_a_band(data, ax):
    X, y, _ = data
    sa.plot.coefficients(sa.SparseARD().fit(X.assign(twin=2 * X["_a"]), y), ax=ax)
    assert shown(ax, ax.get_yticklabels())[:4] == ["$x$", "_a", "twin", "a<b>"]
    assert shown(ax, ax.texts) == ["one of 2: 1.00"]


def test_a_classifier_is_drawn_one_class_at_a_time(data, ax):
    X, y, _ = data
    model = sa.SparseARDClassifier().fit(X, pd.qcut(y, 3, labels=["low", "middle", "high"]))
    sa.plot.coefficients(model, target="high", ax=ax)
    np.testing.assert_allclose(np.sort(lines(ax)["kept"][:, 0]), np.sort(model.coef_[0][model.coef_[0] != 0]))
