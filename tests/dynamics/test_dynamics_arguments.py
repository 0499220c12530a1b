"""The shapes in which discovery takes its data, its refusals, and its work in blocks, threads and processes."""

import io
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparse_ard as sa
from sparse_ard.dynamics.data.trajectories import ode_samples
from sparse_ard.dynamics.forms import weak

T = np.arange(300) * 0.03
X = np.exp(-0.2 * T)[:, None] * np.column_stack([np.cos(T), -np.sin(T)])
FRAME = pd.DataFrame(X, columns=["a", "b"])
GRID = np.linspace(-4, 4, 40)
FIELD = np.exp(-(GRID[:, None] ** 2) / (1 + T[:30])) / np.sqrt(1 + T[:30])


def coefficients(found):
    return np.concatenate([model.coef for model in found.models])


@pytest.mark.parametrize(
    ("x", "t"),
    [
        (X.tolist(), T.tolist()),
        (X.astype(np.float32), T.astype(np.float32)),
        (np.asfortranarray(X) + 0j, T[:, None]),
        (np.ma.masked_where(np.abs(X) < 0.01, X), 0.03),
        (FRAME.astype("Float64").mask(FRAME.abs() < 0.01), pd.Series(T)),
        (FRAME, pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(T, unit="s")),
        (FRAME.to_dict("list"), 0.03),
        ([FRAME[:100], FRAME[100:][["b", "a"]]], [T[:100], T[100:]]),
        ((X[:100], X[100::2]), [0.03, 0.06]),
        ([X[:150], X[150:]], T[:150]),
        ([X[:1], X[3:6], X[10:]], 0.03),
    ],
)
def test_shapes_of_trajectories(x, t):
    assert_allclose(coefficients(sa.discover_ode(x, t, degree=1)), [-0.2, 1, -1, -0.2], rtol=1e-4)


def test_names():
    decay = pd.Series(np.exp(-T), name="a<b>")
    assert list(sa.discover_ode(decay, T, 1).terms["a<b>'"]) == ["a<b>"]
    assert list(sa.discover_ode([decay.to_numpy(), 2 * decay.to_numpy()], T, 1, names="mass").terms) == ["mass'"]
    assert list(sa.discover_ode(pd.DataFrame(X), T, 1).terms) == ["x0'", "x1'"]
    assert sa.discover_pde({"heat": FIELD}, (GRID,), 0.03).terms == {"heat_t": {"heat_xx": pytest.approx(0.25, 1e-4)}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"t": T[::-1]}, "t is not sorted"),
        ({"t": np.r_[0, T[:-1]]}, "t is repeated"),
        ({"t": np.r_[np.nan, T[1:]]}, "t holds NaN"),
        ({"t": T[:-1]}, "t must be a step or 300 values"),
        ({"t": -0.1}, "t is a step"),
        ({"x": X.T}, "axes are swapped"),
        ({"x": X[:5], "t": 1}, "at least 6"),
        ({"x": X + np.inf}, "infinity"),
        ({"x": X * [1, np.nan]}, "'x1' has no values"),
        ({"x": X * 1j}, "complex"),
        ({"x": X * 1e60, "method": "weak"}, "Change its units"),
        ({"x": FRAME.assign(b="text")}, "its column 'b' holds 'text'"),
        ({"x": []}, "x must be"),
        ({"x": [X, X[:, :1]]}, "same number of columns"),
        ({"x": [FRAME, FRAME.rename(columns={"b": "c"})]}, "same columns"),
        ({"x": [X, X], "t": [T]}, "t must have an item for each"),
        ({"x": FRAME, "t": "time"}, r"names no column of x: its columns are \['a', 'b'\]"),
        ({"x": X[:9], "t": [f"01/0{month}/2020" for month in range(1, 10)]}, "day or the month first"),
        ({"t": [f"{k},5" for k in range(300)]}, "cannot all be read as dates"),
        ({"t": pd.date_range("2020", periods=300).strftime("%Y%m%d").astype(int)}, "look like dates"),
        ({"t": ["soon"] * 300}, "cannot all be read as dates"),
        ({"names": ["a"]}, "names must name each"),
        ({"controls": T[:5]}, "controls must have a row"),
        ({"order": 3}, "order"),
        ({"method": "strong"}, "method must be"),
        ({"regressor": "lasso"}, "regressor must be"),
        ({"functions": ["log"], "method": "weak"}, r"log\(x0\) is undefined"),
        ({"functions": ["log"], "method": "pointwise"}, r"log\(x0\) is undefined"),
        ({"x": np.ones((300, 60)), "degree": 3}, "degree=2"),
    ],
)
def test_bad_trajectories(change, message):
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match=message):
        sa.discover_ode(**{"x": X, "t": T} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"u": FIELD.T}, "axes are swapped"),
        ({"u": FIELD.T, "t": 0.03}, "axes are swapped"),
        ({"x": (GRID, GRID)}, "describe 3 axes"),
        ({"x": np.roll(GRID, 5)}, "x is not sorted"),
        ({"t": T[:30][::-1]}, "t is not sorted"),
        ({"u": {"a": FIELD, "b": FIELD[1:]}}, "same shape"),
        ({"u": np.nan * FIELD}, "Every value of u is NaN"),
        ({"u": FIELD[:4], "x": GRID[:4]}, "needs 5 samples"),
        ({"max_derivative": 11}, "max_derivative"),
    ],
)
def test_bad_fields(change, message):
    with pytest.raises(ValueError, match=message):
        sa.discover_pde(**{"u": FIELD, "x": GRID, "t": T[:30]} | change)


