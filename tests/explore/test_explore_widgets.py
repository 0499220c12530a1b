"""The explorers, driven from Python."""

import gc
import html
import re
import threading

import ipywidgets as widgets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import sparse_ard as sa
from sparse_ard.explore.background import Background
from sparse_ard.explore.trials import CURES

NAMES = ["<b>bold</b>", "$x$", "_a"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.standard_normal((60, 12)) + 5, columns=NAMES + [f"c{j}" for j in range(9)])
    return {"X": X, "y": X[NAMES] @ [3, -2, 1] + rng.standard_normal(60)}


@pytest.fixture(scope="module")
def points():
    rng = np.random.default_rng(2)
    classes = rng.integers(3, size=90)
    return {"X": rng.standard_normal((90, 4)) + 2 * classes[:, None], "labels": np.array(NAMES)[classes]}


def rerun(explorer, **data):
    assert "\n" not in explorer.code
    return eval(explorer.code, {"sa": sa, **data})


def text(widget):
    return html.unescape(re.sub("<[^>]*>", "", widget.value))


def nudge(slider):
    """Move a slider one step, whichever way there is room."""
    slider.index += -1 if slider.index else 1


def test_only_the_newest_request_is_delivered_even_if_older_ones_fail():
    background, running, release, delivered = Background(), threading.Event(), threading.Event(), []

    def slow_failure(checkpoint):
        running.set()
        release.wait()
        raise RuntimeError("stale")

    background.start(slow_failure, delivered.append)
    running.wait()
    for number in range(50):
        background.start(lambda checkpoint, number=number: number, delivered.append)
    release.set()
    background.wait()
    assert delivered == [49]


@pytest.mark.parametrize("weights", ["plain", "ARD"])
def test_lasso_code_result_and_caption_agree(table, weights):
    explorer = sa.explore.lasso_path(**table)
    explorer.weights.value = weights
    explorer.wait()
    frames = set()
    for index in 0, 20, 60, 99:
        explorer.penalty.index = index
        result = explorer.result
        np.testing.assert_array_equal(rerun(explorer, **table).coef_, result.coef_)
        assert f"gives {result.support_.sum()} of 12 terms" in explorer.caption.value
        assert result.support_.any() == (explorer.penalty.index > 0)
        frames.add(bytes(explorer.picture.value))
    assert len(frames) == 4


def test_held_out_error_does_not_flatter_ard_on_pure_noise():
    rng = np.random.default_rng(3)
    X, y = rng.standard_normal((80, 50)), rng.standard_normal(80)
    explorer = sa.explore.lasso_path(X, y)
    explorer.weights.value = "ARD"
    explorer.wait()
    assert min(map(float, re.findall(r"error of (\d+\.?\d*)", explorer.caption.value))) > 0.95 * y.std()


@pytest.mark.parametrize("cure", CURES)
def test_pruning_code_result_and_caption_agree(table, cure):
    explorer = sa.explore.pruning(**table, true_coef=[3, -2, 1] + [0] * 9)
    explorer.rule.value = cure
    explorer.wait()
    best = explorer.result.aicc_
    for index in 0, 6, len(explorer.threshold.options) - 1:
        explorer.threshold.index = index
        result = explorer.result
        np.testing.assert_array_equal(rerun(explorer, **table).coef_, result.coef_)
        assert f"end {result.support_.sum()} of 12 terms" in explorer.caption.value
        assert result.aicc_ > best - 1e-5


def test_rounds_name_what_they_drop_as_typed(table):
    explorer = sa.explore.pruning(**table, true_coef=[3, -2, 1] + [0] * 9)
    explorer.threshold.index = len(explorer.threshold.options) - 1
    assert f"Missed: {', '.join(NAMES)}." in text(explorer.caption)
    assert "<b>" not in explorer.caption.value
    first = bytes(explorer.picture.value)
    assert "Dropped" in explorer.caption.value
    explorer.round.value = explorer.round.max
    assert "Dropped" not in explorer.caption.value
    assert explorer.picture.value != first


