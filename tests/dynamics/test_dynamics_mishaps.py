"""A record gives its law although the state was made to jump, something was switched, or readings are false."""

from itertools import accumulate

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from test_dynamics_paths import assert_rates, noisy, solve

import sparse_ard as sa
from sparse_ard.dynamics.data.readings import measured_only
from sparse_ard.dynamics.model.record import Training
from sparse_ard.dynamics.model.variables import Variables


def kicked(rate, start, t, kicks):
    """The solution when each of `kicks` is added to the state at its time."""
    state, pieces, now = np.array(start, float), [], t[0]
    for moment, kick in [*kicks.items(), (t[-1] + 1e-9, 0)]:
        run = solve_ivp(lambda _, x: rate(*x), (now, moment), state, dense_output=True, rtol=1e-10, atol=1e-12)
        pieces.append(run.sol(t[(now <= t) & (t < moment)]).T)
        state, now = run.y[:, -1] + kick, moment
    return np.vstack(pieces)


def test_repeated_doses():
    t = np.linspace(0, 60, 40)
    level = kicked(lambda c: [-0.2 * c], [5], t, dict.fromkeys([12, 24, 36, 48], 5))
    results = [sa.discover_ode(noisy(level, 0.03, seed), t, functions=()) for seed in range(4)]
    assert_rates(results, {"x0'": {"x0": -0.2}})
    assert "jumps just before 12.3077, 24.6154, 36.9231, 49.2308." in str(results[0])


def test_doses_into_a_hidden_compartment():
    t = np.linspace(0, 60, 120)
    level = kicked(lambda g, c: [-0.9 * g, 0.9 * g - 0.15 * c], [5, 0], t, dict.fromkeys([12, 24, 36], (5, 0)))[:, 1]
    found = sa.discover_ode(noisy(level, 0.02, 0), t, names=["c"], known={"g'": "-a*g", "c'": "a*g - e*c"})
    assert sorted(found.parameters.values()) == pytest.approx([0.15, 0.9], rel=0.05)


def test_a_kick_to_the_velocity_of_a_spring():
    t = np.linspace(0, 25, 250)
    position = kicked(lambda x, v: [v, -4 * x - 0.3 * v], [1, 0], t, {13: (0, 2)})[:, 0]
    results = [sa.discover_ode(noisy(position, 0.03, seed), t, functions=()) for seed in range(3)]
    assert_rates(results, {"x0''": {"x0": -4, "x0'": -0.3}}, exact=0.6, covered=0.6)


@pytest.mark.parametrize("step", [1e-9, 0.005])
def test_a_sensor_that_clips(step):
    t = np.linspace(0, 20, 400)
    readings = [noisy(np.exp(-0.15 * t) * np.cos(2 * t), 0.02, seed).clip(-0.5, 0.5) for seed in range(3)]
    results = [sa.discover_ode(step * np.round(each / step), t, order=2, functions=()) for each in readings]
    assert_rates(results, {"x0''": {"x0": -4.0225, "x0'": -0.3}}, exact=0.6, covered=0.6)
    assert "x0 sticks at 0.5" in str(results[0])


def test_a_limit_of_detection():
    t = np.linspace(0, 30, 200)
    results = [sa.discover_ode(noisy(10 * np.exp(-0.5 * t), 0.05, seed).clip(0), t) for seed in range(6)]
    assert_rates(results, {"x0'": {"x0": -0.5}})


def stuck(table):
    table.iloc[100:125, 0] = table.iloc[100, 0]
    return table


def sparse(table):
    return table.assign(y=table.y.where(table.index % 3 == 0))


@pytest.mark.parametrize(
    "spoil", [stuck, lambda table: sparse(table).ffill(), lambda table: sparse(table).interpolate().round(5)]
)
def test_values_that_were_repeated_or_filled_in(spoil):
    t = np.linspace(0, 20, 298)
    clean = solve(lambda x, y, _: [y, (1 - x * x) * y - x], [2, 0], t)
    tables = [spoil(pd.DataFrame(noisy(clean, 0.02, seed), columns=["x", "y"])) for seed in range(3)]
    results = [sa.discover_ode(each, t, functions=()) for each in tables]
    assert_rates(results, {"x'": {"y": 1}, "y'": {"x": -1, "y": 1, "x^2*y": -1}}, exact=1)
    assert "samples were left out" in str(results[0])