@pytest.fixture(scope="module")
def problems():
    """A field, a trajectory with gaps and a second-order one, each as a function of how its array is wrapped."""
    field, swing = sa.datasets.burgers(noise=0.5), sa.datasets.pendulum(noise=0.01)
    cycle = sa.datasets.van_der_pol(noise=0.2)
    gappy = np.where(np.random.default_rng(0).random(cycle.x.shape) < 0.05, np.nan, cycle.x + 1000)
    return [
        lambda wrap: sa.discover_pde(wrap(field.u, (-1, 17)), field.x, field.t),
        lambda wrap: sa.discover_ode(wrap(gappy, (130, -1)), cycle.t, method="weak"),
        lambda wrap: sa.discover_ode(wrap(swing.x, (130, -1)), swing.t, order=2, functions=["sin"], method="weak"),
    ]


def in_memory(values, chunks):
    return values


def test_the_size_of_a_block_does_not_matter(problems, monkeypatch):
    whole = [coefficients(discover(in_memory)) for discover in problems]
    monkeypatch.setattr(weak, "BLOCK_VALUES", 12_000)
    for discover, expected in zip(problems, whole, strict=True):
        assert_allclose(coefficients(discover(in_memory)), expected, rtol=1e-4)


def test_threads_and_jobs_give_the_same_result():
    x = X + 0.01 * np.random.default_rng(0).normal(size=X.shape)
    alone = sa.discover_ode(x, T, 1).terms
    with ThreadPoolExecutor(4) as pool:
        assert [found.terms for found in pool.map(sa.discover_ode, [x] * 4, [T] * 4, [1] * 4)] == [alone] * 4
    serial, parallel = (coefficients(sa.discover_ode(x, T, method="weak", n_jobs=n)) for n in (1, 2))
    assert_allclose(parallel, serial)


def test_dask_equals_memory(client, problems, monkeypatch):
    import dask.array

    monkeypatch.setattr(weak, "BLOCK_VALUES", 50_000)
    for discover, scheduler in zip(problems, [client, "synchronous", "synchronous"], strict=True):
        with dask.config.set(scheduler=scheduler):
            lazy, eager = discover(dask.array.from_array), discover(in_memory)
        assert_allclose(coefficients(lazy), coefficients(eager), rtol=1e-9)
        assert isinstance(lazy.data.values[0], dask.array.Array)


def test_dask_survives_a_lost_worker(client, problems, tmp_path):
    import dask.array

    marker = tmp_path / "stopped"

    def exit_once(block, block_id=None):
        if block_id[1] == 3 and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    def fragile(values, chunks):
        return dask.array.from_array(values, chunks).map_blocks(exit_once, meta=np.empty((0, 0)))

    assert_allclose(coefficients(problems[0](fragile)), coefficients(problems[0](in_memory)), rtol=1e-9)
    assert marker.exists()


DAYS = pd.date_range("2020-01-01", periods=len(X))


