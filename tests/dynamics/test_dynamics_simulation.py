import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

import sparse_ard as sa
from sparse_ard.datasets.trajectories import known_models
from sparse_ard.dynamics.io.known import read_known
from sparse_ard.dynamics.model.field_libraries import pointwise_pde_library, weak_pde_library
from sparse_ard.dynamics.model.libraries import ode_library, with_extras
from sparse_ard.dynamics.model.record import Equation, Model
from sparse_ard.dynamics.model.variables import Variables
from sparse_ard.dynamics.solve import ode_solver, spectral

T = np.linspace(0, 2, 21)
X = np.linspace(0, 2 * np.pi, 32, endpoint=False)


def ode(sides, order=1, controls=(), layout="array", extra_terms=None):
    library = ode_library(Variables(tuple(sides), controls, order), 3, ["sin", "log", "sign"], extra_terms)
    return sa.Equations(library.variables, known_models(library, list(sides.values())), layout=layout)


def pde(sides, grid=(X,), order=1, build=weak_pde_library):
    library = build(Variables(tuple(sides), order=order, axes=tuple("xyz"[: len(grid)])))
    return sa.Equations(library.variables, known_models(library, list(sides.values())), grid)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-12, 12), st.floats(-12, 12), st.floats(-9, 9))
def test_odes_do_not_depend_on_units(log_a, log_b, log_c):
    a, b, c = 10 ** np.array([log_a, log_b, log_c])
    spiral = ode({"x": {"x": -0.2 / c, "y": a / b / c}, "y": {"x": -b / a / c, "y": -0.2 / c}})
    expected = np.exp(-0.2 * T)[:, None] * np.c_[np.cos(T), -np.sin(T)]
    assert_allclose(spiral.simulate([a, 0], c * T) / [a, b], expected, atol=1e-8)


def test_starts_that_are_tiny_zero_or_balanced():
    assert np.isfinite(sa.datasets.lorenz96(n_states=150, t=T / 10).clean).all()  # Starts as small as 1e-153
    assert_array_equal(ode({"x": {"x": 1.0}}).simulate([0], T), 0 * T[:, None])
    assert_array_equal(ode({"x": {}}).simulate([3], T), 3 + 0 * T[:, None])
    balanced = ode({"x": {"x": -1.0}, "y": {"y": -1.0}, "z": {"x": 0.3, "y": -0.1}})
    assert_allclose(balanced.simulate([1, 3, 0], T)[:, 2], 0, atol=1e-9)


def test_growth_is_not_a_blow_up_and_dates_are_times():
    assert_allclose(ode({"x": {"x": 100.0}}).simulate([1], T)[-1], np.exp(200), rtol=1e-6)
    assert_allclose(ode({"x": {"x": -1.0}}).simulate([1], 2e9 + T)[:, 0], np.exp(-T), rtol=1e-6)


def test_a_series_with_gaps_is_not_taken_for_a_polynomial():
    found = ode({"s": {"1": 1.0}, "x": {"s^2*x": -1.0}})  # From s = 0, only every third coefficient is nonzero
    assert_allclose(found.simulate([0, 1], [0, 3])[-1], [3, np.exp(-9)], rtol=1e-6)


@pytest.mark.parametrize("name", ["lorenz63", "lorenz96", "rossler", "van_der_pol", "pendulum"])
def test_compiled_methods_agree_with_lsoda(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ode_solver, "_by_lsoda", None)
        by_series = getattr(sa.datasets, name)(t=T).clean
    monkeypatch.setattr(ode_solver, "by_taylor_series", lambda *_: None)
    monkeypatch.setattr(ode_solver, "_by_steps", lambda *_: None)
    assert_allclose(by_series, getattr(sa.datasets, name)(t=T).clean, atol=1e-4)


def test_a_sine_in_a_first_order_equation():
    path = ode({"y": {"1": 1.0}, "x": {"sin(x)": 1.0}}).simulate([0, 1], 10 * T)[:, 1]
    assert_allclose(path, 2 * np.arctan(np.tan(0.5) * np.exp(10 * T)), rtol=1e-8)