def test_a_heater_that_was_switched_off_with_no_record():
    t = np.linspace(2000, 2020, 200)
    clean = solve(lambda x, s: [-0.4 * (x - (60 if s < 2008 else 20))], [20], t)
    found = sa.discover_ode(noisy(clean, 0.02, 0), t)
    assert found.terms["x0'"]["x0"] == pytest.approx(-0.4, rel=0.05)
    assert found.parameters["m1"] == pytest.approx(2008, abs=0.1)


def test_a_baseline_that_drifts():
    t = np.linspace(0, 20, 200)
    found = sa.discover_ode(noisy(np.exp(-0.15 * t) * np.cos(2 * t) + 0.02 * t, 0.02, 0), t, order=2)
    assert found.terms == {"x0''": pytest.approx({"x0": -4.02, "x0'": -0.3, "t": 0.08}, rel=0.1)}


def test_the_printed_phase_holds_in_calendar_years():
    t = 1990 + np.arange(120) / 12
    found = sa.discover_ode(solve(lambda x, s: [2 * np.sin(2 * np.pi * s + 1) - x], [1], t), t)
    assert "2 sin(6.283*(t - 1989.8408))" in str(found)


def test_a_slip_in_a_short_name_is_pointed_at():
    data = sa.datasets.lotka_volterra()
    known = {"H'": "a*H - b*H*l", "L'": "d*H*L - c*L"}
    assert "did you mean L?" in str(sa.discover_ode(data.x[:100], data.t[:100], names=["H", "L"], known=known))


