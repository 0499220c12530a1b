"""The weak form of discover_ode finds the right terms, and says how sure it is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.io import loadmat
from scipy.signal import lfilter

import sparse_ard as sa
from sparse_ard.dynamics.data.trajectories import ode_samples
from sparse_ard.dynamics.fit.regressions import choose_all
from sparse_ard.dynamics.fit.rows import Surveyed
from sparse_ard.dynamics.model.libraries import ode_library
from sparse_ard.dynamics.model.variables import Variables

T = np.arange(1001) * 0.01
SPIRAL = {"x0'": {"x0": -0.2, "x1": 1}, "x1'": {"x0": -1, "x1": -0.2}}
LORENZ = {"x0'": {"x0": -10, "x1": 10}, "x1'": {"x0": 28, "x1": -1, "x0*x2": -1}, "x2'": {"x2": -8 / 3, "x0*x1": 1}}
quick = settings(derandomize=True, deadline=None, max_examples=8, database=None)


def weak_ode(x, t, **options):
    return sa.discover_ode(x, t, **{"method": "weak", "functions": (), "order": 1, "degree": 3} | options)


def spiral(t=T):
    return np.exp(-0.2 * t)[:, None] * np.column_stack([np.cos(t), -np.sin(t)])


def solve(rate, start, t, rtol=1e-10):
    return solve_ivp(lambda s, v: rate(*v, s), t[[0, -1]], start, t_eval=t, rtol=rtol, atol=rtol / 1000).y.T


def lorenz_rate(x, y, z, _):
    return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]


@pytest.fixture(scope="module")
def lorenz():
    return solve(lorenz_rate, [-8, 7, 27], np.arange(2000) * 0.01)


def noisy(clean, share, seed=0):
    return clean + share * clean.std() * np.random.default_rng(seed).normal(size=clean.shape)


def names(terms):
    return {target: set(each) for target, each in terms.items()}


def assert_terms(found, expected, rtol):
    assert names(found.terms) == names(expected)
    for target, terms in expected.items():
        assert found.terms[target] == pytest.approx(terms, rel=rtol, abs=0)


def notes(found):
    return " ".join(found.caveats)


def test_lynx_and_hare(public_data):
    table = pd.read_csv(public_data / "lynx_hare.csv")
    found = weak_ode(table[["Hare", "Lynx"]], table["Year"], degree=2)
    expected = {"Hare'": {"Hare": 0.55, "Hare*Lynx": -0.028}, "Lynx'": {"Lynx": -0.84, "Hare*Lynx": 0.026}}
    assert_terms(found, expected, 0.15)


def test_measured_pendulum(public_data):
    angles = [record[0] for record in loadmat(public_data / "pendulum.mat")["Y_id"].ravel()]
    terms = weak_ode(angles, 0.001, order=2, names=["theta"], functions=("sin", "cos")).terms["theta''"]
    assert terms == {"sin(theta)": pytest.approx(64.2, rel=0.005), "theta'": pytest.approx(-0.06, abs=0.01)}


def test_the_papers_lorenz_63():
    data = sa.datasets.lorenz63(noise=0.01)
    assert_terms(weak_ode(data.x, data.t, degree=5, names=data.names), data.terms, 0.1)


def test_more_terms_than_samples():
    data = sa.datasets.lorenz96(noise=0.01, n_states=22)
    assert len(data.t) < 23 * 24 / 2
    found = weak_ode(data.x, data.t, degree=2, names=data.names).terms
    errors = [np.linalg.norm(pd.Series(found[lhs]).sub(pd.Series(data.terms[lhs]), fill_value=0)) for lhs in found]
    assert np.mean(errors) < 0.1


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("damage", ["missing", "hole", "uneven", "pieces"])
def test_damaged_spirals(damage, noise):
    rng = np.random.default_rng(1)
    t = np.sort(rng.uniform(0, 10, 1001)) if damage == "uneven" else T
    x = noisy(spiral(t), noise)
    if damage == "missing":
        x[rng.random(x.shape) < 0.1] = np.nan
    if damage == "hole":
        x[300:500] = np.nan
    if damage == "pieces":
        x, t = np.array_split(x, 40), np.array_split(t, 40)
    assert_terms(weak_ode(x, t), SPIRAL, 0.1 if noise else 1e-7)


def test_pairs_of_samples():
    assert_terms(weak_ode([spiral()[i : i + 2] for i in range(0, 1000, 10)], 0.01), SPIRAL, 1e-3)


def test_coefficients_of_very_different_size():
    x = np.column_stack([np.cos(8 * T), -8 * np.sin(8 * T)])
    assert_terms(weak_ode(x, T), {"x0'": {"x1": 1}, "x1'": {"x0": -64}}, 1e-6)


@pytest.mark.parametrize("noise", [0, 0.002])
def test_a_weak_term_is_kept(noise):
    t = 5 * np.arange(2000) * 0.01
    x = noisy(solve(lambda x, y, _: [y, -x - 0.002 * y], [2, 0], t), noise)
    assert_terms(weak_ode(x, t), {"x0'": {"x1": 1}, "x1'": {"x0": -1, "x1": -0.002}}, 0.2)


def test_integers_with_an_offset_at_degree_five():
    x = np.round(1000 * spiral() + 10_000).astype(np.int32)
    expected = {"x0'": {"1": -8000, **SPIRAL["x0'"]}, "x1'": {"1": 12_000, **SPIRAL["x1'"]}}
    assert_terms(weak_ode(x, T, degree=5), expected, 0.01)


def test_an_offset_a_million_times_the_signal():
    expected = {"x0'": {"1": -8e5, **SPIRAL["x0'"]}, "x1'": {"1": 1.2e6, **SPIRAL["x1'"]}}
    assert_terms(weak_ode(noisy(spiral(), 0.01) + 1e6, T), expected, 0.02)


def test_an_offset_does_not_bring_in_higher_powers():
    found = [weak_ode(noisy(spiral(), 0.015, seed) + 300, T).terms for seed in range(12)]
    assert {name for terms in found for each in terms.values() for name in each} == {"1", "x0", "x1"}


def test_a_long_limit_cycle_in_many_runs():
    data = sa.datasets.van_der_pol(t=np.arange(3000) * 0.02)
    runs = [noisy(data.clean[start:][:900], 0.1, start) for start in range(1000, 2000, 3)]
    assert_terms(weak_ode(runs, 0.02, names=data.names), data.terms, 0.02)


def test_a_solvers_error_is_not_a_term():
    x = solve(lorenz_rate, [-8, 7, 27], T, rtol=1e-3)
    assert_terms(weak_ode(x, T), LORENZ, 0.1)


def test_coarse_samples_are_not_taken_for_noise(lorenz):
    found = weak_ode(lorenz[::8], 0.08)
    assert_terms(found, LORENZ, 0.02)
    assert max(found.noise) < 0.005 * lorenz.std()
    assert "too far apart" in notes(weak_ode(lorenz[::16], 0.16))


@pytest.mark.parametrize("kind", ["proportional", "smoothed", "wild"])
def test_other_kinds_of_noise(lorenz, kind):
    rng = np.random.default_rng(0)
    white = rng.normal(size=lorenz.shape)
    error = {
        "proportional": 0.03 * lorenz * white,
        "smoothed": 0.2 * lfilter([1], [1, -0.5], white, axis=0),
        "wild": white * np.where(rng.random(lorenz.shape) < 0.004, 30, 0.15),
    }
    found = weak_ode(lorenz + error[kind], 0.01)
    assert_terms(found, LORENZ, 0.1)
    assert "No model" not in notes(found)


@pytest.mark.parametrize("constant", [0, 3.7])
def test_a_constant_state(constant):
    found = weak_ode(np.column_stack([spiral(), np.full(len(T), constant)]), T)
    assert_terms(found, SPIRAL | {"x2'": {}}, 1e-8)
    assert "No model" not in notes(found)


def test_a_column_that_repeats_another_with_its_noise(lorenz):
    x = noisy(lorenz, 0.01)
    found = weak_ode(np.column_stack([x, x[:, 0]]), 0.01)
    assert [len(terms) for terms in found.terms.values()] == [2, 3, 2, 2]
    assert max(abs(coef) for terms in found.terms.values() for coef in terms.values()) == pytest.approx(28, rel=0.02)
    assert "cannot tell" in notes(found)


def test_heavy_noise_does_not_favour_huge_cancelling_terms():
    library = ode_library(Variables(("x0", "x1", "x2")))
    runs = [sa.datasets.lorenz63(noise=0.2, random_state=seed) for seed in range(20)]
    found = []
    for run in runs:  # The first equation alone, which is the one at risk
        (choice,) = choose_all(Surveyed.of(ode_samples(run.x, run.t)), library.terms, [0])
        coef = choice.about.regression.fit(choice.best)[0]
        found.append({library.names[j]: each for j, each in zip(choice.best, coef, strict=True)})
    assert sum(terms == pytest.approx(LORENZ["x0'"], rel=0.25) for terms in found) >= 12
    assert sum(max(map(abs, terms.values()), default=0) < 30 for terms in found) >= 18


def test_a_control_that_is_held_between_jumps():
    u, decay = np.repeat(np.random.default_rng(0).normal(size=50), 20), np.exp(-0.05)
    x = lfilter([0, 2 * (1 - decay)], [1, -decay], u)
    assert_terms(weak_ode(x, 0.05, controls=pd.Series(u, name="gas")), {"x0'": {"x0": -1, "gas": 2}}, 1e-6)


def test_second_order_with_a_control_and_a_term_of_the_users():
    t = np.arange(2000) * 0.02
    x = solve(lambda x, v, s: [v, -4 * x - 0.3 * v * abs(v) + np.cos(1.3 * s)], [2, 0], t)[:, 0]
    drag = {"drag": lambda table: table[:, 1] * abs(table[:, 1])}
    found = weak_ode(noisy(x, 0.01), t, order=2, controls=np.cos(1.3 * t), extra_terms=drag)
    assert_terms(found, {"x0''": {"x0": -4, "u0": 1, "drag": -0.3}}, 0.02)


def test_intervals_cover_the_truth():
    data, errors = sa.datasets.van_der_pol(), []
    for seed in range(25):
        found = weak_ode(noisy(data.clean, 0.2, seed), data.t, names=data.names)
        for target, intervals in found.intervals(0.8).items():
            errors += [not low < data.terms[target].get(name, 0) < high for name, (low, high) in intervals.items()]
    assert 0.07 < np.mean(errors) < 0.35


def test_probabilities_and_alternatives(lorenz):
    found = weak_ode(noisy(lorenz, 0.02), 0.01)
    assert not notes(found)
    for equation in found.equations:
        chances = [model.probability for model in equation.alternatives]
        assert chances == sorted(chances, reverse=True)
        assert 0.9 < chances[0] <= sum(chances) <= 1 + 1e-12
        assert {term for term, chance in equation.inclusion.items() if chance > 0.5} == set(equation.model.terms)
        assert {len(model.terms) for model in equation.alternatives} >= {0, 1, 2, 3, 4}


def test_says_when_no_model_explains_the_data(lorenz):
    white = np.random.default_rng(0).normal(size=(500, 2))
    for x in (white, white.cumsum(axis=0)):
        found = weak_ode(x, 0.1)
        assert found.terms == {"x0'": {}, "x1'": {}}
        assert "No model in the library explains x0'" in str(found)
    assert "No model in the library explains x2'" in str(weak_ode(noisy(lorenz, 0.01), 0.01, degree=1))
    swing = solve(lambda a, b, _: [b, -9.81 * np.sin(a) - 0.3 * b], [2, 0], T)
    assert "x1' is approximate" in notes(weak_ode(swing, T))


@pytest.mark.parametrize("method", ["weak", "pointwise"])
@pytest.mark.parametrize("regressor", [None, "SparseARD", "STSBL"])
def test_methods_and_regressors(method, regressor):
    regressor = regressor and getattr(sa, regressor)()
    assert_terms(weak_ode(spiral(), T, method=method, regressor=regressor), SPIRAL, 1e-5)
    assert not hasattr(regressor, "coef_")


def test_refit(lorenz):
    found = weak_ode(pd.DataFrame(noisy(lorenz, 0.01), columns=["x0", "x1", "x2"]), 0.01)
    reordered = pd.DataFrame(lorenz[:300, ::-1], columns=["x2", "x1", "x0"])
    doubled = {target: {name: 2 * coef for name, coef in terms.items()} for target, terms in LORENZ.items()}
    assert_terms(found.refit(reordered, 0.005), doubled, 1e-5)
    changed = found.refit(terms={"x1'": ["x0", "x1"]})
    assert changed.terms["x0'"] == found.terms["x0'"]
    assert "These terms do not explain x1'" in notes(changed)
    assert all("*" not in name for terms in found.refit(degree=1).terms.values() for name in terms)
    for wrong, message in [({"terms": {"x0'": ["w"]}}, "not in the library"), ({"order": 2}, "but not order")]:
        with pytest.raises(ValueError, match=message):
            found.refit(**wrong)
    with pytest.raises(ValueError, match="new data have"):
        found.refit(lorenz[:, :2], 0.01)


@quick
@given(st.floats(-20, 20), st.floats(-20, 20), st.floats(-9, 9))
def test_units_do_not_matter(first, second, time):
    x, (a, b, c) = noisy(spiral(), 0.02), 10.0 ** np.array([first, second, time])
    plain = weak_ode(x, T).terms
    factors = {"x0'": {"x0": 1, "x1": a / b}, "x1'": {"x0": b / a, "x1": 1}}
    expected = {lhs: {name: coef * factors[lhs][name] / c for name, coef in plain[lhs].items()} for lhs in plain}
    assert_terms(weak_ode(x * [a, b], T * c), expected, 1e-5)


def test_the_order_of_states_and_runs_does_not_matter():
    runs = [noisy(spiral(T[:500] + start), 0.01, start) for start in range(3)]
    swapped = weak_ode([run[:, ::-1] for run in runs[::-1]], 0.01, names=["x1", "x0"])
    assert_terms(swapped, weak_ode(runs, 0.01).terms, 1e-3)


@settings(quick, max_examples=50)
@given(st.data(), st.booleans())
def test_finite_input_gives_a_finite_result_or_a_clear_error(data, is_field):
    shape = data.draw(st.tuples(st.integers(1, 30), st.integers(1, 12 if is_field else 3)))
    values = data.draw(arrays(float, shape, elements=st.floats(-1e45, 1e45)))
    t = np.cumsum(data.draw(arrays(float, shape[is_field], elements=st.floats(1e-3, 1e3))))
    try:
        order = data.draw(st.integers(1, 2))
        found = sa.discover_pde(values, 1.0, t, order=order) if is_field else weak_ode(values, t, order=order)
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = None
        assert all(np.isfinite(model.coef).all() and np.isfinite(model.cov).all() for model in found.models)
    assert refusal is None or any(advice in refusal for advice in ("Give", "Change", "Drop", "rescale"))


def test_inputs_are_left_alone_and_nothing_is_printed(capsys):
    x = noisy(spiral(), 0.3)
    x.flags.writeable = False
    first, second = (weak_ode(x, T) for _ in range(2))
    assert first.terms == second.terms
    assert_allclose(first.models[0].cov, second.models[0].cov, rtol=0)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("method", ["RK45", "LSODA"])
@pytest.mark.parametrize("rtol", [1e-3, 1e-7, 1e-12])
def test_a_solvers_error_is_no_term(method, rtol):
    t = np.linspace(0, 30, 1000)
    x = solve_ivp(lambda _, v: [v[1], -v[0] - 0.1 * v[1]], (0, 30), [1, 0], method, t, rtol=rtol, atol=rtol / 1e3).y.T
    assert_terms(weak_ode(x, t), {"x0'": {"x1": 1}, "x1'": {"x0": -1, "x1": -0.1}}, 0.02)


def test_a_term_that_is_missed_is_said_to_be_able_to_hide():
    runs = [sa.datasets.lorenz63(noise=0.1, random_state=seed) for seed in range(8)]
    results = [weak_ode(run.x, run.t, names=run.names, degree=2) for run in runs]
    missed = [found for found in results if "y" not in found.terms["y'"]]
    assert missed
    assert all(found.equations[1].notes for found in missed)


def test_a_library_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("sparse_ard.memory.spare_memory", lambda: 4e9)
    with pytest.raises(ValueError, match=r"19,600 terms needs about .* lower degree"):
        weak_ode(np.random.default_rng(0).normal(size=(200, 47)).cumsum(axis=0), 0.1)