@pytest.mark.parametrize("labelled", [True, False])
def test_map_belongs_to_the_last_move_and_its_code_gives_it(points, labelled):
    data = points if labelled else {"X": points["X"]}
    explorer = sa.explore.perplexity(**data, metric="cityblock")
    for value in 4, 20, 9:
        explorer.perplexity.value = value
        explorer.tradeoff_inter.value += 0.1
    explorer.point.value = 3
    assert explorer.result.perplexity_ == 9
    np.testing.assert_array_equal(rerun(explorer, **data).embedding_, explorer.result.embedding_)
    assert f"at scale {explorer.result.scales_[3]:.3g}," in explorer.caption.value
    assert (f"class is {points['labels'][3]}," in text(explorer.caption)) == labelled


@pytest.fixture(scope="module")
def travelled(points):
    explorer = sa.explore.perplexity(**points)
    return explorer, bytes(explorer.picture.value), explorer.perplexity.value


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.tuples(st.floats(2, 40), st.integers(0, 89)), min_size=1, max_size=3))
def test_the_picture_depends_on_the_controls_and_not_on_their_history(travelled, moves):
    explorer, first_frame, first_perplexity = travelled
    for perplexity, point in [*moves, (first_perplexity, 0)]:
        explorer.perplexity.value, explorer.point.value = perplexity, point
        assert "alert" not in explorer.status.value
    assert explorer.picture.value == first_frame


def test_the_slider_works_while_a_fit_is_held_up(points, monkeypatch):
    explorer, release, fit = sa.explore.perplexity(**points), threading.Event(), sa.ClassNeRV.fit
    explorer.wait()
    monkeypatch.setattr(sa.ClassNeRV, "fit", lambda *args, **options: release.wait() and fit(*args, **options))
    try:
        frames = set()
        for value in 4, 8, 16:
            explorer.perplexity.value = value
            frames.add(bytes(explorer.picture.value))
        assert len(frames) == 3
        assert "Fitting" in explorer.status.value
    finally:
        release.set()
    assert explorer.result.perplexity_ == 16
    assert text(explorer.status) == ""


def test_a_failed_fit_shows_and_hides_the_old_result(table, monkeypatch):
    def fail(*args):
        raise MemoryError("<no room>")

    explorer = sa.explore.pruning(**table)
    with monkeypatch.context() as patch:
        patch.setattr(sa.STSBL, "fit", fail)
        explorer.rule.value = "magnitude"
        explorer.wait()
    nudge(explorer.threshold)
    assert "MemoryError while fitting: <no room>" in text(explorer.status)
    with pytest.raises(MemoryError):
        explorer.result  # noqa: B018
    explorer.rule.value = "likelihood"
    assert explorer.result.rule == "likelihood"
    assert text(explorer.status) == ""


def test_explorers_share_nothing_with_each_other_or_the_caller(table):
    X = table["X"].copy()
    one, other = sa.explore.lasso_path(X, table["y"]), sa.explore.lasso_path(X, table["y"])
    frame, code, coef = bytes(other.picture.value), other.code, other.result.coef_
    nudge(one.penalty)
    X.iloc[:, 0] = 0.0
    assert (bytes(other.picture.value), other.code) == (frame, code)
    assert one.code != code
    np.testing.assert_array_equal(other.result.coef_, coef)


def test_closing_ends_the_worker_thread(points):
    gc.collect()
    before = set(threading.enumerate())
    explorer = sa.explore.perplexity(**points)
    started = [thread for thread in set(threading.enumerate()) - before if "explorer" in thread.name]
    explorer.close()
    (worker,) = started
    worker.join(60)
    assert not worker.is_alive()