def test_values_that_really_rest_are_kept():
    t = np.arange(200.0)
    heated = 20 + 10 * (1 - np.exp(-np.maximum(t - 50, 0) / 30))
    assert "sticks" not in str(sa.discover_ode(heated, t, controls=1.0 * (t >= 50)))
    assert "sticks" not in str(sa.discover_ode(np.round(40 * (1 - np.exp(-t / 20))), t))
    pump = 1.0 * (t // 25 % 2)
    level = np.round(5 * np.r_[0, np.cumsum(pump[:-1])])
    assert str(sa.discover_ode(level, t, controls=pump)).startswith("x0' = 5 u0")


def test_a_fast_variable_that_follows_the_others():
    t = np.linspace(0, 10, 150)
    clean = solve(lambda x, y, z, _: [-4 * y - 4 * z, 4 * x - y, 1 + 4 * z * (x - 6)], [2.5, 1, 1], t)
    factors = 1 + 0.03 * np.random.default_rng(0).normal(size=(3, 150, 3))
    truth = {"x0'": {"x1": -4, "x2": -4}, "x1'": {"x0": 4, "x1": -1}, "x2'": {"1": 1, "x2": -24, "x0*x2": 4}}
    assert_rates([sa.discover_ode(clean * each, t, functions=()) for each in factors], truth, exact=0.6, covered=0.6)


@pytest.mark.parametrize(
    "written",
    [
        lambda y, _: np.char.mod("%.2g", y).astype(float),
        lambda y, _: np.char.mod("%.3g", y).astype("float32"),
        lambda y, rng: rng.poisson(3 * y),
        lambda y, rng: np.log1p(rng.poisson(3 * y)),
    ],
    ids=["two figures", "three figures", "counts", "log counts"],
)
def test_repeats_that_rounding_explains_are_kept(written):
    rng, flagged = np.random.default_rng(0), []
    for _ in range(60):
        t = np.linspace(0, 10, rng.integers(40, 600))
        y = rng.uniform(5, 50) * np.exp(-rng.uniform(0.1, 0.6) * t) * (1.5 + np.sin(rng.uniform(0, 2) * t))
        column = written(y * (1 + 0.003 * rng.normal(size=len(t))), rng).astype(float)[:, None]
        flagged.append(bool(measured_only(Training((column,), (t,)), Variables(("x",)))[1]))
    assert np.mean(flagged) <= 0.05


def subjects(rate, numbers, start, t, scatter, seed):
    rng = np.random.default_rng(seed)
    own = np.multiply(numbers, np.exp(scatter * rng.normal(size=(4, len(numbers)))))
    starts = start * np.exp(0.3 * rng.normal(size=4))
    clean = [solve(lambda x, _, p=p: [rate(x, *p)], [x0], t) for p, x0 in zip(own, starts, strict=True)]
    return [each + 0.01 * start * rng.normal(size=each.shape) for each in clean], own


def test_runs_with_rates_of_their_own(tmp_path):
    t, n_right, errors = np.linspace(0, 12, 40), 0, []
    for seed in range(4):
        runs, own = subjects(lambda x, k: -k * x, [0.25], 8, t, 0.25, seed)
        found = sa.discover_ode(runs, t)
        if found.terms.keys() == {"x0'"} and found.terms["x0'"].keys() == {"x0"}:
            n_right += 1
            errors += [found.in_run(k).terms["x0'"]["x0"] / -own[k, 0] - 1 for k in range(4)]
    assert n_right >= 3
    assert np.abs(errors).max() < 0.05
    assert "The runs differ in c1" in str(found)
    found.save(tmp_path / "runs.json")
    again = sa.load_equations(tmp_path / "runs.json").refit(runs[:2], t)
    assert again.parameters["c1"] == pytest.approx(found.parameters["c1"][:2], rel=0.01)


def test_runs_that_are_alike_stay_pooled():
    t = np.linspace(0, 12, 40)
    runs = [subjects(lambda x, v, k: -v * x / (k + x), [2, 3], 12, t, 0, seed)[0] for seed in range(4)]
    assert sum(sa.discover_ode(each, t).terms["x0'"].keys() == {"x0/(K1 + x0)"} for each in runs) >= 3
    assert not any("runs differ" in str(sa.discover_ode(each[:2], t)) for each in runs[:2])


def test_an_infusion_that_nobody_recorded():
    t = np.linspace(0, 50, 120)
    clean = solve(lambda x, s: [-0.15 * x + 2 * (10 < s < 25)], [6], t)
    found = sa.discover_ode(noisy(clean, 0.02, 0), t)
    assert found.terms["x0'"]["x0"] == pytest.approx(-0.15, rel=0.05)
    assert [found.parameters["m1"], found.parameters["off1"]] == pytest.approx([10, 25], abs=0.3)
    assert "The law changes partway through" in str(found)
    assert found.parameter_intervals()["a1"][0] > 0
    _, low, high = found.forecast([60.0])
    assert -0.1 < low.to_numpy().item() < high.to_numpy().item() < 0.3


def test_a_population_that_dies_out():
    def counts(rng):
        return np.array(list(accumulate(range(59), lambda x, _: rng.poisson(0.85 * x), initial=200)))

    found = [sa.discover_recurrence(counts(np.random.default_rng(seed))) for seed in range(5)]
    assert sum(each.terms["x0[n+1]"] == pytest.approx({"x0[n]": 0.85}, abs=0.06) for each in found) >= 4


def test_a_logarithm_of_a_state_that_starts_in_the_noise():
    t = np.linspace(0, 15, 40)
    clean = solve(lambda x, _: [x * (1 - 0.3 * np.log(x))], [0.3], t)
    found = [sa.discover_ode(noisy(clean, 0.02, seed), t, known={"x0'": "a*x0 - b*x0*log(x0)"}) for seed in range(8)]
    assert sum(each.parameters == pytest.approx({"a": 1, "b": 0.3}, rel=0.15) for each in found) >= 7


def test_readings_that_were_left_out_stay_in_the_result():
    t = np.arange(0, 30, 0.5)
    readings = noisy(10 * np.exp(-0.2 * t), 0.005, 0).clip(0.5)
    found = sa.discover_ode(readings, t)
    assert "samples were left out" in str(found.refit(degree=2))
    np.testing.assert_array_equal(found.training_data().values[0].ravel(), readings.ravel())


def test_a_noisy_run_counts_for_less():
    t, rng = np.linspace(0, 10, 60), np.random.default_rng(0)
    clean = 10 / (1 + np.array([[30], [8], [2]]) * np.exp(-t))
    results = [sa.discover_ode(list(clean + [[0.03], [0.1], [0.5]] * rng.normal(size=(3, 60))), t) for _ in range(4)]
    assert_rates(results, {"x0'": {"x0": 1, "x0^2": -0.1}})
    assert sum("times as large in run 2" in str(found) and "Wild" not in str(found) for found in results) >= 3
    assert np.median([np.ptp(found.intervals()["x0'"]["x0"]) for found in results]) < 0.02


def test_a_line_is_named_beside_a_curve_that_fits_no_better():
    t = np.linspace(0, 10, 30)
    results = [sa.discover_ode(noisy(20 + 60 * np.exp(-0.08 * t), 0.02, seed), t, functions=()) for seed in range(6)]
    assert sum(found.terms["x0'"].keys() == {"1", "x0"} or "cannot tell" in str(found) for found in results) >= 5
