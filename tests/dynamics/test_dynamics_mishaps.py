"""A record gives its law although the state was made to jump, or the sensor reached its limit."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from test_dynamics_paths import assert_rates, noisy, solve

import sparse_ard as sa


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


def test_values_that_really_rest_are_kept():
    t = np.arange(200.0)
    heated = 20 + 10 * (1 - np.exp(-np.maximum(t - 50, 0) / 30))
    assert "sticks" not in str(sa.discover_ode(heated, t, controls=1.0 * (t >= 50)))
    assert "sticks" not in str(sa.discover_ode(np.round(40 * (1 - np.exp(-t / 20))), t))


def test_a_fast_variable_that_follows_the_others():
    t = np.linspace(0, 10, 150)
    clean = solve(lambda x, y, z, _: [-4 * y - 4 * z, 4 * x - y, 1 + 4 * z * (x - 6)], [2.5, 1, 1], t)
    factors = 1 + 0.03 * np.random.default_rng(0).normal(size=(3, 150, 3))
    truth = {"x0'": {"x1": -4, "x2": -4}, "x1'": {"x0": 4, "x1": -1}, "x2'": {"1": 1, "x2": -24, "x0*x2": 4}}
    assert_rates([sa.discover_ode(clean * each, t, functions=()) for each in factors], truth, exact=0.6, covered=0.6)