def test_robertsons_stiff_reactions():
    sides = {"a": {"a": -0.04, "b*c": 1e4}, "b": {"a": 0.04, "b*c": -1e4, "b^2": -3e7}, "c": {"b^2": 3e7}}

    def by_hand(_, v):
        a, b, c = v
        return [-0.04 * a + 1e4 * b * c, 0.04 * a - 1e4 * b * c - 3e7 * b * b, 3e7 * b * b]

    expected = solve_ivp(by_hand, (0, 1e8), [1, 0, 0], "Radau", rtol=1e-7, atol=1e-16).y[:, -1]
    assert_allclose(ode(sides).simulate([1, 0, 0], [0, 1e8])[-1], expected, rtol=1e-5)


@pytest.mark.parametrize("rate", [30, 1000])
def test_a_stiff_rate_that_is_no_polynomial(rate):
    def by_hand(t, x):
        return 2 + np.sin(t - 0.5) - rate * x / (0.1 + x)

    found, t = written({"x'": f"2 + u(t - 0.5) - {rate}*x/(0.1 + x)"}, ("u",)), np.linspace(0, 10, 101)
    expected = solve_ivp(by_hand, (0, 10), [1], "LSODA", t, rtol=1e-10, atol=1e-12).y.T
    assert_allclose(found.simulate([1], t, controls=np.sin), expected, rtol=1e-6)
    unforced = written({"x'": f"2 + sin(t - 0.5) - {rate}*x/(0.1 + x)"})
    assert_allclose(unforced.simulate([1], t), expected, rtol=1e-6)


def test_second_order_with_functions_controls_and_own_terms():
    sides = {"q": {"sin(q)": -4.0, "drag": -0.3, "q*f": 0.5}}
    found = ode(sides, 2, ("f",), "series", {"drag": lambda v: v[:, 1] * np.abs(v[:, 1]) * v[:, 2]})

    def by_hand(t, v):
        return [v[1], -4 * np.sin(v[0]) + (0.5 * v[0] - 0.3 * v[1] * abs(v[1])) * np.cos(t)]

    expected = solve_ivp(by_hand, (0, 2), [1, 0.5], t_eval=T, rtol=1e-10, atol=1e-12).y[0]
    assert_allclose(found.simulate({"q'": 0.5, "q": 1}, T, controls=np.cos), expected, atol=1e-7)
    assert_allclose(found.simulate([1, 0.5], T, controls=np.cos(T)), expected, atol=1e-4)


def test_a_short_pulse_is_not_stepped_over():
    t = np.arange(1000.0)
    assert ode({"x": {"u": 1.0}}, controls=("u",)).simulate([0], t, controls=t == 700)[-1, 0] == pytest.approx(1, 1e-3)


def test_a_row_of_a_table_is_matched_by_name():
    result = ode({"x": {"1": 1.0}, "y": {}}, layout="frame").simulate(pd.Series({"y": 5, "x": 0}), T)
    assert_allclose(result[["x", "y"]], np.c_[T, 5 + 0 * T], atol=1e-9)


@pytest.mark.parametrize(
    ("side", "time"),
    [({"x^2": 1.0}, 1.0), ({"x^3": 2.0}, 0.25), ({"1": -1, "log(x)": 1e-9}, 1.0)],
)
def test_a_blow_up_says_when(side, time, capfd):
    with pytest.raises(sa.BlowUpError, match="blows up at t = ") as caught:
        ode({"x": side}).simulate([1], T + 0.0)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.time == pytest.approx(time, abs=0.02)
    assert np.isfinite(error.partial[time - 0.05 > T]).all()
    assert np.isnan(error.partial[time + 0.05 < T]).all()
    assert capfd.readouterr() == ("", "")


def written(known, controls=(), lags=0, **parts):
    names = tuple(left.removesuffix("[n+1]").rstrip("'") for left in known)
    read = read_known(Variables(names, controls, lags=lags), known)
    models = [Model.exact({term: coef.value for term, coef in side.formulas.items()}) for side in read.sides]
    return sa.Equations(read.variables, tuple(map(Equation, models)), **parts)


@pytest.mark.parametrize("text", ["-x - 0.1*x'", "-sin(x) - 0.02*x'", "-x - x^3 - 3*x'"])
def test_a_damped_oscillator_comes_to_rest(text):
    t = np.r_[0, 1, np.linspace(1e7, 1e8, 10)]
    path = written({"x''": text}).simulate([1, 0], t)[:, 0]
    assert path[1] > 0.5
    assert_allclose(path[2:], 0, atol=1e-11)


