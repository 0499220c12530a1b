"""The explorers, driven from Python."""

import gc
import html
import re
import threading
from itertools import accumulate

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.layout_engine import ConstrainedLayoutEngine
from scipy import sparse
from scipy.integrate import solve_ivp
from traitlets import TraitError

import sparse_ard as sa
from sparse_ard.cli.explore import explorers
from sparse_ard.cli.options import parse
from sparse_ard.embedding.points import as_points
from sparse_ard.explore.background import Background
from sparse_ard.explore.data import Design
from sparse_ard.explore.held_out import sweep_penalties
from sparse_ard.explore.neighborhood import Neighborhood
from sparse_ard.explore.trials import METHODS
from sparse_ard.plot.labels import short_names

NAMES = ["<b>bold</b>", "$x$", "_a"]
LAY_OUT = ConstrainedLayoutEngine.execute


@pytest.fixture(scope="module", autouse=True)
def _no_layout():
    """Placing the axes is half the cost of an explorer, and matters only to the tests that ask for `layout`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ConstrainedLayoutEngine, "execute", lambda *args: None)
        yield


@pytest.fixture
def layout(monkeypatch):
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", LAY_OUT)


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


@pytest.mark.parametrize("noise", [1, 1e-3, 0])
def test_the_best_penalty_is_inside_the_range_whatever_the_units(noise):
    rng = np.random.default_rng(5)
    X = rng.standard_normal((120, 6))
    explorer = sa.explore.lasso_path(X * np.geomspace(1e-4, 1e4, 6), 5 * X[:, 0] + noise * rng.standard_normal(120))
    assert explorer.penalty.index < 90
    assert float(re.search(r"error of (\S+)\. ", explorer.caption.value)[1]) < 1.3 * noise + 1e-3
    assert float(re.search(r"by effect: x0 \((\S+)\)", explorer.caption.value)[1]) == pytest.approx(5, rel=0.15)


def test_pruning_is_drawn_alike_in_any_units(table):
    one, other = (sa.explore.pruning(table["X"] * units, table["y"]) for units in (1, 2.0 ** np.arange(-18, 18, 3)))
    assert (one.picture.value, one.caption.value) == (other.picture.value, other.caption.value)


def test_a_slider_takes_any_number_in_its_range(table):
    explorer = sa.explore.pruning(**table)
    steps = [step for _, step in explorer.threshold.options]
    explorer.threshold.value = 0.4 * steps[7] + 0.6 * steps[8]
    explorer.round.value = 1.7
    assert (explorer.result.threshold, explorer.round.value) == (steps[8], 2)
    with pytest.raises(TraitError, match="goes from 0 to"):
        explorer.threshold.value = -1


@given(
    st.lists(st.lists(st.sampled_from(["plant_", "017", "_", "temperature ", "温度", "Max"]), max_size=12), max_size=9)
)
@settings(derandomize=True, deadline=None, max_examples=50)
def test_short_names_are_short_and_distinct(parts):
    names = list(dict.fromkeys(map("".join, parts)))
    labels = short_names(names)
    assert len(set(labels)) == len(names)
    assert all(
        label == name if len(name) <= 24 else len(label) <= 27 for name, label in zip(names, labels, strict=True)
    )


def test_words_in_capitals_are_kept_whole():
    assert short_names([f"CD{n} positive lymphocyte" for n in (4, 12)], 15) == ["CD4 positive…", "CD12 positive…"]
    assert short_names([f"NORTHERN_PLANT_{what}_DAILY" for what in ("PRESSURE", "PRECIPITATION")], 16) == [
        "…PRESSURE_DAILY",
        "…PRECIPITATION…",
    ]


def run_script(path, source, **names):
    path.write_text(source, encoding="utf-8")
    exec(compile(source, path, "exec"), names)
    return names


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("frame[columns], y=response", "fit(frame[columns], response)"),
        ("*[frame, response]", "fit(frame, response)"),
        ("X=frame.values[:40], y=response[:40] ** 2", "fit(frame.values[:40], (response[:40] ** 2))"),
        ("frame.sample(frac=1), response", "# Given as frame.sample(frac=1), response"),
    ],
)
def test_the_code_fits_the_explorers_data_and_no_other(tmp_path, table, arguments, shown):
    source = f"from sparse_ard import explore\nexplorer = explore.lasso_path({arguments})"
    data = {"frame": table["X"].copy(), "response": table["y"].copy(), "columns": NAMES, "X": 0, "y": 0, "sa": None}
    script = run_script(tmp_path / "script.py", source, **data)
    explorer = script["explorer"]
    assert explorer.code.endswith(shown)
    for _ in range(2):  # Before and after a change in place
        *setup, fit = explorer.code.split("; ")
        exec("".join(setup), script)
        np.testing.assert_array_equal(eval(fit, script).coef_, explorer.result.coef_)
        script["response"].iloc[3] += 50


def test_data_that_no_explorer_holds_are_refused():
    with pytest.raises(ValueError, match="Run its cell again"):
        sa.explore.kept("0123abcd")


def test_factors_are_explored_by_level(table):
    X = table["X"].assign(soil=np.resize(["clay", "loam", "sand"], 60))
    y = table["y"] + 30 * (X["soil"] == "sand")
    for explorer in sa.explore.lasso_path(X, y), sa.explore.pruning(X, y):
        assert "by effect: soil[sand]" in text(explorer.caption)


def test_held_out_error_does_not_flatter_ard_on_pure_noise():
    ratios = []
    for X in np.random.default_rng(0).standard_normal((5, 60, 31)):
        ratios.append(sweep_penalties(Design.of(X[:, 1:], X[:, 0]), reweighted=True).errors.min() / X[:, 0].std())
    assert np.mean(ratios) > 0.95


def test_rows_that_follow_each_other_in_time_are_noticed():
    steps = np.random.default_rng(0).standard_normal((6, 150, 6))
    for tables, least, most in (steps, 0, 1), (steps.cumsum(axis=1), 5, 6):
        found = [sweep_penalties(Design.of(X[:, 1:], X[:, 0]), reweighted=False).rows_are_dependent for X in tables]
        assert least <= sum(found) <= most
    assert "too hopeful" in sa.explore.lasso_path(tables[0, :, 1:], tables[0, :, 0]).caption.value


@pytest.fixture(scope="module")
def pruning(table):
    return sa.explore.pruning(**table, true_coef=[3, -2, 1] + [0] * 9)


@pytest.mark.parametrize("method", METHODS)
def test_pruning_code_result_and_caption_agree(table, pruning, method):
    explorer = pruning
    explorer.rule.value = method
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


@pytest.mark.parametrize("labelled", [True, False])
def test_each_kernel_opens_on_the_estimators_own_default(points, labelled):
    data = (points["X"], points["labels"])[: 1 + labelled]
    explorer = sa.explore.perplexity(*data)
    explorer.perplexity.value = 32
    for kernel in "student", "gaussian":
        explorer.kernel.value = kernel
        np.testing.assert_array_equal(explorer.result.embedding_, sa.ClassNeRV(kernel=kernel).fit_transform(*data))


def test_rows_can_be_traced_from_the_map(points):
    X = pd.DataFrame(points["X"], index=[f"<id {row}>" for row in range(90)])
    explorer = sa.explore.perplexity(X, points["labels"])
    worst = int(explorer.result.point_stress_.argmax())
    explorer.distorted.index = 0
    assert f"Row {worst} (index <id {worst}>) has" in text(explorer.caption)
    explorer.map.select([40])
    assert explorer.point.value == 40
    explorer.map.select([9, 4])
    explorer.perplexity.value = 10
    explorer.wait()
    assert explorer.selection.tolist() == [4, 9]
    assert "2 rows are selected: 4 (index <id 4>), 9 (index <id 9>)." in text(explorer.caption)


@pytest.fixture(scope="module")
def travelled(points):
    explorer = sa.explore.perplexity(**points)
    return explorer, bytes(explorer.picture.value), explorer.perplexity.value


@settings(derandomize=True, max_examples=5, deadline=None)
@given(st.lists(st.tuples(st.floats(2, 40), st.integers(0, 89)), min_size=1, max_size=3))
def test_the_picture_depends_on_the_controls_and_not_on_their_history(travelled, moves):
    explorer, first_frame, first_perplexity = travelled
    for perplexity, point in [*moves, (first_perplexity, 0)]:
        explorer.perplexity.value, explorer.point.value = perplexity, point
        assert "alert" not in explorer.status.value
    assert explorer.picture.value == first_frame


def test_an_outliers_scale_is_brought_into_view(points):
    X = np.vstack([points["X"], np.full(4, 1e6)])
    picture = Neighborhood(as_points(X), np.zeros(91, int), (2, 45), (4, 5))
    for row in 90, 0:
        scale = picture.show(row, 10).scales[-1]
        low, high = picture.search_axes.get_xlim()
        assert low < scale < high < 100 * scale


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
    assert "example_table()" in explorer.code


@pytest.fixture(scope="module")
def eq():
    counts = sa.datasets.lotka_volterra(noise=0.02)
    return sa.discover_ode(counts.x, counts.t, degree=2, names=NAMES[:2], method="weak")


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


def saturating_and_hidden():
    t = np.linspace(0, 6, 30)
    made = solve_ivp(lambda t, v: np.array([-1.5, 1.5]) * v[0] / (2 + v[0]), (0, 6), [5, 0], t_eval=t, rtol=1e-8).y[1]
    known = {"S'": "-V*S/(K + S)", "P'": "V*S/(K + S)"}
    data = pd.DataFrame({"P": made + 0.01 * np.random.default_rng(0).standard_normal(30)})
    return sa.discover_ode(data, t, known=known, start={"S": 5})


def recurrence():
    x = list(accumulate(range(80), lambda x, _: 3.7 * x * (1 - x), initial=0.3))
    return sa.discover_recurrence(np.c_[x] + 0.002 * np.random.default_rng(0).standard_normal((81, 1)), degree=2)


def heated_rod():
    x, t = np.linspace(0, 1, 48), np.linspace(0, 0.5, 60)
    modes = sum(np.outer(np.sin(k * np.pi * x), np.exp(-0.1 * (k * np.pi) ** 2 * t)) / k for k in (1, 2, 3, 5))
    return sa.discover_pde(x[:, None] + modes + 0.005 * np.random.default_rng(0).standard_normal(modes.shape), x, t)


@pytest.mark.parametrize(
    ("discover", "shown"), [(saturating_and_hidden, "K = "), (recurrence, "x0[n+1] = 3.7"), (heated_rod, " u_xx")]
)
def test_every_kind_of_result_can_be_explored(discover, shown):
    explorer = sa.explore.equations(discover())
    explorer.wait()
    assert shown in text(explorer.caption)
    assert "alert" not in explorer.still()
    assert rerun(explorer).terms == explorer.result.terms
    explorer.close()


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


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
@pytest.mark.parametrize(("X", "y"), list(hard_tables()))
def test_hard_tables_can_be_explored(X, y, layout):
    lasso, rounds = sa.explore.lasso_path(X, y), sa.explore.pruning(X, y)
    lasso.weights.value, rounds.rule.value = "ARD", "penalty"
    for explorer in lasso, rounds:
        np.testing.assert_array_equal(rerun(explorer, X=X, y=y).coef_, explorer.result.coef_)


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
@pytest.mark.parametrize("X", [np.repeat(np.eye(3), 20, axis=0), np.eye(8), 1e-8 * np.arange(40.0)[:, None]])
def test_points_with_ties_can_be_explored(X, layout):
    explorer = sa.explore.perplexity(X, ["ა", None] * (len(X) // 2))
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


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ("--drop kind", ["Equations"]),
        ("--columns prey predators --drop t --label kind", ["Perplexity"]),
        ("--target kind", ["Perplexity"]),
        ("--target prey --time t --drop kind --degree 2", ["Lasso path", "Pruning", "Equations"]),
    ],
)
def test_a_file_gets_the_explorers_that_suit_it(tmp_path, options, titles):
    counts = sa.datasets.lotka_volterra(noise=0.02)
    frame = pd.DataFrame(counts.x, columns=["prey", "predators"]).assign(t=counts.t)[:300]
    frame.assign(kind=np.where(frame["prey"] > frame["prey"].median(), "many", "few")).to_csv(tmp_path / "a.csv")
    tabs = explorers(parse(["explore", str(tmp_path / "a.csv"), *options.split()]), notes=[])()
    assert [tabs.get_title(index) for index in range(len(tabs.children))] == titles
    (explorer,) = tabs.children[0].children
    *reading, fit = explorer.code.splitlines()
    exec("\n".join(reading), pasted := {})
    assert str(eval(fit, pasted).summary()) == str(explorer.result.summary())
    explorer.close()
