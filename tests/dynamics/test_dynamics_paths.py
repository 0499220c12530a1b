"""The path likelihood gives the right answer on short, uneven, rounded and driven records, and beyond polynomials."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.io import loadmat
from scipy.optimize import least_squares
from scipy.signal import lfilter

import sparse_ard as sa


def solve(rate, start, t, tolerance=1e-10, method="DOP853"):
    return solve_ivp(lambda s, v: rate(*v, s), t[[0, -1]], start, method, t, rtol=tolerance, atol=tolerance).y.T


def noisy(clean, share, seed):
    return clean + share * clean.std(axis=0) * np.random.default_rng(seed).normal(size=clean.shape)


def is_exact(found, truth):
    return {lhs: set(each) for lhs, each in found.terms.items()} == {lhs: set(each) for lhs, each in truth.items()}


def assert_rates(results, truth, exact=0.75, covered=0.75):
    """Most results have exactly the true terms, and most of their 95 % intervals hold the true coefficient."""
    assert np.mean([is_exact(found, truth) for found in results]) >= exact
    intervals = [(lhs, *item) for found in results for lhs, each in found.intervals().items() for item in each.items()]
    assert np.mean([low <= truth.get(lhs, {}).get(name, 0) <= high for lhs, name, (low, high) in intervals]) >= covered


def test_times_on_a_logarithmic_scale():
    t = np.r_[0, np.geomspace(0.01, 100, 40)]
    results = [sa.discover_ode(noisy(1 / (1 + t), 0.01, seed), t) for seed in range(12)]
    assert_rates(results, {"x0'": {"x0^2": -1}}, exact=0.9, covered=0.8)


@pytest.mark.parametrize("smoothness", [0, 0.9])
def test_a_control_that_is_held_at_every_sample(smoothness):
    decay, results = np.exp(-0.1), []
    for seed in range(4):
        u = lfilter([1], np.poly([smoothness] * 2), np.random.default_rng(seed).normal(size=200))
        x = noisy(lfilter([0, 2 * (1 - decay)], [1, -decay], u), 0.01, seed + 10)
        results.append(sa.discover_ode(x, 0.1, controls=u))
    assert_rates(results, {"x0'": {"x0": -1, "u0": 2}})


def test_rounded_counts():
    data = sa.datasets.lotka_volterra()
    runs = [np.round(data.x[first:] / 2) * 2 for first in (0, 17, 40)]
    results = [sa.discover_ode(x, data.t[1] - data.t[0], names=data.names) for x in runs]
    assert_rates(results, data.terms, exact=1)
    assert results[0].noise_model[0].rounding == 2


def test_proportional_noise_never_hides_growth():
    t = np.linspace(0, 12, 60)
    factors = 1 + 0.2 * np.random.default_rng(0).normal(size=(12, 60))
    results = [sa.discover_ode(100 / (1 + 50 * np.exp(-t)) * each, t) for each in factors]
    assert all(found.size for found in results)
    assert np.median([found.noise_model[0].proportional for found in results]) == pytest.approx(0.2, rel=0.15)


def test_a_rounded_step_response_is_of_second_order():
    t = np.arange(800.0)
    rise = 35 * (1 - (140 * np.exp(-t / 140) - 20 * np.exp(-t / 20)) / 120)
    found = sa.discover_ode(np.round(rise / 0.32) * 0.32, t)
    assert found.terms == {"x0''": pytest.approx({"1": 35 / 2800, "x0": -1 / 2800, "x0'": -160 / 2800}, rel=0.05)}


def test_the_order_comes_from_the_data():
    t = np.linspace(0, 20, 200)
    springs = [sa.discover_ode(noisy(np.exp(-0.15 * t) * np.cos(2 * t), 0.02, seed), t) for seed in range(3)]
    assert_rates(springs, {"x0''": {"x0": -4.0225, "x0'": -0.3}}, exact=1, covered=0.6)
    harvested = solve(lambda x, _: [0.4 * x - 0.004 * x**2 - 0.3], [14], t)
    assert set(sa.discover_ode(harvested, t).terms["x0'"]) == {"1", "x0", "x0^2"}


def test_the_degree_comes_from_the_data():
    t = np.linspace(0, 20, 300)
    x = solve(lambda x, v, _: [v, -(x**5)], [1.3, 0], t)
    assert_rates(
        [sa.discover_ode(noisy(x, 0.002, seed), t) for seed in range(2)], {"x0'": {"x1": 1}, "x1'": {"x0^5": -1}}
    )


def test_a_double_well_that_noise_drives():
    x, samples = 1.0, []
    for pushes in 0.5 * np.sqrt(0.01) * np.random.default_rng(1).normal(size=(5000, 10)):
        for push in pushes.tolist():
            x += 0.01 * (x - x**3) + push
        samples.append(x)
    found = sa.discover_ode(np.array(samples), 0.1, order=1, functions=())
    sure = {name: found.terms["x0'"][name] for name, p in found.inclusion_prob["x0'"].items() if p > 0.9}
    assert sure == pytest.approx({"x0": 1, "x0^3": -1}, rel=0.25)
    assert found.noise_model[0].driving == pytest.approx(0.5, rel=0.06)


def test_a_weak_term_is_found_or_said_to_hide():
    for seed in range(3):
        data = sa.datasets.lorenz63(noise=0.1, random_state=seed)
        found = sa.discover_ode(data.x, data.t, names=data.names)
        unseen = {found.variables.name(term): each.coef for term, each in found.equations[1].unseen.items()}
        assert "y" in found.terms["y'"] or (unseen["y"] > 0.9 and found.equations[1].notes)


def test_ten_species_that_settle():
    rng, t = np.random.default_rng(0), np.linspace(0, 15, 300)
    b, a = rng.uniform(0.5, 1.5, 10), np.append(rng.uniform(-0.5, 0.5, 9), 0)
    x = solve(lambda *v: np.array(v[:10]) * (b - v[:10] + a * np.roll(v[:10], -1)), rng.uniform(0.1, 2, 10), t, 1e-12)
    truth = {f"x{i}'": {f"x{i}", f"x{i}^2", *[f"x{i}*x{i + 1}"] * (i < 9)} for i in range(10)}
    assert is_exact(sa.discover_ode(x, t, degree=2, functions=()), truth)


def test_large_terms_that_nearly_cancel():
    def rate(a, b, t):
        return [-b + a * b**2 + a * t**2 - (a * t) ** 3, a * t + b * (t**2 + t**4 - a**2 - b**2)]

    t = np.linspace(0, 10, 1000)
    found = sa.discover_ode(solve(rate, [1, 1], t, 1e-12, "LSODA"), t, 6, names=["a", "b"], controls=t, functions=())
    truth = {"a'": {"b", "a*b^2", "a*u0^2", "a^3*u0^3"}, "b'": {"a*u0", "b*u0^2", "b*u0^4", "a^2*b", "b^3"}}
    assert is_exact(found, truth)


@pytest.mark.parametrize(("method", "tolerance"), [("RK45", 1e-6), ("BDF", 1e-6), ("DOP853", 1e-8), ("LSODA", 1e-12)])
def test_a_solvers_error_is_no_term(method, tolerance):
    t = np.linspace(0, 20, 200)
    assert sa.discover_ode(solve(lambda x, v, _: [v, -x], [1, 0], t, tolerance, method), t).size == 2


def test_wild_samples_are_named_and_do_no_harm():
    data = sa.datasets.van_der_pol(noise=0.03)
    x = data.x.copy()
    x[[50, 51, 200], [0, 0, 1]] = -999
    found = sa.discover_ode(x, data.t, names=data.names, functions=())
    assert is_exact(found, data.terms)
    assert [each.wild for each in found.noise_model] == [2, 1]
    assert f"x at {data.t[50]:g}" in str(found)


def test_noise_that_is_correlated():
    data = sa.datasets.van_der_pol()
    errors = 0.05 * lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=data.x.shape), axis=0)
    found = sa.discover_ode(data.x + errors, data.t, names=data.names, functions=())
    assert is_exact(found, data.terms)
    assert 0.4 < found.noise_model[0].correlation_time / ((data.t[1] - data.t[0]) / -np.log(0.8)) < 2.5


def test_noise_alone_has_no_equation():
    white = np.random.default_rng(0).normal(size=(6, 150))
    results = [sa.discover_ode(x, 0.1) for x in (*white, *white.cumsum(axis=1))]
    assert sum(found.size == 0 and "No model in the library explains" in str(found) for found in results) >= 10


T = np.linspace(0, 10, 200)
LAWS = {
    "Gompertz": (100 * np.exp(-4 * np.exp(-0.6 * T)), {"x0", "x0*log(x0)"}),
    "Michaelis-Menten": (solve(lambda x, _: [-1.5 * x / (2 + x)], [10], T), {"x0/(K1 + x0)"}),
    "Torricelli": ((2 - 0.18 * T) ** 2, {"sqrt(x0)"}),
}


@pytest.mark.parametrize("law", LAWS)
def test_a_law_is_the_answer_or_a_named_rival(law):
    clean, terms = LAWS[law]
    results = [sa.discover_ode(noisy(clean, 0.02, seed), T) for seed in range(4)]
    assert sum(set(found.terms["x0'"]) == terms or max(terms, key=len) in str(found) for found in results) >= 3


def test_a_food_chain():
    def rate(x, y, z, _):
        grazing, hunting = 5 * x * y / (1 + 3 * x), 0.1 * y * z / (1 + 2 * y)
        return [x * (1 - x) - grazing, grazing - hunting - 0.4 * y, hunting - 0.01 * z]

    t = np.linspace(0, 300, 450)
    x = solve(rate, [0.8, 0.2, 8], t)
    found = sa.discover_ode(noisy(x, 0.001, 0), t)
    assert found.size == 8
    assert sorted(found.parameters.values()) == pytest.approx([1 / 3, 1 / 3, 0.5, 0.5], rel=0.02)


def test_forcing_at_an_unknown_frequency():
    t = np.arange(0, 40, 0.1)
    x = solve(lambda x, v, s: [v, x - x**3 - 0.3 * v + 0.5 * np.cos(1.2 * s)], [1, 0], t)
    found = sa.discover_ode(noisy(x, 0.02, 0), t)
    assert found.size == 5
    assert found.parameters["omega2"] == pytest.approx(1.2, rel=0.002)


@pytest.mark.parametrize("was_off", [False, True])
def test_a_heater_that_answers_late(was_off):
    rng, decay = np.random.default_rng(0), np.exp(-1 / 150)
    u = np.repeat(rng.uniform(0, 100, 8), 200)
    late = np.r_[np.full(15, 0 if was_off else u[0]), u[:-15]]
    x = 21 + lfilter([0, 0.4 * (1 - decay)], [1, -decay], late) + 0.1 * rng.normal(size=len(u))
    found = sa.discover_ode(x[::4], 4.0, controls=u[::4])
    assert set(found.terms["x0'"]) == {"1", "x0", "u0(t - tau1)"}
    assert found.parameters["tau1"] == pytest.approx(15, abs=0.5)


def iterate(rule, start, n):
    x = list(start)
    for _ in range(n + 20):
        x.append(rule(x[-1], x[-2]))
    return np.array(x[-n:])


def test_maps():
    logistic, henon = (
        iterate(lambda x, _: 3.8 * x * (1 - x), [0, 0.3], 150),
        iterate(lambda x, w: 1 - 1.4 * x**2 + 0.3 * w, [0, 0], 150),
    )
    assert_rates(
        [sa.discover_recurrence(noisy(logistic, 0.01, s)) for s in range(3)],
        {"x0[n+1]": {"x0[n]": 3.8, "x0[n]^2": -3.8}},
        1,
        0.6,
    )
    truth = {"x0[n+1]": {"1": 1, "x0[n]^2": -1.4, "x0[n-1]": 0.3}}
    assert_rates([sa.discover_recurrence(noisy(henon, 0.01, seed)) for seed in range(2)], truth, 1, 0.5)
    assert "discover_recurrence" in str(sa.discover_ode(noisy(logistic, 0.01, 0), 1))


def test_a_recurrence_with_a_control_and_a_gap():
    u = np.random.default_rng(0).normal(size=120)
    x = noisy(lfilter([0, 2], [1, -0.7], u), 0.02, 1)
    x[40:44] = np.nan
    assert sa.discover_recurrence(x, controls=u).terms == {
        "x0[n+1]": pytest.approx({"x0[n]": 0.7, "u0[n]": 2}, rel=0.02)
    }


SIR = {"S'": "-b*S*I", "I'": "b*S*I - g*I"}


def test_an_epidemic_from_the_infected_alone():
    t, errors = np.arange(60.0), []
    for seed, (b, g) in enumerate([4e-4, 0.1] * np.random.default_rng(0).uniform(0.7, 1.5, (20, 2))):
        infected = solve(lambda s, i, _, b=b, g=g: [-b * s * i, b * s * i - g * i], [997, 3], t, 1e-8)[:, 1]
        found = sa.discover_ode(noisy(infected, 0.05, seed), t, names=["I"], known=SIR).estimates
        errors += [(found[name].value - true) / found[name].std for name, true in (("b", b), ("g", g))]
    assert np.mean(np.abs(errors) < 2) >= 0.85
    assert np.abs(errors).max() < 5


def test_a_hidden_state_is_not_pushed_to_fit():
    """Influenza in a boarding school, from the British Medical Journal of 4 March 1978."""
    in_bed = np.array([3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4])
    found = sa.discover_ode(in_bed, 1.0, names=["I"], known=SIR, start={"S": 760})
    assert np.all(np.diff(found.paths[0].mean[:, 1]) < 0)
    assert found.parameters["g"] == pytest.approx(0.47, rel=0.25)


def test_rates_for_each_run_agree_with_a_direct_fit():
    t, rng = np.array([0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24]), np.random.default_rng(0)

    def curve(ka, ke, dose):
        return dose * ka / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t))

    truths = [1.5, 0.08, 10] * rng.uniform(0.6, 1.5, (5, 3))
    runs = [pd.DataFrame({"c": curve(*each) + 0.2 * rng.normal(size=len(t))}) for each in truths]
    known = {"gut'": "-ka*gut", "c'": "ka*gut - ke*c"}
    found = sa.discover_ode(runs, t, known=known, per_run=["ka", "ke"], start={"c": 0})
    direct = np.array(
        [least_squares(lambda p, c=run.c: curve(*p) - c, each).x for run, each in zip(runs, truths, strict=True)]
    )
    assert found.parameters["ka"] == pytest.approx(direct[:, 0], rel=0.03)
    assert found.parameters["ke"] == pytest.approx(direct[:, 1], rel=0.03)


def test_part_of_a_model_and_bounds():
    data = sa.datasets.lotka_volterra(noise=0.05)
    options = {"names": ["x", "y"], "functions": ()}
    found = sa.discover_ode(data.x, data.t, known={"x'": "a*x + ..."}, bounds={"a": (0, None)}, **options)
    assert is_exact(found, {"x'": {"x", "x*y"}, "y'": {"y", "x*y"}})
    capped = sa.discover_ode(data.x, data.t, known={"x'": "a*x - b*x*y"}, bounds={"a": (0, 0.9)}, **options)
    assert capped.parameters["a"] == pytest.approx(0.9)
    assert "x*y" not in sa.discover_ode(data.x, data.t, bounds={("y'", "x*y"): (0, 0)}, **options).terms["y'"]


def test_methods_that_cannot_use_what_is_known_refuse():
    for options in {"method": "weak"}, {"regressor": sa.STSBL()}:
        with pytest.raises(ValueError, match="known"):
            sa.discover_ode(np.exp(-T), T, known={"x0'": "-k*x0"}, **options)


def test_lynx_and_hare(public_data):
    found = sa.discover_ode(pd.read_csv(public_data / "lynx_hare.csv")[["Year", "Hare", "Lynx"]], "Year")
    assert found.terms["Hare'"] == pytest.approx({"Hare": 0.55, "Hare*Lynx": -0.028}, rel=0.15)
    assert found.terms["Lynx'"] == pytest.approx({"Lynx": -0.84, "Hare*Lynx": 0.026}, rel=0.15)


def test_a_measured_pendulum_with_no_options(public_data):
    angles = [record[0] for record in loadmat(public_data / "pendulum.mat")["Y_id"].ravel()]
    terms = sa.discover_ode(angles, 0.001, names=["theta"]).terms["theta''"]
    assert terms == {"sin(theta)": pytest.approx(64.2, rel=0.005), "theta'": pytest.approx(-0.06, abs=0.01)}


def spiral(t=T):
    return np.exp(-0.2 * t)[:, None] * np.column_stack([np.cos(t), -np.sin(t)])


def test_units_and_offsets_do_not_matter():
    x = noisy(spiral(), 0.02, 0)
    plain, scaled = sa.discover_ode(x, T).terms["x0'"], sa.discover_ode(x * [1e-12, 1e9], T * 1e5).terms["x0'"]
    assert scaled == pytest.approx({"x0": 1e-5 * plain["x0"], "x1": 1e-26 * plain["x1"]}, rel=1e-4, abs=0)
    assert set(sa.discover_ode(x + 1e6, T).terms["x0'"]) == {"1", "x0", "x1"}


def test_gaps_and_runs_of_two_samples():
    x = noisy(spiral(), 0.01, 0)
    x[np.random.default_rng(0).random(x.shape) < 0.2] = x[60:110] = np.nan
    truth = {"x0'": {"x0": -0.2, "x1": 1}, "x1'": {"x0": -1, "x1": -0.2}}
    assert_rates([sa.discover_ode(x, T), sa.discover_ode(np.split(spiral(), 100), T[1])], truth, 1, 0.5)


def test_degree_one_means_linear():
    data = sa.datasets.lotka_volterra(noise=0.01)
    found = sa.discover_ode(data.x, data.t, degree=1, order=1)
    assert {name for terms in found.terms.values() for name in terms} <= {"1", "x0", "x1"}
    assert "No model in the library explains" in str(found)


def test_awkward_columns_give_a_finite_result():
    rng, steps = np.random.default_rng(0), np.arange(15.0)
    columns = [
        0 * steps,
        steps,
        1.0 * (steps == 3),
        np.exp(steps),
        1e30 * rng.normal(size=15),
        10 ** rng.uniform(-20, 8, 15),
    ]
    for first, second in zip(columns, np.roll(columns, 1, axis=0), strict=True):
        found = sa.discover_ode(np.column_stack([first, second]), 0.1, degree=2, order=1)
        assert all(np.isfinite(model.coef).all() and np.isfinite(model.cov).all() for model in found.models)


def test_a_delayed_control_whose_history_is_not_flat():
    def u(s):
        return np.sin(s) + np.sin(0.37 * s)

    t = np.linspace(0, 30, 200)
    found = sa.discover_ode(noisy(solve(lambda x, s: [-0.5 * x + 2 * u(s - 3)], [1], t), 0.02, 0), t, controls=u(t))
    assert found.terms == {"x0'": pytest.approx({"x0": -0.5, "u0(t - tau1)": 2}, rel=0.03)}
    assert found.parameters["tau1"] == pytest.approx(3, abs=0.03)


def test_autoregressions_and_dead_times():
    white = np.random.default_rng(0).normal(size=(4, 300))
    results = [sa.discover_recurrence(lfilter([1], [1, -1.2, 0.5], each), functions=()) for each in white]
    assert_rates(results, {"x0[n+1]": {"x0[n]": 1.2, "x0[n-1]": -0.5}}, covered=0.6)
    assert_rates(
        [sa.discover_recurrence(lfilter([1], [1, -0.5], each), lags=1) for each in white], {"x0[n+1]": {"x0[n]": 0.5}}
    )
    x = noisy(lfilter([0, 0, 0, 0, 1], [1, -0.7], white[0]), 0.03, 1)
    assert set(sa.discover_recurrence(x, controls=white[0], functions=()).terms["x0[n+1]"]) == {"x0[n]", "u0[n-3]"}


def test_a_bound_or_a_start_at_odds_with_the_data_is_named():
    x, known = noisy(10 / (1 + 30 * np.exp(-T[::4])), 0.01, 0), {"x0'": "r*x0*(1 - x0/K)"}
    assert "bound of K" in str(sa.discover_ode(x, T[::4], known=known, bounds={"K": (0, 9.8)}))
    assert "start" in str(sa.discover_ode(x, T[::4], known=known, start={"x0": 3}))


def test_parameters_that_enter_as_a_ratio_give_the_right_equation():
    x = noisy(solve(lambda x, v, _: [v, -2 * x - 0.2 * v], [1, 0], T)[:, 0], 0.02, 0)
    found = sa.discover_ode(x, T, names=["x"], known={"x''": "-k/m*x - c/m*x'"})
    assert found.terms["x''"] == pytest.approx({"x": -2, "x'": -0.2}, rel=0.03)
    assert "do not determine" in str(found)