def test_dry_friction_sticks_and_a_tank_stays_empty():
    assert_allclose(written({"x'": "-sign(x)"}).simulate([1], T)[:, 0], np.maximum(1 - T, 0), atol=1e-5)
    assert_allclose(written({"h'": "-2*sqrt(h)"}).simulate([1], T)[:, 0], np.maximum(1 - T, 0) ** 2, atol=1e-8)


@pytest.mark.parametrize("controls", [np.cos, np.cos(np.linspace(0, 2, 401))])
def test_every_kind_of_term(controls):
    known = {"x'": "2*y^1.5/(0.3 + y^1.5) - x*log(x) + u(t - 0.37)*logistic(x - y)", "y'": "exp(-x)*|sin(3*t)| - y/x"}

    def by_hand(t, v):
        (x, y), late = v, np.cos(t - 0.37 if callable(controls) else max(t - 0.37, 0))
        uptake = 2 / (0.3 / y**1.5 + 1)
        return uptake - x * np.log(x) + late / (1 + np.exp(y - x)), np.exp(-x) * abs(np.sin(3 * t)) - y / x

    t = np.linspace(0, 2, 401)
    expected = solve_ivp(by_hand, (0, 2), [1, 0.5], t_eval=t, rtol=1e-10, atol=1e-12).y.T
    assert_allclose(written(known, ("u",)).simulate([1, 0.5], t, controls=controls), expected, atol=1e-6)


def test_a_held_control_jumps_at_its_samples():
    u = np.random.default_rng(0).normal(size=len(T))
    path = written({"x'": "u(t - 0.05)"}, ("u",), held=(True,)).simulate([0], T, controls=u)[:, 0]
    assert_allclose(np.diff(path), 0.05 * (u[:-1] + np.r_[u[0], u[:-2]]), atol=1e-12)


def test_recurrences_line_up_with_their_data():
    u, x = np.random.default_rng(0).normal(size=30), [0.1, 0.2]
    for n in range(1, 29):
        x.append(1 - 0.9 * x[n] ** 2 + 0.3 * x[n - 1] + 0.01 * u[n] - 0.02 * u[n - 1] + 0.001 * n)
    text = "1 - 0.9*x^2 + 0.3*x[n-1] + 0.01*u - 0.02*u[n-1] + 0.001*n"
    found = written({"x[n+1]": text}, ("u",), lags=1, layout="series")
    assert_allclose(found.simulate(x[:2], 30, controls=u), x)
    assert_allclose(found.simulate({"x": x[5:7]}, range(5, 30), controls=lambda n: u[int(n)]), x[5:])
    assert_allclose(found.rates(x, controls=u)[1:-1], x[2:])
    with pytest.raises(sa.BlowUpError) as caught:
        written({"x[n+1]": "x^2"}, lags=1).simulate([10], 20)
    assert (caught.value.time, caught.value.partial[8, 0]) == (9, pytest.approx(1e256))


def test_a_solution_that_spins_ever_faster_is_given_up():
    with pytest.raises(sa.BlowUpError) as caught:
        ode({"x": {"y*z": 1.0}, "y": {"x*z": -1.0}, "z": {"z": 1.0}}).simulate([1, 0, 1], np.linspace(0, 50, 11))
    assert caught.value.time < 11  # Each further unit of time costs e times the work


def test_threads_do_not_disturb_each_other():
    found, starts = sa.datasets.lorenz63().equations, np.random.default_rng(0).normal(size=(8, 3))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda start: found.simulate(start, 5 * T), starts))
    assert_array_equal(together, [found.simulate(start, 5 * T) for start in starts])


@pytest.mark.parametrize("shape", [(17,), (16, 9), (8, 9, 10)])
def test_burgers_along_each_axis_matches_cole_and_hopf(shape):
    shape = (shape[0] + 16, *shape[1:])
    x = np.linspace(0, 2 * np.pi, shape[0], endpoint=False)[:, None]
    exact = np.exp(-0.5 * T) * np.sin(x) / (3 + np.exp(-0.5 * T) * np.cos(x))
    for axis, name in enumerate("xyz"[: len(shape)]):
        field = np.moveaxis(exact[:, *[None] * (len(shape) - 1)] * np.ones((*shape, 1)), 0, axis)
        grid = tuple(np.linspace(0, 2 * np.pi, n, endpoint=False) for n in field.shape[:-1])
        found = pde({"u": {f"u*u_{name}": -1.0, f"u_{name * 2}": 0.5}}, grid)
        assert_allclose(found.simulate(field[..., 0], T), field, atol=1e-6)