@pytest.mark.parametrize("name", ["lasso_path", "pruning"])
def test_the_examples_code_needs_nothing_but_the_package(name):
    explorer = getattr(sa.explore, name)()
    np.testing.assert_array_equal(rerun(explorer).coef_, explorer.result.coef_)
    assert isinstance(explorer.children[1].children[0], widgets.SelectionSlider)


@pytest.fixture(scope="module")
def eq():
    counts = sa.datasets.lotka_volterra(noise=0.02)
    return sa.discover_ode(counts.x, counts.t, degree=2, names=NAMES[:2])


def test_each_size_shows_its_own_equations_and_simulation(eq):
    explorer, frames = sa.explore.equations(eq), []
    chosen = explorer.size.index
    assert explorer.result.terms == eq.terms
    for index in chosen - 1, chosen + 1, chosen - 1:
        explorer.size.index = index
        explorer.wait()
        assert rerun(explorer, eq=eq).terms == explorer.result.terms
        assert explorer.result.size == explorer.size.value
        assert all(line in text(explorer.caption) for line in str(explorer.result).splitlines())
        assert "alert" not in explorer.caption.value + explorer.status.value
        frames.append(bytes(explorer.simulation.value))
    assert frames[0] == frames[2] != frames[1]


def test_equations_without_their_data_say_so_and_can_still_be_chosen(eq, tmp_path):
    eq.save(tmp_path / "eq.json")
    explorer = sa.explore.equations(sa.load_equations(tmp_path / "eq.json"))
    nudge(explorer.size)
    explorer.wait()
    assert "no training data" in explorer.caption.value
    assert explorer.result.size < eq.size


def hard_tables():
    rng = np.random.default_rng(4)
    X, noise = rng.standard_normal((30, 45)), 0.1 * rng.standard_normal(30)
    yield pytest.param(X, 3 * X[:, 0] + noise, id="wide")
    yield pytest.param(X[:, :1].tolist(), list(X[:, 0] + noise), id="one column, as lists")
    yield pytest.param(X[:, :5], np.zeros(30), id="zero target")
    yield pytest.param(X[:, [0, 0, 1, 2]] * [1e-8, 1e-8, 1e8, 0], X[:, 0] + X[:, 1], id="exact, twins, odd units")
    yield pytest.param(sparse.csr_array(X[:, :6]), (X[:, 0] + noise)[:, None], id="sparse")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("X", "y"), list(hard_tables()))
def test_hard_tables_can_be_explored(X, y):
    lasso, pruning = sa.explore.lasso_path(X, y), sa.explore.pruning(X, y)
    lasso.weights.value, pruning.rule.value = "ARD", "penalty"
    for explorer in lasso, pruning:
        np.testing.assert_array_equal(rerun(explorer, X=X, y=y).coef_, explorer.result.coef_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("X", [np.repeat(np.eye(3), 20, axis=0), np.eye(8), 1e-8 * np.arange(40.0)[:, None]])
def test_points_with_ties_can_be_explored(X):
    explorer = sa.explore.perplexity(X, ["a", None] * (len(X) // 2))
    explorer.perplexity.value = explorer.perplexity.max
    assert np.isfinite(explorer.result.embedding_).all()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("lasso_path", [np.eye(6)], "both X and y"),
        ("lasso_path", [np.eye(3), np.ones(3)], "at least 5"),
        ("lasso_path", [np.eye(6), np.eye(6)], "6 targets"),
        ("pruning", [np.eye(6), np.full(6, np.nan)], "y contains NaN"),
        ("pruning", [np.eye(6), np.ones(6), [1]], "true_coef"),
        ("perplexity", [np.eye(4)], "fewer than 8"),
        ("perplexity", [np.eye(9), [1]], "one label for each"),
        ("equations", [{"x'": {"x": 1}}], "discover_ode"),
        ("perplexity", [None, [1]], "without X"),
    ],
)
def test_bad_data_are_refused_at_once(name, data, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(sa.explore, name)(*data)