@pytest.mark.parametrize(
    "t", [DAYS, list(DAYS.date), DAYS.to_period(), DAYS.to_numpy(), pd.Series(DAYS - DAYS[0]), pd.Timedelta(days=1)]
)
def test_dates_are_counted_in_seconds(t):
    found = sa.discover_ode(X, t, degree=1)
    assert_allclose(coefficients(found), np.array([-0.2, 1, -1, -0.2]) * 0.03 / 86_400, rtol=1e-6)
    assert "per second" in str(found)
    assert "per second" in str(found.refit(degree=1))
    assert_allclose(found.simulate(X[0], t if np.ndim(t) else DAYS), X, atol=1e-6)


HOURS = pd.date_range("2021-03-20", periods=len(X), freq="h", tz="Europe/Paris")  # Summer time starts among them


@pytest.mark.parametrize("form", [None, "%d/%m/%Y %H:%M %z", "%m/%d/%Y %H:%M%z", "%d %b %Y %H:%M:%S %z"])
def test_a_frame_as_read_csv_gives_it(form):
    text = FRAME.assign(when=HOURS, heat=np.sqrt(T)).to_csv(date_format=form)
    table = pd.read_csv(io.StringIO(text))
    for samples in [
        ode_samples(table, "when", controls="heat"),
        ode_samples(table, table["when"], controls=table["heat"]),
        ode_samples([table.set_index("when")], "when", controls=["heat"]),
        ode_samples(pd.read_csv(io.StringIO(text + ",,,,\n")).iloc[:, 1:], "when", controls="heat"),
    ]:
        assert (samples.variables.names, samples.variables.controls) == (("a", "b"), ("heat",))
        assert_allclose(samples.given.values[0], np.c_[X, np.sqrt(T)])
        assert_allclose(samples.given.times[0], 3600 * np.arange(len(X)))
        assert (samples.given.origins, samples.given.time_name) == ((HOURS[0],), "when")


@pytest.mark.parametrize("form", ["%d/%m/%y", "%m/%d/%Y %I:%M %p", "%d-%b-%y", "%d.%m.%Y"])
def test_dates_as_spreadsheets_write_them(form):
    assert_allclose(ode_samples(X, DAYS.strftime(form)).given.times[0], 86_400 * np.arange(len(X)))


def test_polars_and_xarray():
    polars, xarray = pytest.importorskip("polars"), pytest.importorskip("xarray")
    table = polars.DataFrame({"a": X[:, 0], "b": X[:, 1], "day": list(DAYS.date)})
    cube = xarray.DataArray(X, {"day": DAYS, "state": ["a", "b"]}, dims=["day", "state"])
    pairs = [(table, "day"), (table.lazy(), "day"), (table, table["day"]), (cube, cube.day), (cube.T, "day")]
    for x, t in [*pairs, (cube.to_dataset("state"), "day"), ([table], [table["day"]])]:
        samples = ode_samples(x, t)
        assert samples.variables.names == ("a", "b")
        assert_allclose(np.c_[samples.given.values[0], samples.given.times[0]], np.c_[X, 86_400 * np.arange(len(X))])
    assert ode_samples(table["a"], 1).variables.names == ("a",)
    assert ode_samples(cube.to_dataset("state")["b"], "day").variables.names == ("b",)


def test_the_callers_arrays_are_not_kept():
    x, t, functions = X.copy(), T.copy(), ["sin"]
    found = sa.discover_ode(x, t, degree=1, functions=functions)
    x[:, 0], t[:], functions[0] = -x[:, 0], 2 * t, "not a function"
    assert_allclose(coefficients(found.refit(degree=1)), coefficients(found), rtol=1e-6)


def test_states_measured_at_different_times_are_all_kept():
    staggered = np.where(np.arange(len(X))[:, None] % 2 == [0, 1], X, np.nan)
    samples = ode_samples(staggered, T)
    assert_allclose(samples.given.values[0], staggered)
    assert_allclose(np.column_stack(samples.values), X[1:-1], atol=1e-3)


def test_a_square_field_that_fits_badly_asks_about_its_axes():
    assert "last axis" in str(sa.discover_pde(FIELD[5:35].T, GRID[5:35], T[:30]))
    assert "last axis" not in str(sa.discover_pde(FIELD[5:35], GRID[5:35], T[:30]))