def test_the_two_libraries_simulate_alike():
    start = 1 + 0.3 * np.sin(X)
    conservative = pde({"u": {"u*u_x": 1.0, "(u^2)_xx": 0.1}}).simulate(start, T / 4)
    assert_allclose(conservative.mean(axis=0), 1, atol=1e-12)
    small = pde({"u": {"u*u_xx": 0.2}}, build=pointwise_pde_library).simulate(1 + 1e-5 * np.sin(X), T)
    assert_allclose(small - 1, 1e-5 * np.outer(np.sin(X), np.exp(-0.2 * T)), atol=1e-9)


def test_nonlinear_diffusion_is_not_stiff():
    x, evaluations = np.linspace(0, 2 * np.pi, 512, endpoint=False), []
    plain = weak_pde_library(Variables(("u",), axes=("x",)))
    library = with_extras(plain.variables, plain.terms, {"count": lambda v: evaluations.append(1) or v})
    counted = sa.Equations(library.variables, known_models(library, [{"(u^2)_xx": 0.1, "count": 1e-30}]), (x,))
    fine = counted.simulate(1.5 + np.cos(x), T[:, None])
    assert len(evaluations) < 2000  # Explicit steps would need some 100,000
    assert_allclose(fine[::16], pde({"u": {"(u^2)_xx": 0.1}}).simulate(1.5 + np.cos(X) + 1e-9j, T), atol=1e-5)


@pytest.mark.parametrize("kink", [0, 1e-5])
def test_dispersive_ringing_does_not_shorten_the_steps(kink, monkeypatch):
    calls, rates = [], spectral.SplitPDE.nonlinear
    monkeypatch.setattr(spectral.SplitPDE, "nonlinear", lambda *args: calls.append(1) or rates(*args))
    x, t = np.linspace(-30, 30, 512, endpoint=False), np.linspace(0, 15, 151)
    soliton = 0.75 / np.cosh(1.5**0.5 / 2 * (x[:, None] + 12 - 1.5 * t)) ** 2
    kdv = pde({"u": {"u*u_x": -6.0, "u_xxx": -1.0}}, (x,))
    assert_allclose(kdv.simulate(soliton[:, 0] + kink * x / 30, t, boundary="periodic"), soliton, atol=1e-3)
    assert len(calls) < 10_000


def test_fields_coupled_through_derivatives():
    x = np.linspace(-20, 20, 256, endpoint=False)
    sides = {"u": {"v_xx": -0.5, "u^2*v": -1.0, "v^3": -1.0}, "v": {"u_xx": 0.5, "u^3": 1.0, "u*v^2": 1.0}}
    wave = pde(sides, (x,)).simulate({"v": 0 * x, "u": 1 / np.cosh(x)}, T)
    assert_allclose(wave["u"] + 1j * wave["v"], np.outer(1 / np.cosh(x), np.exp(0.5j * T)), atol=1e-5)


def test_couplings_with_too_few_eigenvectors():
    start = np.exp(np.cos(X))
    u = pde({"u": {"u_xx": 1.0, "u^3": -1.0}}, order=2).simulate([start, 0 * X], T)

    def by_hand(_, state):
        u, v = state.reshape(2, -1)
        return np.append(v, np.fft.irfft(-(np.arange(17) ** 2) * np.fft.rfft(u)) - u**3)

    assert_allclose(u, solve_ivp(by_hand, (0, 2), [*start, *0 * X], t_eval=T, rtol=1e-9, atol=1e-9).y[:32], atol=1e-5)
    chain = pde({"u": {"u_xx": 1.0, "v_xx": 1e9}, "v": {"v_xx": 1.0}}).simulate([0 * X, 1e-9 * np.sin(X)], T)
    assert_allclose(chain["u"], np.outer(np.sin(X), -T * np.exp(-T)), atol=1e-6)


def test_fields_that_start_at_zero_and_wake_slowly():
    chain = pde({"u": {}, "v": {"u^2": 1.0}, "w": {"v^3": 1.0}, "z": {"w^2": 1.0}})
    z = chain.simulate([np.sin(X), 0 * X, 0 * X, 0 * X], T)["z"]
    assert_allclose(z, np.outer(np.sin(X) ** 12, T**9 / 144), atol=1e-5)


def test_the_wave_equation():
    u = pde({"u": {"u_xx": 4.0}}, order=2).simulate({"u": np.sin(X), "u_t": 1 - 2 * np.cos(X)}, T)
    assert_allclose(u, np.sin(X[:, None] - 2 * T) + T, atol=1e-5)


@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e12])
def test_another_grid_uneven_times_and_a_repeated_end_point(unit):
    x, t = np.linspace(0, 2 * np.pi, 41), T**2
    u = pde({"u": {"u_xx": unit**2}}).simulate(unit * np.sin(x), t, x=unit * x)
    assert_allclose(u / unit, np.outer(np.sin(x), np.exp(-t)), atol=1e-9)


@pytest.mark.parametrize("name", ["burgers", "kdv", "kuramoto_sivashinsky"])
def test_a_noisy_start_stays_close(name):
    data = getattr(sa.datasets, name)(noise=0.1, t=np.linspace(0, 5, 26))
    assert np.std(data.equations.simulate(data.u[:, 0], data.t) - data.clean) < 0.2 * data.clean.std()


def test_public_solutions_are_reproduced(public_data):
    from scipy.io import loadmat

    for name, side in [("burgers", {"u*u_x": -1.0, "u_xx": 0.1}), ("kdv", {"u*u_x": -6.0, "u_xxx": -1.0})]:
        file = loadmat(public_data / f"{name}.mat")
        u = file["usol"].real
        assert_allclose(pde({"u": side}, (file["x"].ravel(),)).simulate(u[:, 0], file["t"].ravel()), u, atol=2e-3)


@pytest.mark.parametrize(("side", "latest"), [({"u^2": 1.0}, 0.51), ({"u_xx": -1.0}, 0.4), ({"(u^2)_xx": -1.0}, 0.4)])
def test_a_field_that_blows_up_says_when(side, latest):
    with pytest.raises(sa.BlowUpError) as caught:
        pde({"u": side}).simulate(1 + np.cos(X), T)
    assert 0 < caught.value.time < latest
    assert caught.value.partial.shape == (32, 21)


@pytest.mark.parametrize(
    ("found", "arguments", "message"),
    [
        (ode({"x": {}}), ([1, 2], T), "start must hold one value"),
        (ode({"x": {}}, order=2), ([1], T), "x'"),
        (ode({"x": {}}), ({"y": 1}, T), "start must have the names"),
        (ode({"x": {}}), ([np.nan], T), "start holds NaN"),
        (ode({"x": {}}), ([1], T[::-1]), "t must increase"),
        (ode({"x": {}}), ([1], 0.1), "t must be the times"),
        (ode({"x": {}}), ([1], T, T), "controls were given"),
        (ode({"x": {}}, controls=("u",)), ([1], T), "controls are missing"),
        (ode({"x": {}}, controls=("u",)), ([1], T, T[1:]), "a row per time"),
        (pde({"u": {}}), (X[1:], T), "grid's shape"),
        (pde({"u": {}}), (X, T), "not periodic along x"),
        (pde({"u": {}}), (np.sin(X / 2), T), "not periodic along x"),
        (pde({"u": {}}, (X**2,)), (np.sin(X), T), "uneven"),
    ],
)
def test_bad_input_is_named(found, arguments, message):
    with pytest.raises(ValueError, match=message):
        found.simulate(*arguments)


@pytest.mark.parametrize("name", ["lorenz63", "lorenz96", "rossler", "lotka_volterra", "pendulum", "fisher_kpp"])
def test_data_sets_are_seeded_and_have_the_noise_asked_for(name):
    first, again, other = (getattr(sa.datasets, name)(noise=0.2, random_state=seed) for seed in (1, 1, 2))
    samples = [data.u if hasattr(data, "u") else data.x for data in (first, again, other)]
    assert_array_equal(samples[0], samples[1])
    assert not np.array_equal(samples[0], samples[2])
    assert np.std(samples[0] - first.clean) == pytest.approx(0.2 * first.clean.std(), rel=0.1)
